"""The one reader of tables, for models, policies and logs: delimited text, workbooks and Parquet."""

import json
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bellmark._util.arrays import Flags
from bellmark.errors import BellmarkError
from bellmark.files.byte_input import FilePath, as_path, as_utf8, check_growth, is_workbook, parsing, read_bytes
from bellmark.files.delimited import Parsed, parse_regular, parse_text
from bellmark.files.excel import read_sheet
from bellmark.files.formulas import unguarded
from bellmark.model.from_frame import REMEMBERED
from bellmark.tabledata.schema import TableSchema, find_columns

MAX_PARQUET_ROWS = 200_000_000

_TEXT_TYPES = (pa.string(), pa.large_string())
_TIDY = r"^[!-&(-~]([ -~]*[!-~])?$"  # ASCII with no space around it, and no apostrophe before it
_REMARK = r"(?i)^(?:#|```|-+$|(?:grand |sub)?total:?$|sum:?$|\x1a)"


def read_table(path: FilePath, schema: TableSchema, sheet: str | None = None) -> pd.DataFrame:
    """The columns that `schema` names, ready for `tabledata.columns.Table`. Refusals leave the file's name to `about`.

    The index holds the line numbers. Labels are categorical text, missing where a cell is empty, and numbers are
    floats or else text. Parquet keeps its own types. `attrs` has the file's own `titles`, and any `notes`.
    """
    return parse_table(read_bytes(as_path(path)), schema, sheet)


def parse_table(data: bytes, schema: TableSchema, sheet: str | None = None) -> pd.DataFrame:
    if is_workbook(data):
        titles, notes, rows = read_sheet(data, schema, sheet)
        frame = _frame(parse_regular(rows, titles, schema), schema, guarded=False)
        frame.attrs["notes"] = notes
        return frame
    if sheet is not None:
        raise BellmarkError(f"This is not a workbook, so it has no sheet {sheet!r:.60}. Leave out sheet.")
    if data.startswith(b"PAR1"):
        return _parquet(data, schema)
    return _frame(parse_text(as_utf8(data), schema), schema, guarded=True)


def tidy(label: str) -> str:
    """A label without what nobody sees: the space around it, and the way in which its accents are composed."""
    return unicodedata.normalize("NFC", label.strip("\0\ufeff\u200b").strip())


def _parquet(data: bytes, schema: TableSchema) -> pd.DataFrame:
    from pyarrow import parquet

    with parsing("Parquet file"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        if file.metadata.num_rows > MAX_PARQUET_ROWS:
            raise BellmarkError(
                f"The table has {file.metadata.num_rows:,} rows; the limit is {MAX_PARQUET_ROWS:,}. "
                "Load it yourself and pass a frame."
            )
        header = file.schema_arrow.names
        titles = {name: header[position] for name, position in find_columns(header, schema).items()}
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        check_growth(len(data), sum(max(group.total_byte_size, 4 * len(titles) * group.num_rows) for group in groups))
        # As dictionaries, since a long label in every row takes no room in the file.
        texts = [title for title in titles.values() if file.schema_arrow.field(title).type in _TEXT_TYPES]
        columns = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read(list(titles.values()))
        columns.validate(full=True)
        read = [title for name, title in titles.items() if name in schema.names]
        for field in columns.schema:
            if field.name in read and (pa.types.is_binary(field.type) or pa.types.is_struct(field.type)):
                raise BellmarkError(f"The column {field.name!r} holds {field.type!s:.60}. Give text or numbers.")
        renamed = columns.rename_columns(list(titles))
        frame: pd.DataFrame = renamed.to_pandas(integer_object_nulls=True, ignore_metadata=True)
        remembered = json.loads((file.schema_arrow.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
        frame.attrs = {key: value for key, value in remembered.items() if key in REMEMBERED} | {"titles": titles}
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame


def _frame(parsed: Parsed, schema: TableSchema, *, guarded: bool) -> pd.DataFrame:
    named = zip(parsed.columns.column_names, parsed.columns.columns, strict=True)
    columns = {name: _numbers(cells) if name in schema.numbers else _labels(cells, guarded) for name, cells in named}
    frame = _without_remarks(pd.DataFrame(columns, index=pd.Index(parsed.lines, name="line"), copy=False), schema)
    frame.attrs = {"separator": parsed.separator, "titles": parsed.titles}
    return frame


def _numbers(column: Any) -> Any:
    return column.to_numpy() if column.type == pa.float64() else pd.arrays.ArrowStringArray(column)


def _labels(column: Any, guarded: bool) -> pd.Categorical:
    """Only distinct cells that may need tidying pass through Python, and not a million episodes' names."""
    encoded = column.combine_chunks()
    cells, codes = encoded.dictionary, np.asarray(encoded.indices)
    doubtful = pc.invert(pc.match_substring_regex(cells, _TIDY))
    given = cells.filter(doubtful).to_pylist()
    if (texts := [tidy(unguarded(cell) if guarded else cell) or None for cell in given]) != given:
        again = pc.replace_with_mask(cells, doubtful, pa.array(texts, cells.type)).dictionary_encode()
        cells, codes = again.dictionary, np.asarray(again.indices.fill_null(-1))[codes]
    return pd.Categorical.from_codes(codes, pd.Index(cells.to_pandas()), validate=False)


def _without_remarks(frame: pd.DataFrame, schema: TableSchema) -> pd.DataFrame:
    """Drop rows that cannot be data: empty ones, a row of units, comments and totals. Other gaps are refused later."""
    labels = [name for name in frame.columns if name in schema.names and name not in (*schema.numbers, "date", "step")]
    gaps = [frame[name].isna().to_numpy() for name in labels if frame[name].hasnans]
    if len(gaps) < len(labels) - 1 or (sparse := frame[np.sum(gaps, axis=0) >= len(labels) - 1]).empty:
        return frame

    def any_cell(names: Iterable[str], pattern: str) -> Flags:
        found = [sparse[name].astype("string").str.contains(pattern, na=False).to_numpy(np.bool_) for name in names]
        return np.asarray(np.any(found, axis=0))

    texts, numbers = frame.columns.difference(list(schema.numbers)), frame.columns.intersection(list(schema.numbers))
    is_empty = ~any_cell(labels, ".") & ~any_cell(numbers, r"\d")
    # In an outline, a next state stands alone in its row, and may well be named #2.
    is_remark = any_cell(texts.difference(["next_state"] if labels[0] != "next_state" else []), _REMARK)
    return frame.drop(index=sparse.index[is_remark | is_empty])
