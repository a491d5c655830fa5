"""The total reward, at γ = 1, by reduction to a stochastic shortest path problem."""

import numpy as np

from bellmark._util.arrays import row_ids
from bellmark.errors import BellmarkError, UnprovenError
from bellmark.labels import Labels
from bellmark.planning.core.iterate import ssp_constants
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.criteria.average_reward import bound_gains
from bellmark.planning.criteria.two_sided_bound import two_sided_bound
from bellmark.planning.graph.end_components import end_components
from bellmark.planning.graph.quotient import Quotient, collapse, expand
from bellmark.planning.graph.reachability import almost_sure_reach
from bellmark.planning.solve_certified import RawSolution, SolveOptions, solve_certified


def total_optimum(problem: SparseMDP, states: Labels, options: SolveOptions) -> RawSolution:
    """Collapse the zero-reward end components, refuse those that gain, and set the dead ends aside."""
    if ssp_constants(problem) is not None:
        return _without_dead_ends(problem, options)
    quotient = collapse(problem, *end_components(problem, problem.reward == 0), stops=True)
    _refuse_unbounded_total(problem, quotient, states)
    answer = _without_dead_ends(quotient.problem, options)
    values = answer.values[quotient.representative]
    return answer._replace(values=values, choice=expand(problem, quotient, answer), tied=None)


def _without_dead_ends(problem: SparseMDP, options: SolveOptions) -> RawSolution:
    """Every cycle loses, so a state that is not sure to end the episode is worth −∞."""
    region, safe, *graph = almost_sure_reach(problem)
    dead = ~safe & (np.diff(problem.first_pair) > 0)
    if safe.any():
        try:
            answer = solve_certified(region, options, graph.pop())
        except UnprovenError:
            if options.name or (bounded := two_sided_bound(region, options)) is None:
                raise
            answer = bounded
    else:
        answer = RawSolution(np.zeros(problem.size), np.full(problem.size, NONE), 0.0, "graph search", 0)
    answer.values[dead], answer.choice[dead] = -np.inf, problem.first_pair[:-1][dead]
    return answer


def _refuse_unbounded_total(problem: SparseMDP, quotient: Quotient, states: Labels) -> None:
    merged = quotient.problem
    pays = (merged.reward > 0) & ~merged.is_ending()
    if not pays.any():
        return
    component, inside = end_components(merged)
    state_of = row_ids(merged.first_pair)
    inside &= np.isin(component, component[state_of[inside & pays]])[state_of]
    if not inside.any():
        return
    iterate, components, low, high = bound_gains(
        merged.restricted(inside), component, SolveOptions(), lambda low, high: low.max() > 0 or high.max() < 0
    )
    if high.max() < 0:
        return
    worst = np.argmax(low if low.max() > 0 else high)
    followed = np.zeros(len(pays), np.bool_)
    followed[iterate.choice[component == components[worst]]] = True
    cycle = np.flatnonzero(end_components(merged, followed)[1])
    pair = quotient.origin[cycle[np.argmax(merged.reward[cycle])]]
    state, breaks_even = states[row_ids(problem.first_pair)[pair]], "breaks even through rewards that are not 0"
    fault = "gains without end" if low[worst] > 0 else f"{breaks_even}, so its total never settles"
    raise BellmarkError(
        f"With gamma 1 the total is not defined: a cycle through state {state!r} {fault}. "
        "Use a gamma below 1, a horizon or the average reward, or correct the rewards on the cycle."
    )
