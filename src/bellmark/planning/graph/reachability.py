"""Almost-sure reachability: the states from which some policy reaches a goal with probability 1."""

import numpy as np

from bellmark._jit.compile import kernel
from bellmark._util.arrays import Flags, Indices
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range
from bellmark.planning.graph.predecessors import Predecessors, predecessors, queue_predecessors


def almost_sure_reach(problem: SparseMDP, goals: Flags | None = None) -> tuple[SparseMDP, Flags, Predecessors]:
    """The states from which some policy is sure to end the episode or reach `goals`.

    Returns the problem without the pairs that risk leaving them, those states, and the graph of that problem's pairs.
    """
    while True:
        graph = predecessors(problem)
        safe = np.zeros(problem.size, np.bool_) if goals is None else goals.copy()
        safe[np.searchsorted(problem.first_pair, problem.endings()[0].astype(np.uint32), side="right") - 1] = True
        queue = np.empty(problem.size, np.uint32)
        queue[: (count := int(np.count_nonzero(safe)))] = np.flatnonzero(safe)
        _mark_ancestors(graph, safe, queue, count)
        if safe.all():
            return problem, safe, graph
        allowed = (problem.reward > -np.inf) & np.repeat(safe, np.diff(problem.first_pair))
        before = np.count_nonzero(allowed)
        prune(problem, graph, allowed, ~safe, np.zeros_like(safe) if goals is None else goals)
        problem = problem.restricted(allowed)
        if np.count_nonzero(allowed) == before:
            return problem, safe, graph


@kernel
def _mark_ancestors(graph: Predecessors, marked: Flags, queue: Indices, tail: int) -> None:
    head = 0
    while head < tail:
        for edge in row_range(graph.first, queue[head]):
            if not marked[graph.state[edge]]:
                marked[graph.state[edge]] = True
                queue[tail] = graph.state[edge]
                tail += 1
        head += 1


def prune(problem: SparseMDP, graph: Predecessors, allowed: Flags, losing: Flags, spared: Flags) -> None:
    """Disallow each pair that leads to a losing state. A state that is left with no way out is losing too."""
    _prune_in_turn(problem, graph, allowed, losing, spared, np.empty(problem.size, np.uint32), np.zeros_like(losing))


@kernel
def _prune_in_turn(
    problem: SparseMDP, graph: Predecessors, allowed: Flags, losing: Flags, spared: Flags, ring: Indices, queued: Flags
) -> None:
    size, head, tail = len(losing), 0, 0
    for state in range(size):
        if losing[state]:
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
                if successor != state and successor < size and losing[successor]:
                    allowed[pair] = False
            can_leave |= leaves and allowed[pair]
        if not can_leave and not losing[state]:
            losing[state] = True
            tail = queue_predecessors(graph, state, ring, queued, tail)
