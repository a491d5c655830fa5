import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bellmark as bm


def bandit(**results):
    rows = [("s", action, amount, "over", True) for action, amounts in results.items() for amount in amounts]
    return pd.DataFrame(rows, columns=["state", "action", "reward", "next_state", "terminated"])


def steps(*rows):
    return pd.DataFrame(rows, columns=["state", "action", "cost", "next_state", "terminated"])


@pytest.mark.parametrize(
    ("steady", "other", "expected"),
    [
        ([0, 2] * 100, [5], "steady"),
        ([1] * 50, [100], "steady"),
        ([1, 1, 1], [4, 5], "other"),
        ([1] * 140 + [0] * 60, [1, 1, 1], "steady"),
        ([0, 10] * 500, [0, 11] * 5, "steady"),
        ([0, 2] * 5000, [1, 3] * 15, "other"),
    ],
)
def test_luck_does_not_beat_support_but_evidence_does(steady, other, expected):
    assert bm.estimate(bandit(steady=steady, other=other), gamma=1).policy == {"s": expected}


def test_one_action_gives_about_the_textbook_intervals():
    amounts = np.random.default_rng(0).normal(5, 2, 2000)
    low, high = bm.estimate(bandit(only=amounts), gamma=1).interval
    assert (low, high) == pytest.approx(stats.ttest_1samp(amounts, 0).confidence_interval(), abs=0.02)
    jeffreys = stats.beta(3.5, 197.5).interval(0.95)
    assert bm.estimate(bandit(only=[1] * 3 + [0] * 197), gamma=1).interval == pytest.approx(jeffreys, abs=0.006)


def test_picking_the_best_of_equals_inflates_nothing():
    rng = np.random.default_rng(0)
    logs = (bandit(**{name: rng.normal(size=25) for name in "abcdefgh"}) for _ in range(100))
    advices = [bm.estimate(log, gamma=0.9) for log in logs]
    # The greatest of 8 standard normals has the mean 1.424.
    assert np.mean([advice.naive_value for advice in advices]) == pytest.approx(1.424 / 5, abs=0.04)
    assert np.mean([advice.start_value for advice in advices]) == pytest.approx(0, abs=0.06)
    assert np.mean([advice.interval[0] <= 0 <= advice.interval[1] for advice in advices]) >= 0.92


def test_ample_data_from_random_steps_finds_the_optimum():
    mdp = bm.world("four-by-three", gamma=1)
    log = bm.learn(mdp, bm.QLearning(exploration=bm.EpsilonGreedy(1)), steps=50_000, rng=0, record=True).log
    advice = bm.estimate(log, gamma=1)
    worth = bm.evaluate(mdp, advice.policy).start_value
    assert worth > 0.705 - 0.01  # Russell and Norvig's figure
    assert advice.start_value == pytest.approx(worth, abs=0.03)  # its standard deviation over seeds is 0.007
    assert advice.interval[1] - advice.interval[0] < 0.1
    assert advice.behaviour_value == pytest.approx(bm.evaluate(mdp, "uniform").start_value, abs=0.15)


@pytest.mark.parametrize(
    "log",
    [
        steps(*[("a", "go", 1, "over", True)] * 20, ("a", "go", 1, "lost", False)),
        steps(*[("a", "go", 1, "over", True)] * 20, ("a", "go", 1, "pit", False), ("pit", "go", 1, "pit", False)),
        steps(*[("a", "go", 1, "a", False)] * 20),
    ],
)
def test_the_interval_is_open_where_nothing_bounds_the_total(log):
    assert bm.estimate(log, gamma=1, start="a").interval[1] == np.inf
    assert bm.estimate(log, gamma=0.9, start="a").interval[1] <= 10 + 1e-9


def test_a_cycle_that_was_seen_to_gain_is_not_refused():
    advice = bm.estimate(steps(*[("a", "wait", -1, "a", False)] * 30, ("a", "stop", 0, "over", True)), gamma=1)
    assert advice.interval[0] == -np.inf


def test_a_close_call_is_unsure_and_needs_data_most():
    clear = [("first", action, cost, "second", False) for action, cost in [("a", 1), ("b", 9)] * 50]
    close = [("second", action, cost, "over", True) for action in "ab" for cost in (0, 10) * 25]
    table = bm.estimate(steps(*clear, *close), gamma=1, start="first").to_frame().set_index("state")
    assert table.loc["first", ["action", "count", "runner_up", "visits", "data_rank"]].tolist() == [
        "a",
        50,
        "b",
        100,
        2,
    ]
    assert table["margin"].tolist()[:2] == pytest.approx([8, 0])
    assert table["confidence"].tolist()[:2] == pytest.approx([1, 0.5], abs=0.01)


def test_units_and_seeds_do_not_change_the_policy():
    rng = np.random.default_rng(1)
    log = bandit(**{name: rng.normal(size=size) for name, size in zip("abc", (5, 20, 80), strict=True)})
    plain = bm.estimate(log, gamma=1)
    for factor in (2.0**-40, 2.0**40):
        scaled = bm.estimate(log.assign(reward=log["reward"] * factor), gamma=1)
        assert np.divide(scaled.interval, factor) == pytest.approx(plain.interval)
        assert scaled.policy == plain.policy == bm.estimate(log, gamma=1, rng=5).policy


def test_actions_that_never_showed_a_rare_loss_are_not_taken_to_be_safe():
    rng = np.random.default_rng(0)
    state, action = rng.integers(100, size=20_000), rng.integers(8, size=20_000)
    log = pd.DataFrame({"state": state, "action": action, "cost": 100 * (rng.random(20_000) < 0.03), "done": True})
    advice = bm.estimate(log, gamma=1)
    assert advice.naive_value < 0.1
    assert advice.start_value == pytest.approx(3, abs=0.5)  # whatever is chosen loses 100 in 3% of tries
