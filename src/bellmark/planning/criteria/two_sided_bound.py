"""A last resort at γ = 1, for regions in which an agent can stay for ages at no risk, as on a large frozen lake.

No residual proves anything over 10^20 steps. But the best policy under a slight penalty per step gives a lower bound,
and a model in which moves within such a region are free and instant gives an upper one.
"""

from contextlib import suppress

import numpy as np

from bellmark._util.arrays import EPS, Flags, Floats, Indices, row_ids
from bellmark.errors import UnprovenError
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.residuals import compute_advantages
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.attractor import attractor_policy
from bellmark.planning.graph.end_components import end_components
from bellmark.planning.graph.quotient import collapse, expand
from bellmark.planning.linalg.gth import eliminated_values
from bellmark.planning.methods.auto import automatic, step_penalty
from bellmark.planning.solve_certified import RawSolution, SolveOptions, solve_certified


def two_sided_bound(problem: SparseMDP, rough: RawSolution, options: SolveOptions) -> RawSolution:
    """Needs what `solve_certified` needs. Returns `rough` if the two bounds do not meet."""
    tolerance = options.allowed(float(np.abs(rough.values).max()))
    part = SolveOptions(tolerance / 4, progress=options.progress)
    if np.diff(problem.first_pair).max() == 1:
        values, bound = eliminated_values(problem, rough.choice)
        return rough._replace(values=values, bound=bound) if np.isfinite(values).all() else rough
    with suppress(UnprovenError):
        lower = _policy_lower_bound(problem, _brisk_policy(problem, rough.values, options), part)
        top = np.full(problem.size, np.inf)
        for flatness in tolerance * np.array([1e-4, 1e-2, 1e-6, 1e-4, 1e-2, 1e-6]):
            with suppress(UnprovenError):
                upper, choice = _relaxed(problem, lower, flatness, part)
                top = np.minimum(top, upper)
                if np.max(top - lower.values) > tolerance and np.any(choice != lower.choice):
                    lower = _better_of(problem, lower, _policy_lower_bound(problem, choice, part), part)
            bottom = lower.values - lower.bound
            if (bound := float(np.max(top - bottom) / 2 + 4 * EPS * np.abs(bottom).max())) <= tolerance:
                values = (top + bottom) / 2 * problem.acting()
                return rough._replace(values=values, choice=lower.choice, bound=bound, tied=None)
    return rough


def _brisk_policy(problem: SparseMDP, values: Floats, options: SolveOptions) -> Indices:
    """The best under a slight penalty per step. With the advantages as rewards, the search starts from `values`."""
    penalty, advantages = step_penalty(problem), compute_advantages(problem, problem.padded(values))[0]
    iterate = Iterate(problem.with_rewards(advantages - penalty), 0.0, options.progress)
    iterate.enough = penalty / 2
    automatic(iterate)
    return iterate.choice


def _policy_lower_bound(problem: SparseMDP, choice: Indices, options: SolveOptions) -> RawSolution:
    return solve_certified(problem.policy_chain(choice), options, None, two_sided_bound)._replace(choice=choice)


def _better_of(problem: SparseMDP, first: RawSolution, second: RawSolution, options: SolveOptions) -> RawSolution:
    """Taking in each state the action of the policy that is worth more there is at least as good as either."""
    choice = np.where(second.values > first.values + 1e-14, second.choice, first.choice)
    return _policy_lower_bound(problem, choice, options)


def _relaxed(problem: SparseMDP, lower: RawSolution, flatness: float, options: SolveOptions) -> tuple[Floats, Indices]:
    """An upper bound, and a policy that tries to earn it by walking to each region's best way out."""
    merged = collapse(problem, *_level_regions(problem, lower.values, flatness), stops=False)
    relaxed = collapse(merged.problem, *end_components(merged.problem, merged.problem.reward == 0), stops=False)
    # With advantages as rewards, the search starts from the lower bound, and finds what there is to add to it.
    representative, start = relaxed.representative[merged.representative], np.full(problem.size, -np.inf)
    np.maximum.at(start, representative, lower.values)
    start = problem.padded(np.where(relaxed.problem.acting(), start, 0.0))
    upper = solve_certified(relaxed.problem.with_rewards(np.add(*compute_advantages(relaxed.problem, start))), options)
    ways_out = expand(merged.problem, relaxed, upper.choice, None)
    pairs, choice = merged.origin[ways_out[ways_out != NONE]], lower.choice.copy()
    exits = row_ids(problem.first_pair)[pairs]
    choice[exits] = pairs
    attractor_policy(problem, merged.zero_reward_internal, exits, choice)
    return start[representative] + upper.values[representative] + upper.bound, choice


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
