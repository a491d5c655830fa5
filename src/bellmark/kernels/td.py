"""How values change with experience. A rule learns from each step, and is told when an episode is over."""

from typing import Any, NamedTuple

from bellmark._jit.compile import inline
from bellmark._jit.intrinsics import unchecked_slice
from bellmark._jit.tuple_methods import with_methods
from bellmark.kernels.action_selection import action_values, max_value
from bellmark.kernels.state import NONE, IndexedTransition, LearnerState, UpdateRecord
from bellmark.kernels.step import NEXT_ACTION, PROBABILITIES, Step
from bellmark.kernels.traces import Traces
from bellmark.kernels.value_functions import add_gradient


@inline
def learning_rate(learner: LearnerState, earlier_updates: int) -> float:
    return learner.params.rate.at(learner.counters["steps"], learner.counters["episodes"], earlier_updates)


@inline
def record_change(record: UpdateRecord | None, entry: int, old: float, rate: float, target: float, new: float) -> None:
    if record is not None:
        if record.step[0]["changes"] < len(record.changes):
            change = record.changes[record.step[0]["changes"]]
            change["entry"], change["old"], change["rate"], change["target"], change["new"] = (
                entry,
                old,
                rate,
                target,
                new,
            )
        record.step[0]["changes"] += 1


@inline
def record_step(record: UpdateRecord | None, step: Step) -> None:
    if record is not None:
        record.step[0]["next_count"], record.step[0]["next_action"] = len(step.next_values), step.next_action
        for local_action in range(len(step.next_values)):
            record.next_values[local_action], record.next_chances[local_action] = (
                step.next_values[local_action],
                step.next_chances[local_action],
            )


@inline
def td_error(learner: LearnerState, target: float, value: float) -> float:
    error = target - value
    if not abs(error) <= learner.counters["largest_error"]:
        learner.counters["largest_error"] = abs(error)
        learner.counters["diverged"] |= not abs(error) < 1e200
    return error


@inline
def td_update(learner: LearnerState, entry: int, target: float, rate: float, record: UpdateRecord | None) -> None:
    value = learner.value_function.value(entry)
    add_gradient(learner.value_function, entry, rate * td_error(learner, target, value))
    record_change(record, entry, value, rate, target, learner.value_function.value(entry))


@inline
def scalar_step(learner: LearnerState, value: float, next_value: float, reward: float) -> Step:
    """A step after which there is nothing to choose."""
    learner.scratch[0, 0], learner.scratch[1, 0] = next_value, 1.0
    return Step(
        value,
        reward,
        learner.params.gamma,
        unchecked_slice(learner.scratch[0], 0, 1),
        0,
        unchecked_slice(learner.scratch[1], 0, 1),
    )


@inline
def gather_step(learner: LearnerState, transition: IndexedTransition, needs: int) -> Step:
    """Gather what a target needs. Where that is the next action, it is chosen now and kept for the next step."""
    value = learner.value_function.value(transition.pair)
    if transition.terminated:
        return scalar_step(learner, value, 0.0, transition.reward)
    local_action = 0
    if needs == NEXT_ACTION:
        local_action = (
            learner.behaviour.choose(learner, transition.next_state)
            if transition.next_action == NONE
            else transition.next_action
        )
        learner.counters["next_action"] = local_action
    elif needs == PROBABILITIES:
        learner.behaviour.probabilities(learner, transition.next_state)
    values = action_values(learner, transition.next_state).values
    return Step(
        value,
        transition.reward,
        learner.params.gamma,
        values,
        local_action,
        unchecked_slice(learner.scratch[1], 0, len(values)),
    )


@with_methods
class OneStepTD(NamedTuple):
    """Q(s, a) += α (target − Q(s, a))."""

    td_target: Any

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        step = gather_step(learner, transition, self.td_target.needs())
        record_step(record, step)
        td_update(
            learner,
            transition.pair,
            self.td_target.target(step),
            learning_rate(learner, learner.visits[transition.pair] - 1),
            record,
        )

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        pass


@inline
def trace_update(
    traces: Traces, learner: LearnerState, entry: int, target: float, rate: float, record: UpdateRecord | None
) -> None:
    """As `td_update`, but the error also reaches all that is still eligible."""
    value = learner.value_function.value(entry)
    traces.visit(learner.value_function, entry, rate)
    if record is not None:
        record.step[0]["traced"] = traces.live[0]
    traces.apply(learner.value_function.weights, td_error(learner, target, value))
    record_change(record, entry, value, rate, target, learner.value_function.value(entry))


@with_methods
class TDLambdaControl(NamedTuple):
    """SARSA(λ) or, if `off_policy`, Watkins's Q(λ), which forgets the trace at an action that is not a best one."""

    td_target: Any
    traces: Traces
    off_policy: bool

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        if self.off_policy and learner.value_function.value(transition.pair) < max_value(
            learner.indexing.row(learner.value_function, transition.state, learner.scratch[0]).values
        ):
            self.traces.reset()
        step = gather_step(learner, transition, self.td_target.needs())
        record_step(record, step)
        rate = learning_rate(learner, learner.visits[transition.pair] - 1)
        trace_update(self.traces, learner, transition.pair, self.td_target.target(step), rate, record)

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        self.traces.reset()
