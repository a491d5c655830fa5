"""What can reach what: predecessors, safe regions, end components and routes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import prefetch
from bellmark._util.arrays import Flags, Indices, offsets, row_ids
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range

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
    later, soon = (
        problem.successor[min(outcome + unsigned(96), last)],
        problem.successor[min(outcome + unsigned(48), last)],
    )
    prefetch(cursor, later)
    prefetch(latest, later)
    edge = cursor[min(unsigned(soon), unsigned(len(cursor) - 1))]
    prefetch(graph.state, edge)
    prefetch(graph.reward, edge)
    prefetch(graph.chance, edge)


def almost_sure_reach(problem: SparseMDP, goals: Flags | None = None) -> tuple[SparseMDP, Flags, Predecessors]:
    """The states from which some policy is sure to end the episode or reach `goals`.

    Returns the problem without the pairs that risk leaving them, those states, and the graph of that problem's pairs.
    """
    while True:
        graph = predecessors(problem)
        safe = np.zeros(problem.size, np.bool_) if goals is None else goals.copy()
        safe[np.searchsorted(problem.first_pair, problem.endings()[0].astype(np.uint32), side="right") - 1] = True
        _mark_predecessors(graph, safe, np.empty(problem.size, np.uint32))
        if safe.all():
            return problem, safe, graph
        allowed = (problem.reward > -np.inf) & np.repeat(safe, np.diff(problem.first_pair))
        before = np.count_nonzero(allowed)
        _prune(problem, graph, allowed, ~safe, np.zeros_like(safe) if goals is None else goals)
        problem = problem.restricted(allowed)
        if np.count_nonzero(allowed) == before:
            return problem, safe, graph


@kernel
def _mark_predecessors(graph: Predecessors, marked: Flags, queue: Indices) -> None:
    tail = 0
    for state in range(len(marked)):
        if marked[state]:
            queue[tail] = state
            tail += 1
    head = 0
    while head < tail:
        for edge in row_range(graph.first, queue[head]):
            if not marked[graph.state[edge]]:
                marked[graph.state[edge]] = True
                queue[tail] = graph.state[edge]
                tail += 1
        head += 1


def _prune(problem: SparseMDP, graph: Predecessors, allowed: Flags, doomed: Flags, spared: Flags) -> None:
    """Disallow each pair that leads to a doomed state, and doom each state that is left with no way out."""
    _prune_in_turn(problem, graph, allowed, doomed, spared, np.empty(problem.size, np.uint32), np.zeros_like(doomed))


@kernel
def _prune_in_turn(
    problem: SparseMDP, graph: Predecessors, allowed: Flags, doomed: Flags, spared: Flags, ring: Indices, queued: Flags
) -> None:
    size, head, tail = len(doomed), 0, 0
    for state in range(size):
        if doomed[state]:
            tail = queue_predecessors(graph, state, ring, queued, tail)
    while head < tail:
        state = ring[head % size]
        head += 1
        queued[state] = False
        can_leave = spared[state]
        for pair in row_range(problem.first_pair, state):
            leaves = False
            for outcome in row_range(problem.first_outcome, pair):
                successor = problem.successor[outcome]
                leaves |= successor != state
                if successor != state and successor < size and doomed[successor]:
                    allowed[pair] = False
            can_leave |= leaves and allowed[pair]
        if not can_leave and not doomed[state]:
            doomed[state] = True
            tail = queue_predecessors(graph, state, ring, queued, tail)


@inline
def queue_predecessors(graph: Predecessors, state: int, ring: Indices, queued: Flags, tail: int) -> int:
    """Append those that are not yet queued to a ring buffer with room for every state. Returns its new tail."""
    for edge in row_range(graph.first, state):
        if not queued[graph.state[edge]]:
            queued[graph.state[edge]] = True
            ring[tail % len(ring)] = graph.state[edge]
            tail += 1
    return tail


def end_components(problem: SparseMDP, allowed: Flags) -> tuple[Indices, Flags]:
    """The largest sets of states in which `allowed` pairs can stay for ever and reach every member.

    Returns each state's component, named by its first member or NONE, and the pairs that stay inside.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    size, state_of = problem.size, row_ids(problem.first_pair)
    inside = allowed & (problem.reward > -np.inf)
    inside[problem.endings()[0]] = False
    while True:
        pairs = np.flatnonzero(inside)
        if len(pairs) == 0:
            return np.full(size, NONE), inside
        kept = problem.select(pairs, offsets(inside)[problem.first_pair])
        graph = predecessors(kept)
        matrix: csr_array[np.float64] = csr_array(
            (np.ones(len(graph.state)), graph.state, graph.first), shape=(size, size)
        )
        labels = connected_components(matrix, connection="strong")[1]
        crosses = labels[kept.successor] != np.repeat(labels[state_of[pairs]], np.diff(kept.first_outcome))
        if not crosses.any():
            first_member = np.unique(labels, return_index=True)[1]
            return np.where(np.diff(kept.first_pair) > 0, first_member[labels], NONE), inside
        inside[pairs[np.logical_or.reduceat(crosses, kept.first_outcome[:-1])]] = False
        doomed = np.bincount(state_of[inside], minlength=size) == 0
        _prune(problem, graph, inside, doomed, np.zeros_like(doomed))


def backward_order(problem: SparseMDP) -> Indices | None:
    """The states with each after all its successors, or None if there is a cycle longer than one step."""
    order, stack, cursor = (np.empty(problem.size, np.uint32) for _ in range(3))
    return order if _depth_first(problem, order, stack, cursor, np.zeros(2 * problem.size, np.uint8)) else None


@kernel
def _depth_first(problem: SparseMDP, order: Indices, stack: Indices, cursor: Indices, mark: Indices) -> bool:
    unseen, on_path, finished = 0, 1, 2
    count = 0
    for root in range(len(order) - 1, -1, -1):
        if mark[root] != unseen:
            continue
        depth, stack[0], cursor[0], mark[root] = 0, root, problem.first_outcome[problem.first_pair[root]], on_path
        while depth >= 0:
            state = stack[depth]
            for outcome in range(
                unsigned(cursor[depth]), unsigned(problem.first_outcome[problem.first_pair[state + 1]])
            ):
                successor = problem.successor[outcome]
                if mark[successor] == finished or successor == state or successor >= len(order):
                    continue
                if mark[successor] == on_path:
                    return False
                cursor[depth] = outcome
                depth += 1
                stack[depth], mark[successor] = successor, on_path
                cursor[depth] = problem.first_outcome[problem.first_pair[successor]]
                break
            else:
                mark[state], order[count] = finished, state
                count += 1
                depth -= 1
    return True
