"""Writing a frame as CSV, TSV, Excel, Parquet or JSON."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from collections.abc import Callable
from compression import zstd
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bellmark.errors import BellmarkError
from bellmark.files.byte_input import format_suffix
from bellmark.files.formulas import guarded
from bellmark.labels import label_text
from bellmark.storage.atomic import atomic_file
from bellmark.tabledata.columns import factorized

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_CHARACTERS = 1_048_575, 16_384, 32_767
_LABELLED = ("state", "action", "next_state", "runner_up", "episode")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """The format is that of the suffix, which must be one of `WRITERS`, and may be followed by a compression's."""
    if frame.columns.has_duplicates or not len(frame.columns):
        raise BellmarkError(f"The table's columns are {list(frame.columns)!r:.100}. Give some, each with its own name.")
    try:
        data = WRITERS[format_suffix(path)](_with_labels(frame, label_text))
    except UnicodeEncodeError as error:
        raise BellmarkError(f"The label {error.object!r:.60} is not valid text. Rename it.") from None
    except (TypeError, pa.ArrowException) as error:
        raise BellmarkError(f"Cannot save this table as {path}: {error!s:.200}. Give text and numbers.") from None
    with atomic_file(path) as stream:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed:
                packed.writestr(path.stem, data)
        else:
            stream.write(_COMPRESSORS.get(path.suffix.lower(), bytes)(data))


def _with_labels(frame: pd.DataFrame, written: Callable[[Any], str], kinds: str = "OU") -> pd.DataFrame:
    """Pass each distinct cell of these `kinds` of column through `written`. Whole numbers stay so, even among gaps.

    Text is of the kind O, but U where pandas keeps it as an `ArrowDtype`.
    """
    frame = frame.copy(deep=False)
    for name in [name for name in frame.columns if frame[name].dtype.kind in kinds]:
        codes, distinct = factorized(frame[name])
        labels = distinct.tolist()
        if all(type(label) is int and abs(label) < 2**63 for label in labels):
            frame[name] = pd.array(labels, "Int64").take(codes, allow_fill=True)
        else:
            frame[name] = pd.array(list(map(written, labels)), "string[pyarrow]").take(codes, allow_fill=True)
    return frame.rename(columns=lambda title: written(label_text(title)))


def _delimited(frame: pd.DataFrame, separator: str) -> bytes:
    safe = _with_labels(frame, lambda label: guarded(str(label)), "OUMm")
    text = safe.to_csv(sep=separator, index=False, lineterminator="\n")
    # Without a byte-order mark, Excel takes accents to be in the local code page.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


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
            for row, cell in enumerate([title, *(map(_whole_label, cells) if title in _LABELLED else cells)]):
                if writers.get(type(cell), sheet.write_number)(row, column, cell):
                    raise BellmarkError(
                        f"The label {cell!r:.60} is longer than the {MAX_CELL_CHARACTERS:,} characters of a sheet's "
                        "cell. Save the table as .csv or .parquet."
                    )
    return data.getvalue()


def _whole_label(cell: Any) -> Any:
    """As text, if it is a number with more digits than a sheet keeps."""
    return str(cell) if type(cell) in (int, float) and float(f"{cell:.15g}") != cell else cell


def _json(frame: pd.DataFrame) -> bytes:
    columns, encode = _cells(frame), json.JSONEncoder(ensure_ascii=False).encode
    rows = (encode(dict(zip(columns, cells, strict=True))) for cells in zip(*columns.values(), strict=True))
    return ("[\n" + ",\n".join(rows) + "\n]\n").encode()


def _cells(frame: pd.DataFrame) -> dict[Any, list[Any]]:
    """Columns of plain values. Neither sheets nor JSON have infinities, so those become the text `inf` and `-inf`."""
    columns = {}
    for name, column in _with_labels(frame, str, "Mmc").items():
        cells = np.where(column.isna(), np.array(None), column.to_numpy(object))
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
    ".zst": zstd.compress,
}
