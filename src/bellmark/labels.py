"""The names of states and actions, and the way from a name to its position."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from bellmark._util.arrays import Indices
from bellmark.errors import BellmarkError, suggestion

MAX_NUMBER = 1e300
"""A label beyond this is too large to compare as a float."""
_PLAIN_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,299})(\.\d*)?|(\.\d+))([eE][-+]?\d\d?)?", re.ASCII)
_TUPLE_MARKS = re.compile(r",?\)|[(']|(?<=,) ")


def plain_number(label: object) -> int | float | None:
    """The value of a label that is a number or plainly spells one, as an int if it is whole. `007` is a name."""
    if isinstance(label, str):
        if not (found := _PLAIN_NUMBER.fullmatch(label)):
            return None
        if found.lastindex is None:
            return int(label)
        label = Decimal(label)  # a float would merge long whole numbers
    if isinstance(label, int | np.integer):
        return None if isinstance(label, bool) else int(label)
    if not isinstance(label, float | np.floating | Decimal) or not math.isfinite(label):
        return None
    if label == int(label):
        return int(label)
    value = float(str(label))  # the 0.1 of single precision is 0.1
    return int(value) if value.is_integer() else value


def label_text(label: object) -> str:
    """A label as it is written in a file or on the command line; the cell (3, 0) is `3,0`."""
    return ",".join(map(label_text, label)) if isinstance(label, tuple) else str(label)


class Labels(Sequence[Any]):
    """An immutable sequence of distinct labels. `index` also finds a label by its text."""

    def __init__(self, kind: str, items: Sequence[Hashable]) -> None:
        self.kind = kind
        self.sequence = items if isinstance(items, range | Cells | Vectors) else tuple(items)

    def __len__(self) -> int:
        return len(self.sequence)

    def __getitem__(self, position: Any) -> Any:
        return self.sequence[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.sequence)

    def __contains__(self, label: object) -> bool:
        return self.find(label) is not None

    def __eq__(self, other: object) -> bool:
        if isinstance(self.sequence, Vectors) and isinstance(theirs := getattr(other, "sequence", None), Vectors):
            return np.array_equal(self.sequence.rows, theirs.rows)
        return isinstance(other, Sequence) and len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, islice(self, 20)))}{', …' if len(self) > 20 else ''}]"

    def find(self, label: object) -> int | None:
        """The position of `label`, or None."""
        if isinstance(self.sequence, Cells):
            return self.sequence.find(label) if isinstance(label, tuple) else None
        if isinstance(self.sequence, range):
            whole = isinstance(label, int | np.integer) or (isinstance(label, float) and label.is_integer())
            return self.sequence.index(int(label)) if whole and int(label) in self.sequence else None  # type: ignore[call-overload]
        return self._positions.get(label) if isinstance(label, Hashable) else None

    def match(self, label: object) -> int | None:
        """As `find`, but also for the label as a file or a command line would write it: 1, "1" and "1.0" are one."""
        if (position := self.find(label)) is not None:
            return position
        if (number := plain_number(label)) is not None and (position := self.find(number)) is not None:
            return position
        if isinstance(self.sequence, range):  # a file holds the tuple (1,) as 1
            return self.match(label[0]) if isinstance(label, tuple) and len(label) == 1 else None
        # pandas writes the tuple that we write as 3,0 in Python's way, as (3, 0).
        text = label_text(label)
        other = str(label) if isinstance(label, tuple) else _TUPLE_MARKS.sub("", text) if text[:1] == "(" else text
        position = self._text_positions.get(text, self._text_positions.get(other))
        return self._number_positions.get(number) if position is None and number is not None else position

    def index(self, label: object, start: int = 0, stop: int | None = None) -> int:
        position = self.match(label)
        if position is None:
            remedy = suggestion(label_text(label)[:200], map(label_text, islice(self, 5000)))
            raise BellmarkError(f"There is no {self.kind} {label!r:.200}. {remedy}")
        return position

    def texts(self) -> list[str]:
        if isinstance(self.sequence, Cells):
            return [f"{row},{column}" for row, column in self.sequence]
        return [label if type(label) is str else label_text(label) for label in self.sequence]

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self.sequence)}

    @cached_property
    def _text_positions(self) -> dict[str, int]:
        return {text: position for position, text in enumerate(self.texts())}

    @cached_property
    def _number_positions(self) -> dict[float | None, int | None]:
        """None for a number that two labels spell, as 1.1 and 1.10 do."""
        positions: dict[float | None, int | None] = {}
        for position, number in enumerate(map(plain_number, self.sequence)):
            positions[number] = None if number in positions else position
        return positions


class Cells(Sequence[tuple[int, int]]):
    """The open cells of a grid in reading order, kept as one array: a million tuples would outweigh the model."""

    def __init__(self, flat_positions: Indices, shape: tuple[int, int]) -> None:
        self.flat_positions, self.shape = flat_positions, shape

    def __len__(self) -> int:
        return len(self.flat_positions)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return list(Cells(self.flat_positions[position], self.shape))
        return divmod(int(self.flat_positions[position]), self.shape[1])

    def __iter__(self) -> Iterator[tuple[int, int]]:
        rows, columns = np.divmod(self.flat_positions, self.shape[1])
        return zip(rows.tolist(), columns.tolist(), strict=True)

    def find(self, cell: tuple[Any, ...]) -> int | None:
        if len(cell) != 2 or not all(isinstance(part, int | np.integer) for part in cell):
            return None
        if not (0 <= cell[0] < self.shape[0] and 0 <= cell[1] < self.shape[1]):
            return None
        flat = self.flat_positions.dtype.type(int(cell[0]) * self.shape[1] + int(cell[1]))
        position = int(np.searchsorted(self.flat_positions, flat))
        return position if position < len(self) and self.flat_positions[position] == flat else None


class Vectors(Sequence[tuple[int, ...]]):
    """A simulator's states, kept as the rows of one array."""

    def __init__(self, rows: Indices) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: Any) -> Any:
        rows = self.rows[position]
        return list(Vectors(rows)) if isinstance(position, slice) else tuple(rows.tolist())

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        for first in range(0, len(self), 4096):
            yield from map(tuple, self.rows[first : first + 4096].tolist())
