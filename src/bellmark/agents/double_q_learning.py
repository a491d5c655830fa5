"""Double Q-learning."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import inline, unsigned
from bellmark._jit.intrinsics import no_unroll, select
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Indices
from bellmark.agents.base import Capacity
from bellmark.agents.control import ControlAgent
from bellmark.agents.q_learning import q_learning_target
from bellmark.kernels.action_selection import argmax
from bellmark.kernels.state import IndexedTransition, LearnerState, Rule
from bellmark.kernels.step import TDTarget
from bellmark.kernels.td import learning_rate, scalar_step, td_error
from bellmark.kernels.update_record import UpdateRecord, record_change, record_step
from bellmark.kernels.value_functions import TabularValues


@inline
def double_q_value(learner: LearnerState, state: int, own: TabularValues, other: TabularValues) -> float:
    """Q₂(s′, argmax_a Q₁(s′, a)), where Q₁ is `own`. Sutton and Barto, equation 6.10."""
    values = learner.indexing.row(own, state, learner.scratch[0]).values
    local_action, best, tied = argmax(values)
    if not tied:
        return other.value(learner.indexing.pair(state, local_action))
    # Tied actions share the verdict: in the mean, that is breaking the tie at random.
    total = ties = 0.0
    for rival in range(len(values)):
        no_unroll()
        if values[rival] == best:
            total, ties = total + other.value(learner.indexing.pair(state, rival)), ties + 1
    return total / ties


@with_methods
class DoubleQ(NamedTuple):
    """Double Q-learning: one table picks the next action, and the other says what it is worth. Van Hasselt, 2010.

    The learner's own value function holds their mean, to act on.
    """

    td_target: TDTarget
    first: TabularValues
    second: TabularValues
    updates: Indices  # per pair and table

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        side = learner.random.next_u64() >> unsigned(63)
        own, other = select(side, self.second, self.first), select(side, self.first, self.second)
        next_value = 0.0 if transition.terminated else double_q_value(learner, transition.next_state, own, other)
        step = scalar_step(learner, own.value(transition.pair), next_value, transition.reward)
        record_step(record, step)
        entry = unsigned(2) * transition.pair + side
        target, rate = self.td_target.target(step), learning_rate(learner, self.updates[entry])
        self.updates[entry] += 1
        own.weights[transition.pair] = new = step.value + rate * td_error(learner, target, step.value)
        learner.value_function.weights[transition.pair] = 0.5 * (new + other.value(transition.pair))
        record_change(record, entry, step.value, rate, target, new)

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        pass

    def validate(self, learner: LearnerState) -> None:
        pass


class DoubleQLearning(ControlAgent):
    """Q-learning without its maximisation bias: one table picks the next action, and another says what it is worth.

    References
    ----------
    Van Hasselt, Double Q-learning, 2010. Sutton and Barto, Reinforcement Learning, 2018, section 6.7.

    Examples
    --------
    >>> bm.learn(bm.world("maximization-bias"), bm.DoubleQLearning(), steps=10_000, rng=0).gap
    0.0
    """

    name, builtin_target, table_names = "double-q-learning", q_learning_target, ("Q1", "Q2")

    def rule(self, capacity: Capacity) -> Rule:
        tables = TabularValues(capacity.initial.copy()), TabularValues(capacity.initial.copy())
        return DoubleQ(self.compiled_target(), *tables, np.zeros(2 * capacity.pairs, np.int64))
