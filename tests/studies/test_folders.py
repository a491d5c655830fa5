import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from study_cases import Fragile, assert_same, two_choices

import bellmark as bm
from bellmark.studies import folders
from bellmark.studies.fingerprints import fingerprint
from bellmark.studies.plans import StudyPlan

QUESTION = {"problems": "lecture", "agents": ["q-learning", "sarsa"], "steps": 500, "seeds": 6, "rng": 0}


def test_a_rerun_does_only_what_is_missing(tmp_path):
    assert bm.compare(**QUESTION, folder=tmp_path).reused == 0
    for changes, reused in [
        ({}, 12),
        ({"seeds": 9}, 12),
        ({"seeds": 2}, 4),
        ({"agents": ["expected-sarsa", "sarsa"]}, 6),
    ]:
        again = bm.compare(**QUESTION | changes, folder=tmp_path)
        assert again.reused == reused
        assert_same(again, bm.compare(**QUESTION | changes))


def test_a_study_with_no_seed_goes_on_with_that_of_its_folder(tmp_path):
    first, second = (bm.compare(**QUESTION | {"rng": None}, folder=tmp_path / "new" / "deep") for _ in range(2))
    assert (second.reused, second.plan.rng) == (12, first.plan.rng)


@pytest.mark.parametrize(
    "changes",
    [
        {"steps": 501},
        {"rng": 1},
        {"points": 7},
        {"gamma": 0.8},
        {"max_episode_steps": 5},
        {"problems": {"lecture": bm.world("lecture", slip=0.21)}},
        {"problems": {"lecture": bm.world("lecture", start=(0, 0))}},
        {"agents": {"sarsa": bm.Sarsa(epsilon=0.2)}},
        {"agents": {"sarsa": bm.ExpectedSarsa()}},
        {"agents": {"sarsa": bm.Sarsa(initial_policy={(3, 0): "north"})}},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_a_changed_study_takes_nothing(tmp_path, changes):
    bm.compare(**QUESTION, folder=tmp_path)
    changed = bm.compare(**QUESTION | changes, folder=tmp_path)
    assert changed.reused == 0
    assert_same(changed, bm.compare(**QUESTION | changes))
    assert bm.compare(**QUESTION | changes, folder=tmp_path).reused == changed.plan.runs


def test_damaged_and_misplaced_files_are_done_again(tmp_path):
    whole = bm.compare(**QUESTION, folder=tmp_path)
    one, other = (next(condition.glob("0-*.npz")) for condition in tmp_path.iterdir() if condition.is_dir())
    other.write_bytes(one.read_bytes())
    one.write_bytes(one.read_bytes()[:200])
    again = bm.compare(**QUESTION, folder=tmp_path)
    assert 0 < again.reused < 12
    assert_same(again, whole)


def test_failed_runs_are_tried_again(tmp_path):
    first, second = (bm.compare(Fragile("raise"), "sarsa", steps=50, seeds=9, rng=0, folder=tmp_path) for _ in range(2))
    assert second.reused == first.count("finished") < 9


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(bm.BellmarkError, match="Cannot make the folder"):
        bm.compare(**QUESTION, folder=tmp_path / "file")


def own_agent(constant=1.0, enclosed=1.0, outer=1.0):
    names = {"bm": bm, "outer": outer, "__name__": "__main__"}
    source = f"""
def helper():
    return outer
def make(enclosed):
    class Own(bm.QLearning):
        def target(self, step):
            return {constant} * enclosed * helper()
    return Own()
"""
    exec(source, names)
    return names["make"](enclosed)


def test_users_code_counts_by_its_content():
    agents = [own_agent(), own_agent(constant=2.0), own_agent(enclosed=2.0), own_agent(outer=2.0)]
    assert len(set(map(fingerprint, agents))) == 4
    assert fingerprint(agents[0]) == fingerprint(own_agent())


def test_problems_count_by_their_content_and_not_by_their_use():
    used = two_choices()
    bm.learn(used, steps=10).to_frame()
    assert fingerprint(used) == fingerprint(two_choices()) != fingerprint(two_choices(high=3.0000001))
    lakes = [gymnasium.make("FrozenLake-v1", is_slippery=slippery) for slippery in (True, True, False)]
    assert fingerprint(lakes[0]) == fingerprint(lakes[1]) != fingerprint(lakes[2])


def test_what_cannot_be_looked_into_is_never_reused():
    opaque = (number for number in range(3))
    with pytest.warns(UserWarning, match="not reused"):
        assert fingerprint(opaque) != fingerprint(opaque)


def test_runs_of_another_bellmark_are_taken_over_only_if_they_can_be_repeated(tmp_path, monkeypatch):
    whole = bm.compare(**QUESTION, folder=tmp_path)
    monkeypatch.setattr(folders, "library_digest", lambda: "a later one that learns alike")
    longer = bm.compare(**QUESTION | {"seeds": 8}, folder=tmp_path)
    assert longer.reused == 12
    assert_same(longer, bm.compare(**QUESTION | {"seeds": 8}))

    monkeypatch.setattr(folders, "library_digest", lambda: "a later one that learns otherwise")
    monkeypatch.setattr(StudyPlan, "first_seed", 77)
    changed = bm.compare(**QUESTION, folder=tmp_path)
    assert changed.reused == 0
    assert not np.array_equal(changed.measured, whole.measured, equal_nan=True)


@pytest.mark.parametrize("version", ["version-1", "version-2"])
def test_a_folder_of_each_format_is_taken_over_whole(version, tmp_path, monkeypatch):
    saved = Path(__file__).parents[1] / "fixtures" / "version-1"
    libraries = {"python": "3.11.7", "numpy": "2.4.6", "scipy": "1.17.1", "numba": "0.68.1", "gymnasium": "1.4.0"}
    monkeypatch.setattr(folders, "versions", lambda: {"bellmark": "later", **libraries, "jax": "0.10.2"})
    shutil.copytree(saved.with_name(version) / "study-folder", tmp_path, dirs_exist_ok=True)
    question = bm.read_study(saved / "study.toml")
    for _ in range(2):
        study = bm.compare(**question, folder=tmp_path)
        assert study.reused == study.plan.runs == 18
        assert study.to_frame()["gap"].tolist() == pytest.approx(pd.read_csv(saved / "study-runs.csv")["gap"].tolist())


def test_policies_that_differ_only_in_their_probabilities_are_not_taken_for_each_other(tmp_path):
    rooms = bm.world("six-rooms")
    for east in 0.6, 0.9:
        given = dict(bm.solve(rooms).policy) | {"s1": {"east": east, "south": 1 - east}}
        agent = bm.TD(policy=bm.evaluate(rooms, given).policy)
        assert bm.compare(rooms, agent, steps=50, seeds=1, rng=0, folder=tmp_path).reused == 0


def test_a_library_in_the_users_site_packages_counts_by_its_name(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "opaque_library.py").write_text("import threading\n\nclass Thing:\n    lock = threading.Lock()\n")
    monkeypatch.syspath_prepend(folder)
    thing = __import__("opaque_library").Thing()
    assert fingerprint(thing) == fingerprint(thing)
