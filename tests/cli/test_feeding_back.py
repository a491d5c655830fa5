"""Every result goes back into whatever accepts it, by every route, and means the same there."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from learning_cases import table

import bellmark as bm

LABELS = [
    ([0, 1, 2], [0, 1, 2]),
    ([1, 2, 3], [1, 2, 3]),
    ([-1, 0.5, 7], [2, 0, -1]),
    (["new", "007", "7"], ["go", "=1", "1"]),
    ([(0, 1), (1, 1), (1, 0)], ["north", "east", "west"]),
]
RESULTS = {
    "solution": bm.solve,
    "plan": lambda mdp: bm.solve(mdp, horizon=3),
    "stage": lambda mdp: bm.solve(mdp, sweeps=2),
    "evaluation": lambda mdp: bm.evaluate(mdp, "uniform").policy,
    "greedy": lambda mdp: bm.extract_policy(mdp, bm.evaluate(mdp, "uniform")),
    "run": lambda mdp: bm.learn(mdp, steps=300, rng=0),
    "prediction": lambda mdp: bm.learn(mdp, bm.TD(), steps=30, rng=0),
    "run of its log": lambda mdp: bm.learn(log_of(mdp), gamma=0.8),
    "advice": lambda mdp: bm.estimate(log_of(mdp), gamma=0.8),
}


def log_of(mdp):
    return bm.learn(mdp, bm.QLearning(epsilon=1), steps=300, rng=0, record=True).log


def model(seed, states, actions, amount):
    rng, rows = np.random.default_rng(seed), []
    for state in states:
        for action in rng.choice(3, rng.integers(1, 4), replace=False):
            chances = rng.dirichlet([5] * 3)
            rows += [(state, actions[action], to, p, rng.normal()) for to, p in zip(states, chances, strict=True)]
    return table(rows, 0.8, amount)


@pytest.mark.parametrize("kind", RESULTS)
@settings(max_examples=6, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(0, 999),
    st.sampled_from(LABELS),
    st.sampled_from(["reward", "cost"]),
    st.sampled_from(["csv", "xlsx", "parquet"]),
)
def test_a_result_is_one_policy_by_every_route(bellmark, kind, seed, labels, amount, suffix):
    mdp = model(seed, *labels, amount)
    result, best = RESULTS[kind](mdp), bm.solve(mdp)
    policy = getattr(result, "policy", result)
    values = np.zeros(3)  # by plain recursion over the model's rows and the policy's mapping
    for step in reversed(range(policy.horizon or 120)):
        rule, ahead, values = policy.at_step(step), values, np.zeros(3)
        for state, action, to, chance, paid in mdp.to_frame().to_numpy().tolist():
            weight = rule[state].get(action, 0) if isinstance(rule[state], dict) else rule[state] == action
            values[mdp.states.index(state)] += weight * chance * (paid + 0.8 * ahead[mdp.states.index(to)])

    bm.save(result, f"policy.{suffix}"), bm.save(mdp, "model.npz")
    forms = [result, policy, result.to_frame(), bm.read_policy(f"policy.{suffix}"), bm.evaluate(mdp, result)]
    if isinstance(result, bm.Run):
        bm.save(result, "run.npz")
        forms.append(bm.load("run.npz"))
    for form in forms:
        assert bm.evaluate(mdp, form).values == pytest.approx(values, abs=2e-6)
        assert best.mistakes(form).tolist() == best.mistakes(result).tolist()
        if policy.horizon is None:
            assert bm.evaluate(mdp, bm.Learner(mdp, bm.TD(policy=form))).values == pytest.approx(values, abs=2e-6)
    printed = json.loads(bellmark(f"evaluate model.npz policy.{suffix} --json").out)
    assert list(printed["values"].values()) == pytest.approx(values, abs=2e-6)
    again = [step["policy"] for step in printed["steps"]] if policy.horizon else printed["policy"]
    assert bm.evaluate(mdp, again).values == pytest.approx(values, abs=2e-6)
    sampled = bm.evaluate(mdp, result, episodes=2000, gamma=0.8, rng=0)
    assert abs(sampled.mean - mdp.at_start(values)) < np.ptp(sampled.interval)


def test_the_text_shows_probabilities_steps_and_averages(bellmark):
    assert "wait (50%), fix (50%)" in bellmark("learn costs.csv --gamma 0.9 --agent td --steps 10").out
    assert "cost 4" in bellmark("evaluate costs.csv wait.csv --gamma 1 --horizon 2").out
    assert "average cost of 2 per step" in bellmark("evaluate costs.csv wait.csv --average").out
    assert "--horizon 100" in bellmark("learn FrozenLake-v1 --gamma 1 --steps 1e5 --seed 0").out
