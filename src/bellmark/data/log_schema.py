"""A log's columns, under whatever titles and however many of them hold the state."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bellmark._util.arrays import Indices
from bellmark.data.log_checks import refuse_strays
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.tabledata.columns import Table
from bellmark.tabledata.schema import TableSchema
from bellmark.tabledata.titles import ENDINGS

Columns = Mapping[str, str | Sequence[str] | None] | None
"""From our name for a column to its title in the log, to several titles, or to None if it has no such column."""

WEIGHTS = ("probability", "count")  # signs that a row may not be one step
CLOCKS = ("date", "step")  # they show the order of the rows
LOG = TableSchema(
    required=("state", "action", "reward or cost"),
    optional=("next_state", *ENDINGS, "truncated", "is_first", "is_last", "episode", *CLOCKS, *WEIGHTS),
    numbers=("reward", "cost"),
    foreign=WEIGHTS,
    needless=tuple((name, other) for name in CLOCKS for other in ("next_state", "next_state#0")),
    watched=("terminated", "episode"),
    remedy="Rename a column, or map it with --columns (columns=), as in state=age,wear or reward=profit.",
)
_SPANNING = ("state", "next_state", "action", "episode")


def log_schema(columns: Columns) -> TableSchema:
    """A column with several titles has parts, named `state#0`, `state#1` and so on."""
    schema = LOG.mapped(columns)
    mapped = {name: title for name, title in (columns or {}).items() if title is not None}
    given = {name: list(title) if isinstance(title, list | tuple) else [title] for name, title in mapped.items()}
    titles: dict[str, str] = {}
    for name, parts in given.items():
        if not parts or (len(parts) > 1 and name not in _SPANNING):
            raise BellmarkError(f"The {name} is mapped to {len(parts)} columns. Give one.")
        titles |= {name if len(parts) == 1 else f"{name}#{at}": str(part) for at, part in enumerate(parts)}
    required = [entry for entry in schema.required if len(given.get(entry, ())) < 2]
    required += [name for name in titles if "#" in name]
    guesses = {}
    if len(given.get("state", ())) > 1 and "next_state" not in (columns or {}):
        guesses = {f"next_state#{at}": f"next_{part}" for at, part in enumerate(given["state"])}
    optional = (*schema.optional, *guesses)
    return schema._replace(required=tuple(required), optional=optional, titles=tuple((titles | guesses).items()))


def standard_log(frame: pd.DataFrame, schema: TableSchema) -> pd.DataFrame:
    """The columns that matter under our own names, with the parts of one joined into tuples."""
    table = Table(frame, schema)
    found, present = table.frame, [name for name in schema.names if name in table]
    parts = {name: [each for each in present if each.startswith(f"{name}#")] for name in _SPANNING}
    widths = [len(parts[name]) or int(name in found) for name in ("state", "next_state")]
    if widths[1] not in (0, widths[0]):
        raise BellmarkError(
            f"The state has {widths[0]} column(s) and the next_state {widths[1]}. Map as many to each, in one order."
        )
    joined: dict[str, list[tuple[Labels, Indices]]] = {name: [] for name, names in parts.items() if names}
    for group in ["state", "next_state"], ["action"], ["episode"]:
        names = [name for name in group if name in joined]
        # A part of the state and the same part of the next state share their labels.
        for same in zip(*(parts[name] for name in names), strict=True):
            labels, columns = table.labels(group[0], *same, gaps=same)
            if "episode" not in group:
                refuse_strays(table, labels, columns)
            for name, column in zip(names, columns, strict=True):
                joined[name].append((labels, column))
    for name, coded in joined.items():
        found = found.drop(columns=parts[name]).assign(**{name: _joined(coded)})
    return found


def _joined(parts: list[tuple[Labels, Indices]]) -> pd.Categorical:
    """One tuple per row, which is missing where any part is."""
    whole = np.all([column >= 0 for _, column in parts], axis=0)
    combined = np.zeros(np.count_nonzero(whole), np.int64)
    for labels, column in parts:
        combined = pd.factorize(combined * len(labels) + column[whole])[0]
    codes = np.full(len(whole), -1)
    codes[whole] = combined
    firsts = np.flatnonzero(whole)[np.unique(combined, return_index=True)[1]]
    tuples = zip(*(map(labels.sequence.__getitem__, column[firsts].tolist()) for labels, column in parts), strict=True)
    return pd.Categorical.from_codes(codes, pd.Index(list(tuples), dtype=object, tupleize_cols=False))
