"""The MDP of walking on a board. All of it is array work, so that a million cells take about a second."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np

from bellmark._util.arrays import Flags, Floats, Indices, frozen, offsets
from bellmark.errors import BellmarkError
from bellmark.labels import Cells, Labels, label_text
from bellmark.model.dynamics import Dynamics, pack
from bellmark.model.mdp import MDP, Board, Start, start_probabilities
from bellmark.worlds.parameters import amount

RewardOn = Literal["action", "entry"]
Cell = tuple[int, int]

MOVES = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}
FALL_REWARD = -100.0

# Each action's possible directions: as meant, to the left and to the right.
_DIRECTIONS = np.array([[meant, (meant - 1) % 4, (meant + 1) % 4] for meant in range(4)])
_CELL = re.compile(r"\s*\(?\s*(-?\d{1,9})\s*,\s*(-?\d{1,9})\s*\)?\s*")


def open_cell(name: str, cell: object, walls: Flags) -> Cell:
    """Read (row, column) or "row,column", and refuse a cell that cannot be stood on."""
    match = _CELL.fullmatch(label_text(tuple(cell) if isinstance(cell, list) else cell))
    if not match:
        raise BellmarkError(f"The {name} is {cell!r:.60}. Give a cell as row,column from the top left, such as 0,2.")
    row, column = map(int, match.groups())
    height, width = walls.shape
    if not (0 <= row < height and 0 <= column < width):
        raise BellmarkError(
            f"The {name} {row},{column} is off the map. Give row,column from 0,0 to {height - 1},{width - 1}."
        )
    if walls[row, column]:
        raise BellmarkError(
            f"The {name} {row},{column} is not an open cell. Give one that is, as row,column from 0,0 at the top left."
        )
    return row, column


def grid(board: Board, *, gamma: float, start: Start, slip: float, step_reward: float, reward_on: RewardOn) -> MDP:
    """Build the model of `board`. A fall from the cliff pays `FALL_REWARD` and leads back to the start."""
    slip, step_reward = amount("slip", slip, 0, 1), amount("step_reward", step_reward)
    if reward_on not in ("action", "entry"):
        raise BellmarkError(f"reward_on is {reward_on!r}. Give 'action' (acting in an exit pays) or 'entry'.")
    cells = np.flatnonzero(~board.walls).astype(np.uint32)
    pays = board.exits.ravel()[cells]
    is_exit = ~np.isnan(pays)
    acting = ~is_exit if reward_on == "entry" else np.ones(len(cells), np.bool_)
    if not acting.any():
        raise BellmarkError("The map has no cell to act in. Draw some floor with '.'.")
    states = Labels("state", Cells(cells, board.walls.shape))
    if isinstance(start, str | tuple) or (isinstance(start, list) and len(start) == 2 != len(states)):
        start = open_cell("start", start, board.walls)
    chances = start_probabilities(states, start)

    # A landing is a successor as `Dynamics` numbers them, or else `fall`.
    size, fall = len(cells), 2 * len(cells)
    landings = _landings(board, cells, fall)
    if reward_on == "action":
        landings[is_exit] = size + np.flatnonzero(is_exit)[:, None]
    else:
        landings = landings[acting]
        landings[np.pad(is_exit, (0, size + 1))[landings]] += size
    first_outcome, successor, probability = _with_slip(landings, slip)

    action = np.tile(np.arange(len(MOVES), dtype=np.uint32), len(landings))
    del landings
    reward = np.repeat(np.where(is_exit, pays, step_reward)[acting], len(MOVES))
    dynamics = pack(offsets(acting) * len(MOVES), action, first_outcome, successor, probability, reward)
    if reward_on == "entry" or board.cliff.any():
        dynamics = _paid_on_landing(dynamics, np.concatenate([np.full(size, step_reward), pays, [FALL_REWARD]]))
        origin = np.argmax(chances)
        successor[successor == fall] = origin if acting[origin] else origin + size
        dynamics = dynamics._replace(successor=frozen(successor, np.uint32))
    moves = frozen(np.array([slip, step_reward]), np.float64)
    board = replace(board, walls=frozen(board.walls, np.bool_), exits=frozen(board.exits, np.float64), moves=moves)
    return MDP(states, Labels("action", list(MOVES)), dynamics, gamma, chances, board=board)


def _landings(board: Board, cells: Indices, fall: int) -> Indices:
    """Where a move in each direction ends, as states × directions. A wall or the edge stops it."""
    height, width = board.walls.shape
    own = np.arange(len(cells), dtype=np.int32)
    state_at = np.full(board.walls.size, -1, np.int32)
    state_at[cells] = own
    state_at[np.flatnonzero(board.cliff)] = fall
    rows, columns = np.divmod(cells.astype(np.int32), width)
    if board.wind.size:
        rows = rows - board.wind[columns]
    landings = np.empty((len(cells), len(MOVES)), np.uint32)
    for direction, (down, right) in enumerate(MOVES.values()):
        reached = state_at[np.clip(rows + down, 0, height - 1) * width + np.clip(columns + right, 0, width - 1)]
        landings[:, direction] = np.where(reached < 0, own, reached)
    return landings


def _with_slip(landings: Indices, slip: float) -> tuple[Indices, Indices, Floats]:
    """The runs, landings and probabilities of each pair's outcomes. Directions that land alike are one outcome."""
    ends = np.take(landings, _DIRECTIONS, axis=1).reshape(-1, 3)
    # Shares are bytes until the last line: 3 for the meant direction plus 1 for each side, an index into `chances`.
    shares = np.tile(np.array([3, 1, 1], np.uint8), (len(ends), 1))
    chances = np.array([0, slip / 2, slip, 1 - slip, 1 - slip / 2, 1])
    for kept, merged in ((0, 1), (0, 2), (1, 2)):
        moved = shares[:, merged] * (ends[:, kept] == ends[:, merged])
        shares[:, kept] += moved
        shares[:, merged] -= moved
    possible = (chances > 0)[shares]
    first_outcome = offsets(possible[:, 0].astype(np.uint8) + possible[:, 1] + possible[:, 2])
    ends = ends[possible]
    return first_outcome, ends, chances[shares[possible]]


def _paid_on_landing(dynamics: Dynamics, landing_reward: Floats) -> Dynamics:
    """Let each outcome pay by where it lands. Only the few pairs beside an exit or a cliff are worked out again."""
    starts, successor, size = dynamics.first_outcome, dynamics.successor, len(dynamics.first_pair) - 1
    touched = np.logical_or.reduceat(successor >= size, starts[:-1])
    if not touched.any():
        return dynamics
    counts = np.diff(starts)
    theirs = np.repeat(touched, counts)
    landings = successor[theirs]
    # They are packed as the pairs of a single state.
    first_pair, action, reward = np.array([0, touched.sum()]), dynamics.action[touched], landing_reward[landings]
    part = pack(first_pair, action, offsets(counts[touched]), landings, dynamics.probability[theirs], reward)
    del counts, theirs
    reward, noise = dynamics.reward.copy(), part.reward_noise
    reward[touched] = part.reward
    if len(noise):
        noise = np.zeros(len(reward))
        noise[touched] = part.reward_noise
    outcome_reward = landing_reward[successor] if len(part.outcome_reward) else np.empty(0)
    reward, outcome_reward, noise = (frozen(amounts, np.float64) for amounts in (reward, outcome_reward, noise))
    return dynamics._replace(reward=reward, outcome_reward=outcome_reward, reward_noise=noise)
