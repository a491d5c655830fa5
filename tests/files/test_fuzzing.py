"""A quick share of benchmarks/fuzzing.py, and the inputs that are made to exhaust memory."""

import gzip
import io
import zipfile
from random import Random

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from mangling import KINDS, TABLES, is_accepted

import bellmark as bm
from bellmark.files import byte_input


@pytest.mark.parametrize("kind", KINDS)
def test_a_spoilt_file_gives_a_result_or_a_refusal(kind, tmp_path):
    slow = any(word in kind for word in ("workbook", "xls", "network", "study"))

    @settings(derandomize=True, deadline=None, max_examples=5 if slow else 30)
    @given(st.integers(0, 2**32))
    def check(seed):
        is_accepted(kind, Random(seed), tmp_path)

    check()


@pytest.mark.parametrize(("corner", "message"), [("XFD1048576", "Cell limit"), ("AZ1000000", "far more memory")])
def test_a_stray_cell_far_from_the_table_is_refused(tmp_path, corner, message):
    with xlsxwriter.Workbook(path := tmp_path / "model.xlsx") as book:
        sheet = book.add_worksheet()
        for row, line in enumerate(TABLES["model"].splitlines()):
            sheet.write_row(row, 0, line.split(","))
        sheet.write(corner, "x")
    with pytest.raises(bm.BellmarkError, match=message):
        bm.read_model(path)


def deflated_workbook():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("content.xml", bytes(10**6))
    return data.getvalue()


def repetitive_parquet():
    return pd.DataFrame({"state": "a", "action": "b", "reward": 0}, index=range(300_000)).to_parquet(index=False)


@pytest.mark.parametrize("content", [lambda: gzip.compress(bytes(10**6)), deflated_workbook, repetitive_parquet])
def test_a_file_that_swells_is_refused(tmp_path, monkeypatch, content):
    monkeypatch.setattr(byte_input, "FREE_BYTES", 1000)
    (tmp_path / "log").write_bytes(content())
    with pytest.raises(bm.BellmarkError, match="more than 500 times"):
        bm.read_log(tmp_path / "log")


@pytest.mark.parametrize(
    ("read", "name", "text", "message"),
    [
        (bm.read_model, "map.txt", ".\n" * 1_000_001, "1,000,000 lines"),
        (bm.read_model, "map.txt", "." * 10_000_001, "10,000,000 cells"),
        (bm.read_study, "study.toml", "#" * 2**21, "at most 1,048,576 bytes"),
        (bm.read_study, "study.toml", "steps = " + "9" * 5000, "not TOML"),
        (bm.read_study, "study.toml", 'problems = ["a\\u0000.csv"]', "null character"),
    ],
    ids=lambda part: part[:12] if isinstance(part, str) else None,
)
def test_limits(tmp_path, read, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(bm.BellmarkError, match=message):
        read(tmp_path / name)
