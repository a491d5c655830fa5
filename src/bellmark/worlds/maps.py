"""From the text of a map to its model, with the defaults of each kind of map."""

from dataclasses import replace
from typing import Any

import numpy as np

from bellmark._util.calls import signature_of
from bellmark.errors import BellmarkError, suggestion
from bellmark.model.mdp import MDP, Board, Start
from bellmark.model.simulator import Simulator
from bellmark.worlds.cat_and_mouse.boards import cat_and_mouse
from bellmark.worlds.grid import Cell, RewardOn, grid, open_cell
from bellmark.worlds.map_parser import is_chase, is_moving_ai, read_drawing, read_moving_ai


def map_problem(text: str, **settings: Any) -> MDP | Simulator:
    """The grid, or the game of cat and mouse, that `text` draws. A setting of None keeps its default."""
    text, given = text.removeprefix("\ufeff"), {name: value for name, value in settings.items() if value is not None}
    chase = is_chase(text)
    known = list(signature_of(cat_and_mouse if chase else parse_map).parameters)
    known.remove("layout" if chase else "text")
    for name in given:
        if name not in known:
            kind = "cat and mouse" if chase else "a grid"
            raise BellmarkError(f"A map of {kind} has no setting {name!r}. {suggestion(name, known)}")
    return cat_and_mouse(layout=text, **given) if chase else parse_map(text, **given)


def parse_map(
    text: str,
    *,
    gamma: float | None = None,
    start: Start = None,
    slip: float = 0.0,
    step_reward: float | None = None,
    reward_on: RewardOn = "action",
    goal: Cell | str | None = None,
) -> MDP:
    """Build the grid world that `text` draws.

    A drawn map defaults to γ = 0.9 and no step reward, and `goal` adds an exit that pays 1, as `G` does.
    A MovingAI map defaults to γ = 1 and −1 a step, and its `goal` pays 0, so a value is minus a distance.
    """
    text = text.removeprefix("\ufeff")
    if is_moving_ai(text):
        drawing, default_gamma, default_step_reward, goal_reward = read_moving_ai(text), 1.0, -1.0, 0.0
        if goal is None:
            raise BellmarkError("A MovingAI map marks no goal. Give goal (--goal) and start (--start) as row,column.")
    else:
        drawing, default_gamma, default_step_reward, goal_reward = read_drawing(text), 0.9, 0.0, 1.0
    if goal is not None:
        drawing.board.exits[open_cell("goal", goal, drawing.board.walls)] = goal_reward
    gamma, start = default_gamma if gamma is None else gamma, drawing.start if start is None else start
    step_reward = default_step_reward if step_reward is None else step_reward
    mdp = grid(drawing.board, gamma=gamma, start=start, slip=slip, step_reward=step_reward, reward_on=reward_on)
    return replace(mdp, notes=drawing.notes)


def map_text(board: Board, start: Cell | None = None) -> str:
    """The map that draws the walls, exits and start of `board`. A map has no sign for a cliff or for wind."""
    cells = np.where(board.walls, "X", ".").tolist()
    if start is not None:
        cells[start[0]][start[1]] = "S"
    for row, column in np.argwhere(~np.isnan(board.exits)).tolist():
        cells[row][column] = f"{board.exits[row, column]:+}".removesuffix(".0")
    return "".join(" ".join(row) + "\n" for row in cells)
