import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmark as bm
from bellmark import MDP, BellmarkError

COLUMNS = ["state", "action", "next_state", "probability", "reward"]


def frame(*rows, columns=COLUMNS):
    return pd.DataFrame(list(rows), columns=columns)


def rewards(*cells):
    table = frame(*[("a", f"act{row}", "end", 1, cell) for row, cell in enumerate(cells)])
    return MDP.from_frame(table).dynamics.reward.tolist()


def test_costs_are_negated_and_kept_per_outcome():
    table = frame(("a", "go", "b", 0.25, 8.0), ("a", "go", "b", 0.75, 4.0), columns=[*COLUMNS[:4], "cost"])
    mdp = MDP.from_frame(table)
    assert mdp.costs
    assert mdp.gamma is None
    assert mdp.dynamics.reward.tolist() == [-5]
    assert mdp.terminal.tolist() == [False, True]
    pd.testing.assert_frame_equal(mdp.to_frame(), table)


def test_headers_match_in_any_case_order_and_spacing():
    columns = [" Reward ($) ", "remarks", "NextState", "ACTION", "Probability", "State"]
    mdp = MDP.from_frame(frame((3, "new", "b", "go", 1, "a"), columns=columns))
    assert mdp.to_frame().to_numpy().tolist() == [["a", "go", "b", 1, 3]]


def test_integers_ascend_and_other_labels_follow_the_state_column():
    mdp = MDP.from_frame(frame((2, 9, 1, 1, 0), (0, -1, 2, 1, 0)))
    assert (mdp.states[:], mdp.actions[:]) == (range(3), (-1, 9))
    mdp = MDP.from_frame(frame(("z", "go", "end", 1, 0), ("start", "go", "z", 1, 0)))
    assert list(mdp.states) == ["z", "start", "end"]
    assert mdp.start == {"start": 1}


def test_labels_keep_their_type_as_plain_objects():
    mdp = MDP.from_frame(frame(((np.int64(0), 1), True, [2, "x"], 1, 0), (0.5, False, 1, 1, 0)))
    assert repr(list(mdp.states)) == "[(0, 1), 0.5, (2, 'x'), 1]"
    assert repr(list(MDP.from_frame(mdp.to_frame()).states)) == "[(0, 1), 0.5, (2, 'x'), 1]"
    assert repr(list(mdp.actions)) == "[True, False]"


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *[(cell, 0.25) for cell in ["0.25", " .25 ", "25%", "25 %", "1/4", "1 / 4", "0,25", "2.5E-1", Fraction(1, 4)]],
        *[(cell, -30) for cell in ["−30", "(30)", "30-", "-$30", "$-30", "-30 €", "-３０"]],
        *[(cell, 1200.5) for cell in ["1,200.5", "1.200,5", "1 200,5", "1\u00a0200.5", "1'200.5"]],
        ("7%", 0.07),
        ("1.234", 1.234),
        ("0,125", 0.125),
        ("1,234,567", 1234567),
    ],
)
def test_numbers_as_people_write_them(cell, number):
    assert rewards(cell) == [number]


@pytest.mark.parametrize(
    "cell", ["", None, "nan", "inf", "1e999", "n/a", "1/0", "1 1/2", "1½", "10²", "1_0", "1,2,3", "."]
)
def test_what_is_no_finite_number_is_refused(cell):
    with pytest.raises(BellmarkError, match=r"row 1 \(state 'a', action 'act1'\): the reward is"):
        rewards(1, cell)


def test_other_numbers_settle_a_separator():
    assert rewards("1,234", "0.5") == [1234, 0.5]
    assert rewards("1,234", "0,5") == [1.234, 0.5]
    assert rewards("1.234", "2.000,5") == [1234, 2000.5]
    assert rewards(1.234, "0,5") == [1.234, 0.5]


@pytest.mark.parametrize("cells", [("1,234",), ("1,234", 0.5), ("1.234", "0,5"), ("1,234", "0.5", "0,5")])
def test_an_ambiguous_number_is_refused(cells):
    with pytest.raises(BellmarkError, match=f"'{cells[0]}' could mean 1234 or about 1.2"):
        rewards(*cells)


def test_flags():
    cells = ["TRUE", " yes", "1.00", True, "no", 0.0, "", None]
    table = frame(*[("a", row, "a", 1, 0, cell) for row, cell in enumerate(cells)], columns=[*COLUMNS, "terminated"])
    assert MDP.from_frame(table).to_frame()["terminated"].tolist() == [True] * 4 + [False] * 4
    table.loc[2, "terminated"] = "maybe"
    with pytest.raises(BellmarkError, match=r"row 2 .* terminated is 'maybe'"):
        MDP.from_frame(table)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (frame(("a", "go", "b", 0.9, 0)), r"row 0 \(state 'a', action 'go'\): the probabilities sum to 0.9"),
        (frame(("a", "go", "b", 1, 0), ("a", "go", "c", -0.1, 0)), "row 1 .* the probability is -0.1"),
        (frame(("a", "go", "b", 1, 0), ("b", None, "c", 1, 0)), r"row 1 \(state 'b'\): the action is empty"),
        (frame(("worn out", "go", "WornOut", 1, 0)), "'WornOut' has no rows.* 'worn out'"),
        (frame(("a", "go", "b", 0.5, 0), ("a", "Go", "b", 0.5, 0)), "sum to 0.5.*'go' and 'Go' look alike"),
        (frame(({}, "go", "b", 1, 0)), "text, a number or a tuple"),
        (frame(), "no rows"),
        (frame(columns=COLUMNS[:4]), "no reward or cost column"),
        (frame(columns=[*COLUMNS, "cost"]), "both reward and cost"),
        (frame(columns=[*COLUMNS, "State"]), "Columns 1 and 6 are both state"),
        ([], "Give a pandas DataFrame"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(BellmarkError, match=message):
        MDP.from_frame(table)


def test_notes():
    assert "rescaled" in MDP.from_frame(frame(*[("a", "go", "b", 0.333, 0)] * 3)).notes[0]
    assert MDP.from_frame(frame(*[("a", "go", "b", "1/3", 0)] * 3)).notes == ()
    assert "look alike" in MDP.from_frame(frame(("a", "go", "A", 1, 0), ("A", "go", "a", 1, 0))).notes[0]


def test_the_frame_remembers_the_start_and_time_limit_while_they_fit():
    mdp = MDP.from_frame(frame(((0, 0), "go", (0, 1), 1, 0), ((0, 1), "go", "end", 1, 0)))
    assert mdp.to_frame().attrs == {}
    table = replace(mdp.replace(start=(0, 1)), max_episode_steps=7).to_frame()
    table.attrs = json.loads(json.dumps(table.attrs))
    assert (MDP.from_frame(table).start, MDP.from_frame(table).max_episode_steps) == ({(0, 1): 1}, 7)
    assert MDP.from_frame(table, start="end").start == {"end": 1}
    assert MDP.from_frame(table[:1].assign(next_state="end")).start == {(0, 0): 1}


LABELS = st.sampled_from([0, 1, 5, "a", "start", (0, 1), 2.5])
OUTCOMES = st.lists(st.tuples(LABELS, st.integers(1, 9), st.integers(-5, 5), st.booleans()), min_size=1, max_size=3)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.tuples(LABELS, st.sampled_from("xyz")), OUTCOMES, min_size=1, max_size=6))
def test_a_round_trip_keeps_every_outcome(pairs):
    rows = [
        (*pair, successor, weight / sum(outcome[1] for outcome in outcomes), reward, ends)
        for pair, outcomes in pairs.items()
        for successor, weight, reward, ends in outcomes
    ]
    mdp = MDP.from_frame(pd.DataFrame(rows, columns=[*COLUMNS, "terminated"], dtype=object))
    again = MDP.from_frame(mdp.to_frame())
    acting = {state for state, _ in pairs}
    expected = [(*row[:3], round(row[3], 12), row[4], row[5] or row[2] not in acting) for row in rows]
    found = [
        (again.states[state], again.actions[action], again.states[successor], round(chance, 12), reward, ends)
        for state, action, successor, chance, reward, ends in zip(*(c.tolist() for c in again.outcomes()), strict=True)
    ]
    assert sorted(found, key=lambda row: repr(row[:2])) == sorted(expected, key=lambda row: repr(row[:2]))
    assert again.start == mdp.start


def test_a_round_trip_keeps_the_order_of_labels_and_states_that_no_row_mentions():
    stay = np.eye(3)[[1, 0, 2]][:, None]
    for mdp in (bm.world("six-rooms"), bm.MDP.from_arrays(stay, [[1], [2], [0]], layout="state_first", gamma=0.5)):
        again = bm.MDP.from_frame(mdp.to_frame(), gamma=mdp.gamma)
        assert (again.states, again.actions) == (mdp.states, mdp.actions)
        assert np.array_equal(bm.solve(again).q, bm.solve(mdp).q, equal_nan=True)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    cents=st.integers(0, 10**12),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    form=st.sampled_from(["{}", "${}", "{} €", "-{}", "−£{}", "({})", "{}-", "{}%", "{}/4"]),
)
def test_any_amount_in_any_style(cents, marks, form):
    text = f"{cents // 100:,}.{cents % 100:02}".translate(str.maketrans(",.", marks))
    divisor = 10_000 if "%" in form else 400 if "/" in form else -100 if set(form) & set("-−(") else 100
    assert rewards(form.format(text)) == [cents / divisor]
