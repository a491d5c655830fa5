"""A last resort at γ = 1, for regions in which an agent can dawdle for ages at no risk, as on a large frozen lake.

No residual proves anything over 10^20 steps. But a policy that does not dawdle gives a lower bound, and a model in
which moves within such a region are free and instant gives an upper one.
"""

from contextlib import suppress

import numpy as np

from bellmark._util.arrays import EPS, Flags, Floats, Indices, row_ids
from bellmark.errors import UnprovenError
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.attractor import attractor_policy
from bellmark.planning.graph.quotient import collapse, expand
from bellmark.planning.graph.reachability import end_components
from bellmark.planning.linalg.gth import eliminated_values
from bellmark.planning.methods.auto import automatic
from bellmark.planning.solve_certified import RawSolution, SolveOptions, solve_certified


def two_sided_bound(problem: SparseMDP, request: SolveOptions) -> RawSolution | None:
    """Needs what `solve_certified` needs. Returns None if the two bounds do not meet."""
    part = SolveOptions(request.aim / 4, progress=request.progress)
    with suppress(UnprovenError):
        if np.diff(problem.first_pair).max() == 1:
            only = Iterate(problem, 0.0).choice
            return _earned(problem, only, request)
        size = float(np.abs(problem.reward).max(where=problem.reward > -np.inf, initial=0.0))
        hurried = Iterate(problem.with_rewards(problem.reward - 1e-13 * size), 0.0, request.progress)
        automatic(hurried)
        lower, top = _earned(problem, hurried.choice, part), np.full(problem.size, np.inf)
        for flatness in request.aim * np.array([1e-2, 1e-2, 1e-4, 1e-4, 1e-6, 1e-6, 1e-2, 1e-4]):
            with suppress(UnprovenError):
                ceiling, choice = _relaxed(problem, lower, flatness, part)
                top = np.minimum(top, ceiling)
                if np.max(top - lower.values) > request.aim and np.any(choice != lower.choice):
                    lower = _better_of(problem, lower, _earned(problem, choice, part), part)
            bottom = lower.values - lower.bound
            if (bound := float(np.max(top - bottom) / 2 + 4 * EPS * np.abs(bottom).max())) <= request.aim:
                return RawSolution(
                    (top + bottom) / 2 * hurried.acting, lower.choice, bound, hurried.method, hurried.iterations
                )
    return None


def _earned(problem: SparseMDP, choice: Indices, request: SolveOptions) -> RawSolution:
    values, bound = eliminated_values(problem, choice)
    if np.isfinite(values).all() and bound <= request.allowed(float(np.abs(values).max())):
        return RawSolution(values, choice, bound, "elimination", 1)
    return solve_certified(problem.policy_chain(choice), request)._replace(choice=choice)


def _better_of(problem: SparseMDP, first: RawSolution, second: RawSolution, request: SolveOptions) -> RawSolution:
    """Taking in each state the action of the policy that is worth more there is at least as good as either."""
    return _earned(problem, np.where(second.values > first.values + 1e-14, second.choice, first.choice), request)


def _relaxed(problem: SparseMDP, lower: RawSolution, flatness: float, request: SolveOptions) -> tuple[Floats, Indices]:
    """An upper bound, and a policy that tries to earn it by walking to each region's best way out."""
    merged = collapse(problem, *_level_regions(problem, lower.values, flatness), stops=False)
    relaxed = collapse(merged.problem, *end_components(merged.problem, merged.problem.reward == 0), stops=False)
    upper = solve_certified(relaxed.problem, request)
    ways_out = expand(merged.problem, relaxed, upper._replace(tied=None))
    pairs, choice = merged.origin[ways_out[ways_out != NONE]], lower.choice.copy()
    exits = row_ids(problem.first_pair)[pairs]
    choice[exits] = pairs
    attractor_policy(problem, merged.idle, exits, choice)
    return upper.values[relaxed.leader][merged.leader] + upper.bound, choice


def _level_regions(problem: SparseMDP, values: Floats, flatness: float) -> tuple[Indices, Flags]:
    """Sets of states joined by pairs that pay nothing and hardly change the value, and the pairs that stay inside."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    size, starts = problem.size, problem.first_outcome[:-1]
    pair = row_ids(problem.first_outcome)
    state = row_ids(problem.first_pair)[pair]
    step = np.abs(np.append(values, np.full(size, np.inf))[problem.successor] - values[state])
    level = ((problem.reward == 0) & (np.maximum.reduceat(step, starts) <= flatness))[pair]
    links = csr_array((np.ones(level.sum()), (state[level], problem.successor[level])), shape=(size, size))
    labels = connected_components(links, directed=False)[1]
    stays = np.append(labels, np.full(size, NONE))[problem.successor] == labels[state]
    first_member = np.unique(labels, return_index=True)[1]
    return first_member[labels], (problem.reward == 0) & np.logical_and.reduceat(stays, starts)
