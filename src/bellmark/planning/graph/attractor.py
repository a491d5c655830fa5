"""Choosing among tied actions so that the policy gets somewhere."""

import numpy as np

from bellmark._jit.compile import in_parallel, kernel, signed, unsigned
from bellmark._util.arrays import Flags, Indices
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range
from bellmark.planning.graph.incoming import Incoming, incoming, search_backwards

_ONE_REGION = np.empty(0, np.int64)


def descend(problem: SparseMDP, allowed: Flags, steps: Indices, choice: Indices) -> None:
    """Point `choice` along `allowed` pairs towards fewer `steps`, or along any where none leads to the end."""
    in_parallel(_descend, problem.parts(), problem, allowed, _ONE_REGION, steps, choice)


def attractor_policy(problem: SparseMDP, allowed: Flags, goals: Indices, choice: Indices) -> None:
    """Point `choice` along `allowed` pairs towards the earliest of `goals` that each state can reach.

    A goal that reaches no earlier one keeps its choice, as does a state that reaches none.
    """
    region, (steps, queue) = np.full(problem.size, NONE), np.zeros((2, problem.size), np.uint32)
    _mark_regions(incoming(problem, allowed), allowed, goals.astype(np.int64), region, steps, queue)
    in_parallel(_descend, problem.parts(), problem, allowed & problem.pairs_of(steps > 1), region, steps, choice)


@kernel
def _mark_regions(
    graph: Incoming, allowed: Flags, goals: Indices, region: Indices, steps: Indices, queue: Indices
) -> None:
    for goal in goals:
        if steps[goal] == 0:
            steps[goal], queue[0] = 1, goal
            for position in range(search_backwards(graph, allowed, steps, queue, 1)):
                region[queue[position]] = goal


@kernel
def _descend(
    problem: SparseMDP, allowed: Flags, region: Indices, steps: Indices, choice: Indices, begin: int, end: int
) -> None:
    """Of the pairs that may come closer, take the one least likely to lose the way, and then the most direct."""
    size = len(steps)
    for state in range(unsigned(begin), unsigned(end)):
        least = np.inf
        for pair in row_range(problem.first_pair, state):
            if not allowed[pair]:
                continue
            detour, closer = 0.0, steps[state] == 0
            for outcome in row_range(problem.first_outcome, pair):
                successor = problem.successor[outcome]
                if successor >= size:
                    change = size if len(region) else -signed(steps[state])
                else:
                    lost = region[successor] != region[state] if len(region) else steps[successor] == 0
                    change = size if lost else signed(steps[successor]) - signed(steps[state])
                detour += problem.probability[outcome] * change
                closer |= change < 0
            if closer and detour < least:
                least, choice[state] = detour, pair
