"""The best reward per step in the long run."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import EPS, Flags, Floats, Indices, row_ids
from bellmark.errors import BellmarkError
from bellmark.model.mdp import MDP
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.residuals import advantages
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.reachability import almost_sure_reach, end_components
from bellmark.planning.solve_certified import DEFAULT_TOL, RawSolution, SolveOptions


class Gains(NamedTuple):
    """Relative values, and per group the bounds that their residuals put on its best gain."""

    search: Iterate
    groups: Indices
    low: Floats
    high: Floats


def bound_gains(
    problem: SparseMDP, group: Indices, request: SolveOptions, enough: Callable[[Floats, Floats], object]
) -> Gains:
    """Narrow the gain of each group of states, none of which leads to another, until rounding or `enough` stops it.

    For any values h, the best gain lies between the least and the greatest residual of h. Each step adds to h the
    discounted value of its advantages, with a discount ever nearer 1. Unlike plain sweeps, that is not troubled by
    periodic or slowly mixing chains.
    """
    search = Iterate(problem, 0.0)
    states, state_of = np.flatnonzero(search.acting), row_ids(problem.first_pair)
    groups, first, member = np.unique(group[states], return_index=True, return_inverse=True)
    previous, width, leak = np.inf, np.inf, 1e-2
    report = request.progress
    progress = None if report is None else lambda method, _: report(method, width / 2)
    for _ in range(30):
        gains, errors = advantages(problem, search.values)
        low = np.full(len(groups), 0.0 if search.ends else np.inf)
        high = -low
        np.minimum.at(low, member, (gains - errors)[search.choice[states]])
        np.maximum.at(high, member, np.maximum.reduceat(gains + errors, problem.first_pair[states]))
        width = float(np.max(high - low))
        stalled = width > 0.9 * previous and leak < 1e-11
        if stalled or width <= 8 * (search.rounding + EPS * search.scale) or enough(low, high):
            break
        centre = np.zeros(problem.size)
        centre[states] = 0.0 if search.ends else ((low + high) / 2)[member]
        step = Iterate(problem.with_rewards(gains - centre[state_of], gamma=1 - leak), width * 1e-3 / leak, progress)
        step.method = request.name or step.method
        request.method(step)
        values = search.values + (1 - leak) * step.values
        if not search.ends:
            values[states] -= values[states[first]][member]
        search.method = step.method
        search.set_values(values, iterations=step.iterations)
        if previous == np.inf or width > previous / 30:
            leak = max(leak / 100, 1e-12)
        previous = width
    return Gains(search, groups, low, high)


def average_optimum(mdp: MDP, request: SolveOptions) -> tuple[RawSolution, float]:
    """Relative values and the gain. An episode that has ended earns 0 a step."""
    mdp.refuse_undeclared_edges()
    problem, aim = SparseMDP.of(mdp, 1.0), request.aim
    aim = min(aim, DEFAULT_TOL * _typical_reward(problem))
    component, inside = end_components(problem, np.ones(len(problem.reward), np.bool_))
    ending = np.zeros(len(problem.reward), np.bool_)
    ending[problem.endings()[0]] = True
    if ending.any() or mdp.terminal.any() or len(np.unique(component[component != NONE])) > 1:
        problem = _refuse_unequal_gains(mdp, problem, component, inside, ending, replace(request, tol=aim))
    search, _, (low,), (high,) = bound_gains(
        problem, np.zeros(problem.size, np.int64), request, lambda low, high: high[0] - low[0] <= aim * 1e-3
    )
    gain = 0.0 if search.ends else (low + high) / 2
    bound = max(high - gain, gain - low) * (1 + 4 * EPS)
    request.require_bound(bound, max(search.scale if bound <= 100 * EPS * search.scale else 0.0, abs(gain)))
    values = search.values[: problem.size]
    if not search.ends:
        values = (values - values @ mdp.start_probabilities) * search.acting
    return RawSolution(values, search.choice, float(bound), search.method, search.iterations), float(gain)


def _typical_reward(problem: SparseMDP) -> float:
    """The scale on which gains are told apart. Each size counts once, or a penalty on many pairs would set it."""
    sizes = np.unique(np.abs(problem.reward[problem.reward != 0]))
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 1.0


def _refuse_unequal_gains(
    mdp: MDP, problem: SparseMDP, component: Indices, inside: Flags, ending: Flags, request: SolveOptions
) -> SparseMDP:
    """The gain is the same everywhere just if every state is sure to reach a best end component. Ending is one too.

    Returns the problem without its endings, unless they are as good as anything.
    """
    top, best_state, goals = -np.inf, 0, np.zeros(problem.size, np.bool_)
    if inside.any():
        _, groups, low, high = bound_gains(
            problem.restricted(inside),
            component,
            SolveOptions(progress=request.progress),
            lambda low, high: np.max(high - low) <= request.aim / 8 and not low.max() <= 0 < high.max(),
        )
        top, best_state = low.max(), groups[np.argmax(low)]
    # However small, a gain that is passed over for an ending would make the relative values grow without end.
    if top > 0 or not (ending.any() or mdp.terminal.any()):
        problem, fine = problem.restricted(~ending), np.zeros(problem.size, np.bool_)
        best = f"{mdp.to_user_sign(top):.6g} a step from state {mdp.states[best_state]!r}"
    else:
        top, fine, best = 0.0, mdp.terminal, "0 a step where the episode can be ended"
    if inside.any():
        goals = np.isin(component, groups[high >= top - request.aim / 2])
    safe = almost_sure_reach(problem, goals)[1] | fine
    if not safe.all():
        stuck = ~safe & ((component != NONE) | mdp.terminal)
        raise BellmarkError(
            f"The best average depends on the start: it is {best}, but worse from state "
            f"{mdp.states[np.argmax(stuck if stuck.any() else ~safe)]!r}. "
            "Give gamma in place of average, or solve each closed part of the model alone."
        )
    return problem
