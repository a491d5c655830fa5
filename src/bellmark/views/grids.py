"""A board with each cell's value and arrows, in as much detail as fits."""

import numpy as np
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.model.action_sets import ActionSets
from bellmark.model.mdp import MDP, Board
from bellmark.model.policy import Policy
from bellmark.views.formats import line, numbers

ARROWS = "↑→↓←"
MAX_ROWS_WITH_VALUES = 25
MAX_ROWS = 100


def grid_view(
    mdp: MDP,
    values: Floats,
    shown: ActionSets | None,
    *,
    policy: Policy | None = None,
    error: float = 0.0,
    width: int = 120,
) -> RenderableType | None:
    """Values and arrows; arrows alone if those do not fit in `width`; None if nothing fits or there is no board.

    Of the `shown` actions, the policy's own or likeliest comes first.
    """
    if mdp.board is None or mdp.board.walls.shape[0] > MAX_ROWS or mdp.board.walls.shape[1] > width:
        return None
    arrows = [""] * len(values) if shown is None else _arrows(shown.mask(), None if policy is None else policy.choices)
    table = _with_values(mdp, mdp.board, values, arrows, error, width)
    if table is not None or shown is None:
        return table
    return _arrows_alone(mdp, mdp.board, arrows, width)


def _arrows(best: Flags, choices: Indices | None) -> list[str]:
    firsts = np.argmax(best, axis=1) if choices is None else choices
    return [
        "".join(ARROWS[action] for action in sorted(range(4), key=lambda action: action != first) if marks[action])
        for marks, first in zip(best.tolist(), firsts.tolist(), strict=True)
    ]


def background(board: Board, wall: str, drop: str) -> list[list[str]]:
    """Rows of cells, each drawn as a wall or the cliff until a state takes its place."""
    is_drop = board.cliff if board.cliff.size else np.zeros(board.walls.shape, np.bool_)
    return [[drop if falls else wall for falls in row] for row in is_drop.tolist()]


def _with_values(mdp: MDP, board: Board, values: Floats, arrows: list[str], error: float, width: int) -> Table | None:
    if len(board.walls) > MAX_ROWS_WITH_VALUES:
        return None
    captions = []
    for state, cell in enumerate(mdp.states):
        caption = arrows[state]
        if not np.isnan(pay := board.exits[cell]):
            # A terminal exit is worth 0, so it shows what entering it pays.
            caption = f"[{pay:+g}]" if mdp.terminal[state] and pay not in board.moves[1:] else "exit"
        captions.append(f"S {caption}".strip() if mdp.start_probabilities[state] else caption)
    winds = ["↑" * strength for strength in board.wind.tolist()]

    for decimals, ruled in ((3, True), (3, False), (2, False)):
        texts = [numbers([value], decimals, error)[0] for value in values.tolist()]
        cell_width = max(3, *map(len, texts), *map(len, captions))
        if (cell_width + 2 + ruled) * board.walls.shape[1] + 8 > width:
            continue
        cells = background(board, "#" * cell_width, "~" * cell_width)
        for (row, column), text, caption in zip(mdp.states, texts, captions, strict=True):
            cells[row][column] = f"{text}\n{caption}" if caption else text
        table = Table(box=box.SQUARE if ruled else None, show_lines=ruled, header_style="dim", show_footer=bool(winds))
        table.add_column(footer="wind", justify="right", style="dim")
        for column in range(board.walls.shape[1]):
            table.add_column(str(column), winds[column] if winds else "", justify="center", min_width=cell_width)
        for row, contents in enumerate(cells):
            table.add_row(str(row), *map(Text, contents))
        return table
    return None


def _arrows_alone(mdp: MDP, board: Board, arrows: list[str], width: int) -> RenderableType:
    cells = background(board, "#", "~")
    for state, (row, column) in enumerate(mdp.states):
        cells[row][column] = arrows[state] if np.isnan(board.exits[row, column]) else "*"
    longest = max(len(text) for row in cells for text in row)
    legend = "Arrows only, as the values do not fit. * is an exit."
    if (longest + 1) * len(cells[0]) <= width + 1:
        rows = [" ".join((text * longest if text in "#~" else text).ljust(longest) for text in row) for row in cells]
    else:
        rows = ["".join(text[:1] or " " for text in row) for row in cells]
        legend += " Of tied actions only one fits." * (longest > 1)
    return Group(*(Text(row.rstrip()) for row in rows), line(legend, "dim"))
