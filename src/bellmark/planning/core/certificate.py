"""From residuals to a proven bound on the error.

Suppose that e(s) ≥ A(s, a) + γ Σ p e(s′) for every pair, and e(s) ≥ −A(s, a) + γ Σ p e(s′) for the policy's. Then no
backup raises V + e, and none of the policy's lowers V − e, so V − e ≤ Vπ ≤ V* ≤ V + e. If no residual exceeds δ and no
good episode lasts over H discounted steps, δH will do. Where H is not known, e is solved for and then checked.
"""

from contextlib import suppress

import numpy as np

from bellmark._jit.compile import in_parallel, inline, kernel, signed
from bellmark._util.arrays import Flags, Floats
from bellmark.errors import UnprovenError
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.residuals import compute_advantage
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range
from bellmark.planning.graph.scc import Components, Search, new_search, split_component, strong_components
from bellmark.planning.methods.auto import solve_task
from bellmark.planning.methods.topological import Decomposition

_MARGIN = 1 + 1e-9  # for the rounding of the few operations that follow


def prove(iterate: Iterate, slack: float, useful: float) -> float:
    """Bound the error of the values, and half the loss of any policy within `slack` of the best action everywhere.

    A bound above `useful` is not worth a costly search.
    """
    if iterate.problem.gamma == 1 and not iterate.ends:
        return np.inf
    residual = iterate.residual_radius + slack
    bound = _direct_bound(iterate, residual)
    if bound > iterate.tol and iterate.ends:
        bound = min(bound, _solved_bound(iterate, residual, useful))
    return bound * _MARGIN


def _direct_bound(iterate: Iterate, residual: float) -> float:
    """H is 1 / (1 − γ), or else (C − V) / c where every step costs c: C − V falls by c − δ at every good step."""
    if iterate.problem.gamma < 1:
        return residual * iterate.horizon(iterate.scale)
    constants = iterate.structure.ssp_constants
    if constants is None or residual > constants[0] / 2:
        return np.inf
    return residual * iterate.horizon(iterate.scale) / (1 - residual / constants[0])


def _solved_bound(iterate: Iterate, residual: float, useful: float) -> float:
    """e is the value of a problem whose rewards are the errors of single steps, with a little to spare."""
    problem, parts = iterate.problem, iterate.problem.parts()
    step_errors, errors = np.empty(len(problem.reward)), problem.padded()
    in_parallel(_step_errors, parts, problem, iterate.values, residual, step_errors)
    # A pair that loses more than any e that is of use cannot matter. Without those, the components are smaller.
    ceiling = max(useful, 1e9 * residual)
    near_best, spare = step_errors > -ceiling, _spare(iterate)
    whole, found = problem.with_rewards(step_errors), iterate.structure.components
    if found:
        _split_cycles(problem, near_best, new_search(problem), found := found.copy())
    found = found or strong_components(problem, near_best)
    task = Decomposition(whole.restricted(near_best), found, errors, iterate.choice.copy(), spare * 0.75, spare)
    with suppress(UnprovenError):  # the check then fails, which leaves room for another proof
        solve_task(task, iterate.report, ceiling=ceiling)
    return float(errors.max()) if all(in_parallel(_no_backup_raises, parts, whole, errors)) else np.inf


def _spare(iterate: Iterate) -> float:
    """The more that each step has to spare, the sooner a rough e passes the check, but the larger it is."""
    radius = max(iterate.residual_radius, 1e-200)
    return min(max(1e-8 * iterate.tol, radius / 16), 4 * radius)


@inline
def _advantage_and_error(problem: SparseMDP, values: Floats, state: int, pair: int) -> tuple[float, float]:
    """A free move among equal values has no error at all, so it does not matter how many of them an episode takes."""
    advantage, error = compute_advantage(problem, values, pair, values[state])
    if advantage == 0 and problem.reward[pair] == 0 and problem.gamma == 1:
        is_level = len(problem.reward_error) == 0 or problem.reward_error[pair] == 0
        for outcome in row_range(problem.first_outcome, pair):
            is_level &= values[problem.successor[outcome]] == values[state]
        return advantage, 0.0 if is_level else error
    return advantage, error


@kernel
def _step_errors(problem: SparseMDP, values: Floats, residual: float, result: Floats, begin: int, end: int) -> None:
    """Each advantage, rounded up; and in size for a pair that the policy may take."""
    for state in range(begin, end):
        for pair in row_range(problem.first_pair, state):
            result[pair] = problem.reward[pair]
            if problem.reward[pair] > -np.inf:
                advantage, error = _advantage_and_error(problem, values, state, pair)
                top = advantage + error
                result[pair] = max(top, error - advantage) if top >= -residual else top


@kernel
def _no_backup_raises(problem: SparseMDP, values: Floats, begin: int, end: int) -> bool:
    for state in range(begin, end):
        for pair in row_range(problem.first_pair, state):
            if problem.reward[pair] > -np.inf:
                advantage, error = _advantage_and_error(problem, values, state, pair)
                if not advantage + error <= 0:
                    return False
    return True


@kernel
def _split_cycles(problem: SparseMDP, allowed: Flags, search: Search, found: Components) -> None:
    first = signed(0)
    while first < len(found.order):
        end = signed(found.end[first])
        if end > first + 1:
            split_component(problem, allowed, search, found, first)
        first = end
