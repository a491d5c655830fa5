"""The dates of a log that has no next_state. Each row then leads to the next, so a wrong order gives a wrong model."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bellmark.model.arrays import Flags, Floats, Indices
from bellmark.model.columns import Table

_OTHERWISE = (
    "If the log follows several machines or people, map the column that names them with --columns episode=TITLE. "
    "If each row does lead to the next, rename the date column."
)


def newest_first(table: Table, order: slice | Indices, last: Flags, stops: Flags) -> bool:
    """Whether the dates run backwards. Refuses those that run both ways, or that show records side by side.

    In `order`, each episode's rows are together and `last` marks its last. `stops` are the rows that say they end one.
    """
    codes, distinct = table.coded("date")
    rows, stops = np.arange(len(codes))[order], stops[order]
    moves = [
        np.where(last[:-1], np.nan, np.diff(np.append(dates, np.nan)[codes[rows]])) for dates in _readings(distinct)
    ]
    if not moves:
        return False
    against = [(move < 0) & ~stops[:-1] for move in moves]
    along = [(move > 0) & ~stops[1:] for move in moves]
    if all(map(np.any, against + along)):
        row = int(rows[min(against, key=np.sum).argmax() + 1])
        table.refuse(row, f"the date is before that of the step before. Sort the rows by date. {_OTHERWISE}")
    repeats = moves[0] == 0
    if "episode" not in table and not stops[:-1].any() and len(distinct) > 2 and 2 * repeats.sum() >= len(repeats):
        table.refuse(int(repeats.argmax() + 1), f"the date is that of the row before, as in most rows. {_OTHERWISE}")
    return all(map(np.any, against))


def _readings(texts: "pd.Index[str]") -> Iterator[Floats]:
    """The cells as numbers, for each way in which all of them can be read: 01/02/2024 has two."""
    if np.isfinite(
        numbers := np.asarray(pd.to_numeric(pd.Series(texts.astype(str)), errors="coerce"), np.float64)
    ).all():
        yield numbers
        return
    for day_first in (False, True):
        with warnings.catch_warnings(action="ignore"):
            form = pd.tseries.api.guess_datetime_format(str(texts[0]), dayfirst=day_first)
        if form and not (day_first and form.startswith("%Y")):
            dates = pd.to_datetime(texts.astype(str), format=form, errors="coerce", utc=True)
            if not dates.hasnans:
                yield np.asarray((dates - dates[0]).total_seconds())
