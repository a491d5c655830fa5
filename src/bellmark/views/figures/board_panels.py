"""A board with its values and arrows, or its four Q triangles, in as much detail as its size allows."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from bellmark._util.arrays import Floats
from bellmark.model.mdp import Board
from bellmark.views.board_layout import BoardLayout
from bellmark.views.figures.style import ORANGE, UNCLIPPED, Panel, Panels, colour_bar, ink, paint, plain, shading, short
from bellmark.views.state_tables import value_word

# The longest side of a board that still has room for each kind of detail.
SIDE_WITH_NUMBERS, SIDE_WITH_Q_NUMBERS, SIDE_WITH_TRIANGLES, SIDE_WITH_ARROWS = 16, 12, 32, 64
WALL, FLOOR = "#3a3a3a", "#f4f4f4"

_HEADINGS = np.array([[0, -1], [1, 0], [0, 1], [-1, 0]])  # north, east, south and west as (x, y), with y downwards
_ACROSS = _HEADINGS[:, ::-1]
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center_baseline"}


def board_panels(layout: BoardLayout, values: Floats, best: Floats | None, q: Floats | None, stage: str = "") -> Panels:
    """`best` has each arrow's area from 0 to 1, as states × actions. `stage` follows V and Q in the titles."""
    what = f"{value_word(layout.mdp).capitalize()}s V{stage}" + " and policy" * (best is not None)
    panels = {"values": value_panel(layout, values, best, what)}
    if q is not None and max(layout.board.walls.shape) <= SIDE_WITH_TRIANGLES:
        panels["q"] = move_panel(layout, q, best, f"Q{stage} of each move")
    return panels


def value_panel(layout: BoardLayout, values: Floats, best: Floats | None, title: str) -> Panel:
    values, best = layout.arranged(values), None if best is None else layout.arranged(best)
    return _panel(layout.board, partial(_value_map, layout=layout, values=values, best=best, title=title))


def move_panel(layout: BoardLayout, amounts: Floats, best: Floats | None, title: str) -> Panel:
    """An amount for each state and action, as four triangles to a cell."""
    amounts, best = layout.arranged(amounts), None if best is None else layout.arranged(best)
    return _panel(layout.board, partial(_triangles, layout=layout, q=amounts, best=best, title=title))


def map_panel(layout: BoardLayout) -> Panel:
    """The board alone: its walls, its start and what its exits pay."""
    board = layout.board

    def draw(axes: Axes) -> None:
        pays = layout.pays
        colours = paint(shading(np.append(pays, -pays), layout.mdp.costs), pays)
        colours[np.isnan(pays)] = to_rgba(FLOOR)
        _draw_board(axes, layout, colours, "Map")
        if max(board.walls.shape) <= SIDE_WITH_NUMBERS:
            exits = ~np.isnan(pays)
            _write(axes, _centres(board)[exits], map(short, pays[exits]), colours[exits], 15 * _cell_inches(board))

    return _panel(board, draw)


def _cell_inches(board: Board) -> float:
    rows, columns = board.walls.shape
    return float(min(1.1, 9 / columns, 7.5 / rows))


def _panel(board: Board, draw: Any) -> Panel:
    rows, columns = board.walls.shape
    return Panel(draw, 1.1 * max(columns * _cell_inches(board), 2.2) + 1.4, max(rows * _cell_inches(board), 1) + 0.9)


def _centres(board: Board) -> Floats:
    """Each state's (x, y)."""
    return np.argwhere(~board.walls)[:, ::-1].astype(np.float64)


def _value_map(axes: Axes, *, layout: BoardLayout, values: Floats, best: Floats | None, title: str) -> None:
    board, shades = layout.board, shading(values[~layout.terminal], layout.mdp.costs)
    colours, centres, side = paint(shades, values), _centres(board), max(board.walls.shape)
    colours[layout.terminal] = to_rgba(FLOOR)
    _draw_board(axes, layout, colours, title)
    colour_bar(axes, shades)
    pays = layout.pays
    if side <= SIDE_WITH_NUMBERS:
        _write(axes, centres, _captions(layout, values), colours, min(12, 11.5 * _cell_inches(board)))
    if best is not None and side <= SIDE_WITH_ARROWS:
        states, moves = np.nonzero(best * np.isnan(pays)[:, None])
        # Beside a number an arrowhead stands at the cell's edge; without one it fills the cell.
        base, tip, half = (0.33, 0.47, 0.1) if side <= SIDE_WITH_NUMBERS else (0.08, 0.48, 0.16)
        heads = _wedges(centres[states], moves, base, tip, half)
        middles, sizes = heads.mean(axis=1, keepdims=True), np.sqrt(best[states, moves]).clip(0.25)
        heads = middles + (heads - middles) * sizes[:, None, None]
        axes.add_collection(PolyCollection(list(heads), facecolors=ink(colours[states]).tolist(), linewidths=0))


def _captions(layout: BoardLayout, values: Floats) -> Any:
    """Each state's value. A terminal exit is worth 0, so it shows what entering it pays."""
    texts, pays = list(map(short, values)), layout.pays
    for state in np.flatnonzero(layout.terminal):
        pay = pays[state]
        is_plain = np.isnan(pay) or pay in layout.board.moves[1:]
        texts[state] = "exit" if is_plain else f"[{'+' * int(pay > 0)}{short(pay)}]"
    return np.array(texts)


def _triangles(axes: Axes, *, layout: BoardLayout, q: Floats, best: Floats | None, title: str) -> None:
    board, costs = layout.board, layout.mdp.costs
    within = _without_outliers(q[~layout.terminal], layout.mdp.to_user_sign)
    shades = shading(within, costs)
    centres, pays = _centres(board), layout.pays
    exits = ~np.isnan(pays)
    whole = paint(shades, q[:, 0])  # in an exit every move does the same
    whole[layout.terminal | ~exits] = to_rgba(FLOOR)
    _draw_board(axes, layout, whole, title)
    clipped = np.count_nonzero(np.isfinite(q[~layout.terminal])) > len(within)
    colour_bar(axes, shades, extend=("max" if costs else "min") if clipped else "neither")
    states, moves = np.nonzero(layout.arranged(layout.mdp.available) & ~exits[:, None])
    colours, inches = paint(shades, q[states, moves]), _cell_inches(board)
    wedges = list(_wedges(centres[states], moves, 0.5, 0, 0.5))
    axes.add_collection(PolyCollection(wedges, facecolors=colours, edgecolors="white", linewidths=0.5 * inches))
    chosen = np.zeros(len(states), np.bool_) if best is None else best[states, moves] > 0
    places = centres[states] + 0.31 * _HEADINGS[moves]
    if max(board.walls.shape) > SIDE_WITH_Q_NUMBERS:
        axes.scatter(places[chosen, 0], places[chosen, 1], s=(10 * inches) ** 2, c=ink(colours[chosen]), linewidths=0)
        return
    _write(axes, centres[exits], _captions(layout, q[:, 0])[exits], whole[exits], 11 * inches)
    for marked, weight in ((chosen, "bold"), (~chosen, "normal")):
        rounded = (float(f"{value:.3g}") if abs(value) >= 1 else round(value, 2) for value in q[states, moves][marked])
        _write(axes, places[marked], map(short, rounded), colours[marked], min(8.5, 8.5 * inches), weight)


def _without_outliers(q: Floats, to_user_sign: Any) -> Floats:
    """The finite amounts, less any so far below every cell's best that they would leave one colour for the rest."""
    rewards = to_user_sign(q)
    tops = np.fmax.reduce(rewards, axis=1)
    tops = tops[np.isfinite(tops)]
    least = tops.min() - 2 * np.ptp(tops) if tops.size and np.ptp(tops) else -np.inf
    return np.extract(np.isfinite(q) & (rewards >= least), q)


def _wedges(centres: Floats, moves: Any, base: float, tip: float, half: float) -> Floats:
    """Triangles, each with its base and its tip at those distances from a centre in the direction of a move."""
    along, across = _HEADINGS[moves], _ACROSS[moves]
    corners = [base * along + half * across, base * along - half * across, tip * along]
    return np.asarray(centres[:, None] + np.stack(corners, axis=1))


def _write(axes: Axes, places: Floats, texts: Any, behind: Floats, size: float, weight: str = "normal") -> None:
    for (x, y), text, colour in zip(places, texts, ink(behind), strict=True):
        axes.text(x, y, text, color=colour, size=size, weight=weight, in_layout=False, **_CENTRED)


def _draw_board(axes: Axes, layout: BoardLayout, colours: Floats, title: str) -> None:
    """Paint each state's cell, and add the walls, the cliff, the wind, the exits and the start."""
    board, (rows, columns) = layout.board, layout.board.walls.shape
    image = np.full((rows, columns, 4), to_rgba(WALL), np.float32)
    image[~board.walls] = colours
    small = max(rows, columns) <= SIDE_WITH_TRIANGLES
    axes.imshow(image, interpolation="nearest" if max(rows, columns) <= 600 else "antialiased")
    axes.set_title(title)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=8, labelcolor="#555555")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(16, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if board.wind.size and small:
        axes.set_xticks(range(columns), [f"{column}\n{'↑' * wind}" for column, wind in enumerate(board.wind.tolist())])
        axes.set_xlabel("wind", size=8)
    starts = _centres(board)[layout.arranged(layout.mdp.start_probabilities) > 0][:50]
    exits = np.argwhere(~np.isnan(board.exits))[:, ::-1]
    if not small:
        for (x, y), marker in ((starts.T, "o"), ((exits if len(exits) <= 50 else exits[:0]).T, "s")):
            axes.scatter(x, y, marker=marker, s=45, c="none", edgecolors=ORANGE, linewidths=2, **UNCLIPPED)
        return
    inches = _cell_inches(board)
    axes.hlines(np.arange(rows + 1) - 0.5, -0.5, columns - 0.5, "white", linewidth=1.5 * inches)
    axes.vlines(np.arange(columns + 1) - 0.5, -0.5, rows - 0.5, "white", linewidth=1.5 * inches)
    for row, column in np.argwhere(board.cliff) if board.cliff.size else ():
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, hatch="//", color="#999999", lw=0))
    for x, y in exits:
        colour = str(ink(image[y, x]))
        axes.add_patch(Rectangle((x - 0.42, y - 0.42), 0.84, 0.84, fill=False, color=colour, linewidth=inches))
    if layout.named and max(rows, columns) <= SIDE_WITH_NUMBERS:
        corners, behind = _centres(board) + np.array([0.36, -0.38]), {"boxstyle": "round,pad=0.15", "color": "white"}
        for (x, y), name in zip(corners, layout.named, strict=True):
            axes.text(x, y, plain(name), size=max(5, 8 * inches), bbox=behind, **_CENTRED)
    for x, y in starts:
        badge = {"boxstyle": "circle,pad=0.15", "color": ORANGE}
        axes.text(x - 0.36, y - 0.36, "S", size=max(6, 9 * inches), color="black", bbox=badge, **_CENTRED)
