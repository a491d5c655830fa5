"""Writing a frame as CSV, TSV, Excel, Parquet or JSON."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bellmark.files.formulas import guarded
from bellmark.files.sources import format_suffix
from bellmark.model.columns import factorized
from bellmark.model.errors import BellmarkError
from bellmark.model.labels import label_text
from bellmark.storage.atomic import atomic_file

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_CHARACTERS = 1_048_575, 16_384, 32_767


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """The format is that of the suffix, which must be one of `WRITERS`, and may be followed by a compression's."""
    if frame.columns.has_duplicates or not len(frame.columns):
        raise BellmarkError(f"The table's columns are {list(frame.columns)!r:.100}. Give some, each with its own name.")
    try:
        data = WRITERS[format_suffix(path)](_with_labels(frame, label_text, "O"))
    except UnicodeEncodeError as error:
        raise BellmarkError(f"The label {error.object!r:.60} is not valid text. Rename it.") from None
    with atomic_file(path) as stream:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed:
                packed.writestr(path.stem, data)
        else:
            stream.write(_COMPRESSORS.get(path.suffix.lower(), bytes)(data))


def _with_labels(frame: pd.DataFrame, written: Callable[[Any], str], kinds: str) -> pd.DataFrame:
    """Pass each distinct cell of these `kinds` of column through `written`. Whole numbers stay so, even among gaps."""
    frame = frame.copy(deep=False)
    for name in [name for name in frame.columns if frame[name].dtype.kind in kinds]:
        codes, distinct = factorized(frame[name])
        labels = distinct.tolist()
        if all(type(label) is int and abs(label) < 2**63 for label in labels):
            frame[name] = pd.array(labels, "Int64").take(codes, allow_fill=True)
        else:
            frame[name] = pd.array(list(map(written, labels)), "string[pyarrow]").take(codes, allow_fill=True)
    return frame.rename(columns=written)


def _delimited(frame: pd.DataFrame, separator: str) -> bytes:
    """Joined by Arrow, which is faster than `to_csv`. Arrow's own writer would put all text in quotes."""
    special = re.compile(f'[{separator}"\r\n]')

    def written(label: Any) -> str:
        text = guarded(str(label))
        return '"' + text.replace('"', '""') + '"' if special.search(text) else text

    frame = _with_labels(frame, written, "OMmcb")
    between, end, nothing = pa.array([separator, "\n", ""], pa.large_string())
    cells = [pa.array(column).cast(pa.large_string()).fill_null("") for _, column in frame.items()]
    lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*cells, between), nothing, end)
    data = (separator.join(frame.columns) + "\n").encode() + b"".join(lines.cast(pa.large_binary()).to_pylist())
    # Without a byte-order mark, Excel takes accents to be in the local code page.
    return data if data.isascii() else codecs.BOM_UTF8 + data


def _workbook(frame: pd.DataFrame) -> bytes:
    import xlsxwriter

    if len(frame) > MAX_SHEET_ROWS or len(frame.columns) > MAX_SHEET_COLUMNS:
        raise BellmarkError(
            f"The table has {len(frame):,} rows and {len(frame.columns):,} columns, and a sheet holds "
            f"{MAX_SHEET_ROWS:,} and {MAX_SHEET_COLUMNS:,}. Save it as .csv or .parquet."
        )
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        # `write` would turn text such as =A1 or {=A1} into a formula.
        writers = {str: sheet.write_string, bool: sheet.write_boolean, type(None): sheet.write_blank}
        for column, (title, cells) in enumerate(_cells(frame).items()):
            for row, cell in enumerate([title, *cells]):
                if writers.get(type(cell), sheet.write_number)(row, column, cell):
                    raise BellmarkError(
                        f"The label {cell!r:.60} is longer than the {MAX_CELL_CHARACTERS:,} characters of a sheet's "
                        "cell. Save the table as .csv or .parquet."
                    )
    return data.getvalue()


def _json(frame: pd.DataFrame) -> bytes:
    columns, encode = _cells(frame), json.JSONEncoder(ensure_ascii=False).encode
    rows = (encode(dict(zip(columns, cells, strict=True))) for cells in zip(*columns.values(), strict=True))
    return ("[\n" + ",\n".join(rows) + "\n]\n").encode()


def _cells(frame: pd.DataFrame) -> dict[Any, list[Any]]:
    """Columns of plain values. Neither sheets nor JSON have infinities, so those become the text `inf` and `-inf`."""
    columns = {}
    for name, column in _with_labels(frame, str, "Mmc").items():
        cells = column.to_numpy(object, copy=True, na_value=None)
        if column.dtype.kind == "f":
            endless = np.isinf(column.to_numpy(np.float64, na_value=np.nan))
            cells[endless] = list(map(str, cells[endless]))
        columns[name] = cells.tolist()
    return columns


WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    ".csv": partial(_delimited, separator=","),
    ".tsv": partial(_delimited, separator="\t"),
    ".xlsx": _workbook,
    ".parquet": lambda frame: frame.to_parquet(index=False),
    ".json": _json,
}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, compresslevel=6, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": partial(pa.compress, codec="zstd", asbytes=True),
}
