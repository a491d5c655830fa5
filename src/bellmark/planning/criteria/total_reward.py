"""The total reward, at γ = 1, where cycles and dead ends have to be dealt with before anything converges."""

from typing import NoReturn

import numpy as np

from bellmark._util.arrays import row_ids
from bellmark.errors import BellmarkError, UnprovenError
from bellmark.labels import Labels
from bellmark.planning.core.iterate import ssp_constants
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.criteria.average_reward import bound_gains
from bellmark.planning.criteria.two_sided_bound import two_sided_bound
from bellmark.planning.graph.quotient import Collapsed, collapse, expand
from bellmark.planning.graph.reachability import almost_sure_reach, end_components
from bellmark.planning.solve_certified import RawSolution, SolveOptions, solve_certified


def total_optimum(problem: SparseMDP, states: Labels, request: SolveOptions) -> RawSolution:
    if ssp_constants(problem) is not None:
        return _without_dead_ends(problem, request)
    component, idle = end_components(problem, problem.reward == 0)
    collapsed = collapse(problem, component, idle, stops=True)
    _refuse_endless_gain(problem, collapsed, states)
    answer = _without_dead_ends(collapsed.problem, request)
    return answer._replace(values=answer.values[collapsed.leader], choice=expand(problem, collapsed, answer), tied=None)


def _without_dead_ends(problem: SparseMDP, request: SolveOptions) -> RawSolution:
    """Every cycle loses, so a state that is not sure to end the episode is worth −∞."""
    region, safe, *graph = almost_sure_reach(problem)
    dead = ~safe & (np.diff(problem.first_pair) > 0)
    if safe.any():
        try:
            answer = solve_certified(region, request, graph.pop())
        except UnprovenError:
            rescued = None if request.name else two_sided_bound(region, request)
            if rescued is None:
                raise
            answer = rescued
    else:
        answer = RawSolution(np.zeros(problem.size), np.full(problem.size, NONE), 0.0, "graph search", 0)
    answer.values[dead], answer.choice[dead] = -np.inf, problem.first_pair[:-1][dead]
    return answer


def _refuse_endless_gain(problem: SparseMDP, collapsed: Collapsed, states: Labels) -> None:
    merged = collapsed.problem
    pays = merged.reward > 0
    pays[merged.endings()[0]] = False
    if not pays.any():
        return
    component, inside = end_components(merged, np.ones(len(pays), np.bool_))
    state_of = row_ids(merged.first_pair)
    inside &= np.isin(component, component[state_of[inside & pays]])[state_of]
    if not inside.any():
        return
    search, groups, low, high = bound_gains(
        merged.restricted(inside), component, SolveOptions(), lambda low, high: low.max() > 0 or high.max() < 0
    )
    if high.max() < 0:
        return
    worst = np.argmax(low if low.max() > 0 else high)
    followed = np.zeros(len(pays), np.bool_)
    followed[search.choice[component == groups[worst]]] = True
    cycle = np.flatnonzero(end_components(merged, followed)[1])
    pair = collapsed.origin[cycle[np.argmax(merged.reward[cycle])]]
    _refuse_cycle(states[row_ids(problem.first_pair)[pair]], gains=low[worst] > 0)


def _refuse_cycle(state: object, *, gains: bool) -> NoReturn:
    fault = "gains without end" if gains else "breaks even through rewards that are not 0, so its total never settles"
    raise BellmarkError(
        f"With gamma 1 the total is not defined: a cycle through state {state!r} {fault}. "
        "Use a gamma below 1, a horizon or the average reward, or correct the rewards on the cycle."
    )
