"""The columns of a table as arrays: labels, numbers and flags. A bad cell is refused with its place."""

import re
from functools import cached_property
from numbers import Number
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.errors import BellmarkError
from bellmark.labels import Labels, plain_number
from bellmark.tabledata.numbering import numbered, numbered_cells, plain
from bellmark.tabledata.numerals import Readings, readings
from bellmark.tabledata.schema import NO_ROWS, TableSchema, find_columns
from bellmark.tabledata.titles import ENDINGS, is_inverted, resembles

_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "wahr", "vrai"], 1)
_FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "falsch", "faux", ""], 0)
ERROR_CELLS = ("#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
"""What a spreadsheet writes into a CSV file for a formula that failed."""
_WHOLE = r"0|-?[1-9][0-9]{0,17}"

Order = slice | Indices
"""The rows of a table, rearranged. A slice costs no copies."""
AS_WRITTEN = slice(None)


class Table:
    """The columns of `frame` that `schema` names, without the rows in which all of them are empty."""

    def __init__(self, frame: pd.DataFrame, schema: TableSchema) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise BellmarkError(f"The table is a {type(frame).__name__}. Give a pandas DataFrame.")
        if levels := [name for name in frame.index.names if name not in (None, "line")]:
            frame = frame.reset_index([name for name in levels if name not in frame.columns]).reset_index(drop=True)
        positions = find_columns(frame.columns, schema)
        self.schema = schema
        own = {name: str(frame.columns[position]) for name, position in positions.items()}
        self.titles: dict[str, str] = own | frame.attrs.get("titles", {})  # a file's reader has renamed its columns
        self.frame = frame.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)
        if self.frame.iloc[:, 0].hasnans:
            self.frame = self.frame.dropna(how="all")
        if self.frame.empty:
            raise BellmarkError(NO_ROWS)

    def __contains__(self, name: str) -> bool:
        return name in self.frame.columns

    def place(self, row: int) -> str:
        return f"{'line' if self.frame.index.name == 'line' else 'row'} {plain(self.frame.index[row])}"

    def refuse(self, row: int | np.intp, problem: str, order: Order = AS_WRITTEN) -> NoReturn:
        """Name the place of a row, which is counted in that `order`."""
        row = int(np.arange(len(self.frame))[order][row])
        cells = {name: plain(self.frame[name].iloc[row]) for name in ("state", "action") if name in self}
        names = ", ".join(f"{name} {cell!r:.60}" for name, cell in cells.items() if pd.isna(cell) is not True)
        raise BellmarkError(f"{self.place(row)}{f' ({names})' if names else ''}: {problem}")

    def labels(self, kind: str, *names: str, gaps: tuple[str, ...] = ()) -> tuple[Labels, list[Indices]]:
        """The labels that these columns share, and each column as positions among them.

        Only the columns in `gaps` may have empty cells, whose position is −1.
        """
        columns = [self._distinct_labels(name, name in gaps) for name in names]
        positions: Indices
        if (wholes := _whole_numbers([distinct for _, distinct in columns])) is not None:
            ascending, positions = np.unique(wholes, return_inverse=True)
            counting = len(ascending) and ascending[0] == 0 and ascending[-1] == len(ascending) - 1
            labels = Labels(kind, range(len(ascending)) if counting else ascending.tolist())
        else:
            cells = [cell for _, distinct in columns for cell in _listed(distinct)]
            labels, positions = numbered_cells(kind, cells, self._has_decimal_comma)
        ends = np.cumsum([len(distinct) for _, distinct in columns])
        shares = np.split(positions.astype(np.int32), ends[:-1])
        return labels, [_renumbered(codes, share) for share, (codes, _) in zip(shares, columns, strict=True)]

    def coded(self, name: str) -> tuple[Indices, Any]:
        """Each cell's position among the distinct ones, which are in order of appearance; −1 where it is missing."""
        cells = self.frame[name].array
        if isinstance(cells, pd.Categorical) and _in_order(cells.codes, len(cells.categories)):
            return cells.codes, cells.categories  # as the reader leaves them
        return factorized(self.frame[name])

    def _distinct_labels(self, name: str, gaps: bool) -> tuple[Indices, Any]:
        codes, distinct = self.coded(name)
        if distinct.dtype.kind in "OU":
            for at in np.flatnonzero(distinct.isin(["", *ERROR_CELLS]))[::-1].tolist():
                if distinct[at]:
                    self.refuse(np.argmax(codes == at), f"the {name} is the error {distinct[at]}. Mend its formula.")
                codes, distinct = np.where(codes == at, -1, codes - (codes > at)), distinct.delete(at)
        if not gaps and codes.min() < 0:
            self.refuse(codes.argmin(), f"the {name} is empty. Fill it in, or delete the row.")
        return codes, distinct

    def _has_decimal_comma(self) -> bool:
        # Spreadsheets separate with semicolons just where the comma is the decimal mark.
        return "," in self._marks or (not self._marks and self.frame.attrs.get("separator") == ";")

    def flags(self, name: str) -> Flags:
        """An empty cell is false, and so is a column that is not there."""
        if name not in self:
            return np.zeros(len(self.frame), np.bool_)
        if (meanings := self._meanings(name)).min() < 0:
            row = int(meanings.argmin())
            self.refuse(
                row,
                f"{name} is {plain(self.frame[name].iloc[row])!r:.60}. Write TRUE or FALSE, yes or no, 1 or 0; "
                f"or, if the column means something else, give --columns (columns=) {name}=none.",
            )
        return meanings.astype(np.bool_)

    def _meanings(self, name: str) -> Indices:
        """1 for true, 0 for false and −1 for anything else."""
        codes, distinct = self.coded(name)
        cells = (str(cell).strip().casefold().replace(",", ".") for cell in distinct)
        meanings = [_FLAGS.get(cell, _FLAGS.get(str(plain_number(cell)), -1)) for cell in cells]
        return np.array([*meanings, 0], np.int8)[codes]

    def _zeros(self, name: str) -> Flags:
        return np.asarray((self._meanings(name) == 0) & self.frame[name].notna())

    @property
    def marks_endings(self) -> bool:
        return any(name in self for name in ENDINGS)

    def endings(self) -> tuple[Flags, Flags]:
        """Which rows end their episode, and which are cut short. `done` means either, unless another column tells."""
        terminated, done, terminal, cut = map(self.flags, ("terminated", "done", "terminal", "truncated"))
        if "continues" in self:
            terminal |= self._zeros("continues") & ~cut
        if "terminated" in self or "terminal" in self or "continues" in self:
            return terminated | terminal, cut | done
        return done & ~cut, cut

    def resembling(self, name: str) -> list[str]:
        """The titles of the columns that are not read, though they look like `name`."""
        unread = (title for title in self.frame.columns if title not in self.schema.names)
        return [title for title in unread if resembles(title, marked=self.marks_endings) == name]

    def refuse_unread_endings(self, ends: Flags, order: Order = AS_WRITTEN) -> None:
        """Refuse a column that seems to mark endings, unless it agrees with the `ends` of the rows in this `order`."""
        for title in self.resembling("terminated"):
            meanings, inverted = self._meanings(title)[order], is_inverted(title)
            marked = self._zeros(title)[order] if inverted else meanings != 0
            amounts = r"^(?!0[.,]9)(?:.*[2-9]|0[.,]0*1|10)" if inverted else "[2-9]"  # a discount may be 0.99 or 0
            # Dates and amounts are no marks, but an x or a reason on a few rows is.
            has_amounts = (re.search(amounts, str(cell)) for cell in self.coded(title)[1])
            if meanings.min() < 0 and (marked.all() or any(has_amounts)):
                continue
            truth, name = ("FALSE or 0", "continues") if inverted else ("TRUE", "terminated")
            if (marked & ~ends).any() and not (ends.any() and np.array_equal(marked, ~ends)):
                problem = (
                    f"the column {title!r:.40} looks as if it marks endings. If {truth} there ends the episode, give "
                    f"--columns (columns=) {name}={title}; if not, {self._ending_title()}."
                )
                self.refuse(np.argmax(marked & ~ends), problem, order)

    def _ending_title(self) -> str:
        name = next(filter(self.__contains__, ENDINGS), None)
        return f"{'continues' if name == 'continues' else 'terminated'}={self.titles[name] if name else 'none'}"

    @cached_property
    def _texts(self) -> dict[str, tuple[Indices, Readings]]:
        """The columns of numbers that are written as text."""
        names = filter(self.__contains__, self.schema.numbers)
        return {name: _written(self.frame[name]) for name in names if self.frame[name].dtype.kind not in "biuf"}

    @property
    def _marks(self) -> set[str]:
        return {mark for _, column in self._texts.values() for mark in column.marks}

    def numbers(self) -> dict[str, Floats]:
        """Every column of numbers. They are read together, since one may show which decimal mark the others use."""
        numbers = {}
        for name in filter(self.__contains__, self.schema.numbers):
            column = self.frame[name]
            numbers[name] = self._parsed(name) if name in self._texts else column.to_numpy(np.float64, na_value=np.nan)
            if not (finite := np.isfinite(numbers[name])).all():
                cell = plain(column.iloc[row := int(finite.argmin())])
                shown = "empty or NaN" if pd.isna(cell) is True or cell == "" else f"{cell!r:.60}"
                self.refuse(row, f"the {name} is {shown}. Give a finite number, such as 0.25, 25% or 1/4.")
        return numbers

    def _parsed(self, name: str) -> Floats:
        """Decide what 1,234 and 1.234 mean from the table's other numbers, or refuse them."""
        (codes, (point, comma, _)), marks = self._texts[name], self._marks
        if self._has_decimal_comma():
            meant = comma
            sure = ("." not in marks) & np.where(np.abs(comma) < np.abs(point), "," in marks, "1.000" in marks)
        else:
            meant = point
            sure = ("." in marks) | (np.abs(point) < np.abs(comma))
        two_ways = (point < comma) | (point > comma)
        if (doubtful := (two_ways & ~sure)[codes]).any():
            row = int(doubtful.argmax())
            small, large = sorted((point[codes[row]], comma[codes[row]]), key=abs)
            self.refuse(
                row,
                f"the {name} {self.frame[name].iloc[row]!r} could mean {large:.12g} or about {small:.2g}. "
                "Remove the thousands separator, or add a 0 after the last decimal.",
            )
        return np.where(two_ways, meant, np.fmax(point, comma))[codes]


def _whole_numbers(columns: list[Any]) -> Indices | None:
    """The cells, end to end, if all are simple integers. A million of those need not pass through Python."""
    if all(cells.dtype.kind == "i" for cells in columns):
        return np.concatenate([np.asarray(cells, np.int64) for cells in columns])
    are_texts = all(isinstance(cells.dtype, pd.StringDtype) for cells in columns)
    if are_texts and all(part.str.fullmatch(_WHOLE).all() for cells in columns for part in (cells[:9], cells)):
        return np.concatenate([np.asarray(pa.array(cells).cast(pa.int64())) for cells in columns])
    return None


def _listed(cells: Any) -> list[Any]:
    """Single precision goes by its digits, as it would through a CSV file."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(cells.categories.dtype)
    single = cells.dtype.kind == "f" and cells.dtype.itemsize == 4
    return (np.asarray(cells, np.float32).astype(str).astype(np.float64) if single else cells).tolist()  # type: ignore[no-any-return]


def _in_order(codes: Indices, count: int) -> bool:
    """Whether 0 to `count` − 1 first appear in that order, with no gap. Mostly the top rows settle it."""
    if codes.min() < 0:
        return False
    firsts = pd.unique(codes[:100_000])
    if len(firsts) < count:
        firsts = pd.unique(codes[np.append(True, codes[1:] != codes[:-1])])
    return np.array_equal(firsts, np.arange(count))


def factorized(column: pd.Series[Any]) -> tuple[Indices, Any]:
    """As `pd.factorize`, but lists, which is how Parquet keeps tuples, count as tuples."""
    try:
        return pd.factorize(column)
    except TypeError, NotImplementedError:
        present, codes = column.notna().to_numpy(), np.full(len(column), -1)
        labels, codes[present] = numbered(str(column.name), column[present])
        return codes, pd.Index(list(labels), dtype=object, tupleize_cols=False)


def _renumbered(codes: Indices, positions: Indices) -> Indices:
    unchanged = np.array_equal(positions, np.arange(len(positions)))
    return codes.astype(np.int32) if unchanged else np.append(positions, np.int32(-1))[codes]


def _written(column: pd.Series[Any]) -> tuple[Indices, Readings]:
    """Each cell's position among the distinct ones, and what those may mean."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(_cell_text)
    encoded = pa.chunked_array(pa.array(column, pa.large_string())).fill_null("").dictionary_encode().combine_chunks()
    return np.asarray(encoded.indices), readings(encoded.dictionary)


def _cell_text(cell: Any) -> str:
    """With an exponent, a number that was never text says nothing about the table's decimal mark."""
    return f"{cell.__float__():.17e}" if isinstance(cell, Number) and hasattr(cell, "__float__") else str(cell)
