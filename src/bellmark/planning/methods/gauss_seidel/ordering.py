"""The order in which to sweep the states: outwards from the best endings, as in Dijkstra's algorithm."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import in_parallel, inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import prefetch
from bellmark._util.arrays import Floats, Indices
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range
from bellmark.planning.graph.predecessors import Predecessors

_Order = tuple[Indices, Indices, Indices]


class _PriorityQueue(NamedTuple):
    """Most states arrive in falling order, and simply line up. Only the others pay for a heap."""

    line: Indices
    heap: Indices
    keys: Floats


class Goals(NamedTuple):
    estimate: Floats  # a rough value for each goal, and −∞ for other states
    floor: float  # a lower bound on all values
    recur: bool  # whether some can be reached again and again


def find_goals(problem: SparseMDP) -> Goals:
    """The states that can end the episode or never leave; and where nearly all steps pay alike, those that pay more."""
    estimate = np.empty(problem.size)
    floor = min(in_parallel(_goal_values, problem.parts(), problem, estimate))
    sample = np.sort(problem.reward[:: len(problem.reward) // 1000 | 1])
    usual = sample[len(sample) * 49 // 50]
    if problem.gamma == 1 or not usual == sample[len(sample) // 4] > -np.inf:
        return Goals(estimate, floor, False)
    high_rewards = np.flatnonzero(problem.reward > usual)
    states = problem.owners(high_rewards)
    passing = estimate[states] == -np.inf
    np.maximum.at(estimate, states[passing], problem.reward[high_rewards[passing]] + problem.gamma * floor)
    return Goals(estimate, floor, bool(passing.any()))


@kernel
def _goal_values(problem: SparseMDP, values: Floats, begin: int, end: int) -> float:
    size, gamma, floor = len(values), problem.gamma, 0.0
    for state in range(begin, end):
        best, best_ending, leaves = -np.inf, -np.inf, False
        for pair in row_range(problem.first_pair, state):
            ending = 0.0
            for outcome in row_range(problem.first_outcome, pair):
                successor = problem.successor[outcome]
                ending += problem.probability[outcome] if successor >= size else 0.0
                leaves |= successor != state
            repeated = problem.reward[pair] / (1.0 - gamma + gamma * ending)
            best = max(best, repeated)
            best_ending = max(best_ending, repeated if ending > 0 else -np.inf)
        values[state] = best_ending if leaves else best
        if problem.first_pair[state] < problem.first_pair[state + 1]:
            floor = min(floor, best)
    return floor


def outward_order(problem: SparseMDP, graph: Predecessors, estimate: Floats) -> tuple[Indices, Indices]:
    """Propagate `estimate` from the goals, as if every slip were a step on the spot.

    Each state takes its place when its best successor is settled. Returns the states in order, and for each how many
    were waiting then: the width of one step outwards.
    """
    goals = np.flatnonzero(estimate > -np.inf)
    goals = goals[np.argsort(-estimate[goals], kind="stable")]
    room = len(graph.state) + problem.size
    states, front, line, heap = (np.empty(room, np.uint32) for _ in range(4))
    order = (states, front, np.full(problem.size, -1, np.int32))
    count = _dijkstra(graph, problem.gamma, goals, estimate, order, _PriorityQueue(line, heap, np.empty(room)))
    return states[:count], front[:count]


@kernel
def _dijkstra(
    graph: Predecessors, gamma: float, goals: Indices, estimate: Floats, order: _Order, queue: _PriorityQueue
) -> int:
    """In `order`, `place` holds a state's latest entry in `states`, as −2 − entry once the state is settled."""
    (states, front, place), (line, heap, keys) = order, queue
    count = heaped = head = tail = next_goal = 0
    last_in_line = np.inf
    for goal in goals:
        states[count], front[count], place[goal] = goal, 0, count
        count += 1
    while heaped or head < tail or next_goal < len(goals):
        in_line = estimate[line[unsigned(head)]] if head < tail else -np.inf
        among_goals = estimate[goals[unsigned(next_goal)]] if next_goal < len(goals) else -np.inf
        if heaped and keys[0] > max(in_line, among_goals):
            settled, heaped = unsigned(heap[0]), heaped - 1
            _sift_down(heap, keys, heaped)
        elif in_line >= among_goals:
            settled, head = unsigned(line[unsigned(head)]), head + 1
            if head + 8 < tail:
                _prefetch_edges(graph, line[unsigned(head + 8)], line[unsigned(head + 4)])
        else:
            settled, next_goal = unsigned(goals[unsigned(next_goal)]), next_goal + 1
        if place[settled] < 0:
            continue
        place[settled] = -2 - place[settled]
        for edge in row_range(graph.first, settled):
            state, onward = graph.state[edge], gamma * graph.chance[edge]
            value = (graph.reward[edge] + onward * estimate[settled]) / (1.0 - gamma + onward)
            if (value > estimate[state]) & (place[state] >= -1):
                estimate[state], place[state] = value, count
                states[unsigned(count)], front[unsigned(count)] = state, heaped + tail - head
                count += 1
                if value <= last_in_line or head == tail:
                    line[unsigned(tail)], last_in_line, tail = state, value, tail + 1
                else:
                    _sift_up(heap, keys, heaped, state, value)
                    heaped += 1
    return _keep_latest(place, states, front, count)


@inline
def _keep_latest(place: Indices, states: Indices, front: Indices, count: int) -> int:
    """Drop the entries that were overtaken, and add the states that lead to no goal."""
    kept = unsigned(0)
    for entry in range(unsigned(count)):
        states[kept], front[kept] = states[entry], front[entry]
        kept += unsigned(place[states[entry]] == -2 - signed(entry))
    for state in range(len(place)):
        if place[state] == -1:
            states[kept], front[kept] = state, 0
            kept += unsigned(1)
    return signed(kept)


@inline
def _prefetch_edges(graph: Predecessors, later: int, soon: int) -> None:
    prefetch(graph.first, later)
    prefetch(graph.state, graph.first[soon])
    prefetch(graph.reward, graph.first[soon])
    prefetch(graph.chance, graph.first[soon])


@inline
def _sift_up(heap: Indices, keys: Floats, hole: int, state: int, key: float) -> None:
    """Put a state into the heap, from the free place `hole` upwards."""
    while hole and keys[(hole - 1) >> 1] < key:
        heap[hole], keys[hole] = heap[(hole - 1) >> 1], keys[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole], keys[hole] = state, key


@inline
def _sift_down(heap: Indices, keys: Floats, size: int) -> None:
    """Drop the top of the heap. The gap sinks to the bottom with no branch to guess, and the last entry fills it."""
    hole, child = 0, 1
    while child < size:
        child += keys[unsigned(child + 1)] > keys[unsigned(child)]
        heap[unsigned(hole)], keys[unsigned(hole)] = heap[unsigned(child)], keys[unsigned(child)]
        hole, child = child, 2 * child + 1
    _sift_up(heap, keys, hole, heap[size], keys[size])
