"""The same seed gives the same result, however the run is watched, split, saved or stopped."""

import os
import pickle
import signal
import threading

import numpy as np
import pytest
from learning_cases import STEADY, same_memory, tangle

import bellmark as bm
from bellmark.agents.registry import AGENTS, agent_class

MDP = tangle()
TABLE_AGENTS = [agent_class(name)() for name, home in AGENTS.items() if ".agents." in home or ".predictors." in home]
VARIANTS = [
    bm.TD(
        batch_size=7, initial_v="random", policy=MDP.available / np.maximum(MDP.available.sum(axis=1, keepdims=True), 1)
    ),
    bm.QLearning(bonus=1, learning_rate="linear(1, 0.1, 400)", initial_q=np.full((7, 3), 1e6)),
    bm.Sarsa(temperature="exponential(3, 0.1, 20, episode)", initial_policy="uniform"),
]


@pytest.mark.parametrize("agent", TABLE_AGENTS + VARIANTS, ids=lambda agent: agent.name)
def test_stepped_watched_split_and_resumed_runs_are_one(agent, tmp_path):
    settings = {"rng": 5, "max_episode_steps": 11}
    whole = bm.learn(MDP, agent, steps=700, **settings)

    learner = bm.Learner(MDP, agent, **settings)
    for _ in range(130):
        learner.state, learner.step(), learner.policy
    learner.run(1), learner.run(episodes=3), learner.run(0)
    split = learner.run(700 - learner.steps)

    resumed = bm.learn(MDP, agent, steps=0, **settings)
    for steps, problem in ((100, None), (233, tangle()), (367, MDP)):
        bm.save(resumed, tmp_path / "run.npz")
        resumed = bm.resume(bm.load(tmp_path / "run.npz"), problem, steps=steps)

    for other in (split, resumed, bm.learn(MDP, agent, steps=700, record=True, **settings)):
        same_memory(whole, other)
        np.testing.assert_array_equal(whole.scores, other.scores)
    assert not np.array_equal(whole.visits, bm.learn(MDP, agent, steps=700, rng=6, max_episode_steps=11).visits)


def test_a_result_is_a_copy():
    learner = bm.Learner(MDP, bm.QLearning(**STEADY), rng=0)
    early = learner.run(50)
    learner.run(50), bm.resume(early, steps=50)
    same_memory(early, bm.learn(MDP, learner.agent, steps=50, rng=0))


def test_the_log_holds_every_step():
    settings = {"rng": 1, "max_episode_steps": 5}
    learner = bm.Learner(MDP, record=True, **settings)
    moves = [learner.step() for _ in range(50)]
    log = learner.run(200_000).log
    assert list(log) == ["episode", "state", "action", "reward", "next_state", "terminated", "truncated"]
    assert log[:50].to_dict("records") == [{name: getattr(move, name) for name in log} for move in moves]
    assert log.equals(bm.learn(MDP, steps=200_050, record=True, **settings).log)

    later = bm.resume(bm.learn(MDP, steps=1003, **settings), steps=500, record=True).log
    assert later.equals(log[1003:1503].reset_index(drop=True))
    goes_on = ~(log["terminated"] | log["truncated"]).to_numpy()[:-1]
    assert np.array_equal(np.diff(log["episode"]) == 0, goes_on)
    assert np.array_equal(log["next_state"][:-1][goes_on], log["state"][1:][goes_on])
    with pytest.raises(bm.BellmarkError, match="record=True"):
        bm.learn(MDP, steps=1).log  # noqa: B018


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("agent", ["q-learning", "model-based"])
def test_ctrl_c_keeps_what_was_learned(agent):
    timer = threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.warns(UserWarning, match="Interrupted after"):
            run = bm.learn(MDP, agent, steps=10**12, rng=0, progress=lambda _: timer.ident or timer.start())
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    resumed, whole = bm.resume(run, steps=1000), bm.learn(MDP, agent, steps=run.steps + 1000, rng=0)
    assert (run.interrupted, resumed.interrupted) == (True, False)
    same_memory(resumed, whole)
    np.testing.assert_array_equal(resumed.scores, whole.scores)


def test_progress_can_stop_a_run():
    assert 0 < bm.learn(MDP, steps=10**12, progress=lambda learner: True).steps < 10**9


def test_until_stable():
    clockwise = {"s1": "east", "s2": "east", "s3": "south", "s4": "west"}
    agent = bm.QLearning(learning_rate=1, epsilon=0, initial_policy=clockwise)
    # Each of the first four episodes settles one more room.
    assert bm.learn(bm.world("six-rooms"), agent, until_stable=10, rng=0).episodes == 14
    barren = bm.world("gambler", heads=0, target=4)
    assert bm.learn(barren, until_stable=3, episodes=50, rng=0).episodes == 50


def test_returns_and_checkpoints_stay_bounded_and_true():
    run = bm.learn(MDP, bm.QLearning(**STEADY), episodes=50_001, rng=0, max_episode_steps=3, record=True)
    totals = run.log.groupby("episode")["reward"].sum().to_numpy()
    assert (run.episodes_per_return, len(run.returns)) == (8, 6250)
    np.testing.assert_allclose(run.returns, totals[:50_000].reshape(-1, 8).mean(axis=1), atol=1e-12)
    assert np.array_equal(run.return_steps, run.log.groupby("episode").size().cumsum()[7::8])
    assert len(bm.learn(MDP, steps=3_000_000, rng=0).curve()) < 100
    assert len(bm.learn(MDP, steps=3_000_000, rng=0, score_every=1).curve()) < 2500


def test_a_pickled_learner_goes_on_as_the_original_does():
    learner = bm.Learner(bm.world("lecture"), bm.Sarsa(), rng=0)
    learner.run(50)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(learner)).run(50).q, learner.run(50).q)
