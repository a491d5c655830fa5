"""The table in a workbook, read in a process of its own.

Calamine fills the whole rectangle around a sheet's cells, and aborts where memory runs out. One stray cell in a file of
5 KB can take 3 GB, or else the user's session with it.
"""

import io
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from bellmark.errors import BellmarkError, suggestion
from bellmark.files.byte_input import parsing
from bellmark.files.header_search import MAX_TITLE_ROWS, Row, likeliest_header, regular_csv, wanted_cells
from bellmark.tabledata.schema import TableSchema, known_columns

BASE_MEMORY, MEMORY_PER_BYTE = 2**30, 300
_REMEDY = "Delete the rows and columns beyond the table, or save its sheet as CSV."


class Worksheet(NamedTuple):
    titles: dict[str, str]
    notes: list[str]
    rows: bytes  # as `regular_csv` writes them


def read_sheet(data: bytes, schema: TableSchema, name: str | None) -> Worksheet:
    """The sheet of that name, or else the first that has the schema's columns."""
    command = [sys.executable, "-P", "-m", __name__, json.dumps([schema, name], default=str)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    reader = subprocess.run(command, input=data, capture_output=True, env=environment)
    if reader.returncode:
        raise BellmarkError(f"This workbook is damaged, or needs far more memory than its size warrants. {_REMEDY}")
    first_line, _, rows = reader.stdout.partition(b"\n")
    if isinstance(answer := json.loads(first_line), str):
        raise BellmarkError(answer)
    return Worksheet(answer[0], answer[1], rows)


def _answer() -> None:
    """A line of JSON with a refusal, or with the titles and notes, which the rows then follow."""
    data = sys.stdin.buffer.read()
    with suppress(ImportError, ValueError):  # Windows has no such limit, and a lower one may be in force
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (most := BASE_MEMORY + MEMORY_PER_BYTE * len(data), most))
    fields, name = json.loads(sys.argv[1])
    answer: object
    try:
        with parsing("workbook"):
            *answer, rows = _find_sheet(data, TableSchema(*fields), name)
    except BellmarkError as error:
        answer, rows = str(error), b""
    sys.stdout.buffer.writelines([json.dumps(answer).encode(), b"\n", rows])


def _find_sheet(data: bytes, schema: TableSchema, wanted: str | None) -> Worksheet:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    shown = {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in worksheets}
    if wanted is not None and (wanted := str(wanted)) not in shown:
        raise BellmarkError(f"There is no sheet {wanted!r:.60}. {suggestion(wanted, shown)}")
    sheets = {name: _loaded(book, name) for name in shown if wanted in (None, name)}
    headers = {name: likeliest_header(_rows(*sheet, MAX_TITLE_ROWS + 1), schema) for name, sheet in sheets.items()}

    def fit(name: str) -> tuple[int, bool, bool]:
        found = known_columns(headers[name].cells, schema)
        return headers[name].matches, shown[name], found.keys().isdisjoint(schema.foreign)

    best = max(headers, key=fit)
    header, others = headers[best], [other for other in headers if other != best and fit(other) == fit(best)]
    titles = header.titles(schema)
    is_number = [name in schema.numbers for name in titles] + [False]
    rows = _sound(wanted_cells(islice(_rows(*sheets[best]), header.line, None), header, schema), titles, schema)
    notes = [f"The sheet {best!r} was read, and not {other!r}, which has the same columns." for other in others[:1]]
    return Worksheet(titles, notes, regular_csv(list(map(_cell, cells, is_number, strict=False)) for cells in rows))


def _sound(rows: Iterator[tuple[Any, ...]], titles: dict[str, str], schema: TableSchema) -> Iterator[tuple[Any, ...]]:
    """Refuse a formula that failed, in any column that is read. Each row ends in its line."""
    from python_calamine import CellError

    for cells in rows:
        if CellError in map(type, cells):
            for (name, title), cell in zip(titles.items(), cells, strict=False):
                if isinstance(cell, CellError) and name in schema.names:
                    raise BellmarkError(
                        f"line {cells[-1]}: the cell under {title!r:.40} is the error {cell.value}. Mend its formula."
                    )
        yield cells


def _loaded(book: Any, name: str) -> tuple[Any, list[Any]]:
    """A sheet, and its merged ranges."""
    from python_calamine import CalamineError, MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    except CalamineError as error:
        raise BellmarkError(f"The sheet {name!r} cannot be read ({error!s:.120}). {_REMEDY}") from None


def _rows(sheet: Any, merges: list[Any], most: int | None = None) -> Iterator[Row]:
    """A cell that is merged down several rows, as a state often is, counts in each of them."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
    for (top, column), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return enumerate(rows, 1)


def _cell(cell: Any, is_number: bool) -> Any:
    if type(cell) is not float:
        return cell
    # A workbook's 7 arrives as 7.0. With an exponent, 1.234 says nothing about the decimal mark of cells that are text.
    return int(cell) if cell.is_integer() else f"{cell:.17e}" if is_number else cell


if __name__ == "__main__":
    _answer()
