"""A log's columns, under whatever titles and however many of them hold the state."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bellmark.model.columns import Table
from bellmark.model.errors import BellmarkError
from bellmark.model.headers import Layout
from bellmark.model.numbering import plain

Columns = Mapping[str, str | Sequence[str]] | None
"""From our name for a column to its title in the log, or to several titles."""

ENDINGS = ("terminated", "done", "terminal")
WEIGHTS = ("probability", "count")  # signs that a row may not be one step
LOG = Layout(
    required=("state", "action", "reward or cost"),
    optional=("next_state", *ENDINGS, "truncated", "episode", "date", *WEIGHTS),
    numbers=("reward", "cost"),
    foreign=WEIGHTS,
    needless=(("date", "next_state"), ("date", "next_state#0")),
    remedy="Rename a column, or map it with --columns (columns=), as in state=age,wear or reward=profit.",
)
_SPANNING = ("state", "next_state", "action", "episode")


def log_layout(columns: Columns) -> Layout:
    """A column with several titles has parts, named `state#0`, `state#1` and so on."""
    layout = LOG.mapped(columns)
    given = {
        name: list(title) if isinstance(title, list | tuple) else [title] for name, title in (columns or {}).items()
    }
    titles: dict[str, str] = {}
    for name, parts in given.items():
        if not parts or (len(parts) > 1 and name not in _SPANNING):
            raise BellmarkError(f"The {name} is mapped to {len(parts)} columns. Give one.")
        titles |= {name if len(parts) == 1 else f"{name}#{at}": str(part) for at, part in enumerate(parts)}
    required = [entry for entry in layout.required if len(given.get(entry, ())) < 2]
    required += [name for name in titles if "#" in name]
    guesses = {}
    if len(given.get("state", ())) > 1 and "next_state" not in given:
        guesses = {f"next_state#{at}": f"next_{part}" for at, part in enumerate(given["state"])}
    return layout._replace(
        required=tuple(required), optional=(*layout.optional, *guesses), titles=tuple((titles | guesses).items())
    )


def standard_log(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The columns that matter under our own names, with the parts of one joined into tuples."""
    found = Table(frame, layout).frame
    parts = {name: sorted(each for each in found.columns if each.startswith(f"{name}#")) for name in _SPANNING}
    widths = [len(parts[name]) or int(name in found) for name in ("state", "next_state")]
    if widths[1] not in (0, widths[0]):
        raise BellmarkError(
            f"The state has {widths[0]} column(s) and the next_state {widths[1]}. Map as many to each, in one order."
        )
    for name, names in parts.items():
        if names:
            names.sort(key=len)
            found = found.drop(columns=names).assign(**{name: _joined(found[names])})
    return found


def _joined(parts: pd.DataFrame) -> pd.Categorical:
    """One tuple per row, which is missing where any part is."""
    codes = parts.groupby(list(parts.columns), sort=False, observed=True).ngroup().fillna(-1).to_numpy(np.int64)
    distinct, firsts = np.unique(codes, return_index=True)
    labels = map(plain, parts.iloc[firsts[distinct >= 0]].itertuples(index=False, name=None))
    return pd.Categorical.from_codes(codes, pd.Index(list(labels), dtype=object, tupleize_cols=False))
