"""Finding a table in rows of cells, and writing it again as regular CSV. A workbook's process waits for the imports."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from bellmark.errors import BellmarkError
from bellmark.tabledata.schema import NO_ROWS, TableSchema, find_columns, known_columns

MAX_TITLE_ROWS = 100

Row = tuple[int, Sequence[Any]]
"""The line on which a row ends, and its cells."""


class Header(NamedTuple):
    matches: int  # how many of the required columns it names
    line: int
    cells: Sequence[Any]

    def positions(self, schema: TableSchema) -> dict[str, int]:
        try:
            return find_columns(self.cells, schema)
        except BellmarkError as error:
            raise BellmarkError(f"line {self.line}: {error}") from None

    def titles(self, schema: TableSchema) -> dict[str, str]:
        """What the file calls each of the schema's columns, from left to right."""
        return {name: str(self.cells[position]) for name, position in self.positions(schema).items()}


def likeliest_header(rows: Iterable[Row], schema: TableSchema) -> Header:
    """The first of the top rows that names the most columns. Whatever is above it is a title."""
    best = Header(-1, 1, [])
    for line, cells in islice(rows, MAX_TITLE_ROWS + 1):
        found = known_columns(cells, schema)
        matches = sum(any(name in found for name in entry.split(" or ")) for entry in schema.required)
        if matches > best.matches and any(cells):
            best = Header(matches, line, cells)
        if matches == len(schema.required):
            break
    return best


def wanted_cells(rows: Iterable[Row], header: Header, schema: TableSchema) -> Iterator[tuple[Any, ...]]:
    """For each of the `rows` below the header: its cells in the schema's columns, and then its line."""
    width, pick = len(header.cells), itemgetter(*header.positions(schema).values())
    for line, cells in rows:
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]) and not cells[0].startswith("#"):
                raise BellmarkError(
                    f"line {line} has {len(cells)} cells, but the header has {width}. Put quotes around a cell that "
                    "contains the separator, such as a number with a decimal comma, or name the extra column."
                )
            cells = [*cells, *[""] * width]
        if cells.count("") < len(cells):
            yield (*pick(cells), line)


def regular_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    if not text.tell():
        raise BellmarkError(NO_ROWS)
    return text.getvalue().encode()
