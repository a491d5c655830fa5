"""Cat and mouse: its boards and its settings. The rules are in rules.py."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bellmark.errors import BellmarkError, suggestion
from bellmark.worlds.grid import Cell

if TYPE_CHECKING:
    from bellmark.model.mdp import MDP
    from bellmark.model.simulator import Simulator

MOST_LISTED = 500_000

LAYOUTS = {
    "small": """
        #########
        #*..C..*#
        #.#.#.#.#
        #......C#
        #.#.#.#.#
        #*..M..*#
        #########
    """,
    "small-dead-ends": """
        #########
        #*#.C..*#
        #.#.#.#.#
        #......C#
        #.#.#.###
        #*..M..*#
        #########
    """,
    "large": """
        #####################
        #*...*....C....*...*#
        #.###.###.#.###.###.#
        #..*...*.....*...*..#
        #.#.###.##.##.###.#.#
        #*#..*....*....*..#*#
        #.###.#.##.##.#.###.#
        #C..*.#*.....*#.*..C#
        #.###.#.##.##.#.###.#
        #*#..*....*....*..#*#
        #.#.###.##.##.###.#.#
        #..*...*.....*...*..#
        #.###.###.#.###.###.#
        #*...*....M....*...*#
        #####################
    """,
    "large-dead-ends": """
        #####################
        #*#..*....C....*..#*#
        #.###.###.#.###.###.#
        #..*...*.....*...*..#
        #.#.###.##.##.###.#.#
        #*#..*....*....*..#*#
        #.###.####.##.#.###.#
        #C..*.#*.....*#.*..C#
        #.###.#.##.####.###.#
        #*#..*....*....*..#*#
        #.#.###.##.##.###.#.#
        #..*...*.....*...*..#
        #.###.###.#.###.###.#
        #*.#.*....M....*.#.*#
        #####################
    """,
}


def cat_and_mouse(
    *,
    gamma: float = 0.95,
    start: Cell | str | None = None,
    layout: str = "small",
    cats: int | None = None,
    pursuit: float = 0.7,
    step_reward: float = 0.0,
    cheese_reward: float = 1.0,
    win_reward: float = 10.0,
    caught_reward: float = -10.0,
    listed: bool | None = None,
) -> MDP | Simulator:
    """An MDP where the board is small enough to list, and else a simulator; `listed` insists on one or the other.

    `layout` is a built-in board's name or the text of a map, and `start` moves the mouse. `cats` keeps the first so
    many of a map's cats: by default one on a built-in board, and all on yours.
    """
    from bellmark.worlds.cat_and_mouse.rules import CatAndMouse

    if isinstance(layout, str) and layout in LAYOUTS:
        layout, cats = LAYOUTS[layout], 1 if cats is None else cats
    elif not isinstance(layout, str) or not {"M", "*"} & set(layout):
        raise BellmarkError(
            f"There is no layout {layout!r:.60}. {suggestion(layout, LAYOUTS)} A file is read as a problem of its own."
        )
    rewards = {"step": step_reward, "cheese": cheese_reward, "win": win_reward, "caught": caught_reward}
    game = CatAndMouse(layout, gamma=gamma, start=start, cats=cats, pursuit=pursuit, rewards=rewards)
    return game.to_mdp() if (game.size <= MOST_LISTED if listed is None else listed) else game
