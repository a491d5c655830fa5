"""The problem that is left among some states, once the values of all that they lead to are known."""

import numpy as np

from bellmark._jit.compile import in_parallel, kernel, unsigned
from bellmark._util.arrays import EPS, Floats, Indices, frozen, offsets
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range


def cut_out(problem: SparseMDP, members: Indices, values: Floats) -> tuple[SparseMDP, Indices]:
    """A move to a state outside the sorted `members` becomes an ending that pays its padded `values`.

    Returns that problem, and the original of each of its pairs.
    """
    count, renamed = len(members), np.full(problem.size + 1, len(members), np.uint32)
    renamed[members] = np.arange(count, dtype=np.uint32)
    taken = problem.pairs_of(renamed[:-1] < count) & (problem.reward > -np.inf)
    pairs = np.flatnonzero(taken)
    part = problem.select(pairs, np.append(offsets(taken)[problem.first_pair[members]], np.uint32(len(pairs))))
    successor, reward, error = np.empty_like(part.successor), part.reward.copy(), np.empty(len(pairs))
    in_parallel(_fold, part.parts(), part, renamed, values, successor, reward, error)
    return part._replace(successor=frozen(successor, np.uint32), can_end=True).with_rewards(reward, error), pairs


@kernel
def _fold(
    part: SparseMDP,
    renamed: Indices,
    values: Floats,
    successor: Indices,
    reward: Floats,
    error: Floats,
    begin: int,
    end: int,
) -> None:
    ending = unsigned(len(renamed) - 1)
    for pair in range(unsigned(part.first_pair[begin]), unsigned(part.first_pair[end])):
        size, outcomes = 0.0, row_range(part.first_outcome, pair)
        for outcome in outcomes:
            successor[outcome] = renamed[min(unsigned(part.successor[outcome]), ending)]
            if successor[outcome] == renamed[ending]:
                beyond = part.gamma * part.probability[outcome] * values[part.successor[outcome]]
                reward[pair], size = reward[pair] + beyond, size + abs(beyond) + abs(reward[pair])
        error[pair] = (len(outcomes) + 8.0) * EPS * size + (part.reward_error[pair] if len(part.reward_error) else 0.0)
