"""Walked episodes: a path on the board, or a table of steps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from bellmark.data.transitions import Transition
from bellmark.envs.scenes import scene
from bellmark.labels import label_text
from bellmark.model.mdp import Board
from bellmark.model.spaces import plain_label
from bellmark.rollouts.trajectories import Trajectories
from bellmark.views.as_json import object_pieces
from bellmark.views.board_layout import BoardLayout, board_layout
from bellmark.views.formats import abridged, counted, label, line, number, open_table
from bellmark.views.grids import ARROWS, MAX_ROWS, scenery

EPISODES_DRAWN = 10
_ENDINGS = {None: "ended", True: "was won", False: "was lost"}


def walks_report(walks: Trajectories, *, title: str, seed: int, width: int = 120) -> RenderableType:
    word = "cost" if walks.costs else "return"
    parts: list[RenderableType] = [line(title, "bold"), line(f"Seed {seed}.")]
    wins, drawn = walks.wins, scene(walks.simulator) if walks.simulator else None
    floor = board_layout(walks.mdp)
    for position, (frames, total) in enumerate(zip(walks.episodes[:EPISODES_DRAWN], walks.returns, strict=False), 1):
        last = frames[-1]
        ending = (
            _ENDINGS[wins[position - 1]] if last.terminated else "ran out of time" if last.truncated else "was stopped"
        )
        view = Text(drawn.text(last.next_state).rstrip()) if drawn else path_view(floor, frames, width)
        summary = f"Episode {position}: {word} {number(total)}; it {ending} after {counted(len(frames), 'step')}."
        parts += [line(""), line(summary), view or steps_view(frames, walks.costs)]
    if len(walks.episodes) > 1:
        more = " --out FILE or --json gives all." * (len(walks.episodes) > EPISODES_DRAWN)
        mean = number(float(np.mean(walks.returns)))
        won = "" if None in wins else f" Won {wins.count(True):,}."
        parts += [line(""), line(f"Mean {word} of {len(walks.episodes):,} episodes: {mean}.{won}{more}")]
    return Group(*parts)


def path_view(floor: BoardLayout | None, frames: list[Transition], width: int = 120) -> RenderableType | None:
    """The board with the last action taken in each cell, or None if there is no board or it does not fit."""
    if floor is None or len(floor.board.walls) > MAX_ROWS or floor.board.walls.shape[1] > width:
        return None
    cells = _empty(floor.board)
    for state, action in {frame.state: frame.action for frame in frames}.items():
        row, column = floor.cell(state)
        if np.isnan(floor.board.exits[row, column]):
            cells[row][column] = ARROWS[floor.direction(action)]
    first, last = frames[0].state, frames[-1].next_state
    row, column = floor.cell(last)
    cells[row][column] = "@"
    space = " " if 2 * len(cells[0]) <= width + 1 else ""
    legend = line(f"From {label(first)} to {label(last)} (@). An arrow is the action taken; * is an exit.", "dim")
    return Group(*(Text(space.join(row)) for row in cells), legend)


def _empty(board: Board) -> list[list[str]]:
    cells: list[list[str]] = np.select(
        [board.walls, np.isnan(board.exits)], [np.array(scenery(board, "#", "~")), "."], "*"
    ).tolist()
    return cells


def steps_view(frames: list[Transition], costs: bool) -> RenderableType:
    headers = ("step", "state", "action", "cost" if costs else "reward", "next state")
    table = open_table(*headers)
    for step in abridged(range(len(frames)), 30, 10):
        if step is None:
            table.add_row("…")
            continue
        state, action, reward, after, *_ = plain_label(frames[step])
        table.add_row(*map(Text, (str(step + 1), _seen(state), label(action), number(reward), _seen(after))))
    return table


def walks_json(walks: Trajectories, **extra: Any) -> Iterator[str]:
    def step(frame: Transition) -> dict[str, Any]:
        names = {name: label_text(plain_label(getattr(frame, name))) for name in ("state", "action", "next_state")}
        return frame._asdict() | names

    episodes = [list(map(step, frames)) for frames in walks.episodes]
    return object_pieces(
        {"returns": walks.returns, "costs": walks.costs, "wins": walks.wins, **extra, "episodes": episodes}
    )


def _seen(state: object) -> str:
    """A label as it is; an observation of floats, or a picture, in brief."""
    if isinstance(state, tuple) and state and all(isinstance(part, float) for part in state):
        return ", ".join(f"{part:.4g}" for part in state[:8]) + ", …" * (len(state) > 8)
    text = label(state)
    return text if isinstance(state, str) or len(text) <= 80 else f"{text[:79]}…"
