"""First-visit Monte Carlo, for control and for prediction."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import signed, unsigned
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices
from bellmark.agents.base import Capacity, by_visits
from bellmark.agents.control import ON_POLICY, ControlAgent
from bellmark.agents.exploration import ExplorationSetting
from bellmark.agents.prediction import StateValueAgent
from bellmark.agents.schedules import ProbabilitySchedule
from bellmark.kernels.action_selection import action_values
from bellmark.kernels.index_checks import within
from bellmark.kernels.state import NONE, IndexedTransition, LearnerState, Rule
from bellmark.kernels.td import learning_rate, td_update
from bellmark.kernels.update_record import UpdateRecord

LONGEST_REMEMBERED_EPISODE = 1_000_000
_WAITING = "Nothing changes until the end of the episode."


@with_methods
class FirstVisitMonteCarlo(NamedTuple):
    """value += α (G − value), with G the return. An episode that is cut short is completed by its last estimate."""

    by_state: bool
    length: Indices  # one number: the steps that are held
    entries: Indices  # of each step; NONE where the episode had been there before
    rewards: Floats
    seen: Indices  # per entry: whether it is among `entries`
    updates: Indices

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        if self.length[0] == len(self.rewards):
            self.finish(learner, transition.state, False, record)
        entry, at = transition.state if self.by_state else signed(transition.pair), self.length[0]
        self.entries[at], self.rewards[at] = NONE if self.seen[entry] else entry, transition.reward
        self.seen[entry], self.length[0] = 1, at + 1

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        total = 0.0
        if not terminated and self.by_state:
            total = learner.value_function.value(state)
        elif not terminated:
            weights = learner.behaviour.probabilities(learner, state).values
            values = action_values(learner, state).values
            for local_action in range(len(values)):
                total += weights[local_action] * values[local_action]
        for at in range(self.length[0] - 1, -1, -1):
            total, entry = self.rewards[at] + learner.params.gamma * total, self.entries[at]
            if entry != NONE:
                td_update(learner, unsigned(entry), total, learning_rate(learner, self.updates[entry]), record)
                self.updates[entry] += 1
                self.seen[entry] = 0
        self.length[0] = 0

    def validate(self, learner: LearnerState) -> None:
        within(self.entries[: within(self.length, len(self.entries) + 1)] + 1, len(self.seen) + 1)


def first_visit_monte_carlo(capacity: Capacity, *, by_state: bool) -> FirstVisitMonteCarlo:
    longest = min(capacity.episode_limit, LONGEST_REMEMBERED_EPISODE)
    length, entries, rewards = np.zeros(1, np.int64), np.zeros(longest, np.int64), np.zeros(longest)
    return FirstVisitMonteCarlo(by_state, length, entries, rewards, *np.zeros((2, capacity.weights), np.int64))


class MonteCarlo(ControlAgent):
    """Waits for the episode to end, and moves each value towards the return that followed its first visit.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, section 5.4.

    Examples
    --------
    >>> bm.Learner(bm.world("cliff"), bm.MonteCarlo(), rng=0).step("north").changes
    ()
    """

    name, when_unchanged = "monte-carlo", _WAITING
    usual_rate, cautious_rate = by_visits(1, 0, 10), by_visits(1, 0, 3)
    exploration: ExplorationSetting = ON_POLICY

    def rule(self, capacity: Capacity) -> Rule:
        return first_visit_monte_carlo(capacity, by_state=False)


class MonteCarloPrediction(StateValueAgent):
    """V as the mean of the returns that followed each state's first visit.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, section 5.1.

    Examples
    --------
    >>> bm.learn(bm.world("random-walk"), bm.MonteCarloPrediction(), rng=0).error < 0.02
    True
    """

    name, when_unchanged = "monte-carlo-prediction", _WAITING
    learning_rate: ProbabilitySchedule = by_visits(1, 0, 1)

    def rule(self, capacity: Capacity) -> Rule:
        return first_visit_monte_carlo(capacity, by_state=True)
