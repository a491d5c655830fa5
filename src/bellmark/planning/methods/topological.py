"""Solving one strongly connected component after another, each once all that it leads to is solved.

This is topological value iteration (Dai and Goldsmith, 2007), with policy iteration inside each component.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import no_unroll, prefetch, select
from bellmark._util.arrays import EPS, Floats, Indices, frozen
from bellmark.planning.core.bellman import action_value
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, prefetch_outcomes, row_range
from bellmark.planning.graph.cut_out import cut_out
from bellmark.planning.graph.scc import Components, batch, is_inside, largest_size
from bellmark.planning.linalg.gth import DENSE_SIZE, Elimination, eliminate, new_elimination, search_policy

_ENDLESS = -1e200  # finite, so that a smaller chance of a closed loop counts as an improvement
_NOISE, _TINY = 64 * EPS, 1e-300
_SWEEPS_AN_EVALUATION = 8  # about what one costs
_MOST_ROUNDS = 60
_SWEEPS_A_HAND_OVER, _OUTCOMES_A_HAND_OVER = 60, 1_500_000  # about what it costs to solve a component as a whole
_STATES_BETWEEN_REPORTS = 500_000

type WholeSolver = Callable[[SparseMDP], tuple[Floats, Indices]]


class Decomposition(NamedTuple):
    """A problem with its components, how well to solve it, and the arrays to fill in."""

    problem: SparseMDP
    found: Components
    values: Floats  # padded
    choice: Indices
    accuracy: float  # the residual that will do
    spare: float  # if not 0, the values are to be an upper bound, and each move earns this much more
    is_warm: bool = False  # whether `values` already hold an estimate to start from


class _Part(NamedTuple):
    """A component as a problem of its own, copied so that each of its many sweeps reads memory in order.

    A pair is taken until it leaves its state. What it then does outside the component, or loses to γ, is an ending.
    """

    problem: SparseMDP
    writable: SparseMDP  # the same arrays; kernels are compiled for read-only ones
    origin: Indices  # per pair
    states: Indices  # 0, 1, 2, …
    swept: Floats  # the values to go back to if elimination is given up half way
    work: Elimination


def by_components(task: Decomposition, solve_whole: WholeSolver, report: Callable[[], None]) -> int:
    """Returns the most rounds that a component took. Those too hard to eliminate are handed to `solve_whole`."""
    problem, size, part = task.problem, task.problem.size, _room_for_any_part(task.problem, largest_size(task.found))
    first = most_rounds = 0
    while first < size:
        last = min(first + _STATES_BETWEEN_REPORTS, size)
        first, rounds = _solve_components(task, part, first, last)
        most_rounds = max(most_rounds, rounds)
        if first < last:
            members = batch(task.found, first)
            hard, pairs = cut_out(problem, members, task.values)
            task.values[members], chosen = solve_whole(hard.with_rewards(hard.reward + task.spare))
            task.choice[members] = np.append(pairs, NONE)[chosen]
            first += len(members)
        report()
    return most_rounds


def _room_for_any_part(problem: SparseMDP, size: int) -> _Part:
    """For components of up to `size` states. Only the pages that are written take up memory."""
    pairs, outcomes = len(problem.reward), len(problem.successor) + len(problem.reward)
    first_pair, first_outcome, successor, origin = (np.empty(n + 1, np.uint32) for n in (size, pairs, outcomes, pairs))
    room = SparseMDP(first_pair, first_outcome, successor, np.empty(outcomes), np.empty(pairs), 1.0, np.empty(0), True)
    work = new_elimination(room, np.empty(size, np.int64), room.padded(), endless=_ENDLESS)
    readable = room.with_transitions(*room[1:4]).with_rewards(room.reward)
    readable = readable._replace(first_pair=frozen(first_pair, np.uint32))
    return _Part(readable, room, origin, np.arange(size, dtype=np.uint32), np.empty(size), work)


@kernel
def _solve_components(task: Decomposition, part: _Part, first: int, last: int) -> tuple[int, int]:
    """Returns where it stopped, which is before `last` if a component was too hard, and the most rounds."""
    most_rounds, order, work = 1, task.found.order, part.work
    while first < last:
        end = signed(task.found.end[unsigned(first)])
        if end == first + 1:
            _prefetch_ahead(task.problem, order, first)
            _solve_alone(task, order[unsigned(first)])
        else:
            best_way_out, pays_inside = _copy_component(task, part, first, end)
            states, rounds = part.states[: end - first], 1
            for state in states:
                work.values[state] = task.values[order[first + state]] if task.is_warm else best_way_out + task.spare
            if pays_inside or not task.spare:  # else no backup raises that constant, however long episodes are
                rounds = _policy_iteration(part, states, task.accuracy)
            if rounds == 0:
                break
            for state in states:
                original = order[first + state]
                task.values[original], task.choice[original] = work.values[state], part.origin[work.choice[state]]
            most_rounds = max(most_rounds, rounds)
        first = end
    return first, most_rounds


@inline
def _prefetch_ahead(problem: SparseMDP, order: Indices, position: int) -> None:
    """Where states come in no order in memory, each takes three loads that wait for one another."""
    last = len(order) - 1
    if abs(signed(order[unsigned(min(position + 4, last))]) - signed(order[unsigned(position)])) > 8:
        prefetch(problem.first_pair, order[unsigned(min(position + 12, last))])
        pair = problem.first_pair[order[unsigned(min(position + 8, last))]]
        prefetch(problem.first_outcome, pair)
        prefetch(problem.reward, pair)
        prefetch_outcomes(problem, problem.first_pair[order[unsigned(min(position + 4, last))]])


@inline
def _solve_alone(task: Decomposition, state: int) -> None:
    best, best_pair = -np.inf, task.choice[state]
    for pair in row_range(task.problem.first_pair, state):
        value = action_value(task.problem, task.values, state, pair, 0.0)
        better = (value > best) | ((value == best) & (signed(pair) == task.choice[state]))
        best, best_pair = select(better, value, best), select(better, signed(pair), best_pair)
    if best > -np.inf:
        task.values[state], task.choice[state] = best + task.spare, best_pair


@inline
def _copy_component(task: Decomposition, part: _Part, first: int, end: int) -> tuple[float, bool]:
    """Returns the most that leaving the component is worth, and whether any pair earns something for staying."""
    problem, copy, gamma, ending = task.problem, part.writable, task.problem.gamma, len(part.states)
    best_way_out, pays_inside, pairs, at, one = -np.inf, False, unsigned(0), unsigned(0), unsigned(1)
    copy.first_pair[0] = copy.first_outcome[0] = 0
    for position in range(first, end):
        _prefetch_ahead(problem, task.found.order, position)
        state, row = task.found.order[unsigned(position)], unsigned(position - first)
        part.work.choice[row] = pairs
        for pair in row_range(problem.first_pair, state):
            if problem.reward[pair] == -np.inf:
                continue
            begin, earned, leaving, inside = at, problem.reward[pair], 1.0 - gamma, 0.0
            for outcome in row_range(problem.first_outcome, pair):
                no_unroll()
                successor, chance = problem.successor[outcome], gamma * problem.probability[outcome]
                if not is_inside(task.found, successor, first):
                    earned, leaving = earned + chance * task.values[successor], leaving + chance
                elif successor != state:
                    copy.successor[at], copy.probability[at] = task.found.place[successor] - first, chance
                    at, inside = at + one, inside + chance
            if leaving > 0:
                copy.successor[at], copy.probability[at] = ending, leaving
                at, best_way_out = at + one, max(best_way_out, earned / leaving)
            pays_inside |= (leaving == 0) & (earned > 0)
            moving = leaving + inside
            if moving > 0:
                for outcome in range(begin, at if moving != 1 else begin):
                    no_unroll()
                    copy.probability[outcome] /= moving
                if signed(pair) == task.choice[state]:
                    part.work.choice[row] = pairs
                copy.reward[pairs], part.origin[pairs] = earned / moving + task.spare, pair
                pairs += one
                copy.first_outcome[pairs] = at
        copy.first_pair[row + one] = pairs
    return best_way_out, pays_inside


@inline
def _policy_iteration(part: _Part, states: Indices, accuracy: float) -> int:
    """Improve the policy by Gauss-Seidel sweeps, and evaluate it by elimination unless they are about to converge.

    Returns the rounds, or 0 if it gave up.
    """
    problem, work = part.problem, part.work
    count, can_eliminate, rounds, sweeps, at_first = len(states), True, 1, 0, 0.0
    most_sweeps = _SWEEPS_A_HAND_OVER + _OUTCOMES_A_HAND_OVER / problem.first_outcome[problem.first_pair[count]]
    while rounds < _MOST_ROUNDS:
        excess, switched = _improve(problem, count, work.values, work.choice, accuracy)
        if excess <= 1:
            return rounds
        at_first, sweeps = np.log(excess) if sweeps == 0 else at_first, sweeps + 1
        progress = at_first - np.log(excess)  # since the last evaluation
        to_go = np.log(excess) / progress * (sweeps - 1) if progress > 0 else np.inf
        if can_eliminate:
            if sweeps < 2 + switched or sweeps + to_go < _SWEEPS_AN_EVALUATION:
                continue
            search_policy(problem, work, states, states)
            work.credit[0] = min(max(work.credit[0], 0), DENSE_SIZE**3)
            for state in states:
                part.swept[state] = work.values[state]
            can_eliminate, rounds, sweeps = eliminate(problem, work, signed(0), count) == count, rounds + 1, 0
            for state in states[: 0 if can_eliminate else count]:
                work.values[state] = part.swept[state]
        elif sweeps > _SWEEPS_AN_EVALUATION and sweeps + to_go > most_sweeps:
            break
    return 0


@kernel
def _improve(problem: SparseMDP, count: int, values: Floats, choice: Indices, accuracy: float) -> tuple[float, bool]:
    """A sweep in which each state keeps its choice unless another is surely better.

    Returns the greatest move of a value, over what `accuracy` and rounding allow, and whether any choice changed.
    """
    excess, switched = 0.0, False
    for state in range(unsigned(count)):
        best, best_pair, own = -np.inf, choice[state], -np.inf
        for pair in row_range(problem.first_pair, state):
            value = problem.reward[pair]
            for outcome in row_range(problem.first_outcome, pair):
                no_unroll()
                value += problem.probability[outcome] * values[problem.successor[outcome]]
            own = select(signed(pair) == choice[state], value, own)
            best_pair, best = select(value > best, signed(pair), best_pair), select(value > best, value, best)
        noise = _NOISE * (abs(best) + abs(problem.reward[unsigned(best_pair)]))
        excess = max(excess, abs(best - values[state]) / (accuracy + 2 * noise + _TINY))
        if own < best - noise:
            choice[state], own, switched = best_pair, best, True
        # Equal values stay equal, which lets the proof pass over the moves between them.
        values[state] = select(abs(own - values[state]) > noise / 16, own, values[state])
    return excess, switched
