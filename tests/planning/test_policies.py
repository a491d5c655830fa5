"""Policies that are stochastic or change by step, and what passes between models by label."""

import tracemalloc
from itertools import product

import gymnasium
import numpy as np
import pandas as pd
import pytest
from enumeration import as_mdp, models
from hypothesis import given, settings
from hypothesis import strategies as st
from learning_cases import table

import bellmark as bm
from bellmark.worlds.maps import parse_map

quick = settings(max_examples=100, derandomize=True, deadline=None)


def harvest(amount="reward", sign=1):
    rows = [
        ("young", "wait", "old", 0),
        ("young", "cut", "young", 1),
        ("old", "wait", "old", 2),
        ("old", "cut", "young", 5),
    ]
    return table([(*row[:3], 1, sign * row[3]) for row in rows], 1, amount)


def numbered_from_one():
    return table([(1, 1, 3, 1, 5), (1, 2, 2, 1, -5), (2, 1, 3, 1, 0), (2, 2, 3, 1, 1)], 1)


def random_rule(model, rng):
    return {
        state: dict(zip(actions, rng.dirichlet([1] * len(actions)), strict=True)) for state, actions in model.items()
    }


def dense(mdp, model, rule):
    moves, rewards = np.zeros((len(mdp.states),) * 2), np.zeros(len(mdp.states))
    for state in mdp.states:
        for action, weight in rule.get(state, {}).items():
            for chance, to, reward in model[state][action]:
                moves[mdp.states.index(state), mdp.states.index(to)] += weight * chance
                rewards[mdp.states.index(state)] += weight * chance * reward
    return moves, rewards


@pytest.mark.parametrize(("amount", "sign"), [("reward", 1), ("cost", -1)])
def test_a_plan_is_evaluated_whole(amount, sign):
    mdp = harvest(amount, sign)
    plan = bm.solve(mdp, horizon=3)  # wait, wait, cut
    assert [plan.policy.at_step(step)["old"] for step in range(3)][1:] == ["wait", "cut"]
    for policy in plan, plan.policy, plan.to_frame(), [dict(plan.at_step(step).policy) for step in range(3)]:
        evaluation = bm.evaluate(mdp, policy)
        assert (evaluation.start_value, evaluation.horizon, evaluation.gap) == (7 * sign, 3, 0)
        assert not plan.mistakes(policy).any()
    assert bm.evaluate(mdp, plan).at_step(1).value("old") == 7 * sign
    assert bm.evaluate(mdp, plan, horizon=2).start_value == 2 * sign
    always_cut = bm.evaluate(mdp, lambda _: "cut", horizon=3)
    assert (always_cut.start_value, always_cut.optimal_start_value, always_cut.gap) == (3 * sign, 7 * sign, 4)
    assert plan.mistakes([{"young": "wait"}] * 3).tolist() == [True, False]  # at the last step it should cut


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda mdp, plan: bm.evaluate(mdp, plan, horizon=4), "ends after 3"),
        (lambda mdp, plan: bm.evaluate(mdp, plan, average=True), "changes by step"),
        (lambda mdp, plan: bm.evaluate(mdp, "uniform", average=True, horizon=2), "different things"),
        (lambda mdp, plan: bm.learn(mdp, bm.TD(policy=plan)), "at_step"),
        (lambda mdp, plan: bm.evaluate(mdp, plan.to_frame().query("step != 1")), "no row has the step 1"),
        (lambda mdp, plan: bm.evaluate(mdp, plan.to_frame().iloc[:-1]), "At step 2: .* no action for state 'old'"),
        (lambda mdp, plan: bm.evaluate(mdp, [{"young": {"cut": 0.5}, "old": "cut"}]), "At step 0: .* sum to 0.5"),
        (lambda mdp, plan: bm.solve(mdp, horizon=2).mistakes(plan), "horizon=3"),
        (lambda mdp, plan: bm.evaluate(mdp, lambda _: np.random.default_rng().choice(["cut", "wait"])), "draw"),
    ],
)
def test_what_has_no_meaning_is_refused(call, message):
    with pytest.raises(bm.BellmarkError, match=message):
        call(harvest(), bm.solve(harvest(), horizon=3))


@quick
@given(models(), st.integers(0, 99), st.sampled_from([0.5, 1]))
def test_a_stochastic_plan_has_the_values_of_a_dense_recursion(model, seed, gamma):
    mdp, rng = as_mdp(model, gamma), np.random.default_rng(seed)
    rules, values = [random_rule(model, rng) for _ in range(3)], np.zeros(len(mdp.states))
    for moves, rewards in (dense(mdp, model, rule) for rule in reversed(rules)):
        values = rewards + gamma * moves @ values
    evaluation = bm.evaluate(mdp, rules)
    assert evaluation.values == pytest.approx(values, abs=1e-12)
    assert bm.evaluate(mdp, evaluation.policy.to_frame()).values == pytest.approx(values, abs=1e-12)


@quick
@given(models(), st.integers(0, 99), st.booleans(), st.sampled_from([1e-8, 1, 1e6]))
def test_a_policys_average_is_the_limit_of_its_chain(model, seed, mixed, scale):
    """Lazy steps have the same limit as the chain itself, and no period."""
    model = {s: {a: [(p, to, r * scale) for p, to, r in rows] for a, rows in own.items()} for s, own in model.items()}
    mdp, rule = as_mdp(model, None), random_rule(model, np.random.default_rng(seed))
    rule = rule if mixed else {state: {max(chances, key=chances.get): 1} for state, chances in rule.items()}
    moves, rewards = dense(mdp, model, rule)
    limit = (moves + np.diag(1.0 + mdp.terminal)) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    evaluation, gains = bm.evaluate(mdp, rule, average=True), limit @ rewards
    assert evaluation.gains == pytest.approx(gains, abs=min(evaluation.error_bound + 1e-12 * scale, 1e-6 * scale))
    assert evaluation.gain == evaluation.gains[0]
    assert evaluation.values + gains == pytest.approx(rewards + moves @ evaluation.values, abs=1e-3 * scale)


def test_the_gap_under_each_criterion():
    mdp, cut = harvest(), {"young": "cut", "old": "cut"}
    assert bm.evaluate(mdp, cut, average=True).gap == pytest.approx(2.5 - 1)
    assert bm.evaluate(mdp, cut, gamma=0.5).gap == pytest.approx(2.5 / 0.75 - 2)  # wait and cut in turn
    endless = bm.evaluate(table([("a", "stop", "end", 1, 0), ("a", "loop", "a", 1, 1)], 1), {"a": "stop"})
    assert (endless.start_value, endless.gap, endless.optimal_start_value) == (0, None, None)


def test_a_time_limit_that_matters_gives_both_figures():
    lake = bm.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1", map_name="8x8"), gamma=1)
    solution = bm.solve(lake)
    sampled = bm.evaluate(lake, solution, episodes=20_000, rng=0)
    assert solution.start_value == pytest.approx(1)
    assert solution.limited_start_value == pytest.approx(sampled.mean, abs=0.015)
    assert solution.limited_start_value == pytest.approx(bm.evaluate(lake, solution, horizon=100).start_value)
    assert "--horizon 100" in solution.notes[-1]
    assert f"{solution.limited_start_value:.10g}" in repr(solution)
    assert bm.solve(lake, horizon=100).start_value == pytest.approx(0.64, abs=0.005)
    taxi = bm.solve(bm.MDP.from_gymnasium("Taxi-v4"))
    assert (taxi.limited_start_value, taxi.notes) == (None, ())


def test_a_list_is_read_as_labels_or_positions_only_if_it_can_be_just_one():
    mdp = numbered_from_one()
    assert bm.evaluate(mdp, [2, 2, None]).start_value == pytest.approx(-4)
    assert bm.evaluate(mdp, [0, 0, -1]).start_value == pytest.approx(5)
    assert bm.evaluate(harvest(), ["wait", "cut"], horizon=2).start_value == 5
    for policy in [1, 1, 1], np.array([1, 1, -1]):
        with pytest.raises(bm.BellmarkError, match="positions"):
            bm.evaluate(mdp, policy)
    assert bm.evaluate(mdp, bm.Policy(mdp.states, mdp.actions, np.array([1, 1, -1]))).start_value == pytest.approx(-4)


def test_another_librarys_model_speaks_in_positions():
    class Model:
        def predict(self, observation, deterministic=False):
            return np.array([1, 0][observation]), None

    mdp = numbered_from_one()
    assert bm.evaluate(mdp, Model()).policy == {1: 2, 2: 1}
    assert bm.evaluate(mdp, Model(), episodes=2).mean == bm.evaluate(bm.to_gymnasium(mdp), Model()).mean == -5


def test_a_mapping_that_could_be_an_environments_or_its_models_is_refused():
    mdp = bm.world("gambler", target=4)
    env = bm.to_gymnasium(mdp)
    assert bm.evaluate(env, bm.solve(mdp), episodes=1).mean in (0, 1)
    with pytest.raises(bm.BellmarkError, match="labels or the environment's positions"):
        bm.evaluate(env, {2: 1})


def test_tables_by_state_and_action_go_by_their_labels():
    mdp = harvest()
    wide = pd.DataFrame({"cut": [1, 0], "wait": [0, 1]}, index=["old", "young"])
    assert bm.evaluate(mdp, wide, horizon=2).start_value == 5
    assert bm.extract_policy(mdp, wide) == {"young": "wait", "old": "cut"}
    assert bm.extract_policy(mdp, pd.Series({"old": 9, "young": 0})) == {"young": "wait", "old": "wait"}


def test_given_values_are_taken_at_their_word():
    mdp = table([("a", "idle", "a", 1, 0), ("a", "go", "end", 1, 1)], 1)
    assert bm.extract_policy(mdp, {"a": {"idle": 1.1, "go": 1}}) == {"a": "idle"}


def test_results_pass_between_models_by_label():
    old, new = parse_map("# . . +1\nS . . .\n. . . ."), parse_map(". . . +1\nS . . .\n. . . #")
    solution = bm.solve(old)
    for source in solution, bm.learn(old, steps=1000, rng=0), bm.extract_policy(old, solution):
        q = bm.Learner(new, bm.QLearning(initial_q=source)).q
        for cell in new.states:
            expected = source.q[old.states.index(cell)] if cell in old.states else np.zeros(4)
            assert q[new.states.index(cell)].tolist() == expected.tolist()
    values = bm.Learner(new, bm.TD(initial_v=solution)).result()
    assert (values.value((0, 3)), values.value((0, 0))) == (solution.value((0, 3)), 0)
    wrong = bm.solve(new).mistakes(solution)
    assert {cell for cell, flag in zip(new.states, wrong, strict=True) if flag} == {
        cell
        for cell in new.states
        if cell in solution.policy and solution.policy[cell] not in bm.solve(new).best_actions(cell)
    }
    with pytest.raises(bm.BellmarkError, match="does not share"):
        bm.Learner(harvest(), bm.QLearning(initial_q=solution))


def test_values_keep_their_meaning_between_costs_and_rewards():
    paid = bm.solve(harvest("cost", -1).replace(gamma=0.5))
    assert bm.Learner(harvest(), bm.QLearning(initial_q=paid)).q.tolist() == (-paid.q).tolist()
    assert bm.Learner(bm.to_gymnasium(paid.mdp), bm.QLearning(initial_q=paid)).q.tolist() == (-paid.q).tolist()


@pytest.mark.parametrize("name", ["gambler", "car-rental", "six-rooms"])
def test_predict_gives_positions_on_every_model(name):
    mdp = bm.world(name)
    run, acting = bm.learn(mdp, steps=2000, rng=0), np.flatnonzero(~mdp.terminal)
    assert run.predict(acting)[0].tolist() == run.choices[acting].tolist()


def test_memory_follows_the_rows_and_not_states_times_actions(tmp_path):
    size = 3000
    rows = [
        (f"s{at}", f"to s{at + hop}", f"s{min(at + hop, size)}", 1, hop**2) for at, hop in product(range(size), (1, 2))
    ]
    mdp = table(rows, 1)

    def use(mdp):
        solution, run = bm.solve(mdp), bm.learn(mdp, steps=100, rng=0, record=True)
        (
            solution.best_actions("s0"),
            solution.mistakes(run),
            bm.regrets(solution).to_frame(),
            run.to_frame(),
            run.predict(0),
        )
        bm.evaluate(mdp, "uniform").gap, bm.evaluate(mdp, bm.extract_policy(mdp, solution), episodes=2)
        bm.learn(mdp, bm.QLearning(initial_q=solution, initial_policy=run), steps=1), bm.to_gymnasium(mdp).reset()
        (
            bm.learn(mdp, bm.TD(), steps=1).error,
            bm.learn(mdp.to_frame().drop(columns="probability"), gamma=1, final="all").policy,
        )

    use(table(rows[:4], 1))  # compiling takes memory too
    tracemalloc.start()
    use(mdp)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size * size


def test_numbered_states_do_not_pass_between_problems_of_other_sizes():
    small, large = (
        bm.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1", map_name=name), gamma=0.9) for name in ("4x4", "8x8")
    )
    cliff = bm.learn(gymnasium.make("CliffWalking-v1"), steps=500, gamma=0.9, rng=0, record=True)
    for mdp, other in (
        (small, bm.solve(large)),
        (large, bm.solve(small)),
        (small, cliff),
        (small, bm.learn(cliff.log, gamma=0.9)),
    ):
        for use in (
            bm.evaluate,
            bm.extract_policy,
            lambda mdp, other: bm.solve(mdp).mistakes(other.policy),
            lambda mdp, other: bm.Learner(mdp, bm.QLearning(initial_q=other)),
        ):
            with pytest.raises(bm.BellmarkError, match="another problem"):
                use(mdp, other)
    part = bm.learn([(0, 2, 3, 1, True)], bm.QLearning(1), gamma=0.9)
    assert bm.Learner(small, bm.QLearning(initial_q=part)).q[0, 2] == 3
    assert not bm.solve(small).mistakes(part)[1:].any()


def test_a_plans_first_rows_are_a_plan_until_their_step_is_dropped():
    lecture = bm.world("lecture")
    first = bm.solve(lecture, horizon=3).to_frame().query("step == 0")
    assert bm.evaluate(lecture, first).horizon == 1
    assert bm.evaluate(lecture, first.drop(columns="step")).start_value == pytest.approx(-11.252, abs=1e-3)


def test_a_policy_checks_its_choices():
    gambler = bm.world("gambler")
    timid = bm.Policy(gambler.states, gambler.actions, [0] * 101)
    assert bm.evaluate(gambler, timid).value(99) == pytest.approx(2 / 3)
    for wrong in (np.zeros(100, int), [0.5] * 101, [50] * 101, ["a"] * 101):
        with pytest.raises(bm.BellmarkError, match="Give 101 positions"):
            bm.Policy(gambler.states, gambler.actions, wrong)


def test_a_horizon_beyond_the_time_limit_gives_both_figures():
    lake = bm.MDP.from_gymnasium("FrozenLake-v1", gamma=1)
    plan = bm.solve(lake, horizon=300)
    assert (plan.start_value, plan.limited_start_value) == pytest.approx((0.823, 0.741), abs=0.002)
    assert "--horizon 100" in plan.notes[-1]
    assert bm.evaluate(lake, plan).limited_start_value == plan.limited_start_value
    assert bm.solve(lake, horizon=100).limited_start_value is None
