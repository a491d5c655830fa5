"""Mazes of any size, from a seed."""

import numpy as np

from bellmark._util.arrays import Flags
from bellmark.errors import BellmarkError, whole_number
from bellmark.model.mdp import MDP, Board, Start
from bellmark.worlds.grid import Cell, RewardOn, grid, open_cell
from bellmark.worlds.map_parser import MAX_CELLS
from bellmark.worlds.parameters import amount, count


def maze(
    *,
    gamma: float = 1.0,
    start: Start = (0, 0),
    size: int = 15,
    height: int | None = None,
    width: int | None = None,
    seed: int = 0,
    loops: float = 0.0,
    pits: float = 0.0,
    slip: float = 0.0,
    step_reward: float = -1.0,
    pit_reward: float | None = None,
    goal: Cell | str | None = None,
    reward_on: RewardOn = "action",
) -> MDP:
    """A board of `size` × `size` cells, walls included, with a goal worth 0 in the far corner.

    `loops` is the share of the walls between rooms that are opened; at 0 there is one path between any two cells.
    `pits` is the share of cells that are pits, among those off one path from the start to the goal. By default a pit
    costs more than walking the whole maze twice, so that it is never a short cut.
    """
    size = count("size", size, 1, MAX_CELLS)
    height = size if height is None else count("height", height, 1, MAX_CELLS)
    width = size if width is None else count("width", width, 1, MAX_CELLS)
    if not 3 <= max(height, width) <= height * width <= MAX_CELLS:
        raise BellmarkError(
            f"The maze is {height}×{width}. Give a side of at least 3, and at most {MAX_CELLS:,} cells."
        )
    loops, pits = amount("loops", loops, 0, 1), amount("pits", pits, 0, 1)
    rng = np.random.default_rng(whole_number("seed", seed))
    walls = _kruskal_walls(height, width, loops, rng)
    exits = np.full(walls.shape, np.nan)
    goal = divmod(int(np.flatnonzero(~walls)[-1]), width) if goal is None else open_cell("goal", goal, walls)
    exits[goal] = 0.0

    def built() -> MDP:
        board = Board(walls, exits.copy())
        return grid(board, gamma=gamma, start=start, slip=slip, step_reward=step_reward, reward_on=reward_on)

    mdp = built()
    if not pits:
        return mdp
    if pit_reward is None:
        pit_reward = -max(100.0, 2 * len(mdp.states) * abs(step_reward))
    free = np.flatnonzero(~walls)[~_on_shortest_paths(mdp, goal)]
    exits.flat[rng.permutation(free)[: round(pits * len(free))]] = amount("pit_reward", pit_reward)
    return built()


def _kruskal_walls(height: int, width: int, loops: float, rng: np.random.Generator) -> Flags:
    """Rooms lie on even rows and columns. The doors of a spanning tree with random weights are opened (Kruskal)."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    walls = np.ones((height, width), np.bool_)
    walls[::2, ::2] = False
    # Where a side is even, the doors on the edge lead to no room, and stay as alcoves.
    walls[-1, ::2] &= height % 2 == 1
    walls[::2, -1] &= width % 2 == 1
    rooms = np.arange(height * width, dtype=np.int32).reshape(height, width)[::2, ::2]
    near, far = np.append(rooms[:, :-1], rooms[:-1]), np.append(rooms[:, 1:], rooms[1:])
    weights = 1.0 + rng.permutation(len(near))
    tree = minimum_spanning_tree(coo_array((weights, (near, far)), shape=(walls.size,) * 2)).tocoo()
    walls.flat[(tree.row + tree.col) // 2] = False
    doors = (near + far) // 2
    shut = rng.permutation(doors[walls.flat[doors]])
    walls.flat[shut[: round(loops * len(shut))]] = False
    return walls


def _on_shortest_paths(mdp: MDP, goal: Cell) -> Flags:
    """The states on one shortest path from each start to the goal."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order

    rows, on_path = mdp.outcomes(), np.zeros(len(mdp.states), np.bool_)
    links = coo_array((np.ones(len(rows.state)), (rows.state, rows.next_state)), shape=(len(on_path),) * 2)
    _, onward = breadth_first_order(links.tocsr(), mdp.states.index(goal), directed=False)
    on_path[mdp.states.index(goal)] = True
    for state in np.flatnonzero(mdp.start_probabilities):
        while state >= 0 and not on_path[state]:
            on_path[state], state = True, onward[state]
    return on_path
