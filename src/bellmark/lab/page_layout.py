"""Where a problem's states stand on the page: in the cells of a board, or in the rows of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.model.mdp import MDP, Board
from bellmark.views.board_layout import BoardLayout
from bellmark.views.formats import label
from bellmark.worlds.cat_and_mouse.rules import CatAndMouse
from bellmark.worlds.grid import MOVES
from bellmark.worlds.maps import map_text

ROWS_PER_PAGE = 150
MOST_WITH_TRIANGLES = 130**2
"""More cells than this are too small for Q to be drawn in them, and Q is most of an answer's size."""
NOWHERE = -1


class PageLayout:
    """A place is a cell, in reading order, or a row. `focus` is the label of a state that has to be in view."""

    follows_agent = False
    moves: Indices | slice = slice(None)
    """The actions, in the order in which the page has them."""
    exits: Indices = np.empty(0, np.int64)
    """The states in which every action does the same, and ends the episode."""

    def states(self, focus: Any) -> Indices:
        """The position of the state at each place, or NOWHERE."""
        raise NotImplementedError

    def describe(self, focus: Any) -> dict[str, Any]:
        raise NotImplementedError

    def place(self, state: Any, focus: Any) -> int | None:
        """Where the state with that label is shown, if it is."""
        raise NotImplementedError

    def facts(self, focus: Any, problem: MDP | CatAndMouse) -> dict[str, Any]:
        """What the page needs to draw any answer."""
        ended = self.at_places(self.states(focus), terminal=problem.terminal if isinstance(problem, MDP) else None)
        return ended | {"scene": self.describe(focus), "actions": list(map(label, problem.actions))}

    def ordered(self, actions: Sequence[Any]) -> list[Any]:
        return [actions[action] for action in np.arange(len(actions))[self.moves]]

    def at_places(self, states: Indices, **arrays: Floats | Indices | Flags | None) -> dict[str, Any]:
        """Arrays by state as arrays by place. A place with no state gets NaN, or False."""
        placed = {}
        for name, array in arrays.items():
            if array is not None and (name != "q" or len(states) <= MOST_WITH_TRIANGLES):
                rows = array[states] if array.dtype == np.bool_ else array[states].astype(np.float64, copy=False)
                rows[states == NOWHERE] = False if array.dtype == np.bool_ else np.nan
                placed[name] = rows if rows.ndim == 1 else rows[:, self.moves]
        return placed


class TableLayout(PageLayout):
    """Any model, a page at a time."""

    def __init__(self, mdp: MDP) -> None:
        self._labels = mdp.states

    def _first(self, focus: Any) -> int:
        return self._labels.index(focus) // ROWS_PER_PAGE * ROWS_PER_PAGE

    def states(self, focus: Any) -> Indices:
        return np.arange(self._first(focus), min(self._first(focus) + ROWS_PER_PAGE, len(self._labels)))

    def describe(self, focus: Any) -> dict[str, Any]:
        names = [label(self._labels[state]) for state in self.states(focus).tolist()]
        pages = {"first": self._first(focus), "page": ROWS_PER_PAGE, "total": len(self._labels)}
        return {"kind": "table", "names": names, **pages}

    def place(self, state: Any, focus: Any) -> int | None:
        row = self._labels.index(state) - self._first(focus)
        return row if 0 <= row < ROWS_PER_PAGE else None


class GridLayout(PageLayout):
    def __init__(self, layout: BoardLayout, start: Any, *, painted: bool) -> None:
        board, mdp, self._cells, self.moves = layout.board, layout.mdp, layout, layout.moves
        in_cells, terrain = np.arange(len(mdp.states))[layout.states], bool(board.cliff.size or board.wind.size)
        self._states = np.append(in_cells, NOWHERE)[_numbered(~board.walls)]
        self.exits = in_cells[~np.isnan(layout.pays) & layout.arranged(~mdp.terminal)]
        self._description = {
            "kind": "board",
            "map": map_text(board, layout.cell(start)),
            "names": layout.named and [label(name) for name in layout.named],
            "cliff": board.cliff,
            "wind": board.wind.tolist(),
            "terrain": terrain,
            "goal": "goal" if terrain and not painted else None,
            "editable": mdp.board is not None,
        }
        self._ended = self.at_places(_numbered(~board.walls), terminal=layout.terminal)

    def states(self, focus: Any) -> Indices:
        return self._states

    def describe(self, focus: Any) -> dict[str, Any]:
        return self._description

    def place(self, state: Any, focus: Any) -> int:
        return int(np.ravel_multi_index(self._cells.cell(state), self._cells.board.walls.shape))

    def facts(self, focus: Any, problem: MDP | CatAndMouse) -> dict[str, Any]:
        return self._ended | {"scene": self._description, "actions": list(MOVES)}


class ChaseLayout(PageLayout):
    """Cat and mouse. A cell stands for the mouse being there, with the cats and the cheese as they are in `focus`."""

    follows_agent = True

    def __init__(self, game: CatAndMouse, mdp: MDP | None) -> None:
        self._game, self._map = game, map_text(Board(game.walls, np.full(game.walls.shape, np.nan)))
        self._rows = np.empty((0, len(game.sizes)), np.int64) if mdp is None else mdp.states.sequence.rows  # type: ignore[union-attr]
        self._playing = np.empty(0, np.bool_) if mdp is None else ~mdp.terminal

    def states(self, focus: Any) -> Indices:
        return self._moving(0, (self._rows[:, 2:] == focus[2:]).all(axis=1))

    def situations(self, focus: Any) -> tuple[Indices, Indices]:
        """As `states`, for a game that is not listed: the row at each place, and those rows of states."""
        pieces, free = self._game.pieces(focus), ~self._game.walls
        for cell in (*pieces.cats, *pieces.cheese):
            free[cell] = False
        cells = np.argwhere(free)
        return _numbered(free), np.hstack([cells, np.tile(focus[2:], (len(cells), 1))])

    def _moving(self, piece: int, wanted: Flags) -> Indices:
        """For each cell, one of the wanted states in which that piece stands there."""
        found, states = np.flatnonzero(wanted & self._playing), np.full(self._game.walls.shape, NOWHERE)
        states[self._rows[found, 2 * piece], self._rows[found, 2 * piece + 1]] = found
        return states.ravel()

    def describe(self, focus: Any) -> dict[str, Any]:
        pieces = self._game.pieces(focus)
        return {
            "kind": "board",
            "map": self._map,
            "cats": [self.place(cat, focus) for cat in pieces.cats],
            "cheese": [self.place(cheese, focus) for cheese in pieces.cheese],
            "withCatAt": self._moving(1, (self._rows[:, 4:] == focus[4:]).all(axis=1)) if pieces.cats else None,
        }

    def place(self, state: Any, focus: Any) -> int:
        return int(state[0] * self._game.walls.shape[1] + state[1])


def _numbered(cells: Flags) -> Indices:
    return np.where(cells.ravel(), np.cumsum(cells) - 1, NOWHERE)
