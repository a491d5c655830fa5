"""The bare arrays that solvers work on: a model, or one derived from it."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.compile import in_parallel, inline, kernel, thread_count, unsigned
from bellmark._jit.intrinsics import no_unroll, prefetch
from bellmark._util.arrays import Flags, Floats, Indices, flags_at, frozen, offsets
from bellmark.model.dynamics import Dynamics, expectation
from bellmark.model.mdp import MDP

NONE = -1
"""In place of a pair, for a state that has none."""

_WORK_PER_THREAD = 150_000  # below this, waking a thread costs more than it saves


class SparseMDP(NamedTuple):
    """Laid out as `Dynamics`. A reward of −∞ switches a pair off; no pair that is on leads to a state with none."""

    first_pair: Indices
    first_outcome: Indices
    successor: Indices
    probability: Floats
    reward: Floats
    gamma: float
    reward_error: Floats  # how far each reward may be from the true one, beyond its own rounding; or empty
    can_end: bool  # False spares the search for endings

    @classmethod
    def of(cls, mdp: MDP, gamma: float) -> SparseMDP:
        return cls.of_dynamics(mdp.dynamics, gamma)

    @classmethod
    def of_dynamics(cls, given: Dynamics, gamma: float) -> SparseMDP:
        transitions = given.first_pair, given.first_outcome, given.successor, given.probability
        return cls(*transitions, given.reward, gamma, given.reward_noise, given.can_end)

    @property
    def size(self) -> int:
        return len(self.first_pair) - 1

    def with_rewards(self, reward: Floats, error: Floats | None = None, *, gamma: float | None = None) -> SparseMDP:
        """The same transitions with other rewards, which are exact unless their `error` is given."""
        reward, error = frozen(reward, np.float64), frozen(np.empty(0) if error is None else error, np.float64)
        return self._replace(reward=reward, reward_error=error, gamma=self.gamma if gamma is None else gamma)

    def with_transitions(self, first_outcome: Indices, successor: Indices, probability: Floats) -> SparseMDP:
        starts, successor = frozen(first_outcome, np.uint32), frozen(successor, np.uint32)
        return self._replace(first_outcome=starts, successor=successor, probability=frozen(probability, np.float64))

    def acting(self) -> Flags:
        """The states that have pairs."""
        return np.asarray(self.first_pair[1:] > self.first_pair[:-1])

    def owners(self, pairs: Indices) -> Indices:
        """The state of each of these pairs."""
        return np.searchsorted(self.first_pair, pairs.astype(np.uint32), side="right") - 1

    def owners_of(self, pairs: Indices, allowed: Flags) -> Flags:
        """The states in which one of these pairs is allowed."""
        return flags_at(self.owners(pairs[allowed[pairs]]), self.size)

    def pairs_of(self, states: Flags) -> Flags:
        """The pairs of these states."""
        _spread(self.first_pair, states, pairs := np.empty(len(self.reward), np.bool_))
        return pairs

    def first_choice(self) -> Indices:
        """Each state's first pair, which in a Markov chain is its only one."""
        return np.where(self.acting(), self.first_pair[:-1].astype(np.int64), NONE)

    def restricted(self, allowed: Flags) -> SparseMDP:
        return self.with_rewards(np.where(allowed, self.reward, -np.inf), self.reward_error)

    def endings(self) -> tuple[Indices, Floats]:
        """The pairs that can end the episode, and the chance that each does."""
        if not self.can_end:
            return np.empty(0, np.int64), np.empty(0)
        outcomes = np.flatnonzero(self.successor >= self.size)
        pairs, chances = np.empty(len(outcomes), np.int64), np.empty(len(outcomes))
        count = _sum_by_pair(self, outcomes, pairs, chances)
        return pairs[:count], chances[:count]

    def is_ending(self) -> Flags:
        """Per pair, whether it is one of `endings`."""
        flags = np.zeros(len(self.reward), np.bool_)
        flags[self.endings()[0]] = True
        return flags

    def padded(self, values: Floats | None = None) -> Floats:
        """`values` followed by the zeros that endings point to."""
        result = np.zeros(2 * self.size)
        if values is not None:
            result[: self.size] = values
        return result

    def parts(self, per_thread: int = 1) -> list[tuple[int, int]]:
        """Runs of states that hold equally many outcomes, for each thread that is worth waking."""
        count = _threads_for(len(self.successor) + 4 * len(self.reward))
        if count == 1:
            return [(0, self.size)]
        count *= per_thread
        shares = (np.arange(1, count) * len(self.successor) // count).astype(np.uint32)
        cuts = np.searchsorted(self.first_pair, np.searchsorted(self.first_outcome, shares).astype(np.uint32))
        return list(pairwise([0, *cuts.tolist(), self.size]))

    def select(self, pairs: Indices, first_pair: Indices) -> SparseMDP:
        """A compact problem in which state s has the pairs `pairs[first_pair[s]:first_pair[s + 1]]`."""
        pairs = pairs.astype(np.int64, copy=False)
        first_outcome = offsets(self.first_outcome[1:][pairs] - self.first_outcome[pairs])
        successor, probability = np.empty(first_outcome[-1], np.uint32), np.empty(first_outcome[-1])
        chosen = self._replace(first_pair=frozen(first_pair, np.uint32))
        chosen = chosen.with_transitions(first_outcome, successor, probability)
        chosen = chosen.with_rewards(self.reward[pairs], self.reward_error[pairs] if len(self.reward_error) else None)
        in_parallel(_copy_outcomes, chosen.parts(), self, pairs, chosen, successor, probability)
        return chosen

    def policy_chain(self, choice: Indices) -> SparseMDP:
        """The Markov chain of the policy that takes the pair `choice[s]` in state s."""
        acting = choice != NONE
        return self.select(choice[acting], offsets(acting))

    def mixed(self, weights: Floats) -> SparseMDP:
        """The Markov chain of the policy that takes each pair with the probability in `weights`."""
        used = weights > 0
        chain = self.select(np.flatnonzero(used), offsets(used)[self.first_pair])
        acting = chain.acting()
        if len(chain.reward) == np.count_nonzero(acting):
            return chain
        starts = np.append(chain.first_pair[:-1][acting], len(chain.reward))
        reward, reward_error = expectation(chain.reward, weights[used], starts)
        if len(chain.reward_error):
            reward_error += np.maximum.reduceat(chain.reward_error, starts[:-1])
        probability = chain.probability * np.repeat(weights[used], np.diff(chain.first_outcome))
        chain = chain.with_transitions(chain.first_outcome[starts], chain.successor, probability)
        return chain._replace(first_pair=frozen(offsets(acting), np.uint32)).with_rewards(reward, reward_error)

    def q_values(self, values: Floats) -> Floats:
        """Q per pair."""
        q = self.reward.copy()
        if self.gamma > 0:  # 0 × ∞ is not a number
            in_parallel(_add_expected_values, self.parts(), self, self.padded(values), q)
        return q

    def transition_matrix(self) -> Any:
        """The sparse matrix of a chain, from state to state, without its endings."""
        from scipy.sparse import csr_array

        arrays = (self.probability, self.successor, self.first_outcome[self.first_pair])
        return csr_array(arrays, shape=(self.size, 2 * self.size))[:, : self.size]


def _threads_for(work: float) -> int:
    return max(min(thread_count(), int(work // _WORK_PER_THREAD)), 1)


def split(length: int, work: float) -> list[tuple[int, int]]:
    """Equal runs of `length` items that hold `work` in all, one per thread that is worth waking."""
    count = _threads_for(work)
    return list(pairwise(length * part // count for part in range(count + 1)))


@inline
def row_range(starts: Indices, index: int) -> range:
    """The run that `index` owns. Unsigned, which spares every access a test for a negative index."""
    at = unsigned(index)
    return range(unsigned(starts[at]), unsigned(starts[at + unsigned(1)]))


@kernel
def _sum_by_pair(problem: SparseMDP, outcomes: Indices, pairs: Indices, chances: Floats) -> int:
    """List the pairs that are on and own any of the sorted `outcomes`, with the sum of their probabilities."""
    pair = count = 0
    for outcome in outcomes:
        while problem.first_outcome[unsigned(pair + 1)] <= outcome:
            pair += 1
        if problem.reward[pair] > -np.inf:
            if count == 0 or pairs[count - 1] != pair:
                pairs[count], chances[count] = pair, 0.0
                count += 1
            chances[count - 1] += problem.probability[outcome]
    return count


@kernel
def _spread(first_pair: Indices, states: Flags, pairs: Flags) -> None:
    for state in range(len(states)):
        for pair in row_range(first_pair, state):
            no_unroll()
            pairs[pair] = states[state]


@inline
def expected_value(problem: SparseMDP, values: Floats, pair: int) -> float:
    successor, probability = problem.successor, problem.probability
    one = unsigned(1)
    at, end = unsigned(problem.first_outcome[unsigned(pair)]), unsigned(problem.first_outcome[unsigned(pair) + one])
    total = 0.0
    while at + one < end:
        total += probability[at] * values[successor[at]] + probability[at + one] * values[successor[at + one]]
        at += unsigned(2)
    return total + probability[at] * values[successor[at]] if at < end else total


@kernel
def _add_expected_values(problem: SparseMDP, values: Floats, q: Floats, begin: int, end: int) -> None:
    for pair in range(problem.first_pair[begin], problem.first_pair[end]):
        q[pair] += problem.gamma * expected_value(problem, values, pair)


@inline
def prefetch_outcomes(problem: SparseMDP, pair: int) -> None:
    """Start loading a pair's first cache lines. The processor follows a longer one by itself."""
    first = problem.first_outcome[unsigned(pair)]
    prefetch(problem.probability, first)
    prefetch(problem.probability, first + 8)
    prefetch(problem.successor, first)
    prefetch(problem.successor, first + 8)


@kernel
def _copy_outcomes(
    source: SparseMDP, pairs: Indices, target: SparseMDP, successor: Indices, probability: Floats, begin: int, end: int
) -> None:
    for pair in range(target.first_pair[begin], target.first_pair[end]):
        at = unsigned(target.first_outcome[pair])
        for outcome in row_range(source.first_outcome, pairs[pair]):
            successor[at] = source.successor[outcome]
            probability[at] = source.probability[outcome]
            at += unsigned(1)
