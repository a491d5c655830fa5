"""Choosing the method from the model's shape, and changing it when progress is slow."""

from collections.abc import Callable

import numpy as np

from bellmark._util.arrays import Floats, Indices
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.core.structure import Structure
from bellmark.planning.graph.scc import largest_size
from bellmark.planning.linalg.gth import DENSE_SIZE
from bellmark.planning.linalg.policy_system import is_banded
from bellmark.planning.methods.backward_propagation import BackwardPropagation
from bellmark.planning.methods.gauss_seidel.sweeps import ordered_sweeps
from bellmark.planning.methods.modified_policy_iteration import modified_policy_iteration
from bellmark.planning.methods.policy_iteration import policy_iteration
from bellmark.planning.methods.topological import Decomposition, by_components

_FEW_STATES = 48
_FEW_SWEEPS, _AFFORDABLE_SWEEPS = 500, 100_000


def automatic(iterate: Iterate) -> None:
    """Solve the model component by component if it falls apart, and as a whole if it does not."""
    if not iterate.done and _mixes_quickly(iterate):
        _by_sweeps(iterate, patience=2 if iterate.structure.components else 30)
    if not iterate.done and (found := iterate.structure.components):
        problem, values = iterate.problem, iterate.values.copy()
        iterate.method = "one backward pass" if found.alone().all() else "policy iteration by components"
        accuracy = max(iterate.enough, iterate.tol * (1 - problem.gamma) / 2)
        task = Decomposition(
            problem, found, values, iterate.choice, accuracy, spare=0.0, is_warm=iterate.iterations > 0
        )
        rounds = solve_task(task, iterate.report, tol=iterate.tol / 4)
        iterate.improve_from(values, iterations=rounds)
        iterate.is_solved = problem.gamma == 1
    _as_a_whole(iterate)


def solve_task(task: Decomposition, report: Callable[[], None], *, tol: float = 0.0, ceiling: float = np.inf) -> int:
    """Solve by components, with the methods for whole models where one is too hard. Returns the rounds.

    Those also stop once they could prove `tol`, or a value is above the `ceiling`.
    """

    def solve(part: SparseMDP) -> tuple[Floats, Indices]:
        may_dawdle = not task.accuracy and Structure(part).ssp_constants is None
        penalty = step_penalty(part) if may_dawdle else 0.0
        iterate = Iterate(part.with_rewards(part.reward - penalty), 0.0 if may_dawdle else tol, lambda *_: report())
        iterate.enough, iterate.ceiling = max(task.accuracy, penalty / 2), ceiling
        if not iterate.done and not iterate.structure.shape.is_deep:
            _by_sweeps(iterate)
        _as_a_whole(iterate)
        return iterate.centred_values(), iterate.choice

    return by_components(task, solve, report)


def step_penalty(problem: SparseMDP) -> float:
    """A cost just above rounding. At γ = 1 it keeps a policy from taking ages over gains that are smaller still."""
    return 1e-13 * Iterate(problem, 0.0).residual_radius


def _mixes_quickly(iterate: Iterate) -> bool:
    """Whether a few sweeps may be all that it takes, while elimination would join every state to every other."""
    structure = iterate.structure
    if iterate.problem.size <= _FEW_STATES:
        return False
    if not structure.small_components:
        return not structure.shape.is_deep
    if largest_size(structure.small_components) <= _FEW_STATES:
        return False
    return not structure.shape.is_deep or (_sweeps_at_most(iterate) < _FEW_SWEEPS and not structure.is_mostly_certain)


def _by_sweeps(iterate: Iterate, propagation: BackwardPropagation | None = None, patience: int = 30) -> None:
    """Modified policy iteration, for as long as it is quick."""
    iterate.method = "modified policy iteration"
    is_sure = propagation is None and _sweeps_at_most(iterate) < _FEW_SWEEPS
    modified_policy_iteration(iterate, patience=None if is_sure else patience, propagation=propagation)


def _as_a_whole(iterate: Iterate) -> None:
    """Try the methods that the model's shape favours, cheapest first. Each goes on from where the last one stopped."""
    structure, propagation = iterate.structure, None
    if iterate.problem.size > DENSE_SIZE and not iterate.done:
        if structure.shape.is_deep:
            propagation = BackwardPropagation(iterate)
            if structure.has_distances:
                ordered_sweeps(iterate)
            if not iterate.done and not is_banded(iterate.problem, iterate.choice):
                _by_sweeps(iterate, propagation)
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
    return float(np.log(iterate.residual_radius) - np.log(max(iterate.target(iterate.scale), 1e-300))) / (1 - gamma)
