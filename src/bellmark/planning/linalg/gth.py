"""A small policy's values by GTH elimination, which never subtracts, and so is accurate however long episodes are."""

import numpy as np

from bellmark._jit.compile import inline, kernel, unsigned
from bellmark._util.arrays import EPS, Floats, Indices
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range
from bellmark.planning.graph.scc import Workspace, new_workspace, tarjan_scc

MAX_STATES = 1200


def eliminated_values(problem: SparseMDP, choice: Indices) -> tuple[Floats, float]:
    """The values of `choice` at γ = 1, and a bound on their error, which is infinite past `MAX_STATES`.

    A value is a ratio of sums of products of n chances (the matrix-tree theorem), so chances that are off by a factor
    1 + ε move it by at most 2nε of the value that the rewards' sizes would have. Each of the n steps rounds that way.
    """
    states = np.flatnonzero(choice != NONE)
    if len(states) > MAX_STATES:
        return np.zeros(problem.size), np.inf
    workspace = new_workspace(problem.size, len(states))._replace(choice=choice)
    count, longest = tarjan_scc(problem, states, workspace)[0], int(np.diff(problem.first_outcome).max())
    relative = (count + 4.0) ** 2 * (count + longest + 8) * EPS
    sizes = relative * np.abs(problem.reward) + (problem.reward_error if len(problem.reward_error) else 0.0)
    eliminate(problem.with_rewards(-sizes), workspace, 0, count)
    bound = -1.01 * float(workspace.values.min(initial=0.0))
    eliminate(problem, workspace, 0, count)
    values = workspace.values.copy()
    # Chances below 1e-308 would be lost, but only in episodes that are as long as these.
    eliminate(problem.with_rewards(-np.ones(len(problem.reward))), workspace, 0, count)
    return values, bound if workspace.values.min(initial=0.0) > -1e250 else np.inf


@kernel
def eliminate(problem: SparseMDP, workspace: Workspace, first: int, count: int) -> int:
    """Find the `values` of the states in `queue[first:count]`. Returns `count`, or where a component was too large."""
    while first < count and workspace.component_size[first] <= len(workspace.matrix):
        _eliminate_component(problem, workspace, unsigned(first), unsigned(workspace.component_size[first]))
        first += workspace.component_size[first]
    return first


@inline
def _eliminate_component(problem: SparseMDP, workspace: Workspace, first: int, count: int) -> None:
    """Grassmann, Taksar and Heyman's elimination (1985).

    Each row ends up as the chances of moving to later states, then of leaving the component, then the reward.
    """
    leaving, reward, one = count, count + unsigned(1), unsigned(1)
    for row in range(count):
        own, pair = workspace.matrix[row], workspace.choice[unsigned(workspace.queue[first + row])]
        for column in range(count):
            own[column] = 0.0
        away, earned = 1.0 - problem.gamma, 0.0 if pair == NONE else problem.reward[unsigned(pair)]
        if pair != NONE:
            for outcome in row_range(problem.first_outcome, pair):
                successor, chance = problem.successor[outcome], problem.gamma * problem.probability[outcome]
                if successor >= len(workspace.place):
                    away += chance
                elif unsigned(workspace.place[successor]) >= first:
                    own[unsigned(workspace.place[successor]) - first] += chance
                elif chance > 0:
                    away, earned = away + chance, earned + chance * workspace.values[successor]
        own[leaving], own[reward] = away, earned
        for earlier in range(row):
            share = own[earlier]
            if share > 0:
                for column in range(earlier + one, reward + one):
                    own[column] += share * workspace.matrix[earlier, column]
        away = 0.0
        for column in range(row + one, reward):
            away += own[column]
        if away == 0:  # a closed loop, which pays nothing or loses without end
            own[leaving], own[reward], away = 1.0, -np.inf if own[reward] < 0 else 0.0, 1.0
        for column in range(row + one, reward + one):
            own[column] /= away
    for back in range(count):
        row = count - one - back
        value = workspace.matrix[row, reward]
        for column in range(row + one, count):
            if workspace.matrix[row, column] > 0:
                value += workspace.matrix[row, column] * workspace.values[unsigned(workspace.queue[first + column])]
        workspace.values[unsigned(workspace.queue[first + row])] = value
