"""Files that released versions of Bellmark saved. Never write them again: a new format gets a folder of its own.

The members of the runs' archives are byte for byte as saved, but deflated, since they are mostly zeros. runs.json holds
what 0.1.0 showed of each run before it was saved.
"""

import json

import numpy as np
import pytest
from saved_cases import FIXTURES, RUNS, STEPS, contents, learned

import bellmark as bm


def rows(mdp):
    return mdp.to_frame().to_numpy().tolist()


def test_text_labels_and_costs():
    mdp = bm.load(FIXTURES / "model-text-costs.npz")
    assert (mdp.costs, mdp.gamma, mdp.start) == (True, 0.95, {"noisy": 1})
    assert rows(mdp) == rows(bm.read_model(FIXTURES.parents[2] / "examples" / "machine.csv"))


def test_integer_labels_a_spread_start_and_an_ending():
    mdp = bm.load(FIXTURES / "model-integers.npz")
    assert (list(mdp.states), list(mdp.actions), mdp.start) == ([10, 30], [0, 7], {10: 0.25, 30: 0.75})
    assert bm.solve(mdp).values == pytest.approx([4, 4])  # V(10) = 2 + (V(10) + 4) / 4


def test_tuple_labels():
    mdp = bm.load(FIXTURES / "model-tuples.npz")
    assert rows(mdp) == [[(0, "new"), ("go", 1), (1, "old"), 1, -1], [(1, "old"), ("go", 1), (2, "old"), 1, -1]]


def test_a_grid_keeps_its_board():
    mdp, lecture = bm.load(FIXTURES / "model-grid.npz"), bm.world("lecture")
    assert (rows(mdp), mdp.start, mdp.gamma) == (rows(lecture), {(3, 0): 1}, 0.9)
    np.testing.assert_equal(vars(mdp.board), vars(lecture.board))


def test_cat_and_mouse_keeps_its_rules():
    mdp = bm.load(FIXTURES / "model-cat-and-mouse.npz")
    assert rows(mdp) == rows(mdp.simulator.to_mdp()) == rows(bm.world("cat-and-mouse", layout="M.*\n.#.\n..C"))


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_whole(name):
    assert contents(bm.load(FIXTURES / f"run-{name}.npz")) == json.loads((FIXTURES / "runs.json").read_text())[name]


@pytest.mark.parametrize("name", [name for name in RUNS if name != "gymnasium"])
def test_a_resumed_run_equals_an_unbroken_one(name):
    resumed = contents(bm.resume(bm.load(FIXTURES / f"run-{name}.npz"), steps=200))
    unbroken = contents(learned(name, STEPS + 200))
    # The file's floats were rounded by another processor, and a network's have only 7 digits.
    assert resumed == {
        key: pytest.approx(part, rel=1e-3 if name == "dqn" else 1e-9) if key in ("values", "weights") else part
        for key, part in unbroken.items()
    }


def test_a_run_of_version_2_is_the_same_run():
    first, second = (bm.load(FIXTURES.with_name(f"version-{number}") / "run-q-learning.npz") for number in (1, 2))
    assert contents(second) == contents(first)
    assert contents(bm.resume(second, steps=200)) == contents(bm.resume(first, steps=200))


@pytest.mark.parametrize(("version", "untried"), [(2, 0), (3, np.nan)])
def test_a_run_of_a_log_opens_and_goes_on(version, untried):
    """Of a go 1 b, b stop 10 c (the end) and a wait 2 a, at a rate of 1. Version 2 offered every action."""
    run = bm.load(FIXTURES.with_name(f"version-{version}") / "run-log.npz")
    np.testing.assert_array_equal(run.q[:2], [[1, untried, 2.5], [untried, 10, untried]])
    assert bm.resume(run, [("a", "go", 1, "b")]).value("a") == 6


def test_a_run_on_an_environment_makes_it_again_and_goes_on():
    run = bm.load(FIXTURES / "run-gymnasium.npz")
    resumed = bm.resume(run, steps=200)
    assert resumed.visits.sum() == STEPS + 200
    assert (resumed.visits[: len(run.states)] >= run.visits).all()
    assert resumed.returns[: run.episodes].tolist() == run.returns.tolist()


def test_a_study_file():
    study = bm.read_study(FIXTURES / "study.toml")
    assert (study["steps"], study["seeds"], study["rng"], study["points"]) == (400, 3, 5, 4)
    assert list(study["problems"]) == ["six-rooms", "machine"]
    assert study["agents"]["with traces"] == (bm.SarsaLambda(), {"trace_decay": [0.5, 0.9]})
