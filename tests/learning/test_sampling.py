"""Sampled evaluation, against exact values."""

import itertools
from typing import NamedTuple

import numpy as np
import pytest
from learning_cases import table, tangle

import bellmark as bm


class Shelf(NamedTuple):
    price: float

    def reset(self, state, rng):
        state[0] = rng.integers(2)

    def allows(self, state, action):
        return state[0] + action <= 3

    def value(self, sold, ordered, left):  # named as one of our own compiled methods is
        return self.price * sold - ordered - 0.2 * left

    def step(self, state, action, rng):
        sold = min(state[0] + action, rng.integers(3))
        state[0] += action - sold
        return self.value(sold, action, state[0]), False


SHELF = bm.Simulator(Shelf(2.5), sizes=[4], actions=["none", "one", "two"], gamma=0.9)


def agrees(sampled, exact):
    return abs(sampled.mean - exact) < np.ptp(sampled.interval) < 0.1 * abs(exact)


def test_a_discounted_value_is_not_cut_short():
    mdp = table([("a", "go", "a", 1, 1)], 0.9999)
    sampled = bm.evaluate(mdp, "uniform", episodes=2, gamma=0.9999)
    assert (sampled.mean, sampled.truncated) == (pytest.approx(10_000, rel=1e-9), 0)
    assert bm.evaluate(mdp, "uniform", episodes=2).mean == 1000
    assert bm.evaluate(mdp, "uniform", episodes=2, gamma=0.5, max_episode_steps=2).mean == 1.5
    exact = bm.evaluate(SHELF.to_mdp(), "uniform", gamma=0.9995).start_value
    assert agrees(bm.evaluate(SHELF, "uniform", episodes=20, gamma=0.9995, rng=0), exact)


def test_an_episode_that_is_sure_to_end_is_left_to():
    cliff = bm.world("cliff")
    sampled = bm.evaluate(cliff, "uniform", episodes=3000, rng=0)
    assert agrees(sampled, bm.evaluate(cliff, "uniform").start_value)
    assert sampled.truncated == 0


def test_a_start_that_is_terminal_earns_nothing():
    mdp = table([("a", "go", "end", 1, 8)], 1, start={"a": 0.25, "end": 0.75})
    assert agrees(bm.evaluate(mdp, "uniform", episodes=10_000, rng=0), 2)


def test_plans_and_stochastic_policies_on_every_kind_of_problem():
    mdp = SHELF.to_mdp()
    plan, mixed = bm.solve(mdp, horizon=3), {(0,): {"none": 0.2, "two": 0.8}, (1,): "one", (2,): "none", (3,): "none"}
    for problem, episodes in (mdp, 20_000), (SHELF, 20_000), (bm.to_gymnasium(mdp), 3000):
        sampled = bm.evaluate(problem, plan, episodes=episodes, gamma=0.9, rng=0)
        assert agrees(sampled, plan.start_value)
        assert sampled.truncated == 0
        sampled = bm.evaluate(problem, mixed, horizon=5, episodes=episodes, gamma=0.9, rng=0)
        assert agrees(sampled, bm.evaluate(mdp, mixed, horizon=5).start_value)


def test_a_function_is_asked_once_a_state_unless_it_draws_its_answer():
    calls, rng = itertools.count(), np.random.default_rng(0)

    def refill(state):
        next(calls)
        return "two" if state == (0,) else "none"

    def sometimes(state):
        return "two" if state == (0,) and rng.random() < 0.3 else "none"

    mdp = SHELF.to_mdp()
    sampled = bm.evaluate(SHELF, refill, episodes=2000, gamma=0.9, rng=0)
    assert next(calls) < 300
    assert agrees(sampled, bm.evaluate(mdp, refill).start_value)
    exact = bm.evaluate(mdp, lambda state: {"two": 0.3, "none": 0.7} if state == (0,) else "none", horizon=20)
    assert agrees(bm.evaluate(SHELF, sometimes, episodes=2000, gamma=0.9, horizon=20, rng=0), exact.start_value)


def test_an_action_that_the_rules_do_not_allow_is_refused():
    with pytest.raises(bm.BellmarkError, match="'two', which the rules do not allow"):
        bm.evaluate(SHELF, lambda _: "two")


def test_a_run_that_learns_values_keeps_the_policy_that_it_followed():
    mdp = tangle()
    exact = bm.evaluate(mdp, "uniform")
    for problem in mdp, bm.to_gymnasium(mdp):
        run = bm.learn(problem, bm.TD(), steps=2000, gamma=0.9, rng=0)
        assert run.policy[0] == pytest.approx(exact.policy[0])
        assert bm.evaluate(mdp, run).values == pytest.approx(exact.values)
        sampled = bm.evaluate(bm.to_gymnasium(mdp), run, episodes=1000, gamma=0.9, rng=0)
        assert abs(sampled.mean - exact.start_value) < np.ptp(sampled.interval)
    rule = {"s1": {"east": 0.2, "south": 0.8}, "s2": "south", "s3": "west", "s4": "west", "s6": "east"}
    run = bm.learn(bm.world("six-rooms"), bm.TD(policy=rule), steps=1, rng=0)
    drawn = run.predict(np.zeros(4000, int), deterministic=False)[0]
    assert np.mean(drawn == run.actions.index("east")) == pytest.approx(0.2, abs=0.04)
