"""One model, and one log, by every route."""

import io
import json
from contextlib import redirect_stdout

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmark as bm
from bellmark.cli.app import run

LABELS = [[0, 1, 2, 3], [10, -1, 9, 100], [0.5, 2, 0.25, 1], ["new", "worn", "007", "7"], [2, 1, "spare", 0]]
CASES = given(st.integers(0, 2**32), st.sampled_from(["done", "is_terminal", "terminated"]))


def written(frame, folder):
    """The frame in each kind of file, as other programs write them."""
    frame.to_csv(folder / "plain.csv", index=False)
    frame.to_csv(folder / "european.csv", sep=";", decimal=",")
    frame.to_excel(folder / "book.xlsx", index=False, engine="xlsxwriter")
    mixed = {name: "string" for name in frame if frame[name].dtype == object}
    frame.astype(mixed).to_parquet(folder / "table.parquet")
    return [folder / name for name in ("plain.csv", "european.csv", "book.xlsx", "table.parquet")]


def as_floats(labels):
    """What pandas makes of whole numbers after a shift."""
    return [float(label) if isinstance(label, int) else label for label in labels]


def command(*arguments):
    with redirect_stdout(io.StringIO()) as output:
        assert run([*map(str, arguments), "--gamma", "1/2", "--json"]) == 0
    return json.loads(output.getvalue())


@pytest.mark.parametrize("labels", LABELS, ids=str)
@settings(derandomize=True, deadline=None, max_examples=3)
@CASES
def test_a_model_has_one_answer(tmp_path_factory, labels, seed, ending):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("model")
    state, action, outcome = np.indices((4, 2, 2)).reshape(3, -1)
    reached, chance = rng.integers(4, size=16), np.where(outcome, 0.25, 0.75)
    reward, ends = rng.integers(-9, 9, 16) / 2, rng.random(16) < 0.2
    values = np.zeros(4)
    for _ in range(50):
        values = (chance * (reward + 0.5 * values[reached] * ~ends)).reshape(4, 2, 2).sum(axis=2).max(axis=1)

    columns = {"state": [labels[at] for at in state], "action": action, "probability": chance, "reward": reward}
    frame = pd.DataFrame(columns | {"next_state": as_floats(labels[at] for at in reached), ending: ends})
    frame = frame.sample(frac=1, random_state=seed % 1000)
    paths = written(frame, folder)
    mdp = bm.MDP.from_frame(frame, gamma=0.5)
    for suffix in "csv", "xlsx", "parquet", "npz":
        bm.save(mdp, path := folder / f"saved.{suffix}")
        paths.append(path)

    def outcomes(label, taken):
        rows = np.flatnonzero((state == labels.index(label)) & (action == taken))
        return [(chance[row], labels[reached[row]], reward[row], ends[row]) for row in rows]

    models = [mdp, *(bm.read_model(path, gamma=0.5) for path in paths)]
    assert len({(*model.states.texts(), *map(str, model.start)) for model in models}) == 1
    for model in (*models, bm.MDP.from_function(dict.fromkeys(labels, 0.25), [0, 1], outcomes, gamma=0.5)):
        assert list(map(bm.solve(model).value, labels)) == pytest.approx(values, abs=1e-5)
    assert command("solve", paths[0], f"--start={labels[1]}")["start_value"] == pytest.approx(values[1], abs=1e-5)


@pytest.mark.parametrize("labels", LABELS, ids=str)
@settings(derandomize=True, deadline=None, max_examples=2)
@CASES
def test_a_log_has_one_answer(tmp_path_factory, labels, seed, ending):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("log")
    state, reward, ends = rng.integers(4, size=60), rng.integers(-9, 9, 60) / 2, np.arange(60) % 6 == 5
    state[:4] = range(4)
    moves = np.zeros((4, 4))
    np.add.at(moves, (state[~ends], np.roll(state, -1)[~ends]), 1)
    value = np.linalg.solve(np.diag(np.bincount(state)) - 0.5 * moves, np.bincount(state, reward))[state[::6]].mean()

    chained = pd.DataFrame({"episode": np.arange(60) // 6, "state": [labels[at] for at in state], "reward": reward})
    chained["action"] = "go"
    following = [
        None if last else label for label, last in zip(np.roll(chained["state"], -1).tolist(), ends, strict=True)
    ]
    log = chained.assign(next_state=as_floats(following), **{ending: ends})
    paths = written(log, folder)
    bm.save(bm.read_log(paths[0]), folder / "saved.csv")
    for frame in (log, *map(bm.read_log, [*paths, folder / "saved.csv"])):
        assert bm.estimate(frame, gamma=0.5).naive_value == pytest.approx(value, abs=1e-4)
    bm.save(chained, folder / "chained.csv")
    assert command("estimate", folder / "chained.csv", "--final", "last")["naive_value"] == pytest.approx(
        value, abs=1e-4
    )


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("labels", [[2**60 + 1, 2**60 + 2], [10**30, 1], [0.1 + 0.2, 0.3], ["2", "1.0"]], ids=str)
def test_awkward_numbers_survive_saving(tmp_path, labels, suffix):
    following = dict(zip(labels, labels[::-1], strict=True))
    mdp = bm.MDP.from_function(labels[0], ["go"], lambda at, _: [(1, following[at], 3 * (at == labels[0]))], gamma=0.5)
    bm.save(mdp, path := tmp_path / f"model.{suffix}")
    assert list(map(bm.solve(bm.read_model(path, gamma=0.5)).value, labels)) == pytest.approx([4, 2])


def test_final_on_the_command_line(tmp_path):
    (path := tmp_path / "model.txt").write_text("s,a,sp,p,cost\n1,go,0,0.5,4\n1,go,2,0.5,2\n")
    assert run(["solve", str(path), "--gamma", "1", "--final", "0"]) != 0
    for final in ["--final", "0,2"], ["--final", "0", "--final", "2.0"], ["--final", "all"]:
        assert command("solve", path, *final)["start_value"] == pytest.approx(3)


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#REF!"])
@pytest.mark.parametrize("column", [2, 4, 5])
def test_an_error_cell_is_refused_by_name(tmp_path, error, column):
    header, cells = ["state", "action", "next_state", "probability", "cost", "done", "remark"], ["a", "x", "a", 1, 1, 0]
    with xlsxwriter.Workbook(tmp_path / "model.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, header)
        sheet.write_row(1, 0, cells)
        sheet.write_formula(1, column, "=Z9", None, error)
        sheet.write_formula(1, 6, "=Z9", None, "#NUM!")
    cells[column] = error
    pd.DataFrame([cells], columns=header[:6]).to_csv(tmp_path / "model.csv", index=False)
    for suffix in "xlsx", "csv":
        with pytest.raises(bm.BellmarkError, match=f"line 2.*{header[column]}.*{error}"):
            bm.read_model(tmp_path / f"model.{suffix}")
