"""Episodes that were played: a path on the board, or a table of steps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from bellmark.data.transitions import Transition
from bellmark.envs.scenes import scene
from bellmark.labels import label_text
from bellmark.model.spaces import plain_label
from bellmark.rollouts.trajectories import Trajectories
from bellmark.views.as_json import attributes, object_pieces
from bellmark.views.board_layout import BoardLayout, board_layout
from bellmark.views.formats import abridged, counted, label, line, number, open_table
from bellmark.views.grids import ARROWS, MAX_ROWS, background

EPISODES_DRAWN = 10
_ENDINGS = {None: "ended", True: "was won", False: "was lost"}


def trajectories_report(played: Trajectories, *, title: str, seed: int, width: int = 120) -> RenderableType:
    word = "cost" if played.costs else "return"
    parts: list[RenderableType] = [line(title, "bold"), line(f"Seed {seed}.")]
    wins, drawn = played.wins, scene(played.simulator) if played.simulator else None
    layout = board_layout(played.mdp)
    for position, (steps, total) in enumerate(zip(played.episodes[:EPISODES_DRAWN], played.returns, strict=False), 1):
        last = steps[-1]
        unfinished = "ran out of time" if last.truncated else "was stopped"
        ending = _ENDINGS[wins[position - 1]] if last.terminated else unfinished
        view = Text(drawn.text(last.next_state).rstrip()) if drawn else path_view(layout, steps, width)
        summary = f"Episode {position}: {word} {number(total)}; it {ending} after {counted(len(steps), 'step')}."
        parts += [line(""), line(summary), view or steps_view(steps, played.costs)]
    if len(played.episodes) > 1:
        more = " --out FILE or --json gives all." * (len(played.episodes) > EPISODES_DRAWN)
        mean = number(float(np.mean(played.returns)))
        won = "" if None in wins else f" Won {wins.count(True):,}."
        parts += [line(""), line(f"Mean {word} of {len(played.episodes):,} episodes: {mean}.{won}{more}")]
    return Group(*parts)


def path_view(layout: BoardLayout | None, steps: list[Transition], width: int = 120) -> RenderableType | None:
    """The board with the last action taken in each cell, or None if there is no board or it does not fit."""
    if layout is None or len(layout.board.walls) > MAX_ROWS or layout.board.walls.shape[1] > width:
        return None
    board = layout.board
    cells = np.select([board.walls, np.isnan(board.exits)], [np.array(background(board, "#", "~")), "."], "*").tolist()
    for state, action in {transition.state: transition.action for transition in steps}.items():
        row, column = layout.cell(state)
        if np.isnan(board.exits[row, column]):
            cells[row][column] = ARROWS[layout.direction(action)]
    first, last = steps[0].state, steps[-1].next_state
    row, column = layout.cell(last)
    cells[row][column] = "@"
    space = " " if 2 * len(cells[0]) <= width + 1 else ""
    legend = line(f"From {label(first)} to {label(last)} (@). An arrow is the action taken; * is an exit.", "dim")
    return Group(*(Text(space.join(row)) for row in cells), legend)


def steps_view(steps: list[Transition], costs: bool) -> RenderableType:
    headers = ("step", "state", "action", "cost" if costs else "reward", "next state")
    table = open_table(*headers)
    for step in abridged(range(len(steps)), 30, 10):
        if step is None:
            table.add_row("…")
            continue
        state, action, reward, after, *_ = plain_label(steps[step])
        table.add_row(*map(Text, (str(step + 1), _seen(state), label(action), number(reward), _seen(after))))
    return table


def trajectories_json(played: Trajectories, **extra: Any) -> Iterator[str]:
    def step(transition: Transition) -> dict[str, Any]:
        names = {name: label_text(plain_label(getattr(transition, name))) for name in ("state", "action", "next_state")}
        return transition._asdict() | names

    episodes = [list(map(step, steps)) for steps in played.episodes]
    return object_pieces(attributes(played, "returns", "costs", "wins") | extra | {"episodes": episodes})


def _seen(state: object) -> str:
    """A label as it is; an observation of floats, or a picture, in brief."""
    if isinstance(state, tuple) and state and all(isinstance(part, float) for part in state):
        return ", ".join(f"{part:.4g}" for part in state[:8]) + ", …" * (len(state) > 8)
    text = label(state)
    return text if isinstance(state, str) or len(text) <= 80 else f"{text[:79]}…"
