"""The transition graph, reversed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import prefetch
from bellmark._util.arrays import Flags, Indices, offsets
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range

_NEAR = 4096  # states


class Predecessors(NamedTuple):
    """For each state, the other states that can move to it, each with the reward and chance of its cheapest way."""

    first: Indices
    state: Indices
    reward: NDArray[np.float32]
    chance: NDArray[np.float32]


def predecessors(problem: SparseMDP) -> Predecessors:
    counts, latest = np.zeros(problem.size, np.uint32), np.full(problem.size, problem.size, np.uint32)
    _count_predecessors(problem, counts, latest)
    first = offsets(counts)
    graph = Predecessors(first, *(np.empty(first[-1], kind) for kind in (np.uint32, np.float32, np.float32)))
    latest[:] = problem.size
    _list_predecessors(problem, graph, first[:-1].copy(), latest)
    return graph


@kernel
def _count_predecessors(problem: SparseMDP, counts: Indices, latest: Indices) -> None:
    for state in range(len(counts)):
        latest[state] = state  # so that it does not count as its own predecessor
        for pair in row_range(problem.first_pair, state):
            if problem.reward[pair] > -np.inf:
                for outcome in row_range(problem.first_outcome, pair):
                    successor = problem.successor[outcome]
                    if successor < len(counts):
                        counts[successor] += latest[successor] != state
                        latest[successor] = state


@kernel
def _list_predecessors(problem: SparseMDP, graph: Predecessors, cursor: Indices, latest: Indices) -> None:
    for state in range(len(cursor)):
        for pair in row_range(problem.first_pair, state):
            reward = problem.reward[pair]
            if reward == -np.inf:
                continue
            cost = max(-reward, 1e-30)
            for outcome in row_range(problem.first_outcome, pair):
                successor, chance = problem.successor[outcome], problem.probability[outcome]
                if successor >= len(cursor) or successor == state:
                    continue
                if len(cursor) > 8 * _NEAR and abs(signed(successor) - state) > _NEAR:
                    _prefetch_places(problem, graph, cursor, latest, outcome)
                new = latest[successor] != state
                latest[successor] = state
                cursor[successor] += new
                edge = unsigned(cursor[successor] - 1)
                if new or cost * graph.chance[edge] < max(-graph.reward[edge], 1e-30) * chance:
                    graph.state[edge], graph.reward[edge], graph.chance[edge] = state, reward, chance


@inline
def _prefetch_places(problem: SparseMDP, graph: Predecessors, cursor: Indices, latest: Indices, outcome: int) -> None:
    """Where states are in no order, each outcome would wait for memory twice."""
    last = unsigned(len(problem.successor) - 1)
    later = problem.successor[min(outcome + unsigned(96), last)]
    soon = problem.successor[min(outcome + unsigned(48), last)]
    prefetch(cursor, later)
    prefetch(latest, later)
    edge = cursor[min(unsigned(soon), unsigned(len(cursor) - 1))]
    prefetch(graph.state, edge)
    prefetch(graph.reward, edge)
    prefetch(graph.chance, edge)


@inline
def queue_predecessors(graph: Predecessors, state: int, ring: Indices, queued: Flags, tail: int) -> int:
    """Append those that are not yet queued to a ring buffer with room for every state. Returns its new tail."""
    for edge in row_range(graph.first, state):
        if not queued[graph.state[edge]]:
            queued[graph.state[edge]] = True
            ring[tail % len(ring)] = graph.state[edge]
            tail += 1
    return tail
