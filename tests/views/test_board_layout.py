"""Boards that are found behind tables."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmark as bm
from bellmark.cli.app import run
from bellmark.views.board_layout import board_layout

COMPASS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(2, 6), st.integers(2, 6), st.permutations(range(4)))
def test_the_shape_and_the_headings_of_a_numbered_grid_are_found(rows, columns, actions):
    P = np.zeros((rows * columns, 4, rows * columns))
    for state in range(rows * columns):
        for action, step in zip(actions, COMPASS, strict=True):
            cell = np.clip(np.add(divmod(state, columns), step), 0, [rows - 1, columns - 1])
            P[state, action, cell @ [columns, 1]] = 1
    layout = board_layout(bm.MDP.from_arrays(P, -np.ones(len(P)), layout="state_first"))
    assert (layout.board.walls.shape, layout.moves.tolist()) == ((rows, columns), actions)

    P[0, 0] = np.eye(len(P))[-1]  # one leap, and it is no grid
    assert board_layout(bm.MDP.from_arrays(P, -np.ones(len(P)), layout="state_first")) is None


def test_gymnasiums_lake_and_cliff():
    lake = board_layout(bm.MDP.from_gymnasium("FrozenLake-v1"))
    assert {cell: lake.board.exits[cell] for cell in map(tuple, np.argwhere(lake.board.exits >= 0))} == {
        **dict.fromkeys([(1, 1), (1, 3), (2, 3), (3, 0)], 0),
        (3, 3): 1,
    }
    cliff = board_layout(bm.MDP.from_gymnasium("CliffWalking-v1"))
    assert np.array_equal(cliff.board.cliff, bm.world("cliff").board.cliff)


def test_play_draws_the_path_on_a_lake(capsys):
    assert run(["play", "FrozenLake-v1", "--set", "is_slippery=false"]) == 0
    assert "↓ . . .\n↓ * . *\n→ ↓ . *\n* → → @\n" in capsys.readouterr().out


def test_the_lectures_rooms_are_drawn_with_their_rewards_values_and_q():
    def written(axes):
        return {tuple(np.round(text.get_position(), 2)): text.get_text() for text in axes.texts}

    rooms = bm.world("two-by-three")
    values, q = map(written, bm.plot(bm.solve(rooms)).axes)
    assert [values[x, y] for y in (0, 1) for x in (0, 1, 2)] == ["90", "100", "[+100]", "81", "90", "100"]
    assert (q[1.31, 0], q[0.69, 0], q[1, 0.31]) == ("100", "81", "81")
    assert written(*bm.plot(rooms, kind="rewards").axes)[2, 0.69] == "100"


@pytest.mark.parametrize("name", ["cat-and-mouse", "cat-and-mouse-large"])
def test_cat_and_mouse_is_drawn_as_its_board(name):
    (image,) = bm.plot(bm.world(name), kind="map").axes[0].images
    assert np.divide(*image.get_array().shape[:2]) == (15 / 21 if "large" in name else 7 / 9)


def test_a_fall_does_not_wash_out_the_other_colours():
    (axes,) = bm.plot(bm.solve(bm.world("cliff")), kind="q").axes
    assert axes.child_axes[0].get_ylim() == (-15, -1)
