"""Gauss-Seidel sweeps through a window that moves outwards from the goals, for grids, mazes and chains.

Each round takes the states in the window whose successors have moved, picks their best actions, and follows those for
several sweeps. A state near the goal is finished before one far away is first looked at.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import fast_kernel, inline, signed, unsigned
from bellmark._jit.intrinsics import select
from bellmark._util.arrays import EPS, Flags, Floats, Indices
from bellmark.planning.core.bellman import sweep_in_place
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import row_range
from bellmark.planning.methods.gauss_seidel.ordering import Goals, find_goals, outward_order
from bellmark.planning.methods.gauss_seidel.packed_rows import ROW, Rows, evaluate, lay_out

_WINDOW_DEPTH = 24  # steps outwards; a slip back by this many is too rare to matter
_SWEEPS_PER_ROUND = 6
_UPDATES_BETWEEN_REPORTS = 3_000_000


class _Window(NamedTuple):
    width: Indices
    values: Floats
    propagated: Floats  # each value as it was when its predecessors were last marked
    stale: Flags
    active: Indices
    policy: NDArray[np.void]  # the rows of the active states' best pairs


def ordered_sweeps(iterate: Iterate) -> None:
    """Gauss-Seidel value iteration (Puterman, section 6.3.3). Needs a goal, and gives up on a random walk."""
    problem = iterate.problem
    is_deterministic = len(problem.successor) == len(problem.reward) and not iterate.iterations
    for sweep in (_sweep_once, _sweep_outwards)[not is_deterministic :]:
        goals = find_goals(problem)
        if goals.estimate.max() > -np.inf:
            iterate.method = "ordered sweeps"
            with iterate.buffers_released():
                values, updates = sweep(iterate, goals)
            iterate.improve_from(problem.padded(values * iterate.acting), iterations=round(updates / len(values)))
        if iterate.done:
            return


def _initial_value(goals: Goals) -> tuple[float, float]:
    """A value to start from, at which a state that is yet to be reached is never preferred; and the values' size."""
    estimate, floor, _ = goals
    lowest, highest = estimate.min(where=estimate > -np.inf, initial=0.0), estimate.max(initial=0.0)
    return floor if floor > -np.inf else lowest - 4 * (highest - lowest), max(highest, -2 * lowest)


def _sweep_once(iterate: Iterate, goals: Goals) -> tuple[Floats, int]:
    """Where nothing is left to chance, each state mostly comes after its best successor, so one pass is exact."""
    problem = iterate.problem
    order, _ = outward_order(problem, iterate.structure.predecessors(), goals.estimate)
    values = problem.padded(np.where(iterate.acting, _initial_value(goals)[0], 0.0))
    sweep_in_place(problem, values, order)
    return values[: problem.size], problem.size


def _sweep_outwards(iterate: Iterate, goals: Goals) -> tuple[Floats, int]:
    problem, size, estimate = iterate.problem, iterate.problem.size, goals.estimate
    graph = iterate.structure.predecessors()
    order, front = outward_order(problem, graph, estimate)
    place = np.empty(size, np.uint32)
    place[order] = np.arange(size, dtype=np.uint32)
    graph = graph._replace(reward=graph.reward[:0].copy(), chance=graph.chance[:0].copy())
    table = lay_out(problem, graph, order, place)
    del graph
    floor, scale = _initial_value(goals)
    # Policy iteration is the alternative. It costs the more the wider the front is, and little with nothing to choose.
    patience = 30 + min(3 * float(front.mean()), size**0.5 / 2) if len(problem.reward) > size else 20
    window = _Window(
        width=_WINDOW_DEPTH * np.minimum(front + 2, size // _WINDOW_DEPTH + 1),
        values=np.zeros(size + 2),
        propagated=np.full(size, -np.inf),
        stale=np.ones(size, np.bool_),
        active=front,
        policy=np.empty(table.longest_policy + 1, ROW),
    )
    window.values[:size] = iterate.values[order] if iterate.iterations else floor
    threshold = 0.45 * iterate.target(scale)
    if problem.gamma < 1 and abs(estimate[order[-1]] - floor) < 100 * iterate.tol:
        threshold *= (1 - problem.gamma) / 4  # the far end looks like a plateau, which would call for a second pass
    begin = furthest = updates = 0
    while begin < size and updates <= patience * (furthest + 1000):
        begin, end, done = _advance(table, window, threshold, begin, min(_UPDATES_BETWEEN_REPORTS, 20_000 + updates))
        furthest, updates = max(furthest, end), updates + done
        iterate.report()
        if begin == size and not goals.recur and window.stale.any():  # else each pass would only add one lap
            begin = 0
    del table
    window.values[furthest:size] = np.maximum(estimate[order[furthest:]], floor)
    return window.values[place], updates


@fast_kernel
def _advance(table: Rows, window: _Window, threshold: float, begin: int, budget: int) -> tuple[int, int, int]:
    """Run rounds until the window passes the last state or `budget` updates are spent. Returns where it stands."""
    size, end, updates = len(window.stale), begin, 0
    while updates < budget:
        while begin < size and not window.stale[begin]:
            begin += 1
        if begin == size:
            return size, size, updates
        end = max(end, min(begin + window.width[min(end, size - 1)], size))
        count = _take_stale(window, begin, end)
        rows = _choose(table, window, count)
        for _ in range(_SWEEPS_PER_ROUND):
            for at in range(rows):
                window.values[window.policy[at]["target"]] = evaluate(table, window.policy[at], window.values)
        # States far behind wait for the next pass, which gathers many such corrections into one wave.
        lowest = _mark_predecessors(table, window, count, threshold)
        begin = min(begin, max(lowest, end - 2 * signed(window.width[end - 1]), 0))
        updates += signed(count) + 4
    return begin, end, updates


@inline
def _take_stale(window: _Window, begin: int, end: int) -> int:
    count = unsigned(0)
    for state in range(unsigned(begin), unsigned(end)):
        window.active[count] = state
        count += unsigned(window.stale[state])
        window.stale[state] = False
    return count


@inline
def _choose(table: Rows, window: _Window, count: int) -> int:
    """Back up each active state, and copy out the rows of its best pair. Returns how many rows those are."""
    values, spare, copied, one = window.values, len(window.stale) + 1, unsigned(0), unsigned(1)
    for position in range(count):
        state = window.active[position]
        best, last = -np.inf, unsigned(0)
        for at in row_range(table.first, state):
            value = evaluate(table, table.rows[at], values)
            if table.rows[at]["target"] == spare:
                values[spare], value = value, -np.inf
            last, best = select(value > best, at, last), select(value > best, value, best)
        if best > -np.inf:
            values[state], first = best, last
            while first > table.first[state] and table.rows[first - one]["target"] == spare:
                first -= one
            while first < last:
                window.policy[copied] = table.rows[first]
                first, copied = first + one, copied + one
            window.policy[copied] = table.rows[last]
            copied += one
    return copied


@inline
def _mark_predecessors(table: Rows, window: _Window, count: int, threshold: float) -> int:
    """Make stale the predecessors of each state that has moved. Returns the first of those."""
    moved, lowest = unsigned(0), np.uint32(len(window.stale))
    for position in range(count):
        state = window.active[position]
        value, before = window.values[state], window.propagated[state]
        moves = abs(value - before) > max(threshold, 4 * EPS * abs(value))
        window.propagated[state], window.active[moved] = select(moves, value, before), state
        moved += unsigned(moves)
    for position in range(moved):
        for group in row_range(table.first_group, window.active[position]):
            for member in range(unsigned(4)):
                predecessor = table.predecessors[unsigned(4) * group + member]
                window.stale[predecessor], lowest = True, min(lowest, predecessor)
    return signed(lowest)
