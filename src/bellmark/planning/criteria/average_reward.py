"""The best reward per step in the long run."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import EPS, Flags, Floats, Indices, row_ids
from bellmark.errors import BellmarkError
from bellmark.model.mdp import MDP
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.residuals import compute_advantages
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.end_components import end_components
from bellmark.planning.graph.reachability import sure_to_end
from bellmark.planning.solve_certified import DEFAULT_TOL, RawSolution, SolveOptions


class GainBounds(NamedTuple):
    """Relative values, and per component the bounds that their residuals put on its best gain."""

    iterate: Iterate
    components: Indices
    low: Floats
    high: Floats


def bound_gains(
    problem: SparseMDP, component: Indices, options: SolveOptions, enough: Callable[[Floats, Floats], object]
) -> GainBounds:
    """Narrow the gain of each component, none of which leads to another, until rounding or `enough` stops it.

    For any values h, the best gain lies between the least and the greatest residual of h (Puterman, section 8.5).
    Each step adds to h the discounted value of its advantages, with a discount ever nearer 1. Unlike relative value
    iteration, that is not troubled by periodic or slowly mixing chains.
    """
    iterate = Iterate(problem, 0.0)
    states, state_of = np.flatnonzero(iterate.acting), row_ids(problem.first_pair)
    components, first, member = np.unique(component[states], return_index=True, return_inverse=True)
    previous, width, one_minus_gamma = np.inf, np.inf, 1e-2
    report = options.progress
    progress = None if report is None else lambda method, _: report(method, width / 2)
    for _ in range(30):
        advantages, errors = compute_advantages(problem, iterate.values)
        low = np.full(len(components), 0.0 if iterate.ends else np.inf)
        high = -low
        np.minimum.at(low, member, (advantages - errors)[iterate.choice[states]])
        np.maximum.at(high, member, np.maximum.reduceat(advantages + errors, problem.first_pair[states]))
        width = float(np.max(high - low))
        stalled = width > 0.9 * previous and one_minus_gamma < 1e-11
        if stalled or width <= 8 * (iterate.rounding + EPS * iterate.scale) or enough(low, high):
            break
        midpoint = np.zeros(problem.size)
        midpoint[states] = 0.0 if iterate.ends else ((low + high) / 2)[member]
        shaped = problem.with_rewards(advantages - midpoint[state_of], gamma=1 - one_minus_gamma)
        step = Iterate(shaped, width * 1e-3 / one_minus_gamma, progress)
        step.method = options.name or step.method
        options.method(step)
        values = iterate.values + (1 - one_minus_gamma) * step.values
        if not iterate.ends:
            values[states] -= values[states[first]][member]
        iterate.method = step.method
        iterate.improve_from(values, iterations=step.iterations)
        if previous == np.inf or width > previous / 30:
            one_minus_gamma = max(one_minus_gamma / 100, 1e-12)
        previous = width
    return GainBounds(iterate, components, low, high)


def average_optimum(mdp: MDP, options: SolveOptions) -> tuple[RawSolution, float]:
    """Relative values and the gain. An episode that has ended earns 0 a step."""
    mdp.refuse_undeclared_edges()
    problem = SparseMDP.of(mdp, 1.0)
    tolerance = min(options.tolerance, DEFAULT_TOL * _typical_reward(problem))
    (component, inside), ending = end_components(problem), problem.is_ending()
    if ending.any() or mdp.terminal.any() or len(np.unique(component[component != NONE])) > 1:
        problem = _refuse_unequal_gains(mdp, problem, component, inside, ending, replace(options, tol=tolerance))
    iterate, _, (low,), (high,) = bound_gains(
        problem, np.zeros(problem.size, np.int64), options, lambda low, high: high[0] - low[0] <= tolerance * 1e-3
    )
    gain = 0.0 if iterate.ends else (low + high) / 2
    bound = max(high - gain, gain - low) * (1 + 4 * EPS)
    options.require_bound(bound, max(iterate.scale if bound <= 100 * EPS * iterate.scale else 0.0, abs(gain)))
    values = iterate.values[: problem.size]
    if not iterate.ends:
        values = (values - values @ mdp.start_probabilities) * iterate.acting
    return RawSolution(values, iterate.choice, float(bound), iterate.method, iterate.iterations), float(gain)


def _typical_reward(problem: SparseMDP) -> float:
    """The scale on which gains are told apart. Each size counts once, or a penalty on many pairs would set it."""
    sizes = np.unique(np.abs(problem.reward[problem.reward != 0]))
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 1.0


def _refuse_unequal_gains(
    mdp: MDP, problem: SparseMDP, component: Indices, inside: Flags, ending: Flags, options: SolveOptions
) -> SparseMDP:
    """The gain is the same everywhere just if every state is sure to reach a best end component. Ending is one too.

    Returns the problem without its endings, unless they are as good as anything.
    """
    top, best_state, goals = -np.inf, 0, np.zeros(problem.size, np.bool_)
    if inside.any():

        def enough(low: Floats, high: Floats) -> object:
            return np.max(high - low) <= options.tolerance / 8 and not low.max() <= 0 < high.max()

        plain = SolveOptions(progress=options.progress)
        _, components, low, high = bound_gains(problem.restricted(inside), component, plain, enough)
        top, best_state = low.max(), components[np.argmax(low)]
    # However small, a gain that is passed over for an ending would make the relative values grow without end.
    if top > 0 or not (ending.any() or mdp.terminal.any()):
        problem, fine = problem.restricted(~ending), np.zeros(problem.size, np.bool_)
        best = f"{mdp.to_user_sign(top):.6g} a step from state {mdp.states[best_state]!r}"
    else:
        top, fine, best = 0.0, mdp.terminal, "0 a step where the episode can be ended"
    if inside.any():
        goals = np.isin(component, components[high >= top - options.tolerance / 2])
    safe = sure_to_end(problem, goals)[0] | fine
    if not safe.all():
        stuck = ~safe & ((component != NONE) | mdp.terminal)
        raise BellmarkError(
            f"The best average depends on the start: it is {best}, but worse from state "
            f"{mdp.states[np.argmax(stuck if stuck.any() else ~safe)]!r}. "
            "Give gamma in place of average, or solve each closed part of the model alone."
        )
    return problem
