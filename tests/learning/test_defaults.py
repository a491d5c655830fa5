"""The defaults learn, also where a lucky estimate could keep itself up."""

import re
from pathlib import Path

import numpy as np
import pytest

import bellmark as bm

CAUTIOUS, USUAL = "harmonic(0.02, 0, 500, visit)", "harmonic(1, 0, 20, visit)"


def idle_gambler():
    return bm.MDP.from_function(
        10,
        lambda capital: range(min(capital, 20 - capital) + 1) if 0 < capital < 20 else (),
        lambda capital, stake: [(0.4, capital + stake, float(capital + stake == 20)), (0.6, capital - stake, 0)],
        gamma=1,
    )


def median_share(mdp, agent, steps):
    return np.median([bm.learn(mdp, agent, steps=steps, rng=seed).gap for seed in range(3)]) / bm.solve(mdp).start_value


@pytest.mark.parametrize("agent", ["q-learning", "q-lambda", "dyna-q", "sarsa"])
@pytest.mark.parametrize("build", [lambda: bm.world("gambler", target=60), idle_gambler], ids=["many", "idle"])
def test_luck_does_not_lock_in(build, agent):
    assert median_share(build(), agent, 300_000) < 0.1


def test_the_model_based_agent_sees_through_lucky_counts():
    assert median_share(bm.world("gambler", target=60), "model-based", 300_000) < 0.1


def test_an_idle_loop_that_noise_favours_is_left():
    assert median_share(bm.MDP.from_gymnasium("FrozenLake-v1", gamma=1), "q-learning", 300_000) < 0.1


@pytest.mark.parametrize(
    ("world", "settings", "rate"),
    [
        ("gambler", {}, CAUTIOUS),
        ("gambler", {"gamma": 0.99}, CAUTIOUS),
        ("gambler", {"gamma": 0.9}, USUAL),
        ("gambler", {"target": 10}, USUAL),
        ("maze", {}, USUAL),
        ("maze", {"step_reward": 0}, USUAL),
        ("car-rental", {"gamma": 0.99, "max_cars": 6}, USUAL),
    ],
)
def test_the_run_shows_the_rate_that_suits(world, settings, rate):
    for agent in (bm.QLearning(), bm.LinearQ(features="one-hot")):
        assert str(bm.Learner(bm.world(world, **settings), agent).result().agent.learning_rate) == rate


def test_many_actions_need_no_caution_if_they_may_end_the_episode():
    mdp = bm.MDP.from_function(0, range(20), lambda state, _: [(0.9, 1 - state, 0), (0.1, state, 1, True)], gamma=1)
    assert str(bm.Learner(mdp).result().agent.learning_rate) == USUAL


def test_given_settings_stand():
    gambler = bm.world("gambler")
    assert bm.Learner(gambler, bm.QLearning(0.5)).result().agent.learning_rate == 0.5
    # Runs saved before there was a solve_growth hold solve_every alone.
    assert bm.Learner(gambler, bm.ModelBased(solve_every=100)).result().agent.solve_growth == 0.2


@pytest.mark.parametrize("agent", ["q-learning", "model-based"])
def test_a_saved_run_keeps_what_was_chosen(agent, tmp_path):
    gambler = bm.world("gambler", target=30)
    bm.save(bm.learn(gambler, agent, steps=1000, rng=0), tmp_path / "run.npz")
    resumed = bm.resume(bm.load(tmp_path / "run.npz"), steps=2000)
    np.testing.assert_array_equal(resumed.q, bm.learn(gambler, agent, steps=3000, rng=0).q)


def test_the_manual_gives_the_true_default_rates():
    page = (Path(__file__).parents[2] / "docs" / "learning.md").read_text("utf-8")
    rows = re.findall(r"^\| (`.*?`) \| `(harmonic.*?)` \| `(harmonic.*?)` \|", page, re.MULTILINE)
    assert len(rows) == 5
    for names, *rates in rows:
        for name in re.findall(r"\w+", names):
            agent = getattr(bm, name)()
            assert [str(agent.defaults(cautious=each)["learning_rate"]) for each in (False, True)] == rates
