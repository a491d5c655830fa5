"""From the labels that users give to positions: numbers ascend, and others keep the order in which they come."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import numpy as np

from bellmark._util.arrays import Indices
from bellmark.errors import BellmarkError
from bellmark.labels import MAX_NUMBER, Labels, label_text, plain_number

_WITH_COMMA = re.compile(r"-?\d+,\d+")
_WITH_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_EXACT = 2**53  # floats hold every whole number up to here


def plain(label: Any) -> Any:
    """The label without NumPy's types in it. Lists and arrays, which is how Parquet keeps tuples, become tuples."""
    if type(label) in (str, int):
        return label
    if type(label) in (tuple, list, np.ndarray):
        return tuple(map(plain, label))
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def new_numbering() -> dict[Any, int]:
    """A mapping that gives each new key the next number."""
    return defaultdict(count().__next__)


def numbered(kind: str, given: Iterable[Any]) -> tuple[Labels, Indices]:
    """The distinct labels, and the position of each given one among them."""
    given, seen = list(given), new_numbering()
    try:
        cleaned = given if set(map(type, given)) <= {str, int} else map(plain, given)
        positions = np.fromiter(map(seen.__getitem__, cleaned), np.int32, len(given))
    except TypeError as error:
        raise BellmarkError(f"Each {kind} must be text, a number or a tuple; found an {error}.") from None
    labels = list(seen)
    if not all(type(label) in (int, float) for label in labels):
        return Labels(kind, labels), positions
    ascending = sorted(labels)
    rank = np.empty(len(labels), np.int32)
    rank[[seen[label] for label in ascending]] = np.arange(len(labels))
    counting = range(len(labels))
    counts = ascending == list(counting) and float not in set(map(type, labels))
    return Labels(kind, counting if counts else ascending), rank[positions]


def numbered_cells(
    kind: str, cells: list[Any], decimal_comma: Callable[[], bool] = lambda: False
) -> tuple[Labels, Indices]:
    """As `numbered`, for a table, where the type and the spelling of a number are accidents of the route it took.

    If all labels are plain numbers, they become numbers. Among words, a whole number keeps its first spelling.
    """
    labels, positions = numbered(kind, cells)
    if (types := set(map(type, labels))) <= {int}:
        _refuse_lost_digits(kind, cells, labels)
        return labels, positions
    if types == {str} and {label[:1] for label in labels}.isdisjoint("0123456789+-."):
        return labels, positions
    values = _values(list(labels), decimal_comma)
    _refuse_lost_digits(kind, cells, values)
    if None not in values:
        merged, places = numbered(kind, values)
        return merged, places[positions]
    if types == {str} and values.count(None) == len(values):
        return labels, positions
    # Decimals stay apart here, since 1.1 and 1.10 may be sections.
    keys = (
        value if type(value) is int else label_text(label) if str in types else label
        for label, value in zip(labels, values, strict=True)
    )
    firsts: dict[Any, Any] = {}
    merged, places = numbered(kind, map(firsts.setdefault, keys, labels, strict=True))
    return merged, places[positions]


def _values(labels: list[Any], decimal_comma: Callable[[], bool]) -> list[Any]:
    """Each label's number, or None."""
    values = list(map(plain_number, labels))
    if not any(isinstance(label, str) and ("," in label or "." in label) for label in labels) or not decimal_comma():
        return values
    commas = {at: label for at, label in enumerate(labels) if isinstance(label, str) and _WITH_COMMA.fullmatch(label)}
    if commas and values.count(None) == len(values):
        # With no bare number among them, they may be cells, which fill their columns, or pairs such as 3,5 and 3,10.
        parts = {label.partition(",")[2][:18] for label in commas.values()}
        columns = set(map(int, parts))
        uneven = len(set(map(len, parts))) > 1 and any(part.endswith("0") for part in parts - {"0"})
        if uneven or (max(columns) - min(columns) < len(columns) and columns not in ({0}, {5})):
            return values
    for at, label in commas.items():
        values[at] = plain_number(label.replace(",", "."))
    return [None if _WITH_THOUSANDS.fullmatch(str(labels[at])) else value for at, value in enumerate(values)]


def _refuse_lost_digits(kind: str, cells: list[Any], values: Iterable[Any]) -> None:
    """A long whole number that went through a float may now be another label, or none of them."""
    if not (long := [value for value in values if value and _EXACT <= abs(value) < MAX_NUMBER]):
        return
    floats = (cell for cell in cells if not str(cell).lstrip("+-").isdigit())
    rounded = {float(value): cell for cell in floats if (value := plain_number(cell)) and abs(value) < MAX_NUMBER}
    for value in long:
        if (cell := rounded.get(float(value))) is not None and plain_number(cell) != value:
            raise BellmarkError(
                f"The {kind} {cell!r} may be {value} with its last digits lost, as happens in a column of floats. "
                "Keep such long numbers as text or as Int64."
            )
