"""TD(0) and TD(λ), which learn the state values of a given policy."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from bellmark._jit.compile import inline
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices
from bellmark.agents.base import Capacity, TraceDecay, TraceKind
from bellmark.agents.prediction import StateValueAgent
from bellmark.errors import BellmarkError
from bellmark.kernels.index_checks import require, within
from bellmark.kernels.state import IndexedTransition, LearnerState, Rule
from bellmark.kernels.step import NEXT_ACTION, Step, TDTarget, td_target
from bellmark.kernels.td import learning_rate, scalar_step, td_update, trace_update
from bellmark.kernels.traces import Traces, new_traces
from bellmark.kernels.update_record import UpdateRecord, record_step


@td_target(needs=NEXT_ACTION)
def td_prediction_target(step: Step) -> float:
    """r + γ V(s′). Sutton, 1988; Sutton and Barto, equation 6.2."""
    return step.reward + step.discount * step.next_values[0]  # type: ignore[no-any-return]


@inline
def _state_target(
    td_target: TDTarget, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None
) -> float:
    next_value = 0.0 if transition.terminated else learner.value_function.value(transition.next_state)
    step = scalar_step(learner, learner.value_function.value(transition.state), next_value, transition.reward)
    record_step(record, step)
    return td_target.target(step)


@with_methods
class TDPrediction(NamedTuple):
    """TD(λ): V(s) += α (r + γ V(s′) − V(s)), for s and all that is still eligible. Sutton, 1988."""

    td_target: TDTarget
    traces: Traces

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        target = _state_target(self.td_target, learner, transition, record)
        rate = learning_rate(learner, learner.state_visits[transition.state] - 1)
        if self.traces.decay > 0:
            trace_update(self.traces, learner, transition.state, target, rate, record)
        else:
            td_update(learner, transition.state, target, rate, record)

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        self.traces.reset()

    def validate(self, learner: LearnerState) -> None:
        self.traces.validate(learner)


@with_methods
class BatchTD(NamedTuple):
    """TD(0) with V held still for `size` steps. Each state then moves once, towards the mean of its targets."""

    td_target: TDTarget
    size: int
    length: Indices  # one number: the states that are waiting
    waiting: Indices
    sums: Floats
    counts: Indices
    updates: Indices

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        if self.counts[transition.state] == 0:
            self.waiting[self.length[0]] = transition.state
            self.length[0] += 1
        self.sums[transition.state] += _state_target(self.td_target, learner, transition, None)
        self.counts[transition.state] += 1
        if (learner.counters["steps"] + 1) % self.size == 0:
            for state in self.waiting[: self.length[0]]:
                target = self.sums[state] / self.counts[state]
                td_update(learner, state, target, learning_rate(learner, self.updates[state]), record)
                self.sums[state], self.counts[state] = 0.0, 0
                self.updates[state] += 1
            self.length[0] = 0

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        pass

    def validate(self, learner: LearnerState) -> None:
        waiting = self.waiting[: within(self.length, len(self.waiting) + 1)]
        require(np.array_equal(np.sort(waiting), np.flatnonzero(self.counts)))


class TD(StateValueAgent):
    """Temporal-difference learning of V. With `trace_decay` it is TD(lambda).

    References
    ----------
    Sutton, Learning to Predict by the Methods of Temporal Differences, 1988. Sutton and Barto, Reinforcement
    Learning, 2018, section 6.1.

    Examples
    --------
    >>> bm.learn(bm.world("random-walk"), bm.TD(policy="uniform"), rng=0).error < 0.03
    True
    """

    name, builtin_target, when_unchanged = "td", td_prediction_target, "Nothing changes until the end of the batch."
    trace_decay: TraceDecay = 0.0
    traces: TraceKind = "replacing"
    batch_size: int = Field(default=1, ge=1, le=10**9, description="Steps between updates.")

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.batch_size > 1 and self.trace_decay:
            raise BellmarkError("TD updates in batches or with traces. Leave out batch_size or trace_decay.")
        return self

    def rule(self, capacity: Capacity) -> Rule:
        if self.batch_size == 1:
            traces = new_traces(self.trace_decay * capacity.gamma, self.traces == "replacing", capacity.weights)
            return TDPrediction(self.compiled_target(), traces)
        waiting, counts, updates = np.zeros((3, capacity.states), np.int64)
        length, sums = np.zeros(1, np.int64), np.zeros(capacity.states)
        return BatchTD(self.compiled_target(), self.batch_size, length, waiting, sums, counts, updates)


class TDLambda(TD):
    """TD learning of V with eligibility traces.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, section 12.2.

    Examples
    --------
    >>> bm.learn(bm.world("random-walk"), bm.TDLambda(trace_decay=0.5), rng=0).error < 0.05
    True
    """

    name = "td-lambda"
    trace_decay: TraceDecay = 0.8
