"""A small policy's values by an elimination that never subtracts, and so is accurate however long episodes are."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import no_unroll
from bellmark._util.arrays import EPS, Flags, Floats, Indices
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range

MAX_STATES = 1200


class Workspace(NamedTuple):
    values: Floats
    matrix: Floats
    marked: Flags
    choice: Indices
    earlier: Indices  # the choice before this one
    queue: Indices
    place: Indices  # per state: its position in `queue`
    group_size: Indices  # at the position where a group begins
    low: Indices  # per state: NONE until it is reached; then the earliest of those `waiting` that it leads back to
    waiting: Indices
    path: Indices
    cursor: Indices  # per state on the `path`: the outcome to go on from


def new_workspace(states: int, matrix_size: int) -> Workspace:
    values, matrix = np.zeros(states), np.empty((matrix_size, matrix_size + 2))
    return Workspace(values, matrix, np.empty(states, np.bool_), *np.empty((9, states), np.int64))


def eliminated_values(problem: SparseMDP, choice: Indices) -> tuple[Floats, float]:
    """The values of `choice` at γ = 1, and a bound on their error, which is infinite past `MAX_STATES`.

    A value is a ratio of sums of products of n chances (the matrix-tree theorem), so chances that are off by a factor
    1 + ε move it by at most 2nε of the value that the rewards' sizes would have. Each of the n steps rounds that way.
    """
    states = np.flatnonzero(choice != NONE)
    if len(states) > MAX_STATES:
        return np.zeros(problem.size), np.inf
    bench = new_workspace(problem.size, len(states))._replace(choice=choice)
    count, longest = tarjan_scc(problem, states, bench)[0], int(np.diff(problem.first_outcome).max())
    relative = (count + 4.0) ** 2 * (count + longest + 8) * EPS
    sizes = relative * np.abs(problem.reward) + (problem.noise if len(problem.noise) else 0.0)
    eliminate(problem.with_rewards(-sizes), bench, 0, count)
    bound = -1.01 * float(bench.values.min(initial=0.0))
    eliminate(problem, bench, 0, count)
    values = bench.values.copy()
    # Chances below 1e-308 would be lost, but only in episodes that are as long as these.
    eliminate(problem.with_rewards(-np.ones(len(problem.reward))), bench, 0, count)
    return values, bound if bench.values.min(initial=0.0) > -1e250 else np.inf


@kernel
def tarjan_scc(problem: SparseMDP, starts: Indices, bench: Workspace) -> tuple[int, float]:
    """List the states that the policy can reach in `queue`, by groups that lead to each other (Tarjan, 1972).

    A group comes after all that it leads to. Returns the number of states, and the sum of the groups' cubes.
    """
    low, waiting, path = bench.low, bench.waiting, bench.path
    low[:] = NONE
    count = held = depth = 0
    work = 0.0
    for start in starts:
        entered = signed(start) if low[start] == NONE else NONE
        while entered != NONE or depth > 0:
            if entered != NONE:
                low[unsigned(entered)], bench.cursor[unsigned(entered)] = held, 0
                waiting[unsigned(held)] = path[unsigned(depth)] = entered
                held, depth = held + 1, depth + 1
            state = path[unsigned(depth - 1)]
            entered = _next_unseen(problem, bench, unsigned(state))
            if entered == NONE:
                depth -= 1
                if waiting[unsigned(low[unsigned(state)])] == state:
                    members = held - low[unsigned(state)]
                    bench.group_size[unsigned(count)], work = members, work + float(members) ** 3
                    for _ in range(members):
                        no_unroll()
                        held -= 1
                        member = unsigned(waiting[unsigned(held)])
                        low[member], bench.place[member], bench.queue[unsigned(count)] = len(low), count, member
                        count += 1
    return count, work


@inline
def _next_unseen(problem: SparseMDP, bench: Workspace, state: int) -> int:
    """Go on through the state's successors, lowering its `low` by theirs, up to one that has not been reached."""
    pair, low = bench.choice[state], bench.low
    if pair != NONE:
        resumed = max(bench.cursor[state], signed(problem.first_outcome[unsigned(pair)]))
        for outcome in range(unsigned(resumed), unsigned(problem.first_outcome[unsigned(pair + 1)])):
            successor = problem.successor[outcome]
            if successor < len(low):
                if low[successor] == NONE:
                    bench.cursor[state] = outcome
                    return signed(successor)
                low[state] = min(low[state], low[successor])
    return NONE


@kernel
def eliminate(problem: SparseMDP, bench: Workspace, first: int, count: int) -> int:
    """Find the `values` of the states in `queue[first:count]`. Returns where a group outgrew the matrix, or `count`."""
    while first < count and bench.group_size[first] <= len(bench.matrix):
        _eliminate_group(problem, bench, unsigned(first), unsigned(bench.group_size[first]))
        first += bench.group_size[first]
    return first


@inline
def _eliminate_group(problem: SparseMDP, bench: Workspace, first: int, count: int) -> None:
    """Grassmann, Taksar and Heyman's elimination.

    Each row ends up as the chances of moving to later states, then of leaving the group, then the reward on the way.
    """
    leaving, reward, one = count, count + unsigned(1), unsigned(1)
    for row in range(count):
        own, pair = bench.matrix[row], bench.choice[unsigned(bench.queue[first + row])]
        for column in range(count):
            own[column] = 0.0
        away, earned = 1.0 - problem.gamma, 0.0 if pair == NONE else problem.reward[unsigned(pair)]
        if pair != NONE:
            for outcome in row_range(problem.first_outcome, pair):
                successor, chance = problem.successor[outcome], problem.gamma * problem.probability[outcome]
                if successor >= len(bench.place):
                    away += chance
                elif unsigned(bench.place[successor]) >= first:
                    own[unsigned(bench.place[successor]) - first] += chance
                elif chance > 0:
                    away, earned = away + chance, earned + chance * bench.values[successor]
        own[leaving], own[reward] = away, earned
        for earlier in range(row):
            share = own[earlier]
            if share > 0:
                for column in range(earlier + one, reward + one):
                    own[column] += share * bench.matrix[earlier, column]
        away = 0.0
        for column in range(row + one, reward):
            away += own[column]
        if away == 0:  # a closed loop, which idles or loses without end
            own[leaving], own[reward], away = 1.0, -np.inf if own[reward] < 0 else 0.0, 1.0
        for column in range(row + one, reward + one):
            own[column] /= away
    for back in range(count):
        row = count - one - back
        value = bench.matrix[row, reward]
        for column in range(row + one, count):
            if bench.matrix[row, column] > 0:
                value += bench.matrix[row, column] * bench.values[unsigned(bench.queue[first + column])]
        bench.values[unsigned(bench.queue[first + row])] = value
