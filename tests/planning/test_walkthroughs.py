"""The stages that the lab steps through, and the backups that it spells out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmark as bm
from bellmark.planning.walkthroughs import PolicyIteration, ValueIteration
from bellmark.views.worked_backups import look_ahead
from bellmark.worlds.maps import map_text, parse_map


@st.composite
def grids(draw):
    signs = st.sampled_from([".", ".", ".", "X", "+1", "-2.5", "+0", "+1e-07"])
    rows, columns = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    cells = np.array(["S", *draw(st.lists(signs, min_size=rows * columns - 1, max_size=rows * columns - 1))])
    return parse_map(
        "\n".join(map(" ".join, cells.reshape(rows, columns))),
        gamma=draw(st.sampled_from([0, 0.9, 1])),
        slip=draw(st.sampled_from([0, 0.2])),
        step_reward=draw(st.sampled_from([-1, -0.1])),
        reward_on=draw(st.sampled_from(["action", "entry"])),
    )


examples = settings(derandomize=True, deadline=None, max_examples=40)


@examples
@given(grids(), st.lists(st.integers(0, 70), max_size=4))
def test_sweeps_in_any_order_are_those_of_solve(mdp, steps):
    iteration = ValueIteration(mdp)
    for step in steps:
        stage = iteration.stage(step)
        solution = bm.solve(mdp, sweeps=stage.step)
        assert stage.step == step or stage.last
        np.testing.assert_array_equal(stage.values, solution.values)
        np.testing.assert_array_equal(stage.q, solution.q)


@examples
@given(grids())
def test_policy_iteration_never_gets_worse_and_ends_at_the_optimum(mdp):
    iteration = PolicyIteration(mdp)
    last = iteration.stage(1000)
    assert last.last
    assert last.values == pytest.approx(bm.solve(mdp).values, abs=1e-5)
    for step in range(last.step, 1, -1):
        assert (iteration.stage(step).values >= iteration.stage(step - 1).values - 1e-5).all()


def test_a_model_of_costs_is_stepped_in_costs():
    frame = bm.world("lecture").to_frame()
    mdp = bm.MDP.from_frame(frame.assign(cost=-frame.pop("reward")), gamma=0.9)
    state, stage = mdp.states.index((0, 3)), ValueIteration(mdp).stage(2)
    assert stage.values[state] == pytest.approx(-69.64)
    assert look_ahead(mdp, state, stage.ahead)[2][0].share.text == "0.8 × (2 + 0.9 × (−100))"
    assert PolicyIteration(mdp).stage(99).values[state] == pytest.approx(-82.156, abs=1e-3)


@examples
@given(grids())
def test_a_backups_branches_add_up_to_q(mdp):
    stage = ValueIteration(mdp).stage(3)
    for state in range(len(mdp.states)):
        sums = {
            action: sum(each.share for each in found) for action, found in look_ahead(mdp, state, stage.ahead).items()
        }
        assert sums == pytest.approx({action: q for action, q in enumerate(stage.q[state]) if not np.isnan(q)})


@examples
@given(grids())
def test_a_written_map_reads_back(mdp):
    again = parse_map(map_text(mdp.board, *mdp.start))
    assert (again.states, again.start) == (mdp.states, mdp.start)
    np.testing.assert_array_equal(again.board.exits, mdp.board.exits)


def test_mistakes_allow_for_ties():
    mdp = bm.world("two-by-three")  # from D, north and east tie
    solution = bm.solve(mdp)
    assert solution.values == pytest.approx([90, 100, 0, 81, 90, 100])
    for from_d in (0, 1):
        assert solution.mistakes(np.array([1, 2, -1, from_d, 3, 0])).tolist() == [0, 1, 0, 0, 1, 0]
