"""First-visit Monte Carlo, for control and for prediction."""

from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.compile import signed, unsigned
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices
from bellmark.agents.base import ON_POLICY, Capacity, ControlAgent, ExplorationSetting, by_visits
from bellmark.agents.prediction import StateValueAgent
from bellmark.agents.schedules import ProbabilitySchedule
from bellmark.kernels.action_selection import action_values
from bellmark.kernels.state import NONE, IndexedTransition, LearnerState, UpdateRecord
from bellmark.kernels.td import learning_rate, td_update


@with_methods
class FirstVisitMonteCarlo(NamedTuple):
    """First-visit Monte Carlo. An episode that is cut short is completed by the estimate for its last state."""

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


LONGEST_REMEMBERED_EPISODE = 1_000_000


def first_visit_monte_carlo(capacity: Capacity, *, by_state: bool) -> FirstVisitMonteCarlo:
    longest, (seen, updates) = (
        min(capacity.episode_limit, LONGEST_REMEMBERED_EPISODE),
        np.zeros((2, capacity.weights), np.int64),
    )
    return FirstVisitMonteCarlo(
        by_state, np.zeros(1, np.int64), np.zeros(longest, np.int64), np.zeros(longest), seen, updates
    )


class MonteCarlo(ControlAgent):
    """Waits for the episode to end, and moves each value towards the return that followed its first visit."""

    name = "monte-carlo"
    usual_rate, cautious_rate = by_visits(1, 0, 10), by_visits(1, 0, 3)
    exploration: ExplorationSetting = ON_POLICY

    def rule(self, capacity: Capacity) -> Any:
        return first_visit_monte_carlo(capacity, by_state=False)


class MonteCarloPrediction(StateValueAgent):
    """V as the mean of the returns that followed each state's first visit."""

    name = "monte-carlo-prediction"
    learning_rate: ProbabilitySchedule = by_visits(1, 0, 1)

    def rule(self, capacity: Capacity) -> Any:
        return first_visit_monte_carlo(capacity, by_state=True)
