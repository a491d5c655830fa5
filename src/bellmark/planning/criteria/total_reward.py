"""The total reward, at γ = 1, by reduction to a stochastic shortest path problem."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bellmark._util.arrays import row_ids
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.core.structure import Structure
from bellmark.planning.criteria.average_reward import bound_gains
from bellmark.planning.criteria.extreme_values import extreme_values
from bellmark.planning.criteria.two_sided_bound import two_sided_bound
from bellmark.planning.graph.cut_out import cut_out
from bellmark.planning.graph.end_components import end_components
from bellmark.planning.graph.quotient import Quotient, collapse, expand
from bellmark.planning.graph.reachability import sure_to_end
from bellmark.planning.linalg.gth import DENSE_SIZE
from bellmark.planning.solve_certified import RawSolution, SolveOptions, solve_certified


def total_optimum(problem: SparseMDP, states: Labels, options: SolveOptions) -> RawSolution:
    """Solve for the states whose values the graph does not decide."""
    structure = Structure(problem)
    # Small components are solved in less time than the searches would take.
    extremes = None if problem.size > DENSE_SIZE and structure.small_components else extreme_values(structure)
    if extremes is None or 8 * extremes.error > options.allowed(float(np.abs(extremes.values).max())):
        return _without_free_cycles(structure, states.__getitem__, options)
    known, values, choice, error = extremes
    answer = RawSolution(values[: problem.size], choice, error, "graph search", 0)
    if len(rest := np.flatnonzero(~known & problem.acting())):
        part, pairs = cut_out(problem, rest, values)
        tighter = replace(options, tol=options.tol and options.tol - error)
        solved = _without_free_cycles(Structure(part), lambda state: states[rest[state]], tighter)
        values[rest], choice[rest] = solved.values, pairs[solved.choice]
        answer = solved._replace(values=answer.values, choice=choice, bound=solved.bound + error, tied=None)
    return answer


def _without_free_cycles(structure: Structure, label: Callable[[int], object], options: SolveOptions) -> RawSolution:
    """Collapse the zero-reward end components, refuse those that gain, and set the dead ends aside."""
    problem = structure.problem
    if structure.ssp_constants is not None:
        return _without_dead_ends(structure, options)
    # Only a cycle with a step that pays could gain. If there is none, only the cycles that are free matter.
    pays = problem.reward > 0
    pays[structure.endings[0]] = False
    may_gain = bool(pays.any())
    component, inside = end_components(problem, may_gain or problem.reward == 0, structure.on_cycle)
    if not inside.any():
        return _without_dead_ends(structure, options)
    if may_gain:
        component, inside = end_components(problem, inside & (problem.reward == 0))
    quotient = collapse(problem, component, inside, stops=True)
    if may_gain:
        _refuse_unbounded_total(problem, quotient, label)
    answer = _without_dead_ends(Structure(quotient.problem), options)
    values = answer.values[quotient.representative]
    return answer._replace(values=values, choice=expand(problem, quotient, answer.choice, answer.tied), tied=None)


def _without_dead_ends(structure: Structure, options: SolveOptions) -> RawSolution:
    """Every cycle loses, so a state that is not sure to end the episode is worth −∞."""
    problem = region = structure.problem
    safe = acting = problem.acting()
    if not structure.can_all_end():
        safe, allowed = sure_to_end(problem)
        structure = Structure(region := problem.restricted(allowed))
    dead = acting & ~safe
    if safe.any():
        answer = solve_certified(region, options, structure, two_sided_bound)
    else:
        answer = RawSolution(np.zeros(problem.size), np.full(problem.size, NONE), 0.0, "graph search", 0)
    answer.values[dead], answer.choice[dead] = -np.inf, problem.first_pair[:-1][dead]
    return answer


def _refuse_unbounded_total(problem: SparseMDP, quotient: Quotient, label: Callable[[int], object]) -> None:
    merged = quotient.problem
    pays = (merged.reward > 0) & ~merged.is_ending()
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
    state, breaks_even = label(row_ids(problem.first_pair)[pair]), "breaks even through rewards that are not 0"
    fault = "gains without end" if low[worst] > 0 else f"{breaks_even}, so its total never settles"
    raise BellmarkError(
        f"With gamma 1 the total is not defined: a cycle through state {state!r} {fault}. "
        "Use a gamma below 1, a horizon or the average reward, or correct the rewards on the cycle."
    )
