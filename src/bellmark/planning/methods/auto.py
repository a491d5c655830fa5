"""Choosing the method from the model's shape, and changing it when progress is slow."""

import numpy as np

from bellmark._jit.compile import kernel
from bellmark._util.arrays import Flags, Indices
from bellmark.planning.core.bellman import sweep_in_place
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range
from bellmark.planning.graph.topological_order import backward_order
from bellmark.planning.linalg.policy_system import DENSE_SIZE
from bellmark.planning.methods.backward_propagation import BackwardPropagation
from bellmark.planning.methods.gauss_seidel.sweeps import ordered_sweeps
from bellmark.planning.methods.modified_policy_iteration import modified_policy_iteration
from bellmark.planning.methods.policy_iteration import policy_iteration

_DEEP = 8
_AFFORDABLE_SWEEPS = 100_000


def automatic(iterate: Iterate) -> None:
    """Try the methods that the model's shape favours, cheapest first. Each goes on from where the last one stopped."""
    problem = iterate.problem
    propagation = BackwardPropagation(iterate)
    if problem.size > DENSE_SIZE and not iterate.done:
        if (order := backward_order(problem)) is not None:
            iterate.method = "one backward pass"
            values = iterate.values.copy()
            sweep_in_place(problem, values, order)
            iterate.improve_from(values)
        elif _is_deep(problem):
            ordered_sweeps(iterate)
        if not iterate.done:
            iterate.method = "modified policy iteration"
            modified_policy_iteration(iterate, propagation)
        if not iterate.done and (sweeps := _sweeps_at_most(iterate)) < _AFFORDABLE_SWEEPS:
            # Solving is often far quicker than sweeping, but may spend only a part of what sweeps are sure to cost.
            iterate.method = "policy iteration"
            policy_iteration(iterate, propagation, budget=sweeps / 2)
            if not iterate.done:
                iterate.method = "modified policy iteration"
                modified_policy_iteration(iterate)
    if not iterate.done:
        iterate.method = "policy iteration"
        policy_iteration(iterate, propagation)


def _sweeps_at_most(iterate: Iterate) -> float:
    if (gamma := iterate.problem.gamma) == 1:
        return np.inf
    return float(np.log(iterate.residual_radius / iterate.target(iterate.scale)) / (1 - gamma))


def _is_deep(problem: SparseMDP) -> bool:
    """Whether values have far to propagate, as in a grid or a chain, judged by the surroundings of a few states."""
    seen, queue = np.zeros(problem.size, np.bool_), np.empty(4000, np.uint32)
    roots = np.linspace(0, problem.size - 1, 7)[1:-1].astype(np.int64)
    return sum(_depth_around(problem, root, seen, queue) >= _DEEP for root in roots) >= 2


@kernel
def _depth_around(problem: SparseMDP, root: int, seen: Flags, queue: Indices) -> int:
    """The number of steps that it takes to fill `queue` with states, or to read ten times as many outcomes."""
    queue[0], seen[root] = root, True
    head, tail, level_end, depth, budget = 0, 1, 1, 0, 10 * len(queue)
    while head < tail < len(queue) and depth < _DEEP and budget > 0:
        for pair in row_range(problem.first_pair, queue[head]):
            for outcome in row_range(problem.first_outcome, pair):
                successor = problem.successor[outcome]
                budget -= 1
                if successor < len(seen) and not seen[successor] and tail < len(queue):
                    queue[tail], seen[successor] = successor, True
                    tail += 1
        head += 1
        if head == level_end:
            level_end, depth = tail, depth + 1
    for position in range(tail):
        seen[queue[position]] = False
    return depth
