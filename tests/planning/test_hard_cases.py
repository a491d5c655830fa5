"""Models on which a careless solver is silently wrong. The answers are worked by hand."""

import numpy as np
import pandas as pd
import pytest

import bellmark as bm
from bellmark.worlds.maps import parse_map

METHODS = ["auto", "value-iteration", "q-value-iteration", "policy-iteration", "modified-policy-iteration"]


def table(rows, gamma=None, amount="reward"):
    frame = pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", amount])
    return bm.MDP.from_frame(frame, gamma=gamma)


def restart_chain(arm):
    """From the middle, left with chance 0.7; each further step has an even chance of falling back to the middle."""

    def outcomes(state, _):
        if state == 0:
            return [(0.7, -1, 0), (0.3, 1, 0)]
        onward = state + np.sign(state)
        return [(0.5, int(onward), float(onward == -arm)), (0.5, 0, 0)]

    return bm.MDP.from_function(0, lambda state: ["go"] * (abs(state) < arm), outcomes, gamma=1)


@pytest.mark.parametrize("method", METHODS)
def test_a_reward_that_comes_late(method):
    rows = [("start", "now", "idle", 1, 1000), ("start", "later", "earn", 1, 0), ("earn", "work", "earn", 1, 1)]
    solution = bm.solve(table([*rows, ("idle", "rest", "idle", 1, 0)], 0.9999), method=method)
    assert solution.policy["start"] == "later"
    assert abs(solution.start_value - 9999) <= solution.error_bound <= 1e-6


@pytest.mark.parametrize("method", METHODS)
def test_bait_that_no_policy_can_keep(method):
    mdp = table([("a", "stay", "a", 1, 0), ("a", "go", "b", 1, 1), ("b", "pay", "end", 1, -2)], 1)
    solution = bm.solve(mdp, method=method)
    assert list(solution.values) == pytest.approx([0, -2, 0])
    assert solution.policy["a"] == "stay"


@pytest.mark.parametrize("prize", [1, 0])
def test_an_idle_loop_that_ties_is_reported_but_not_taken(prize):
    solution = bm.solve(table([("a", "stay", "a", 1, 0), ("a", "exit", "end", 1, prize)], 1))
    assert solution.policy["a"] == "exit"
    assert solution.best_actions("a") == ["stay", "exit"]


def test_a_fair_bet_is_idling_although_its_floats_do_not_cancel():
    rows = [("a", "bet", "a", 0.6, 2), ("a", "bet", "a", 0.4, -3), ("a", "quit", "end", 1, -1)]
    assert bm.solve(table(rows, 1)).start_value == 0


def test_a_dead_end_among_costs_is_infinitely_dear():
    rows = [("a", "risk", "end", 0.9, 1), ("a", "risk", "pit", 0.1, 1), ("a", "safe", "end", 1, 7)]
    solution = bm.solve(table([*rows, ("pit", "wait", "pit", 1, 1)], 1, "cost"))
    assert list(solution.values) == pytest.approx([7, np.inf, 0])
    assert list(solution.q[0, :2]) == pytest.approx([np.inf, 7])
    assert solution.best_actions("pit") == ["wait"]


@pytest.mark.parametrize(("back", "fault"), [(-0.99999, "gains without end"), (-1, "breaks even")])
def test_cycles_without_a_total_are_refused(back, fault):
    rows = [("hall", "in", "mint", 1, 0), ("mint", "coin", "shop", 1, 1), ("shop", "back", "mint", 1, back)]
    with pytest.raises(bm.BellmarkError, match=f"'mint' {fault}"):
        bm.solve(table([*rows, ("mint", "leave", "end", 1, 5)], 1))


def test_a_chain_that_takes_a_million_steps():
    solution = bm.solve(restart_chain(20))
    assert abs(solution.start_value - 0.7) <= solution.error_bound <= 1e-6


@pytest.mark.parametrize("arm", [30, 100])
def test_a_chain_that_takes_longer_than_residuals_can_tell(arm):
    solution = bm.solve(restart_chain(arm))
    assert abs(solution.start_value - 0.7) <= solution.error_bound <= 1e-6


def test_a_chain_beyond_floating_point_is_not_answered():
    with pytest.raises(bm.UnprovenError, match="could not be brought below 1e-06"):
        bm.solve(restart_chain(1100))


def test_a_named_method_that_is_too_slow_says_so(monkeypatch):
    monkeypatch.setattr("bellmark.planning.methods.value_iteration.sweep_limit", lambda _: 1000)
    with pytest.raises(bm.UnprovenError, match="Try the automatic method"):
        bm.solve(restart_chain(20), method="value-iteration")


def test_the_default_tolerance_yields_to_rounding_but_a_given_one_does_not():
    mdp = table([("a", "go", "b", 1, 3e12), ("b", "go", "a", 1, 0)], 0.5)
    solution = bm.solve(mdp)
    assert abs(solution.start_value - 4e12) <= solution.error_bound <= 4e3
    with pytest.raises(bm.UnprovenError, match="the best that could be proved is") as refusal:
        bm.solve(mdp, tol=1e-6)
    assert bm.solve(mdp, tol=2 * refusal.value.error_bound).start_value == pytest.approx(4e12)


def test_the_bound_covers_gamma_as_it_was_typed():
    solution = bm.solve(table([("a", "go", "a", 1, 1)], 0.999999))
    assert abs(solution.start_value - 1e6) <= solution.error_bound <= 1e-3


def test_a_random_walk_of_a_hundred_million_steps():
    def step(state, _):
        return [(0.5, state - 1, -1), (0.5, state + 1, -1)]

    walk = bm.MDP.from_function(0, lambda state: ["go"] * (abs(state) < 10_000), step, gamma=1)
    solution = bm.solve(walk)
    assert abs(solution.start_value + 1e8) <= solution.error_bound <= 0.1


@pytest.mark.parametrize("method", ["auto", "value-iteration", "modified-policy-iteration"])
@pytest.mark.parametrize("length", [150, 3000])
@pytest.mark.parametrize(
    ("near", "settings"),
    [(".", {}), ("H", {}), ("-1", {"slip": 0.2}), (".", {"step_reward": -1}), (".", {"step_reward": -1, "slip": 0.2})],
)
def test_the_policy_leads_to_a_goal_that_values_cannot_feel(near, settings, length, method):
    lane = " . " * length
    solution = bm.solve(parse_map(f"{near} . S {lane} .\n. . . {lane} G", gamma=0.6, **settings), method=method)
    moves, cell = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}, (0, 2)
    for _ in range(length + 2):
        cell = tuple(np.add(cell, moves[solution.policy[cell]]).tolist())
    assert cell == (1, length + 3)


def test_a_periodic_chain_has_an_average():
    rows = [("a", "go", "b", 1, 1), ("b", "go", "c", 1, 2), ("c", "go", "a", 1, 6), ("c", "stay", "c", 1, 2.9)]
    solution = bm.solve(table(rows), average=True)
    assert solution.gain == pytest.approx(3)
    assert list(solution.values) == pytest.approx([0, 2, 3])
    assert solution.best_actions("c") == ["go"]


def test_an_average_that_depends_on_the_start_is_refused():
    with pytest.raises(bm.BellmarkError, match=r"depends on the start: it is 2 a step from state 'rich'.*'poor'"):
        bm.solve(table([("rich", "go", "rich", 1, 2), ("poor", "go", "poor", 1, 1)]), average=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tol": 0}, "tol is 0"),
        ({"method": "policy_iterations"}, "Did you mean 'policy-iteration'"),
        ({"sweeps": -1}, "sweeps is -1"),
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": 10**9}, "values that can be kept"),
        ({"sweeps": 2, "average": True}, "Give only one"),
        ({"sweeps": 2, "method": "policy-iteration"}, "Leave out the method"),
    ],
)
def test_bad_requests(options, words):
    with pytest.raises(bm.BellmarkError, match=words):
        bm.solve(bm.world("lecture"), **options)


def test_a_table_has_no_default_discount():
    with pytest.raises(bm.BellmarkError, match="Give gamma"):
        bm.solve(table([("a", "go", "a", 1, 1)]))


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"s1": "east"}, "no action for state 's2'"),
        ({"s1": "north"}, "In state 's1' the policy gives action 'north'"),
        ({"s1": "eats"}, "Did you mean 'east'"),
        ({"s1": {"east": 0.5, "south": 0.4}, "s2": "east", "s3": "west", "s4": "west", "s6": "east"}, "sum to 0.9"),
        ([1, 2], "6 action numbers"),
    ],
)
def test_bad_policies(policy, words):
    with pytest.raises(bm.BellmarkError, match=words):
        bm.evaluate(bm.world("six-rooms"), policy)


def test_a_region_in_which_one_can_dawdle_for_ages():
    def outcomes(state, action):
        if state == 60:
            return [(0.3, "won", 1), (0.7, "lost", 0)]
        forward = 0.9 if action == "hurry" else 0.1  # dawdling takes some 9^60 steps, and loses nothing
        return [(forward, state + 1, 0), (1 - forward, max(state - 1, 0), 0)]

    mdp = bm.MDP.from_function(0, lambda state: ["dawdle", "hurry"] * isinstance(state, int), outcomes, gamma=1)
    solution = bm.solve(mdp)
    assert abs(solution.start_value - 0.3) <= solution.error_bound <= 1e-6
    assert bm.evaluate(mdp, solution).start_value == pytest.approx(0.3)


@pytest.mark.parametrize(("fee", "rate"), [(1e9, 2), (1e6, 1.001), (1e5, 1.001)])
def test_any_fee_is_worth_a_better_average(fee, rate):
    solution = bm.solve(
        table([("a", "x", "a", 1, 1), ("a", "y", "b", 1, -fee), ("b", "x", "b", 1, rate)]), average=True
    )
    assert solution.policy["a"] == "y"
    assert abs(solution.gain - rate) <= solution.error_bound <= 1e-5


def test_an_average_that_cannot_be_proved_is_refused():
    with pytest.raises(bm.UnprovenError, match="the best that could be proved"):
        bm.solve(table([("a", "go", "b", 1, 0.1), ("b", "go", "a", 1, 0.7)]), average=True, tol=1e-19)


@pytest.mark.parametrize(("wait", "leave"), [(1e-7, 1), (1e-8, 5e-8), (1e-12, 5), (1, 1e13)])
def test_any_cost_of_waiting_outweighs_leaving_in_the_end(wait, leave):
    solution = bm.solve(table([("a", "wait", "a", 1, wait), ("a", "leave", "end", 1, leave)], 1, "cost"))
    assert solution.policy["a"] == "leave"
    assert abs(solution.start_value - leave) <= solution.error_bound


def test_a_goal_smaller_than_the_tolerance_is_still_walked_to():
    assert set(list(bm.solve(parse_map("S . . . . 1e-9")).policy.values())[:5]) == {"east"}


@pytest.mark.parametrize(
    "lake",
    [
        "SFHFFFFF FFFFFFFF HFFFFFHF FHFFFFFH FHFFFFHF HFHFFFFF FFFFHHFH FFFFFFFG",
        "SFFFHHFF FFFFFFFF FFFFFFFF FFFFFFFF FFHFFFFF FFFFFFFF HFFFFFFH FFFFFFFG",
    ],
)
def test_lakes_whose_best_policy_takes_ages(lake):
    mdp = parse_map(lake.replace(" ", "\n"), gamma=1, slip=0.1)
    solution = bm.solve(mdp)
    assert bm.evaluate(mdp, solution).values == pytest.approx(solution.values, abs=3e-6)
    assert bm.evaluate(mdp, bm.extract_policy(mdp, solution.values)).start_value <= solution.start_value + 3e-6


@pytest.mark.parametrize("method", METHODS)
def test_the_rounding_of_a_tied_bet_does_not_keep_a_method_going(method):
    rows = [("a", "rest", "a", 1, 0), ("a", "bet", "a", 0.6, 2), ("a", "bet", "a", 0.4, -3)]
    solution = bm.solve(table(rows, 0.9), method=method)
    assert solution.start_value == pytest.approx(0, abs=solution.error_bound)
    assert solution.iterations < 20
