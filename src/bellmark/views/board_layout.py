"""A model laid out on a board: a grid's own, the lectures' rooms, or the grid behind a table such as FrozenLake's."""

from __future__ import annotations

from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.model.dynamics import Outcomes
from bellmark.model.mdp import MDP, Board
from bellmark.worlds.examples import FLOOR_PLANS
from bellmark.worlds.grid import MOVES, Cell

_MOST_OUTCOMES = 1_000_000  # of a table that is searched for a grid
_HEADINGS = np.array(list(MOVES.values()))


class BoardLayout(NamedTuple):
    mdp: MDP
    board: Board
    terminal: Flags
    """For each open cell in reading order, whether the episode is over there."""
    states: Indices | slice = slice(None)
    """The state in each open cell."""
    moves: Indices | slice = slice(None)
    """The actions that lead north, east, south and west."""
    named: dict[str, Cell] | None = None
    """Each open cell by its label, unless that is its row and column."""

    def arranged(self, array: Any) -> Any:
        """From an array by state, or by state and action, to one by open cell, or by open cell and direction."""
        return array[self.states] if array.ndim == 1 else array[self.states][:, self.moves]

    @property
    def pays(self) -> Floats:
        """What each open cell pays as an exit; NaN for any other."""
        return self.board.exits[~self.board.walls]

    def cell(self, state: Any) -> Cell:
        """The row and column of the state with that label."""
        return (int(state[0]), int(state[1])) if self.named is None else self.named[str(state)]

    def direction(self, action: Any) -> int:
        return int(np.argmax(np.arange(len(MOVES))[self.moves] == self.mdp.actions.index(action)))


def board_layout(mdp: object) -> BoardLayout | None:
    """None unless the model's moves really are steps between the cells of a board."""
    if not isinstance(mdp, MDP):
        return None
    if mdp.board is not None:
        return BoardLayout(mdp, mdp.board, mdp.terminal)
    if len(mdp.actions) != len(MOVES) or len(mdp.dynamics.successor) > _MOST_OUTCOMES:
        return None
    outcomes = mdp.outcomes()
    return next(filter(None, (_fitted(mdp, outcomes, plan) for plan in _plans(mdp, outcomes))), None)


def _plans(mdp: MDP, outcomes: Outcomes) -> list[Indices]:
    """Guesses at the state in each cell. Numbered cells are in reading order, so the usual long step is a row."""
    size = len(mdp.states)
    plans = [
        np.vectorize(mdp.states.index)(np.array(plan, object))
        for plan in FLOOR_PLANS.values()
        if size == np.size(plan) and set(mdp.states) == set(chain(*plan))
    ]
    steps = np.abs(outcomes.next_state.astype(np.int64) - outcomes.state)
    width = int(np.bincount(steps[steps > 1], minlength=1).argmax())
    if isinstance(mdp.states[0], int) and width and size % width == 0:
        plans.append(np.arange(size).reshape(-1, width))
    return plans


def _fitted(mdp: MDP, outcomes: Outcomes, plan: Indices) -> BoardLayout | None:
    """Every outcome has to stay put, reach a neighbour, or fall back to the start, and each action has its heading."""
    states = plan.ravel()
    cells = np.column_stack(np.divmod(np.argsort(states), plan.shape[1]))
    steps = cells[outcomes.next_state] - cells[outcomes.state]
    near = np.abs(steps).sum(axis=1) <= 1
    if not (near | (mdp.start_probabilities[outcomes.next_state] == 1)).all():
        return None
    drifts = np.zeros((len(MOVES), 2))
    np.add.at(drifts, outcomes.action[near], steps[near] * outcomes.probability[near, None])
    moves = (drifts @ _HEADINGS.T).argmax(axis=0)
    if len(set(moves.tolist())) < len(MOVES):
        return None
    arrivals = outcomes.next_state != outcomes.state
    entered, survived = np.zeros((2, len(states)), np.bool_) | (mdp.start_probabilities > 0)
    entered[outcomes.next_state[arrivals]] = True
    survived[outcomes.next_state[arrivals & ~np.asarray(outcomes.terminated)]] = True
    # An exit cannot be entered without the episode ending. Where there are falls, the cliff is never entered at all.
    pays = np.full(len(states), np.nan)
    pays[outcomes.next_state[arrivals]] = mdp.to_user_sign(outcomes.reward[arrivals])
    pays[survived] = np.nan
    cliff = ~entered[plan] & ~near.all()
    board, states = Board(cliff, pays[plan], cliff if cliff.any() else np.empty(0, np.bool_)), plan[~cliff]
    named = {str(mdp.states[state]): tuple(cells[state].tolist()) for state in states.tolist()}
    return BoardLayout(mdp, board, ~np.isnan(pays[states]), states, moves, named)
