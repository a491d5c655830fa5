"""Which way a log runs. A wrong order gives a wrong start and, where there is no next_state, a wrong model."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.tabledata.columns import Order, Table

_READABLE = 0.7  # of the distinct dates; the others count as blank
_MOST_LOOKED_AT = 20_000


def newest_first(table: Table, name: str, order: Order, last: Flags, stops: Flags) -> bool | None:
    """Whether the dates or steps run backwards, if they can be read. Refuses those that run both ways or side by side.

    In `order`, each episode's rows are together and `last` marks its last. `stops` are the rows that say they end one.
    """
    codes, distinct = table.coded(name)
    codes, stops = codes[order], stops[order]
    moves = [np.where(last[:-1], np.nan, np.diff(np.append(dates, np.nan)[codes])) for dates in _readings(distinct)]
    if not moves:
        return None
    title = f"{table.titles[name]!r:.40}"
    otherwise = (
        "If the log holds several episodes, machines or people, give it a column that names them, with --columns "
        f"(columns=) episode=TITLE. If each row does lead to the next, give {name}=none."
    )
    against = [(move < 0) & ~stops[:-1] for move in moves]
    along = [(move > 0) & ~stops[1:] for move in moves]
    if all(map(np.any, against + along)):
        row = min(against, key=np.sum).argmax() + 1
        table.refuse(row, f"the {title} is before that of the step before. Sort the rows by it. {otherwise}", order)
    repeats = moves[0] == 0
    if "episode" not in table and not stops[:-1].any() and len(distinct) > 2 and 2 * repeats.sum() >= len(repeats):
        table.refuse(repeats.argmax() + 1, f"the {title} is that of the row before, as in most rows. {otherwise}")
    return all(map(np.any, against))


def chains_backwards(state: Indices, next_state: Indices, last: Flags, stops: Flags) -> bool:
    """Whether each row leads to the one above it, and not to the one below. All arrays are in the episodes' order."""
    rows = min(len(state), _MOST_LOOKED_AT)
    above, below = slice(rows - 1), slice(1, rows)
    neighbours, leads = ~last[above], ~stops[:rows] & (next_state[:rows] >= 0)
    forward = (next_state[above] == state[below])[neighbours & leads[above]]
    backward = (next_state[below] == state[above])[neighbours & leads[below]]
    return bool(4 * np.sum(~backward) < np.sum(~forward) and 2 * backward.sum() >= neighbours.sum())


def _readings(texts: pd.Index[str]) -> Iterator[Floats]:
    """The cells as numbers, for each way in which nearly all of them can be read: 01/02/2024 has two."""
    if (cells := pd.Series(texts.astype(str))).empty:
        return
    if np.isfinite(numbers := np.asarray(pd.to_numeric(cells, errors="coerce"), np.float64)).mean() > _READABLE:
        yield numbers
        return
    for day_first in (False, True):
        with warnings.catch_warnings(action="ignore"):
            form = pd.tseries.api.guess_datetime_format(cells[0], dayfirst=day_first)
            if form and day_first and form.startswith("%Y"):
                continue
            dates = pd.to_datetime(cells, format=form or "ISO8601", errors="coerce", utc=True)
            if dates.hasnans:  # read one by one, which is slow
                some = cells[:_MOST_LOOKED_AT]
                dates = pd.to_datetime(some, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
        if dates.notna().mean() > _READABLE:
            yield np.asarray((dates - dates.min()).dt.total_seconds().reindex(cells.index))
