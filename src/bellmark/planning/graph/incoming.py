"""The pairs that lead to each state, and the two searches that go backwards along them."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import prefetch
from bellmark._util.arrays import Flags, Indices, offsets
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range


class Incoming(NamedTuple):
    """For each state, the pairs of other states that may lead to it. It serves any subset of the pairs listed."""

    first: Indices
    state: Indices
    pair: Indices  # or empty, if every pair is always allowed
    moves: Flags  # per pair: whether it is listed, and does more than stay put


def incoming(problem: SparseMDP, listed: Flags) -> Incoming:
    counts, moves = np.zeros(problem.size + 1, np.uint32), np.zeros(len(listed), np.bool_)
    _count(problem, listed, counts, moves)
    first = offsets(counts[:-1])
    state, pair = np.empty((2, first[-1]), np.uint32)
    graph = Incoming(first, state, pair, moves)
    counts[:] = first
    _list(problem, graph, counts)
    return graph


@kernel
def _count(problem: SparseMDP, listed: Flags, counts: Indices, moves: Flags) -> None:
    ending = unsigned(len(counts) - 1)
    for state in range(ending):
        for pair in row_range(problem.first_pair, state):
            if listed[pair]:
                for outcome in row_range(problem.first_outcome, pair):
                    successor = unsigned(problem.successor[outcome])
                    counts[min(successor, ending)] += successor != state
                    moves[pair] |= successor != state


@kernel
def _list(problem: SparseMDP, graph: Incoming, cursor: Indices) -> None:
    ending = unsigned(len(cursor) - 1)
    for state in range(ending):
        for pair in row_range(problem.first_pair, state):
            if graph.moves[pair]:
                for outcome in row_range(problem.first_outcome, pair):
                    successor = unsigned(problem.successor[outcome])
                    if (successor != state) & (successor < ending):
                        graph.state[cursor[successor]], graph.pair[cursor[successor]] = state, pair
                        cursor[successor] += 1


def steps_to(graph: Incoming, allowed: Flags, goals: Flags) -> Indices:
    """1 for the `goals`, one more for each `allowed` pair on the shortest way there, and 0 where there is no way."""
    steps, queue = goals.astype(np.uint32), np.empty(len(goals), np.uint32)
    queue[: (count := int(np.count_nonzero(goals)))] = np.flatnonzero(goals)
    search_backwards(graph, allowed, steps, queue, count)
    return steps


@kernel
def search_backwards(graph: Incoming, allowed: Flags, steps: Indices, queue: Indices, count: int) -> int:
    """Breadth first, from the first `count` states of the `queue`. Returns how many are in it at the end."""
    head, tail = unsigned(0), unsigned(count)
    while head < tail < len(steps):
        for edge in _edges_of_next(graph, queue, head, tail):
            state = graph.state[edge]
            if steps[state] == 0 and (len(graph.pair) == 0 or allowed[graph.pair[edge]]):
                steps[state], queue[tail] = steps[queue[head]] + 1, state
                tail += unsigned(1)
        head += unsigned(1)
    return signed(tail)


def prune(problem: SparseMDP, graph: Incoming, allowed: Flags, lost: Flags, spared: Flags) -> Flags:
    """Disallow the pairs of `lost` states and those that risk one. A state with none left is lost, unless `spared`.

    Returns the states that are kept.
    """
    left, queue = np.empty((2, problem.size), np.uint32)
    prune_members(problem, graph, allowed, np.arange(problem.size, dtype=np.uint32), (lost, spared, left, queue))
    return left > 0


@kernel
def prune_members(
    problem: SparseMDP, graph: Incoming, allowed: Flags, members: Indices, arrays: tuple[Flags, Flags, Indices, Indices]
) -> None:
    """As `prune`, where no allowed pair leads from another state to the `members`. `left` counts each one's pairs."""
    (lost, spared, left, queue), head, tail = arrays, unsigned(0), unsigned(0)
    for state in members:
        left[state] = spared[state]
        for pair in row_range(problem.first_pair, state):
            allowed[pair] &= not lost[state]
            left[state] += allowed[pair]
        if left[state] == 0:
            queue[tail], tail = state, tail + unsigned(1)
    while head < tail:
        for edge in _edges_of_next(graph, queue, head, tail):
            if allowed[graph.pair[edge]]:
                state, allowed[graph.pair[edge]] = graph.state[edge], False
                left[state] -= 1
                if left[state] == 0:
                    queue[tail], tail = state, tail + unsigned(1)
        head += unsigned(1)


@inline
def _edges_of_next(graph: Incoming, queue: Indices, head: int, tail: int) -> range:
    prefetch(graph.first, queue[min(head + unsigned(16), tail - unsigned(1))])
    soon = graph.first[queue[min(head + unsigned(8), tail - unsigned(1))]]
    prefetch(graph.state, soon)
    prefetch(graph.pair, soon)
    return row_range(graph.first, queue[head])
