"""Bad settings, and run files that are damaged or meant for something else."""

import numpy as np
import pytest
from learning_cases import tangle

import bellmark as bm
from bellmark.storage.archives import read_archive, write_archive

MDP = tangle()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bm.QLearning(learning_rate=1.5), "learning_rate is 1.5"),
        (lambda: bm.QLearning(learning_rate=float("nan")), "learning_rate is nan"),
        (lambda: bm.QLearning(learning_rate="linear(2, 0, 10)"), "from 0 to 1"),
        (lambda: bm.QLearning(learning_rate="linaer(1, 0, 10)"), "Did you mean 'linear'"),
        (lambda: bm.QLearning(learning_rate="linear(1, 0)"), "needs the setting 'scale'"),
        (lambda: bm.QLearning(learning_rate="linear(1, 0, 0)"), "scale is"),
        (lambda: bm.QLearning(epsilon=-0.1), "epsilon is -0.1"),
        (lambda: bm.QLearning(epsilon=0.1, exploration=bm.Softmax()), "not both"),
        (lambda: bm.QLearning(epsilon=0.1, temperature=1), "epsilon"),
        (lambda: bm.QLearning(exploration=0.1), "bm.EpsilonGreedy"),
        (lambda: bm.QLearning(learning_rat=0.1), "Did you mean 'learning_rate'"),
        (lambda: bm.SarsaLambda(trace_decay=2), "trace_decay is 2"),
        (lambda: bm.TD(batch_size=5, trace_decay=0.5), "batches or with traces"),
        (lambda: bm.learn(MDP, "q-lerning"), "Did you mean 'q-learning'"),
        (lambda: bm.learn(MDP, 3), "The agent is 3"),
        (lambda: bm.learn(MDP, steps=-1), "steps is -1"),
        (lambda: bm.learn(MDP, episodes=2.5), "episodes is 2.5"),
        (lambda: bm.learn(MDP, gamma=2), "gamma is 2"),
        (lambda: bm.learn(MDP, rng=-1), "seed is -1"),
        (lambda: bm.learn(MDP, max_episode_steps=0), "max_episode_steps is 0"),
        (lambda: bm.learn(MDP, "td", until_stable=5), "never changes its policy"),
        (lambda: bm.learn(tangle(gamma=None)), "no discount"),
        (lambda: bm.learn(MDP.replace(start=6)), "is terminal"),
        (lambda: bm.learn(MDP, bm.QLearning(initial_q=np.inf)), "initial_q is inf"),
        (lambda: bm.learn(MDP, bm.QLearning(initial_q="high")), "initial_q is 'high'"),
        (lambda: bm.learn(MDP, bm.QLearning(initial_q=np.zeros(7))), "each state and action"),
        (lambda: bm.learn(MDP, bm.QLearning(initial_policy={9: 0})), "no state 9"),
        (lambda: bm.learn(MDP, bm.TD(policy={})), "no action for state 0"),
        (lambda: bm.learn(MDP, "td", steps=0).q, "learns V and not Q"),
        (lambda: bm.Learner(bm.world("six-rooms")).step("north"), "has no action 'north'"),
        (lambda: bm.resume(MDP), "A run is needed"),
        (lambda: bm.resume(bm.learn(MDP, steps=5), tangle(1)), "another problem"),
        (lambda: bm.resume(bm.learn(MDP, steps=5), agent=bm.DynaQ()), "does not fit this agent"),
    ],
)
def test_refusals_name_the_fault(attempt, message):
    with pytest.raises(bm.BellmarkError, match=message):
        attempt()


def test_a_saved_agent_does_not_pass_another_policy_off_as_its_own(tmp_path):
    bm.save(bm.learn(MDP, bm.TD(policy=bm.solve(MDP)), steps=5), tmp_path / "run.npz")
    with pytest.raises(bm.BellmarkError, match="Give its policy again"):
        bm.learn(MDP, bm.load(tmp_path / "run.npz").agent)


def saved(agent, path):
    bm.save(bm.learn(MDP, agent, steps=203, rng=0), path)
    return read_archive(path, {"run": 3})


def refused(archive, path):
    write_archive(path, archive)
    try:
        run = bm.load(path)
        repr(run), run.to_frame(), run.curve(), run.returns
        bm.resume(run, steps=50)
    except bm.BellmarkError:
        return True
    return False


@pytest.mark.parametrize("agent", ["sarsa-lambda", "monte-carlo", "dyna-q", bm.TD(batch_size=10)])
def test_a_run_with_a_part_missing_or_misshapen_is_refused(agent, tmp_path):
    archive = saved(agent, path := tmp_path / "run.npz")
    assert not refused(archive, path)
    for name, array in archive.arrays.items():
        if name.startswith("memory.") and len(array):
            rest = {other: part for other, part in archive.arrays.items() if other != name}
            for stand_in in ({}, {name: array[:0]}, {name: np.zeros(array.shape, np.int8)}):
                assert refused(archive._replace(arrays=rest | stand_in), path), name


@pytest.mark.parametrize(
    ("agent", "name", "field"),
    [
        ("sarsa", "clock", "state"),
        ("sarsa", "clock", "pending"),
        ("sarsa", "clock", "returns_kept"),
        ("sarsa-lambda", "rule.traces.live", None),
        ("sarsa-lambda", "rule.traces.place", None),
        ("monte-carlo", "rule.length", None),
        ("dyna-q", "rule.counts.outcomes", "next_state"),
        ("dyna-q", "rule.counts.outcomes", "link"),
        ("dyna-q", "rule.counts.tried", None),
    ],
)
@pytest.mark.parametrize("index", [-7, 10**7])
def test_an_index_out_of_range_never_reaches_a_kernel(agent, name, field, index, tmp_path):
    archive = saved(agent, tmp_path / "run.npz")
    array = archive.arrays[f"memory.{name}"]
    (array[field] if field else array)[:] = np.array(index)
    assert refused(archive, tmp_path / "run.npz")


@pytest.mark.parametrize(
    "change",
    [
        {"gamma": 7},
        {"seed": "x"},
        {"seed": -1},
        {"score_every": -5},
        {"max_episode_steps": None},
        {"environment": 3},
        {"agent": {"name": "sarsa", "settings": {"learning_rate": 9}}},
        {"agent": None},
        {"model": None},
    ],
    ids=str,
)
def test_a_run_with_a_wrong_header_is_refused(change, tmp_path):
    archive = saved("sarsa", tmp_path / "run.npz")
    assert refused(archive._replace(metadata=archive.metadata | change), tmp_path / "run.npz")


def test_a_cut_file_and_a_newer_one(tmp_path):
    archive = saved("sarsa", path := tmp_path / "run.npz")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(bm.BellmarkError, match="damaged"):
        bm.load(path)
    write_archive(path, archive._replace(version=99))
    with pytest.raises(bm.BellmarkError, match="Upgrade"):
        bm.load(path)
