"""The rules of cat and mouse, written once: they are stepped as a simulator, and listed to give the MDP.

A state is the mouse's row and column, then each cat's, then the cheese that is left, as one bit each in reading order.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import kernel, signed, unsigned
from bellmark._jit.intrinsics import no_unroll, select
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Flags, Floats, Indices, frozen
from bellmark.errors import BellmarkError
from bellmark.model.simulator import Simulator
from bellmark.worlds.grid import MOVES, Cell, open_cell
from bellmark.worlds.map_parser import read_chase
from bellmark.worlds.parameters import amount, count

MAX_OPEN_CELLS = 10_000
MAX_CATS = 32
BITS = 32
FAR = 2**15
"""The distance between cells that have no way between them."""
FEATURES = (
    "bias",
    "eats cheese",
    "distance to cheese",
    "cat one step away",
    "no way out",
    "towards safe cheese",
    "sure to win",
)
STEP, CHEESE, WIN, CAUGHT = range(4)


@with_methods
class Chase(NamedTuple):
    """Open cells go by number. Piece 0 is the mouse, and the others are cats."""

    cell_at: Indices  # rows × columns; −1 for a wall
    places: Indices  # per cell: its row and column
    moves: Indices  # per cell and action: where it leads
    distances: Indices  # cells × cells
    cheese_at: Indices  # per cell: the number of the cheese that starts there, or −1
    opening: Indices  # the first state
    cats: int
    pursuit: float
    rewards: Floats

    def reset(self, state: Indices, rng: Any) -> None:
        for part in range(len(state)):
            state[part] = self.opening[part]

    def step(self, state: Indices, action: int, rng: Any) -> tuple[float, bool]:
        """The mouse moves first. So to swap cells with a cat, it would have to run into it."""
        mouse, reward = unsigned(self.moves[self.where(state, 0), action]), self.rewards[STEP]
        self.put(state, 0, mouse)
        if self.nearest_cat(state, mouse) == 0:
            return reward + self.rewards[CAUGHT], True
        cheese = self.cheese_at[mouse]
        if cheese >= 0 and self.is_left(state, cheese):
            state[2 + 2 * self.cats + cheese // BITS] ^= 1 << (cheese % BITS)
            reward += self.rewards[CHEESE]
            if self.cheese_left(state) == 0:
                return reward + self.rewards[WIN], True
        for cat in range(1, self.cats + 1):
            self.put(state, cat, self.move_cat(self.where(state, cat), mouse, rng))
        caught = self.nearest_cat(state, mouse) == 0
        return reward + caught * self.rewards[CAUGHT], caught

    def allows(self, state: Indices, action: int) -> bool:
        return True

    def move_cat(self, cat: int, mouse: int, rng: Any) -> int:
        """A cat steps to any open neighbour or, in pursuit, to any that is nearer to the mouse."""
        apart = signed(self.distances[mouse, cat])
        within, options = select(rng.chance(self.pursuit) & (apart < FAR), apart, FAR + 1), 0
        for action in range(4):
            options += self.is_option(cat, action, mouse, within)
        pick, chosen = rng.integers(max(options, 1)), cat
        for action in range(4):
            counts = self.is_option(cat, action, mouse, within)
            chosen, pick = select(counts & (pick == 0), unsigned(self.moves[cat, action]), chosen), pick - counts
        return chosen

    def is_option(self, cat: int, action: int, mouse: int, within: int) -> bool:
        reached = unsigned(self.moves[cat, action])
        return (reached != cat) & (signed(self.distances[mouse, reached]) < within)

    def where(self, state: Indices, piece: int) -> int:
        return unsigned(self.cell_at[unsigned(state[unsigned(2 * piece)]), unsigned(state[unsigned(2 * piece + 1)])])

    def put(self, state: Indices, piece: int, cell: int) -> None:
        state[2 * piece], state[2 * piece + 1] = self.places[cell, 0], self.places[cell, 1]

    def nearest_cat(self, state: Indices, cell: int) -> int:
        nearest = FAR
        for cat in range(1, self.cats + 1):
            no_unroll()
            nearest = min(nearest, signed(self.distances[self.where(state, cat), cell]))
        return nearest

    def is_left(self, state: Sequence[int] | Indices, cheese: Any) -> bool:
        return bool((state[2 + 2 * self.cats + cheese // BITS] >> (cheese % BITS)) & 1)

    def cheese_left(self, state: Indices) -> int:
        """0, 1, or some greater number if there is more."""
        left = 0
        for part in range(2 + 2 * self.cats, len(state)):
            no_unroll()
            left += (state[part] != 0) + ((state[part] & (state[part] - 1)) != 0)
        return left


class Pieces(NamedTuple):
    mouse: Cell
    cats: list[Cell]
    cheese: list[Cell]


class CatAndMouse(Simulator):
    """`walls` and `pieces` are all that it takes to draw a state."""

    rules: Chase
    gymnasium_id = "bellmark/CatAndMouse-v0"

    def __init__(
        self, layout: str, *, gamma: float, start: Any, cats: int | None, pursuit: float, rewards: dict[str, float]
    ) -> None:
        symbols = read_chase(layout)
        self.walls: Flags = frozen(symbols == "#", np.bool_)
        (mouse,), homes, self.cheese = (
            [(row, column) for row, column in np.argwhere(symbols == kind).tolist()] for kind in "MC*"
        )
        mouse = mouse if start is None else open_cell("start", start, self.walls)
        homes = homes[: count("cats", len(homes) if cats is None else cats, 0, min(len(homes), MAX_CATS))]
        if mouse in homes or mouse in self.cheese:
            raise BellmarkError("The start {},{} holds a cat or cheese. Give an empty cell.".format(*mouse))
        words = [2 ** len(self.cheese[first : first + BITS]) for first in range(0, len(self.cheese), BITS)]
        cell_at, places, moves, distances = _board_tables(self.walls)
        cheese_at: Indices = np.full(len(places), -1)
        for number, cell in enumerate(self.cheese):
            cheese_at[cell_at[cell]] = number
            if distances[cell_at[mouse], cell_at[cell]] == FAR:
                raise BellmarkError("The mouse has no way to the cheese at {},{}. Open a wall.".format(*cell))
        cell_at, places, moves, cheese_at = (frozen(table, np.int32) for table in (cell_at, places, moves, cheese_at))
        opening = frozen(np.array([*np.ravel([mouse, *homes]), *(word - 1 for word in words)]), np.int64)
        pursuit = amount("pursuit", pursuit, 0, 1)
        rewards = {f"{name}_reward": amount(f"{name}_reward", value) for name, value in rewards.items()}
        pays, distances = frozen(np.array([*rewards.values()]), np.float64), frozen(distances, np.uint16)
        rules = Chase(cell_at, places, moves, distances, cheese_at, opening, len(homes), pursuit, pays)
        sizes = [*self.walls.shape * (1 + len(homes)), *words]
        limit = max(1000, 10 * len(places))
        super().__init__(
            rules, sizes=sizes, actions=MOVES, gamma=gamma, max_episode_steps=limit, feature_names=FEATURES
        )
        text = "\n".join(map("".join, symbols.tolist()))
        self.recipe = {"layout": text, "start": list(mouse), "cats": rules.cats, "pursuit": pursuit} | rewards

    @property
    def size(self) -> int:
        return int(len(self.rules.places) ** (1 + self.rules.cats) * 2 ** len(self.cheese))

    @cached_property
    def describer(self) -> Any:
        from bellmark.worlds.cat_and_mouse.features import chase_features

        return chase_features(self.rules)

    def won(self, state: Sequence[int]) -> bool:
        return not self.pieces(state).cheese

    def _holds(self, rows: Indices) -> bool:
        end = 2 + 2 * self.rules.cats
        return super()._holds(rows) and not self.walls[rows[:, 0:end:2], rows[:, 1:end:2]].any()

    def pieces(self, state: Sequence[int]) -> Pieces:
        mouse, *cats = ((state[2 * piece], state[2 * piece + 1]) for piece in range(1 + self.rules.cats))
        cheese = [cell for number, cell in enumerate(self.cheese) if self.rules.is_left(state, number)]
        return Pieces(mouse, cats, cheese)


def _board_tables(walls: Flags) -> tuple[Indices, Indices, Indices, Indices]:
    places = np.argwhere(~walls)
    if len(places) > MAX_OPEN_CELLS:
        raise BellmarkError(
            f"The board has {len(places):,} open cells, and the limit is {MAX_OPEN_CELLS:,}. Use fewer."
        )
    own, cell_at = np.arange(len(places)), np.full(walls.shape, -1)
    cell_at[~walls] = own
    beside = np.pad(cell_at, 1, constant_values=-1)[*(places[:, None] + 1 + list(MOVES.values())).transpose(2, 0, 1)]
    moves, distances = np.where(beside < 0, own[:, None], beside), np.full((len(own), len(own)), FAR, np.uint16)
    _all_pairs_bfs(np.ascontiguousarray(moves), distances, own.copy())
    return cell_at, places, moves, distances


@kernel
def _all_pairs_bfs(moves: Indices, distances: NDArray[np.uint16], queue: Indices) -> None:
    for origin in range(len(moves)):
        distances[origin, origin], queue[0], head, tail = 0, origin, 0, 1
        while head < tail:
            for reached in moves[queue[head]]:
                if distances[origin, reached] == FAR:
                    distances[origin, reached], queue[tail] = distances[origin, queue[head]] + 1, reached
                    tail += 1
            head += 1
