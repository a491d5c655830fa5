from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmark as bm


def test_text_labels_come_in_order_of_first_appearance():
    table = {
        ("home", "walk"): [(0.5, "park", 1), (0.5, "home", 0)],
        ("home", "bus"): [(1, "work", 3), (0, "moon", 9)],
        ("park", "walk"): [(1, "work", 10)],
    }
    mdp = bm.MDP.from_function(
        "home", lambda state: [action for at, action in table if at == state], lambda *pair: table[pair], gamma=0.5
    )
    assert (mdp.states, mdp.actions) == (["home", "park", "work"], ["walk", "bus"])
    assert bm.solve(mdp).values == pytest.approx([4, 10, 0])


def test_what_follows_termination_is_not_explored():
    mdp = bm.MDP.from_function({0: 0.5, 1: 0.5}, iter(["up"]), lambda n, _: [(1, n + 1, 1, n == 2)], gamma=1)
    assert mdp.terminal.tolist() == [False, False, False, True]
    assert bm.solve(mdp).start_value == pytest.approx(2.5)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.permutations(range(-3, 4)))
def test_integer_labels_ascend_whatever_the_order_of_discovery(path):
    following = dict(pairwise(path))
    mdp = bm.MDP.from_function(
        path[0], lambda state: [5, 2] * (state in following), lambda state, pay: [(1, following[state], pay)], gamma=1
    )
    assert (mdp.states, mdp.actions, mdp.start) == (sorted(path), [2, 5], {path[0]: 1.0})
    solution = bm.solve(mdp)
    assert [solution.value(state) for state in path] == pytest.approx([30, 25, 20, 15, 10, 5, 0])


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([(0.9, 0, 1)], "State 0, action 'go': the probabilities sum to 0.9"),
        ([], "sum to 0"),
        ([(1, 0, float("nan"))], "nan"),
        ([(1.5, 0, 0), (-0.5, 0, 0)], "probability is 1.5"),
        ([(1, 0)], r"State 0, action 'go': an outcome is \(1, 0\)"),
        ((1, 0, 0), "Yield tuples"),
        (None, "Yield tuples"),
        ([(1, [0], 0)], "hashable"),
    ],
)
def test_bad_outcomes_are_refused(outcomes, message):
    with pytest.raises(bm.BellmarkError, match=message):
        bm.MDP.from_function(0, ["go"], lambda *_: outcomes)


def test_bad_arguments_are_refused():
    with pytest.raises(bm.BellmarkError, match="More than 50 states"):
        bm.MDP.from_function(0, ["go"], lambda n, _: [(1, n + 1, 0)], max_states=50)
    with pytest.raises(bm.BellmarkError, match="list of actions"):
        bm.MDP.from_function(0, "go", lambda *_: [])
    with pytest.raises(bm.BellmarkError, match="The start is"):
        bm.MDP.from_function([0, 0], ["go"], lambda *_: [])
    with pytest.raises(bm.BellmarkError, match="no actions"):
        bm.MDP.from_function(0, [], lambda *_: [])


def test_costs_are_minimised_and_reported_as_costs():
    def outcomes(state, action):
        return [(1, "home", 7, True)] if action == "taxi" else [(0.5, "home", 2, True), (0.5, state, 2)]

    mdp = bm.MDP.from_function("stop", ["taxi", "bus"], outcomes, gamma=1, costs=True)
    solution = bm.solve(mdp)
    assert (solution.policy["stop"], solution.start_value) == ("bus", pytest.approx(4))
    assert bm.solve(bm.MDP.from_frame(mdp.to_frame(), gamma=1)).start_value == pytest.approx(4)
