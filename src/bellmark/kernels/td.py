"""The temporal-difference update, with and without eligibility traces. The targets are in the agents' own files."""

from typing import NamedTuple

from bellmark._jit.compile import inline
from bellmark._jit.intrinsics import unchecked_slice
from bellmark._jit.tuple_methods import with_methods
from bellmark.kernels.action_selection import action_values, max_value
from bellmark.kernels.state import NONE, IndexedTransition, LearnerState
from bellmark.kernels.step import NEXT_ACTION, PROBABILITIES, Step, TDTarget
from bellmark.kernels.traces import Traces
from bellmark.kernels.update_record import UpdateRecord, record_change, record_step
from bellmark.kernels.value_functions import add_gradient


@inline
def td_update(learner: LearnerState, entry: int, target: float, rate: float, record: UpdateRecord | None) -> None:
    """w += α (target − value) ∇value, which for a table is Q += α (target − Q). Sutton and Barto, equation 10.1."""
    value = learner.value_function.value(entry)
    add_gradient(learner.value_function, entry, rate * td_error(learner, target, value))
    record_change(record, entry, value, rate, target, learner.value_function.value(entry))


@inline
def trace_update(
    traces: Traces, learner: LearnerState, entry: int, target: float, rate: float, record: UpdateRecord | None
) -> None:
    """w += α (target − value) z, where z is the eligibility trace. Sutton and Barto, equations 12.5 to 12.7."""
    value = learner.value_function.value(entry)
    traces.visit(learner.value_function, entry, rate)
    if record is not None:
        record.step[0]["traced"] = traces.live[0]
    traces.apply(learner.value_function.weights, td_error(learner, target, value))
    record_change(record, entry, value, rate, target, learner.value_function.value(entry))


@with_methods
class OneStepTD(NamedTuple):
    """The rule of Q-learning, SARSA and Expected SARSA, which differ only in their target."""

    td_target: TDTarget

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        step = gather_step(learner, transition, self.td_target.needs())
        record_step(record, step)
        target = self.td_target.target(step)
        td_update(learner, transition.pair, target, learning_rate(learner, learner.visits[transition.pair] - 1), record)

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        pass

    def validate(self, learner: LearnerState) -> None:
        pass


@with_methods
class TDLambdaControl(NamedTuple):
    """SARSA(λ) or, if `off_policy`, Watkins's Q(λ), which cuts the trace at an action that is not a greedy one.

    z ← γλ z + ∇Q(s, a), and w += α (target − Q(s, a)) z. Sutton and Barto, sections 12.7 and 12.10.
    """

    td_target: TDTarget
    traces: Traces
    off_policy: bool

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        q, state, pair = learner.value_function, transition.state, transition.pair
        if self.off_policy and q.value(pair) < max_value(learner.indexing.row(q, state, learner.scratch[0]).values):
            self.traces.reset()
        step = gather_step(learner, transition, self.td_target.needs())
        record_step(record, step)
        rate = learning_rate(learner, learner.visits[pair] - 1)
        trace_update(self.traces, learner, pair, self.td_target.target(step), rate, record)

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        self.traces.reset()

    def validate(self, learner: LearnerState) -> None:
        self.traces.validate(learner)


@inline
def td_error(learner: LearnerState, target: float, value: float) -> float:
    """δ = target − value. The largest is kept, as a sign of divergence."""
    error = target - value
    if not abs(error) <= learner.counters["largest_error"]:
        learner.counters["largest_error"] = abs(error)
        learner.counters["diverged"] |= not abs(error) < 1e200
    return error


@inline
def learning_rate(learner: LearnerState, earlier_updates: int) -> float:
    return learner.params.rate.at(learner.counters["steps"], learner.counters["episodes"], earlier_updates)


@inline
def gather_step(learner: LearnerState, transition: IndexedTransition, needs: int) -> Step:
    """Gather what a target needs. Where that is the next action, it is chosen now and kept for the next step."""
    value, next_state, action = learner.value_function.value(transition.pair), transition.next_state, 0
    if transition.terminated:
        return scalar_step(learner, value, 0.0, transition.reward)
    if needs == NEXT_ACTION:
        given = transition.next_action
        action = learner.behaviour.choose(learner, next_state) if given == NONE else given
        learner.counters["next_action"] = action
    elif needs == PROBABILITIES:
        learner.behaviour.probabilities(learner, next_state)
    values = action_values(learner, next_state).values
    probabilities = unchecked_slice(learner.scratch[1], 0, len(values))
    return Step(value, transition.reward, learner.params.gamma, values, action, probabilities)


@inline
def scalar_step(learner: LearnerState, value: float, next_value: float, reward: float) -> Step:
    """A step after which there is nothing to choose."""
    learner.scratch[0, 0], learner.scratch[1, 0] = next_value, 1.0
    values, probabilities = unchecked_slice(learner.scratch[0], 0, 1), unchecked_slice(learner.scratch[1], 0, 1)
    return Step(value, reward, learner.params.gamma, values, 0, probabilities)
