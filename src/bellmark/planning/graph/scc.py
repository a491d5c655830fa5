"""The strongly connected components of one policy's graph."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import no_unroll
from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP


class Workspace(NamedTuple):
    """The arrays that it takes to choose a policy, find its components and evaluate it. Kernels cannot allocate."""

    values: Floats
    matrix: Floats
    marked: Flags
    choice: Indices
    earlier: Indices  # the choice before this one
    queue: Indices
    place: Indices  # per state: its position in `queue`
    component_size: Indices  # at the position where a component begins
    low: Indices  # per state: NONE until it is reached; then the earliest of those `waiting` that it leads back to
    waiting: Indices
    path: Indices
    cursor: Indices  # per state on the `path`: the outcome to go on from


def new_workspace(states: int, matrix_size: int) -> Workspace:
    values, matrix = np.zeros(states), np.empty((matrix_size, matrix_size + 2))
    return Workspace(values, matrix, np.empty(states, np.bool_), *np.empty((9, states), np.int64))


@kernel
def tarjan_scc(problem: SparseMDP, starts: Indices, workspace: Workspace) -> tuple[int, float]:
    """List the states that the policy can reach in `queue`, by strongly connected component (Tarjan, 1972).

    A component comes after all that it leads to. Returns the number of states, and the sum of the components' cubes.
    """
    low, waiting, path = workspace.low, workspace.waiting, workspace.path
    low[:] = NONE
    count = held = depth = 0
    work = 0.0
    for start in starts:
        entered = signed(start) if low[start] == NONE else NONE
        while entered != NONE or depth > 0:
            if entered != NONE:
                low[unsigned(entered)], workspace.cursor[unsigned(entered)] = held, 0
                waiting[unsigned(held)] = path[unsigned(depth)] = entered
                held, depth = held + 1, depth + 1
            state = path[unsigned(depth - 1)]
            entered = _next_unseen(problem, workspace, unsigned(state))
            if entered == NONE:
                depth -= 1
                if waiting[unsigned(low[unsigned(state)])] == state:
                    members = held - low[unsigned(state)]
                    workspace.component_size[unsigned(count)], work = members, work + float(members) ** 3
                    for _ in range(members):
                        no_unroll()
                        held -= 1
                        member = unsigned(waiting[unsigned(held)])
                        low[member], workspace.place[member], workspace.queue[unsigned(count)] = len(low), count, member
                        count += 1
    return count, work


@inline
def _next_unseen(problem: SparseMDP, workspace: Workspace, state: int) -> int:
    """Go on through the state's successors, lowering its `low` by theirs, up to one that has not been reached."""
    pair, low = workspace.choice[state], workspace.low
    if pair != NONE:
        resumed = max(workspace.cursor[state], signed(problem.first_outcome[unsigned(pair)]))
        for outcome in range(unsigned(resumed), unsigned(problem.first_outcome[unsigned(pair + 1)])):
            successor = problem.successor[outcome]
            if successor < len(low):
                if low[successor] == NONE:
                    workspace.cursor[state] = outcome
                    return signed(successor)
                low[state] = min(low[state], low[successor])
    return NONE
