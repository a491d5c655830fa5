"""A state of a grid, or of cat and mouse, as text, as a small image to learn from, and as a picture to look at."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.errors import BellmarkError, whole_number
from bellmark.model.mdp import MDP, Board
from bellmark.model.simulator import Simulator

Pixels = NDArray[np.uint8]

# What a cell holds, as bits, since a cat may sit on cheese or on the mouse.
DANGER, PRIZE, AGENT, WALL = 1, 2, 4, 8
_CHANNELS = np.array([[255 * bool(code & bit) for bit in (DANGER, PRIZE, AGENT)] for code in range(WALL)], np.uint8)
_COLOURS = np.vstack([_CHANNELS, np.full(3, 96, np.uint8)])
_LONGEST_SIDE = 2048


class Scene:
    """Draws states, which are given by label."""

    letters = ".HGGAAAA#"
    """By code."""

    def __init__(self, background: Pixels) -> None:
        self.background = background

    def codes(self, state: Sequence[int]) -> Pixels:
        """Rows × columns: what each cell holds."""
        codes = self.background.copy()
        codes[state[0], state[1]] |= AGENT
        return codes

    def text(self, state: Sequence[int]) -> str:
        return "".join("".join(self.letters[code] for code in row) + "\n" for row in self.codes(state).tolist())

    def image(self, state: Sequence[int], scale: int = 1) -> Pixels:
        """`scale` pixels a cell. Red is danger, green a prize and blue the agent; they add up. Walls are grey."""
        image = _COLOURS.take(self.codes(state), axis=0)
        return image if scale == 1 else image.repeat(scale, axis=0).repeat(scale, axis=1)

    def picture(self, state: Sequence[int]) -> Pixels:
        height, width = self.background.shape
        side = min(max(_LONGEST_SIDE // max(height, width), 1), 32)
        return _sprites(side)[self.codes(state)].swapaxes(1, 2).reshape(height * side, width * side, 3)


class ChaseScene(Scene):
    letters = ".C*CMXMX#"

    def __init__(self, game: Any) -> None:
        super().__init__(game.walls * np.uint8(WALL))
        self.game = game

    def codes(self, state: Sequence[int]) -> Pixels:
        codes, pieces = super().codes(state), self.game.pieces(state)
        for cell in pieces.cheese:
            codes[cell] |= PRIZE
        for cell in pieces.cats:
            codes[cell] |= DANGER
        return codes


def scene(problem: MDP | Simulator) -> Scene | None:
    """None for a problem that has no picture."""
    if isinstance(problem, MDP) and problem.board is not None:
        return Scene(_background(problem.board))
    game = problem.simulator if isinstance(problem, MDP) else problem
    return ChaseScene(game) if hasattr(game, "pieces") else None


def needed_scene(problem: MDP | Simulator) -> Scene:
    if (found := scene(problem)) is None:
        raise BellmarkError("Only grids and cat and mouse have images. Use observation='state' and render_mode='ansi'.")
    return found


def state_images(mdp: MDP, scale: int = 1) -> Pixels:
    """The image observation of every state, in the order of `mdp.states`: states × height × width × 3."""
    drawn, scale = needed_scene(mdp), whole_number("scale", scale, least=1)
    shape = drawn.image(mdp.states[0], scale).shape
    if (size := len(mdp.states) * int(np.prod(shape))) > 2**31:
        raise BellmarkError(
            f"The images of all states take {size:,} bytes, over the limit of 2 GiB. Use a smaller board."
        )
    return np.fromiter((drawn.image(state, scale) for state in mdp.states), (np.uint8, shape), len(mdp.states))


def _background(board: Board) -> Pixels:
    """An exit is a prize if it pays more than 0, or if none pays more."""
    exits = ~np.isnan(board.exits)
    prizes = (board.exits > 0) | (board.exits == board.exits.max(initial=-np.inf, where=exits))
    codes = np.select([board.walls, prizes, exits], [WALL, PRIZE, DANGER]).astype(np.uint8)
    codes.flat[np.flatnonzero(board.cliff)] = DANGER
    return codes


@cache
def _sprites(side: int) -> Pixels:
    """By code. Shapes differ as well as colours: a prize is a diamond, a danger a triangle, the agent a disc."""
    down, right = (np.indices((side, side)) + 0.5) / side * 2 - 1
    shapes = (
        (PRIZE, abs(down) + abs(right) < 0.7, (230, 170, 20)),
        (AGENT, np.hypot(down, right) < 0.68, (0, 114, 178)),
        (DANGER, (down < 0.62) & (abs(right) < 0.55 * (down + 0.75)), (200, 50, 40)),
    )
    sprites = np.full((WALL + 1, side, side, 3), (245, 243, 238), np.uint8)
    sprites[WALL] = (60, 66, 80)
    for code in range(WALL):
        for bit, shape, colour in shapes:
            if code & bit:
                sprites[code][shape] = colour
    return sprites
