"""Choosing among tied actions so that the policy gets somewhere."""

import numpy as np

from bellmark._jit.compile import kernel
from bellmark._util.arrays import Flags, Indices
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range
from bellmark.planning.graph.predecessors import Predecessors, predecessors


def attractor_policy(problem: SparseMDP, allowed: Flags, goals: Indices, choice: Indices) -> None:
    """Point `choice` along `allowed` pairs towards the earliest of `goals` that each state can reach.

    A goal that reaches no earlier one keeps its choice, as does a state that reaches none.
    """
    region, (depth, queue) = np.full(problem.size, NONE), np.zeros((2, problem.size), np.int64)
    _backward_bfs(predecessors(problem.restricted(allowed)), goals.astype(np.int64), region, depth, queue)
    _descend(problem, allowed, region, depth, choice)


@kernel
def _backward_bfs(graph: Predecessors, goals: Indices, region: Indices, depth: Indices, queue: Indices) -> None:
    for goal in goals:
        if region[goal] != NONE:
            continue
        region[goal], queue[0], head, tail = goal, goal, 0, 1
        while head < tail:
            for edge in row_range(graph.first, queue[head]):
                state = graph.state[edge]
                if region[state] == NONE:
                    region[state], depth[state], queue[tail] = goal, depth[queue[head]] + 1, state
                    tail += 1
            head += 1


@kernel
def _descend(problem: SparseMDP, allowed: Flags, region: Indices, depth: Indices, choice: Indices) -> None:
    """Of the pairs that may come closer, take the one least likely to lose the way, and then the most direct."""
    size = len(region)
    for state in range(size):
        least = np.inf
        for pair in row_range(problem.first_pair, state):
            if not allowed[pair] or depth[state] == 0:
                continue
            detour, closer = 0.0, False
            for outcome in row_range(problem.first_outcome, pair):
                successor = problem.successor[outcome]
                lost = successor >= size or region[successor] != region[state]
                change = size if lost else depth[successor] - depth[state]
                detour += problem.probability[outcome] * change
                closer |= change < 0
            if closer and detour < least:
                least, choice[state] = detour, pair
