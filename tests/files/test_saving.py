import json
import zipfile
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

import bellmark as bm
from bellmark.files.tables import tidy
from bellmark.labels import plain_number
from bellmark.storage.archives import read_archive, write_archive

COLUMNS = ["state", "action", "next_state", "probability", "cost", "terminated"]
ROWS = [
    ["=A1", "+1", "café", 0.25, 1.234, False],
    ["=A1", "+1", "=A1", 0.75, -2, True],
    ["café", "@x", "'-", 1, 3, True],
]


def model(rows=ROWS, **options):
    return bm.MDP.from_frame(pd.DataFrame(rows, columns=COLUMNS), **options)


@pytest.mark.parametrize(
    "suffix",
    ["npz", "csv", "TSV", "xlsx", "parquet", "csv.gz", "csv.bz2", "tsv.xz", "csv.zst", "csv.zip", "parquet.gz"],
)
def test_a_model_survives_every_format(tmp_path, suffix):
    bm.save(model(), path := tmp_path / f"model.{suffix}")
    assert bm.read_model(path).to_frame().to_numpy().tolist() == ROWS


def test_no_label_becomes_a_formula(tmp_path):
    frame = pd.DataFrame({"=state": ["=A1", "{=A1}", "-x", "-1", (-1, 2)], "value": -1.5})
    bm.save(frame, tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["'=state,value", "'=A1,-1.5", "{=A1},-1.5", "'-x,-1.5", "-1,-1.5", '"\'-1,2",-1.5']
    bm.save(frame, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")


def meaning(label):
    return plain_number(label) or label


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.text("a1=+-@'\", ;\t\n#é", min_size=1, max_size=4).map(tidy).filter(bool), min_size=1, unique_by=meaning
    )
)
def test_any_labels_survive_csv(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    rows = model([[label, label, label, 1, 2, True] for label in labels]).to_frame().to_numpy().tolist()
    bm.save(model(rows), path)
    assert bm.read_model(path).to_frame().to_numpy().tolist() == rows


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_saved_solution_reads_as_a_policy(tmp_path, suffix):
    mdp = model([[(0, 0), 1, (0, 1), 1, 2, False], [(0, 0), 2, (0, 1), 1, 3, False]], gamma=1, final="all")
    bm.save(bm.solve(mdp), path := tmp_path / f"policy.{suffix}")
    assert bm.read_policy(path) == {"0,0": "1"}
    assert bm.evaluate(mdp, bm.read_policy(path)).start_value == pytest.approx(2)


def test_results_keep_infinities_and_digits(tmp_path):
    frame = pd.DataFrame({"state": [(0, 1), (0, 2)], "action": ["go", None], "value": [-np.inf, 1 / 3]})
    bm.save(frame, tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == [
        {"state": "0,1", "action": "go", "value": "-inf"},
        {"state": "0,2", "action": None, "value": 1 / 3},
    ]
    bm.save(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == 'state,action,value\n"0,1",go,-inf\n"0,2",,0.3333333333333333\n'
    bm.save(frame, tmp_path / "out.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1:] == [["0,1", "go", "-inf"], ["0,2", "", 1 / 3]]


@pytest.mark.parametrize(
    ("thing", "name", "message"),
    [
        (model(), "model.json", "Cannot save a model as"),
        (model(), "model.npz.gz", "Cannot save a model as"),
        (pd.DataFrame(), "result.npz", "Cannot save a result as"),
        ({}, "out.csv", "A dict cannot be saved"),
        (bm.MDP.from_function(1, ["go"], lambda *_: [(1, "1.0", 0)]), "model.csv", "'1.0' would look like 1"),
        (bm.MDP.from_function("#N/A", ["go"], lambda *_: [(1, "b", 0)]), "model.csv", "would look like an error"),
        (model(), "missing/model.csv", "Cannot write"),
    ],
)
def test_refusals(tmp_path, thing, name, message):
    with pytest.raises(bm.BellmarkError, match=message):
        bm.save(thing, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["table", "lecture", "cliff", "windy"])
def test_npz_keeps_everything(tmp_path, name):
    mdp = model(gamma=0.5, start={"café": 0.25, "=A1": 0.75}) if name == "table" else bm.world(name)
    mdp = replace(mdp, max_episode_steps=9, notes=("rescaled",))
    bm.save(mdp, path := tmp_path / "model.npz")
    again = bm.load(path)
    for part in "states", "actions", "gamma", "start", "costs", "max_episode_steps", "notes":
        assert getattr(again, part) == getattr(mdp, part)
    np.testing.assert_equal(tuple(again.dynamics), tuple(mdp.dynamics))
    np.testing.assert_equal(again.board and astuple(again.board), mdp.board and astuple(mdp.board))
    assert bm.read_model(path, gamma=0.25).gamma == 0.25


@pytest.mark.parametrize(
    ("part", "value"),
    [
        ("successor", np.array([1, 6, 5], np.uint32)),
        ("successor", np.array([1, -1, 5])),
        ("action", np.array([0, 2], np.uint32)),
        ("first_pair", np.array([0, 9, 2, 2], np.uint32)),
        ("first_pair", np.array([0, 1, 2], np.uint32)),
        ("first_outcome", np.array([0, 3, 3], np.uint32)),
        ("probability", np.array([0.25, 0.25, 1])),
        ("probability", np.ones(2)),
        ("reward", np.array([np.nan, 0, 0])),
        ("start", np.ones(2)),
        ("board_walls", np.ones(2)),
        ("states", {"list": ["a", "a", "b"]}),
        ("states", {"range": [0, 10**30, 1]}),
        ("actions", None),
        ("gamma", 2),
        ("costs", "no"),
        ("max_episode_steps", -1),
    ],
)
def test_an_edited_archive_never_becomes_a_model(tmp_path, part, value):
    bm.save(model(), path := tmp_path / "model.npz")
    archive = read_archive(path, {"model": 1})
    (archive.metadata if part in archive.metadata else archive.arrays)[part] = value
    write_archive(path, archive)
    with pytest.raises(bm.BellmarkError, match=r"model\.npz: This file is damaged"):
        bm.load(path)


def test_any_column_of_a_frame_is_written(tmp_path):
    frame = pd.DataFrame({"when": pd.to_datetime(["2024-01-02", None], utc=True), "cell": [[1, 2], None], "ok": True})
    bm.save(frame, tmp_path / "out.json")
    first, second = json.loads((tmp_path / "out.json").read_text())
    assert (first, second["when"]) == ({"when": "2024-01-02 00:00:00+00:00", "cell": "1,2", "ok": True}, None)
    bm.save(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == 'when,cell,ok\n2024-01-02 00:00:00+00:00,"1,2",True\n,,True\n'
    with pytest.raises(bm.BellmarkError, match="longer than the 32,767"):
        bm.save(pd.DataFrame({"state": ["x" * 40_000]}), tmp_path / "out.xlsx")


@pytest.mark.parametrize("backend", ["pyarrow", "numpy_nullable"])
def test_frames_of_either_backend_are_read_and_guarded(tmp_path, backend):
    frame = pd.DataFrame(ROWS, columns=COLUMNS).convert_dtypes(dtype_backend=backend)
    assert bm.MDP.from_frame(frame).to_frame().to_numpy().tolist() == ROWS
    bm.save(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[1] == "'=A1,+1,café,0.25,1.234,False"
