"""Other worlds that could have produced the same log, as problems for the planner."""

from typing import Any, NamedTuple

import numpy as np

from bellmark._util.arrays import Floats, Indices, frozen, offsets, row_ids
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.linalg.policy_system import LinearSystems
from bellmark.planning.near_one import LOG_EVALUATION_GAMMA

_DENSE_SIZE, _MOST_STEPS = 64, 1000


class Outcome(NamedTuple):
    """A successor and a reward, for all pairs or for each."""

    successor: Any
    reward: Any


class Sample(NamedTuple):
    """A problem, and the evidence for each of its numbers."""

    problem: SparseMDP
    seen: Floats  # per outcome
    pays: Floats  # per outcome
    tries: Floats  # per pair
    error: Floats  # per pair: the standard error of its reward, were its probabilities known

    def resampled(self, rng: np.random.Generator) -> SparseMDP:
        """The Bayesian bootstrap (Rubin, 1981)."""
        return self._weighted(rng.standard_gamma(self.seen), rng.normal(0, self.error))

    def thinned(self, rng: np.random.Generator, dropped: float) -> SparseMDP:
        """As if each step were `dropped` with that chance. Unlike a bootstrap, this can hide a rare outcome."""
        kept = rng.binomial(self.seen.astype(np.int64), 1 - dropped)
        noise = rng.normal(0, self.error * np.sqrt(dropped / (1 - dropped)))
        # A trace of each outcome stays, so that no pair is left empty and no way to an ending is cut.
        return self._weighted(kept + 0.01 * self.seen, noise)

    def _weighted(self, weight: Floats, noise: Floats) -> SparseMDP:
        starts = self.problem.first_outcome
        weight /= np.repeat(np.add.reduceat(weight, starts[:-1]), np.diff(starts))
        reward = np.add.reduceat(weight * self.pays, starts[:-1]) + noise
        return self.problem._replace(probability=frozen(weight, np.float64)).with_rewards(reward)

    def policy_chain(self, choice: Indices) -> Sample:
        pairs = choice[choice != NONE]
        taken = np.zeros(len(self.tries), np.bool_)
        taken[pairs] = True
        theirs = np.repeat(taken, np.diff(self.problem.first_outcome))
        chain = self.problem.policy_chain(choice)
        return Sample(chain, self.seen[theirs], self.pays[theirs], self.tries[pairs], self.error[pairs])

    def copies(self, count: int) -> Sample:
        """That many copies side by side, so that one call draws a world for each."""
        problem, size = self.problem, self.problem.size
        ends, state = np.divmod(problem.successor.astype(np.int64), size)
        copied = problem._replace(
            first_pair=frozen(offsets(np.tile(np.diff(problem.first_pair), count)), np.uint32),
            first_outcome=frozen(offsets(np.tile(np.diff(problem.first_outcome), count)), np.uint32),
            successor=frozen((state + size * (ends * count + np.arange(count)[:, None])).ravel(), np.uint32),
            probability=frozen(np.tile(problem.probability, count), np.float64),
        ).with_rewards(np.tile(problem.reward, count))
        return Sample(copied, *(np.tile(part, count) for part in self[1:]))


def diverted(problem: SparseMDP, share: Floats, outcome: Outcome) -> SparseMDP:
    """Each pair leads to `outcome` with its `share` of the probability, and otherwise does as before."""
    if not (some := share > 0).any():
        return problem
    lengths, at = np.diff(problem.first_outcome), problem.first_outcome[1:][some].astype(np.int64)
    successor = np.insert(problem.successor, at, np.broadcast_to(outcome.successor, len(share))[some])
    probability = np.insert(problem.probability * np.repeat(1 - share, lengths), at, share[some])
    return problem._replace(
        first_outcome=frozen(offsets(lengths + some), np.uint32),
        successor=frozen(successor, np.uint32),
        probability=frozen(probability, np.float64),
        can_end=bool(successor.max() >= problem.size),
    ).with_rewards((1 - share) * problem.reward + share * outcome.reward)


def trimmed(share: Floats) -> Floats:
    """Without shares too slight to matter, which would only strain the solver, and with something left of each pair."""
    return np.where(share < 1e-4, 0.0, np.minimum(share, 0.95))


def policy_values(problem: SparseMDP, choice: Indices) -> Floats:
    """No bound is proved, as sampling error dwarfs the rounding. Endless loss comes out as merely enormous."""
    right = np.where(choice == NONE, 0.0, problem.reward[choice])
    systems = LinearSystems(problem._replace(gamma=min(problem.gamma, LOG_EVALUATION_GAMMA)))
    return systems.solve(choice, right, 1e-9 * float(np.abs(right).max()))


def copy_count(chain: SparseMDP, wanted: int) -> int:
    """How many copies of a chain `chain_values` is glad to take at once."""
    return wanted if chain.size <= _DENSE_SIZE else 1


def chain_values(chains: SparseMDP, count: int) -> Floats:
    """The values of `count` copies of a problem with one pair per state, a row for each."""
    if count == 1:
        return policy_values(chains, chains.first_choice())[None]
    size, state = chains.size // count, row_ids(chains.first_pair).astype(np.int64)
    going = chains.successor < chains.size
    cell = state[row_ids(chains.first_outcome)] * size + chains.successor % size
    moves = np.bincount(cell, chains.probability * going, chains.size * size).reshape(count, size, size)
    right = np.bincount(state, chains.reward, chains.size).reshape(count, size, 1)
    matrices = np.eye(size) - min(chains.gamma, LOG_EVALUATION_GAMMA) * moves
    return np.asarray(np.linalg.solve(matrices, right)[..., 0], np.float64)


def visits(chain: SparseMDP, start: Floats) -> Floats:
    """The discounted visits to each state. They only weigh states, so the far future may be left out."""
    moves = chain.transition_matrix().T
    use, now = start.copy(), start
    for _ in range(int(np.clip(1e8 // max(moves.nnz, 1), 50, _MOST_STEPS))):
        now = chain.gamma * (moves @ now)
        use += now
        if now.sum() < 1e-2:
            break
    return use
