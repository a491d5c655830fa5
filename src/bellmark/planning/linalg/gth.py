"""A policy's values by GTH elimination, which never subtracts, and so is accurate however long episodes are."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import no_unroll
from bellmark._util.arrays import EPS, Floats, Indices
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range
from bellmark.planning.graph.scc import Components, Search, depth_first, follow, is_inside, new_components, new_search

DENSE_SIZE = 200
"""So many states are eliminated even if each leads to all the others."""

_WORK_A_STATE = 600  # multiplications; about half of what SuperLU would take


class EliminatedRows(NamedTuple):
    """For each state of a component that is eliminated: its chances of reaching each later one before it returns."""

    first: Indices
    column: Indices
    chance: Floats
    leaving: Floats  # the chance of leaving the component instead
    earned: Floats  # the reward on the way, and the value of where it leaves to
    share: Floats  # the row at work, by column; all 0 between rows
    pending: Indices  # its columns, in falling order


class Elimination(NamedTuple):
    """All that it takes to evaluate the policy `choice`. Kernels cannot allocate."""

    choice: Indices
    values: Floats
    search: Search
    found: Components
    rows: EliminatedRows
    credit: Indices  # the multiplications that may yet be spent, to which each state adds; and those spent
    longest_row: int  # one that is longer shows that the states are too well connected
    endless: float  # the value of a closed loop that loses


def new_elimination(
    problem: SparseMDP, choice: Indices, values: Floats, dense_size: int = DENSE_SIZE, endless: float = -np.inf
) -> Elimination:
    size, room = problem.size, min(problem.size**2, dense_size**2 + 32 * problem.size)
    first, pending = np.zeros((2, size + 1), np.uint32)
    leaving, earned, share = np.zeros((3, size))
    rows = EliminatedRows(first, np.empty(room, np.uint32), np.empty(room), leaving, earned, share, pending)
    credit = np.array([dense_size**3 // 2, 0])
    return Elimination(choice, values, new_search(problem), new_components(size), rows, credit, dense_size, endless)


def eliminated_values(problem: SparseMDP, choice: Indices) -> tuple[Floats, float]:
    """The values of `choice` at γ = 1, and a bound on their error, which is infinite if elimination is too much work.

    A value is a ratio of sums of products with one chance from each state (the matrix-tree theorem). So a rounding in
    one state's chances, by a factor 1 + ε, moves it by at most 2ε of the value that the rewards' sizes would have.
    """
    states = np.arange(problem.size, dtype=np.uint32)

    def solved(reward: Floats) -> tuple[Floats, float]:
        work = new_elimination(problem, choice, np.zeros(problem.size), 1200)
        search_policy(problem, work, states, states)
        whole = eliminate(problem.with_rewards(reward), work, 0, problem.size) == problem.size
        return work.values, 8 * EPS * float(work.credit[1]) if whole else np.inf

    values, relative = solved(problem.reward)
    # Chances below 1e-308 would be lost, but only in episodes that are as long as these.
    if relative > 1e-3 or solved(-np.ones(len(problem.reward)))[0].min(initial=0.0) < -1e250:
        return values, np.inf
    sizes = relative * np.abs(problem.reward) + (problem.reward_error if len(problem.reward_error) else 0.0)
    return values, -1.01 * float(solved(-sizes)[0].min(initial=0.0))


@kernel
def search_policy(problem: SparseMDP, work: Elimination, members: Indices, starts: Indices) -> int:
    """List the policy's components among those `members` that it reaches from `starts`. Returns where they end."""
    for state in members:
        follow(problem, work.search, state, work.choice[state])
    return depth_first(problem.successor, starts, work.search, work.found, signed(0), len(members))


@kernel
def eliminate(problem: SparseMDP, work: Elimination, first: int, end: int) -> int:
    """Find the values of the states listed from `first` to `end`. Returns `end`, or where it grew too much work."""
    while first < end:
        count = unsigned(work.found.end[unsigned(first)]) - unsigned(first)
        for row in range(count):
            if not _eliminate_state(problem, work, unsigned(first), row):
                return first
        _substitute_back(work, unsigned(first), count)
        first += signed(count)
    return first


@inline
def _eliminate_state(problem: SparseMDP, work: Elimination, first: int, row: int) -> bool:
    """Replace each move to an earlier state by that state's own row (Grassmann, Taksar and Heyman, 1985)."""
    rows, pair, one = work.rows, work.choice[work.found.order[first + row]], unsigned(1)
    away, earned, length, spent = 1.0 - problem.gamma, 0.0, unsigned(0), unsigned(1)
    if pair != NONE:
        earned = problem.reward[unsigned(pair)]
        for outcome in row_range(problem.first_outcome, pair):
            successor, chance = problem.successor[outcome], problem.gamma * problem.probability[outcome]
            spent += one
            if is_inside(work.found, successor, first):
                length = _add(rows, length, unsigned(work.found.place[successor]) - first, chance)
            elif chance > 0:
                away += chance
                earned += chance * work.values[successor] if successor < len(work.found.place) else 0.0
    while length and rows.pending[length - one] <= row:
        length -= one
        earlier = unsigned(rows.pending[length])
        share, rows.share[earlier] = rows.share[earlier], 0.0
        if earlier < row:
            away, earned = away + share * rows.leaving[earlier], earned + share * rows.earned[earlier]
            for entry in row_range(rows.first, earlier):
                length = _add(rows, length, unsigned(rows.column[entry]), share * rows.chance[entry])
            spent += length + one
            if length > work.longest_row:
                break
    total, at = away, unsigned(rows.first[row])
    for position in range(length):
        no_unroll()
        total += rows.share[rows.pending[position]]
    fits = at + length <= len(rows.column) and length <= work.longest_row
    for position in range(length):
        column = rows.pending[position]
        if fits:
            rows.column[at + position], rows.chance[at + position] = column, rows.share[column] / total
        rows.share[column] = 0.0
    if total == 0:  # a closed loop, which pays nothing or loses without end
        away, earned, total = 1.0, work.endless if earned < 0 else 0.0, 1.0
    rows.first[row + one], rows.leaving[row], rows.earned[row] = at + length, away / total, earned / total
    work.credit[0] += _WORK_A_STATE - signed(spent)
    work.credit[1] += signed(spent + length)
    return bool(fits and work.credit[0] >= 0)


@inline
def _add(rows: EliminatedRows, length: int, column: int, chance: float) -> int:
    """Add to the row at work. Returns its new length."""
    if rows.share[column] == 0 and chance > 0:
        at, one = length, unsigned(1)
        while at and rows.pending[at - one] < column:
            rows.pending[at] = rows.pending[at - one]
            at -= one
        rows.pending[at], length = column, length + one
    rows.share[column] += chance
    return length


@inline
def _substitute_back(work: Elimination, first: int, count: int) -> None:
    rows, order = work.rows, work.found.order
    for back in range(count):
        row = count - unsigned(1) - back
        value = rows.earned[row]
        for entry in row_range(rows.first, row):
            no_unroll()
            value += rows.chance[entry] * work.values[order[first + unsigned(rows.column[entry])]]
        work.values[order[first + row]] = value
