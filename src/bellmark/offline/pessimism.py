"""Choosing a policy from counts, in such a way that a lucky action does not beat a well-supported one."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import Flags, Floats, Indices, row_ids
from bellmark.offline.bootstrap import Outcome, Sample, diverted, trimmed
from bellmark.offline.counts import Counts
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.graph.end_components import end_components
from bellmark.planning.near_one import ENDLESS_LOG_GAMMA
from bellmark.planning.solve import solve_expected_return
from bellmark.planning.solve_certified import RawSolution, SolveOptions

CAUTION = 1.0
"""The standard errors by which an action is marked down, beyond those of its state's most tried action."""
_PROOF_OF_CERTAINTY = 20
"""Where this many actions were repeated and none ever varied, one try is as good as many."""


class Extreme(NamedTuple):
    """The worst or the best that one step can bring, and what that is worth."""

    outcome: Outcome
    worth: float


class Chooser:
    """The counted problem, how sure its numbers are, and the rule that picks a policy in it or in one like it."""

    def __init__(self, counts: Counts) -> None:
        self.counts, mdp = counts, counts.mdp
        dynamics, self.tries = mdp.dynamics, counts.tries
        self.state = row_ids(dynamics.first_pair).astype(np.int64)
        self.logged_shares: Floats = self.tries / np.bincount(self.state, self.tries)[self.state]
        self.known = ~counts.unknown[self.state]
        self.endless = (
            mdp.gamma == 1 and np.count_nonzero(dynamics.successor >= len(mdp.states)) == counts.unknown.sum()
        )
        problem = SparseMDP.of(mdp, ENDLESS_LOG_GAMMA if self.endless else mdp.discount)
        lengths = np.diff(dynamics.first_outcome)
        pays = dynamics.outcome_reward if len(dynamics.outcome_reward) else np.repeat(dynamics.reward, lengths)
        error = np.sqrt(counts.scatter / np.maximum(self.tries - lengths, 1) / self.tries)
        self.sample = Sample(problem, counts.seen, pays, self.tries, error)
        self.ending = problem.size  # as a successor
        self._exits: list[tuple[Floats, Outcome]] = []
        self.values = self._plain_values()
        self.q = self.tamed(problem).q_values(self.values)
        self.worst, self.best = self.extremes(self.values)

    def solve(self, problem: SparseMDP) -> RawSolution:
        """The solver's tolerance is absolute, so rewards are put in units that suit it, whatever the log's were."""
        unit = 2.0 ** np.round(np.log2(self.counts.limits.span))
        answer = solve_expected_return(
            problem.with_rewards(problem.reward / unit), self.counts.mdp.states, SolveOptions()
        )
        return answer._replace(values=answer.values * unit)

    def tamed(self, problem: SparseMDP) -> SparseMDP:
        """At γ = 1, with a way out of each cycle that might gain or must lose without end."""
        for share, outcome in self._exits:
            problem = diverted(problem, share, outcome)
        return problem

    def _plain_values(self) -> Floats:
        problem, (least, _) = self.sample.problem, self.counts.bounds
        if problem.gamma < 1:
            return self.solve(problem).values
        # A cycle that was never left in n tries may yet be left at the next one.
        pays = np.maximum.reduceat(self.sample.pays, problem.first_outcome[:-1]) + 4 * self.sample.error > 0
        self._exits.append(((self.cyclic & pays) / (self.tries + 1), Outcome(self.ending, self._usual_return())))
        values = self.solve(self.tamed(problem)).values
        if not (stuck := np.isinf(values)[self.state]).any():
            return values
        self._exits.append((stuck / (self.tries[stuck].sum() + 1), Outcome(self.ending, least)))
        return self.solve(self.tamed(problem)).values

    @cached_property
    def cyclic(self) -> Flags:
        """The pairs with which an episode could go on for ever."""
        return end_components(self.sample.problem)[1]

    def _usual_return(self) -> float:
        """What an average episode lost, or else 0: leaving a cycle must not be a gain."""
        return min(float((self.tries * self.known) @ self.sample.problem.reward) / self.counts.episodes, 0.0)

    def extremes(self, values: Floats) -> tuple[Extreme, Extreme]:
        """Either the extreme reward on the way to the extreme state, or the extreme ending."""
        limits, states = self.counts.limits, np.unique(self.state[self.known])

        def extreme(side: int) -> Extreme:
            options = []
            if limits.going:
                state = states[(np.argmin, np.argmax)[side](values[states])]
                reward = limits.going[side]
                options.append(Extreme(Outcome(state, reward), reward + self.sample.problem.gamma * values[state]))
            if limits.ending:
                options.append(Extreme(Outcome(self.ending, limits.ending[side]), limits.ending[side]))
            return sorted(options, key=lambda option: option.worth)[-side]

        return extreme(0), extreme(1)

    @cached_property
    def squares(self) -> Floats:
        """Per pair: the sum of the squared distances of r + γ V(s′) from its mean."""
        problem, starts = self.sample.problem, self.sample.problem.first_outcome
        # The price of an unknown state is a precaution, and no measure of noise.
        values = np.where(self.counts.unknown, self.values[self.state[self.known]].min(), self.values)
        targets = self.sample.pays + problem.gamma * problem.padded(values)[problem.successor]
        targets -= np.repeat(np.add.reduceat(targets * problem.probability, starts[:-1]), np.diff(starts))
        return np.add.reduceat(self.sample.seen * targets**2, starts[:-1]) + self.counts.scatter

    @cached_property
    def variance(self) -> Floats:
        """Per pair, that of one try. A few tries say little about it, so the log's typical one counts as one more."""
        repeats = self.tries - 1
        weight = np.minimum(repeats, 5)
        typical = weight @ (self.squares / np.maximum(repeats, 1)) / weight.sum() if weight.any() else 0.0
        return np.asarray((self.squares + typical) / self.tries * self.known)

    @cached_property
    def _markdown(self) -> Floats:
        """Per pair, what is taken off its Q while choosing.

        It is 0 for a state's most tried action. Otherwise doubt would add up along a path, and favour short ones.
        """
        tries = self.tries
        if np.count_nonzero(tries > 1) >= _PROOF_OF_CERTAINTY and not self.variance.any():
            return np.zeros(len(tries))
        order, usual = np.lexsort((self.q, tries)), np.zeros(self.sample.problem.size, np.int64)
        usual[self.state[order]] = order
        most, lead = tries[usual[self.state]], np.maximum(self.q - self.q[usual[self.state]], 0)
        # A handful of tries have no trustworthy variance. Up to three, against dozens, this more than undoes the lead.
        thin = 2 * 0.95 ** (tries**2) * (1 - tries / most) ** 6
        return np.asarray(CAUTION * np.sqrt(self.variance) * (tries**-0.5 - most**-0.5) + thin * lead)

    def choose(self, problem: SparseMDP) -> Indices:
        """A pair per state, for a `problem` that is already tamed."""
        # Marking down by a chance of a poor ending, unlike a fee, can never make a long path worth less than that.
        floor = self.worst.worth - self.counts.limits.span / 10
        room = self.q - floor
        share = np.divide(self._markdown, room, out=np.zeros(len(room)), where=room > 0)
        return self.solve(diverted(problem, trimmed(share), Outcome(self.ending, floor))).choice
