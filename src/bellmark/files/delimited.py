"""Parsing delimited text with Arrow, which is fast but wants every row alike. Text that is not is first made so."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import csv as arrow_csv

from bellmark._util.arrays import Indices
from bellmark.errors import BellmarkError
from bellmark.files.byte_input import parsing
from bellmark.files.header_search import Row, likeliest_header, regular_csv, wanted_cells
from bellmark.tabledata.schema import TableSchema

_HEAD_BYTES, _BLOCK_BYTES = 2**20, 2**23
_SEPARATORS = ",;\t| "
_LABEL = pa.dictionary(pa.int32(), pa.string())


class Parsed(NamedTuple):
    columns: Any  # an Arrow table: labels are dictionaries, and numbers are floats or else text
    lines: range | Indices
    titles: dict[str, str]
    separator: str = ","


def parse_text(data: bytes, schema: TableSchema) -> Parsed:
    """`data` is UTF-8."""
    head = data[:_HEAD_BYTES]
    headers = {}
    for mark in _SEPARATORS:
        header = likeliest_header(_rows(head, mark, strict=False), schema)
        whole = header.matches == len(schema.required)
        # A title such as "cost per state and action" has the columns' names too, so spaces are the last resort.
        if whole or mark != " ":
            headers[mark] = header
        if whole:
            break
    separator, header = max(headers.items(), key=lambda entry: entry[1].matches)
    positions, titles = header.positions(schema), header.titles(schema)
    skipped = sum(map(len, head.splitlines(keepends=True)[: header.line]))
    quoted = data.find(b'"', skipped) >= 0
    if separator != " " and not (quoted and f'{separator} "'.encode() in data):
        body, names = pa.py_buffer(data)[skipped:], list(map(str, range(len(header.cells))))
        for name, position in positions.items():
            names[position] = name
        # Between semicolons, 1.234 may be a thousand and more.
        for number in (pa.float64(), pa.large_string())[separator == ";" :]:
            with suppress(pa.ArrowInvalid):
                columns = _arrow(body, names, _types(titles, schema, number), separator, quoted)
                # A quoted line break would shift the line numbers, and a quote that is never closed swallows rows.
                if not quoted or len(columns) == data.count(b"\n", skipped) + (not data.endswith(b"\n")):
                    return Parsed(columns, range(header.line + 1, header.line + 1 + len(columns)), titles, separator)
                break
    rows = wanted_cells(_rows(data[skipped:], separator, strict=True, lines_before=header.line), header, schema)
    return parse_regular(regular_csv(rows), titles, schema)._replace(separator=separator)


def parse_regular(data: bytes, titles: dict[str, str], schema: TableSchema) -> Parsed:
    """`data` comes from `regular_csv`. Numbers stay text, until it is known whether 1.234 can be taken at its word."""
    types = _types(titles, schema, pa.large_string()) | {"line": pa.int64()}
    with parsing("table"):
        columns = _arrow(pa.py_buffer(data), list(types), types, ",", quoted=True)
    return Parsed(columns.drop_columns("line"), columns["line"].to_numpy(), titles)


def _rows(data: bytes, separator: str, *, strict: bool, lines_before: int = 0) -> Iterator[Row]:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
    line = lines_before
    try:
        for cells in reader:
            yield (line := lines_before + reader.line_num), cells
    except csv.Error as error:
        if strict:
            raise BellmarkError(
                f'line {line + 1} cannot be split into cells ({error}). Close each quote, and write one inside as "".'
            ) from None


def _types(titles: dict[str, str], schema: TableSchema, number: Any) -> dict[str, Any]:
    return {name: number if name in schema.numbers else _LABEL for name in titles}


def _arrow(source: Any, names: list[str], types: dict[str, Any], separator: str, quoted: bool) -> Any:
    return arrow_csv.read_csv(
        source,
        arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""]),
    )
