"""Choosing the method from the model's shape, and changing it when progress is slow."""

from collections.abc import Callable

import numpy as np

from bellmark._jit.compile import kernel
from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range
from bellmark.planning.core.structure import Structure
from bellmark.planning.linalg.gth import DENSE_SIZE
from bellmark.planning.methods.backward_propagation import BackwardPropagation
from bellmark.planning.methods.gauss_seidel.sweeps import ordered_sweeps
from bellmark.planning.methods.modified_policy_iteration import modified_policy_iteration
from bellmark.planning.methods.policy_iteration import policy_iteration
from bellmark.planning.methods.topological import Task, by_components

_DEEP = 8
_AFFORDABLE_SWEEPS = 100_000


def automatic(iterate: Iterate) -> None:
    """Solve the model component by component if it falls apart, and as a whole if it does not."""
    if not iterate.done and (found := iterate.structure.components):
        problem, values = iterate.problem, iterate.problem.padded()
        iterate.method = "one backward pass" if found.alone().all() else "policy iteration by components"
        accuracy = max(iterate.enough, iterate.tol * (1 - problem.gamma) / 2)
        task = Task(problem, found, values, iterate.choice, accuracy, spare=0.0)
        rounds = solve_task(task, iterate.report, tol=iterate.tol / 4)
        iterate.improve_from(values, iterations=rounds)
        iterate.is_solved = problem.gamma == 1
    _as_a_whole(iterate)


def solve_task(task: Task, report: Callable[[], None], *, tol: float = 0.0, ceiling: float = np.inf) -> int:
    """Solve by components, with the methods for whole models where one is too hard. Returns the rounds.

    Those also stop once they could prove `tol`, or a value is above the `ceiling`.
    """

    def solve(part: SparseMDP) -> tuple[Floats, Indices]:
        may_dawdle = not task.accuracy and Structure(part).ssp_constants is None
        penalty = step_penalty(part) if may_dawdle else 0.0
        iterate = Iterate(part.with_rewards(part.reward - penalty), 0.0 if may_dawdle else tol, lambda *_: report())
        iterate.enough, iterate.ceiling = max(task.accuracy, penalty / 2), ceiling
        _as_a_whole(iterate)
        return iterate.centred_values(), iterate.choice

    return by_components(task, solve, report)


def step_penalty(problem: SparseMDP) -> float:
    """A cost just above rounding. At γ = 1 it keeps a policy from taking ages over gains that are smaller still."""
    return 1e-13 * Iterate(problem, 0.0).residual_radius


def _as_a_whole(iterate: Iterate) -> None:
    """Try the methods that the model's shape favours, cheapest first. Each goes on from where the last one stopped."""
    problem, propagation = iterate.problem, None
    if problem.size > DENSE_SIZE and not iterate.done:
        if _is_deep(problem):
            propagation = BackwardPropagation(iterate)
            if _has_distances(iterate):
                ordered_sweeps(iterate)
        if not iterate.done:
            iterate.method = "modified policy iteration"
            modified_policy_iteration(iterate, probing=True, propagation=propagation)
        if not iterate.done and (sweeps := _sweeps_at_most(iterate)) < _AFFORDABLE_SWEEPS:
            # Solving is often far quicker than sweeping, but may spend only a part of what sweeps are sure to cost.
            iterate.method = "policy iteration"
            policy_iteration(iterate, hastened=True, propagation=propagation, budget=sweeps / 2)
            if not iterate.done:
                iterate.method = "modified policy iteration"
                modified_policy_iteration(iterate)
    if not iterate.done:
        iterate.method = "policy iteration"
        policy_iteration(iterate, hastened=True, propagation=propagation)


def _sweeps_at_most(iterate: Iterate) -> float:
    if (gamma := iterate.problem.gamma) == 1:
        return np.inf
    return float(np.log(iterate.residual_radius / iterate.target(iterate.scale)) / (1 - gamma))


def _has_distances(iterate: Iterate) -> bool:
    """Whether values fall with the distance from a goal: by the discount, or as a best step costs in most states."""
    return iterate.problem.gamma < 1 or 2 * np.count_nonzero(iterate.problem.reward[iterate.choice] < 0) > len(
        iterate.choice
    )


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
