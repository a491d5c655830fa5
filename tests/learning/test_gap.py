"""The gap against the exact evaluation of the same policy, which works by other methods."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learning_cases import STEADY, table, tangle

import bellmark as bm
from bellmark.planning.greedy import gap_evaluator


def loss(mdp, run):
    best, earned = bm.solve(mdp).value, bm.evaluate(mdp, run.policy).value
    return sum(chance * abs(best(at) - earned(at)) for at, chance in mdp.start.items() if best(at) != earned(at))


@st.composite
def models(draw):
    """At γ = 1 nothing pays but the end, so there is an optimum; a policy can still idle or lose for ever."""
    size, gamma, rows = draw(st.integers(1, 5)), draw(st.sampled_from([0, 0.5, 0.99, 1, 1])), []
    amount, sign = draw(st.sampled_from([("reward", 1), ("cost", -1)]))
    for state in range(size):
        for action in range(draw(st.integers(1, 3))):
            afters = draw(st.lists(st.integers(0, size), min_size=1, max_size=2))
            pays = [0, 0, -1, -3] + [2] * (gamma < 1 or set(afters) == {size})
            rows += [(state, action, after, 1 / len(afters), sign * draw(st.sampled_from(pays))) for after in afters]
    return table(rows, gamma, amount, start=draw(st.sampled_from([0, dict.fromkeys(range(size), 1 / size)])))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(models(), st.sampled_from([0, 5, 300]), st.sampled_from([0, "random"]))
def test_the_gap_is_what_the_greedy_policy_loses(mdp, steps, initial_q):
    run = bm.learn(mdp, bm.QLearning(**STEADY, initial_q=initial_q), steps=steps, rng=0)
    assert run.gap >= 0
    assert run.gap == pytest.approx(loss(mdp, run), abs=1e-5)
    assert run.optimal_start_value == pytest.approx(bm.solve(mdp).start_value, abs=1e-5)


@pytest.mark.parametrize(("gamma", "steps"), [(0.95, 0), (0.95, 30_000), (1, 0), (1, 100_000), (1, 1_000_000)])
def test_the_gap_of_a_large_model(gamma, steps, tmp_path):
    (tmp_path / "field.txt").write_text("S" + "." * 25 + "\n" + ("." * 26 + "\n") * 24 + "." * 25 + "G\n")
    field = bm.read_model(tmp_path / "field.txt", gamma=gamma, step_reward=-1, slip=0.2 * (steps > 100_000))
    mdp = field if gamma == 1 else tangle(states=700, gamma=gamma)
    run = bm.learn(mdp, bm.QLearning(**STEADY), steps=steps, rng=0)
    assert run.gap == pytest.approx(loss(mdp, run), abs=1e-5)
    assert steps or (run.gap == np.inf if gamma == 1 else run.gap > 0)


def test_each_checkpoint_has_the_gap_of_a_run_that_stops_there():
    mdp, agent = bm.world("lecture"), bm.QLearning(**STEADY)
    curve = bm.learn(mdp, agent, steps=1050, rng=0, score_every=100).curve()
    assert curve["step"].tolist() == [*range(100, 1001, 100), 1050]
    assert curve["gap"].nunique() > 2
    for step, gap in curve.itertuples(index=False):
        assert gap == pytest.approx(loss(mdp, bm.learn(mdp, agent, steps=step, rng=0)), abs=1e-5)


def test_the_policy_avoids_an_idle_tie():
    rows = [("a", "over", "b", 1, 0), ("b", "back", "a", 1, 0), ("b", "leave", "end", 1, 1)]
    run = bm.learn(table(rows, 1), bm.QLearning(learning_rate=1, epsilon=1), steps=500, rng=0)
    assert (run.best_actions("b"), run.policy["b"], run.gap) == (["back", "leave"], "leave", 0)


def test_without_an_optimum_there_is_no_gap():
    run = bm.learn(table([("a", "stay", "a", 1, 1)], 1), bm.QLearning(**STEADY), steps=100, rng=0)
    assert run.gap is None
    assert "'a'" in run.unscored


def test_costs_are_rewards_with_the_sign_turned():
    paid, charged = (
        bm.learn(tangle(amount=amount, sign=sign), bm.QLearning(**STEADY, initial_q=3 * sign), steps=60, rng=0)
        for amount, sign in (("reward", 1), ("cost", -1))
    )
    for name in ("q", "values", "returns", "optimal_start_value"):
        np.testing.assert_array_equal(getattr(charged, name), -getattr(paid, name))
    assert charged.policy == paid.policy
    assert charged.gap == paid.gap > 0


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 3))
def test_gaps_of_many_tables_match_a_dense_solve(seed, size, fan):
    """Sparse moves give chains of groups of all sizes; repeated tables are scored once."""
    rng, moves = np.random.default_rng(seed), np.zeros((size, 2, size))
    np.add.at(moves, (*np.indices((size, 2, fan))[:2], rng.integers(size, size=(size, 2, fan))), 1 / fan)
    rewards, states = rng.normal(size=(size, 2)), np.arange(size)
    start = dict.fromkeys({0, size // 2}, 1 / len({0, size // 2}))
    mdp = bm.MDP.from_arrays(moves, rewards, layout="state_first", gamma=0.9, start=start)
    tables = rng.normal(size=(3, size, 2))[[0, 0, 1, 2, 2, 0]]
    earned = [np.linalg.solve(np.eye(size) - 0.9 * moves[states, at], rewards[states, at]) for at in tables.argmax(2)]
    expected = (bm.solve(mdp, tol=1e-9).values - earned) @ mdp.start_probabilities
    assert gap_evaluator(mdp).gaps(tables.reshape(6, -1), np.empty(0)) == pytest.approx(expected, abs=1e-5)


def test_a_run_does_not_carry_the_models_sampling_table():
    assert not [name for name in bm.learn(bm.world("lecture"), steps=10).state_dict if "sampler" in name]


def test_a_large_model_has_a_curve_by_default():
    curve = bm.learn(bm.world("maze", size=30, slip=0.1, gamma=0.99), steps=1_000_000, rng=0).curve()
    assert len(curve) > 3
