"""The models that the solver is timed on."""

from functools import partial

import numpy as np
from scipy import ndimage, sparse, stats

import bellmark as bm
from bellmark.worlds.maps import parse_map


def grid_text(side, seed=0):
    """15% walls, 0.2% pits, and a goal in an open corner."""
    cells = np.random.default_rng(seed).choice([".", "#", "-100"], (side, side), p=[0.848, 0.15, 0.002])
    cells[:3, :3] = cells[-3:, -3:] = "."
    # Enclosed cells would slow the peers by thousands of sweeps, so they are walled up.
    regions = ndimage.label(cells == ".")[0]
    cells[(cells == ".") & (regions != np.bincount(regions[regions > 0]).argmax())] = "#"
    cells[0, 0], cells[-1, -1] = "S", "+100"
    return "\n".join(" ".join(row) for row in cells)


def grid(side, gamma):
    return parse_map(grid_text(side), gamma=gamma, slip=0.2, step_reward=-1)


def from_columns(successors, chances, rewards, gamma):
    """Arrays of states × actions × outcomes, and states × actions."""
    states, actions, outcomes = successors.shape
    chances = np.broadcast_to(chances, successors.shape)
    starts = np.arange(states * actions + 1) * outcomes
    matrix = sparse.csr_array(
        (chances.ravel(), successors.ravel(), starts), shape=(states * actions, states), copy=True
    )
    matrix.sum_duplicates()
    state, action = np.divmod(np.arange(states * actions), actions)
    return bm.MDP.from_pairs(state, action, matrix, np.ravel(rewards), gamma=gamma)


def random_model(states=100_000, actions=8, successors=10, gamma=0.99):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.ones(successors), (states, actions))
    return from_columns(rng.integers(states, size=chances.shape), chances, rng.random((states, actions)), gamma)


def dense(states=1000, actions=10, gamma=0.95):
    rng = np.random.default_rng(0)
    chances = rng.random((states, actions, states))
    chances /= chances.sum(axis=2, keepdims=True)
    return bm.MDP.from_arrays(chances, rng.random((states, actions)), layout="state_first", gamma=gamma)


def inventory(levels=1000, orders=100, gamma=0.99):
    demand = np.arange(50)
    chances = stats.poisson(20).pmf(demand)
    chances /= chances.sum()
    order = np.arange(orders)
    stock = np.minimum(np.arange(levels)[:, None] + order, levels - 1)
    sold = np.minimum(stock[..., None], demand)
    rewards = 5 * sold @ chances - 2 * order - 20 * (order > 0) - 0.1 * stock
    return from_columns(stock[..., None] - sold, chances, rewards, gamma)


def forest(states=100_000, gamma=0.96):
    age = np.arange(states)
    successors = np.zeros((states, 2, 2), int)
    successors[:, 0, 1] = np.minimum(age + 1, states - 1)
    rewards = np.stack([4.0 * (age == states - 1), np.minimum(age, 1) + (age == states - 1)], axis=1)
    return from_columns(successors, np.array([0.1, 0.9]), rewards, gamma)


def queue(length=50_000, gamma=0.999):
    """One server with four speeds, the faster ones dearer."""
    waiting, service = np.arange(length), np.array([0.2, 0.35, 0.45, 0.6])
    moves = np.clip(waiting[:, None, None] + np.array([-1, 0, 1]), 0, length - 1).repeat(4, axis=1)
    chances = np.stack([service, 0.65 - service, np.full(4, 0.35)], axis=1)
    return from_columns(moves, chances, -0.01 * waiting[:, None] - 5 * service**2, gamma)


def tandem(length=200, gamma=0.99):
    """Two queues in a row, and one server who picks between them."""
    first, second = np.divmod(np.arange(length**2), length)
    here = first * length + second
    arrival = np.where(first < length - 1, here + length, here)
    served = [np.where((first > 0) & (second < length - 1), here - length + 1, here), here - (second > 0)]
    moves = np.stack([np.stack([arrival, done], axis=1) for done in served], axis=1)
    return from_columns(moves, np.array([0.3, 0.7]), np.repeat(-0.01 * (first + 2 * second), 2), gamma)


def three_queues(length=40, gamma=0.99):
    """Three kinds of customer, and one server who picks among them."""
    shape, steps = (length,) * 3, np.eye(3, dtype=int)[..., None]
    waiting = np.indices(shape).reshape(3, -1)
    after = [np.ravel_multi_index(waiting + step, shape, mode="clip") for step in (*steps, *-steps)]
    moves = np.stack([np.stack([*after[:3], served], axis=1) for served in after[3:]], axis=1)
    return from_columns(moves, np.array([0.15, 0.15, 0.15, 0.55]), np.repeat([-0.01, -0.02, -0.03] @ waiting, 3), gamma)


def laps(side=200, gamma=0.999):
    """A slippery field whose far corner pays 10 and sends the agent back to the start."""
    cells, steps = np.indices((side, side)).reshape(2, -1), np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])[..., None]
    after = np.transpose([np.ravel_multi_index(cells + step, (side, side), mode="clip") for step in steps])
    moves, rewards = after[:, (np.arange(4)[:, None] + [0, 1, 3]) % 4], np.zeros((side**2, 4))
    moves[-1], rewards[-1] = 0, 10
    return from_columns(moves, np.array([0.8, 0.1, 0.1]), rewards, gamma)


def savings(levels=3000, gamma=0.99):
    """How much to consume, with wealth on a grid and ten levels of income that drifts."""
    wealth, (level, income) = np.linspace(0, 20, levels), np.divmod(np.arange(10 * levels), 10)
    kept = np.clip(level[:, None] + np.arange(-20, 21), 0, levels - 1)
    moves = 10 * kept[..., None] + np.clip(income[:, None, None] + np.array([-1, 0, 1]), 0, 9)
    spent = (1.03 * wealth[level] + 0.5 + income / 9)[:, None] - wealth[kept]
    return from_columns(moves, np.array([0.15, 0.7, 0.15]), np.log(np.maximum(spent, 1e-3)), gamma)


def acyclic(states=100_000, gamma=1.0):
    rng = np.random.default_rng(0)
    successors = np.minimum(np.arange(states)[:, None, None] + rng.integers(1, 200, (states, 4, 3)), states - 1)
    rewards = -rng.random((states, 4))
    rewards[-1] = 0
    return from_columns(successors, rng.dirichlet(np.ones(3), (states, 4)), rewards, gamma)


def chain(length=20_000, gamma=1.0, forward=0.8):
    """Walk left or right to the far end, and sometimes stumble the other way."""
    successors = np.clip(np.arange(length)[:, None, None] + np.array([[-1, 1], [1, -1]]), 0, length - 1)
    successors[-1] = length - 1
    rewards = np.full((length, 2), -1.0)
    rewards[-1] = 0
    return from_columns(successors, np.array([forward, 1 - forward]), rewards, gamma)


def stages(count=50, width=2000, gamma=1.0):
    """Random moves from each stage to the next."""
    rng, size = np.random.default_rng(0), count * width + 1
    successors = (np.arange(size) // width + 1)[:, None, None] * width + rng.integers(width, size=(size, 4, 5))
    rewards = rng.normal(size=(size, 4)) * (np.arange(size) < size - 1)[:, None]
    return from_columns(np.minimum(successors, size - 1), rng.dirichlet(np.ones(5), (size, 4)), rewards, gamma)


def clusters(count, width, gamma):
    """Random moves within each cluster, and a chance of 2% of going on to the next."""
    rng, size = np.random.default_rng(0), count * width + 1
    successors = (np.arange(size) // width * width)[:, None, None] + rng.integers(width, size=(size, 3, 4))
    successors[:, :, 0] += width
    rewards = -rng.random((size, 3)) * (np.arange(size) < size - 1)[:, None]
    return from_columns(np.minimum(successors, size - 1), np.array([0.02, 0.38, 0.3, 0.3]), rewards, gamma)


def lake(side, holes, slip):
    """A frozen lake at γ 1, on which only the goal pays."""
    cells = np.random.default_rng(0).choice([".", "H"], (side, side), p=[1 - holes, holes])
    cells[:2, :2] = cells[-2:, -2:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return parse_map("\n".join(" ".join(row) for row in cells), gamma=1, slip=slip, step_reward=0)


def as_pairs(mdp):
    """(states, actions, P, R), with one more state, last, that absorbs every ending if there are any."""
    given, size = mdp.dynamics, len(mdp.states)
    states, actions = np.nonzero(mdp.available)
    rows = (given.probability, np.minimum(given.successor, size).astype(np.int32), given.first_outcome.astype(np.int32))
    if given.successor.max() < size:
        return states, actions, sparse.csr_array(rows, shape=(len(states), size), copy=True), given.reward.copy()
    resting = np.append(np.flatnonzero(mdp.terminal), size)
    rests = sparse.csr_array((np.ones(len(resting)), (np.arange(len(resting)), np.full(len(resting), size))))
    matrix = sparse.vstack([sparse.csr_array(rows, shape=(len(states), size + 1)), rests], format="csr")
    matrix.sum_duplicates()
    states, zeros = np.append(states, resting), np.zeros(len(resting), int)
    order = np.argsort(states, kind="stable")
    return states[order], np.append(actions, zeros)[order], matrix[order], np.append(given.reward, zeros)[order]


def shuffled(build):
    mdp = build()
    states, actions, matrix, rewards = as_pairs(mdp)
    names = np.append(np.random.default_rng(1).permutation(len(mdp.states)), len(mdp.states))
    matrix = sparse.csr_array((matrix.data, names[matrix.indices], matrix.indptr), shape=matrix.shape)
    return bm.MDP.from_pairs(names[states], actions, matrix, rewards, gamma=mdp.gamma)


STANDARD = {
    "grid 100², γ .99": partial(grid, 100, 0.99),
    "grid 316², γ .99": partial(grid, 316, 0.99),
    "grid 316², γ .999": partial(grid, 316, 0.999),
    "grid 316², γ 1": partial(grid, 316, 1.0),
    "grid 1000², γ .99": partial(grid, 1000, 0.99),
    "grid 1000², γ .999": partial(grid, 1000, 0.999),
    "random 100k × 8 × 10, γ .99": random_model,
    "inventory 1000 × 100, γ .99": inventory,
    "forest 100k, γ .96": forest,
    "dense 1000 × 10, γ .95": dense,
}
SHUFFLED = {name: partial(shuffled, build) for name, build in STANDARD.items()}
OTHERS = {
    "queue 50k, γ .99": partial(queue, gamma=0.99),
    "queue 50k, γ .999": queue,
    "tandem queues 200², γ .99": tandem,
    "tandem queues 200², γ .999": partial(tandem, gamma=0.999),
    "three queues 40³, γ .99": three_queues,
    "laps 200², γ .999": laps,
    "savings 3000 × 10, γ .99": savings,
    "acyclic 100k, γ 1": acyclic,
    "acyclic 100k, γ .99": partial(acyclic, gamma=0.99),
    "slippery chain 20k, γ 1": chain,
    "slippery chain 20k, γ .9999": partial(chain, gamma=0.9999),
    "sure chain 200k, γ 1": partial(chain, 200_000, forward=1.0),
    "random walk 2k, γ 1": partial(chain, 2000, forward=0.5),
}
FURTHER = {
    "stages 50 × 2000, γ 1": stages,
    "stages 50 × 2000, γ .95": partial(stages, gamma=0.95),
    "random 200k × 4 × 2, γ .99": partial(random_model, 200_000, 4, 2),
} | {
    f"clusters {count} × {width}, γ {gamma}": partial(clusters, count, width, gamma)
    for count, width, gamma in (
        (10_000, 10, 0.95),
        (1000, 100, 0.9),
        (1000, 100, 1),
        (100, 1000, 0.99),
        (20, 5000, 0.5),
    )
}
