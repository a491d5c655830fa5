"""SARSA that learns the action values of a given policy."""

from typing import Any, NamedTuple

from pydantic import Field

from bellmark._jit.tuple_methods import with_methods
from bellmark.agents.base import Capacity, TableSetting
from bellmark.agents.prediction import PredictionAgent
from bellmark.agents.schedules import ProbabilitySchedule
from bellmark.kernels.action_selection import action_values, policy_probabilities, sample, schedule_value
from bellmark.kernels.state import IndexedTransition, LearnerState, UpdateRecord
from bellmark.kernels.step import Step
from bellmark.kernels.td import learning_rate, record_step, scalar_step, td_update


@with_methods
class SarsaEvaluation(NamedTuple):
    """SARSA whose next action is the given policy's, even when the agent then strays to try another."""

    td_target: Any

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        value, state = learner.value_function.value(transition.pair), transition.next_state
        if transition.terminated:
            step = scalar_step(learner, value, 0.0, transition.reward)
        else:
            weights = policy_probabilities(learner, state, 0.0).values
            local_action = sample(weights, learner.random.random())
            strays = learner.random.random() < schedule_value(learner.behaviour.epsilon, learner, state)
            learner.counters["next_action"] = learner.random.integers(len(weights)) if strays else local_action
            step = Step(
                value,
                transition.reward,
                learner.params.gamma,
                action_values(learner, state).values,
                local_action,
                weights,
            )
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


class SarsaPrediction(PredictionAgent):
    """Learns the policy's Q. The run's own policy, greedy in that, is the improved one."""

    name, by_state = "sarsa-prediction", False
    epsilon: ProbabilitySchedule = Field(
        default=0.1, description="The chance of straying to a random action, to learn its value too."
    )
    initial_q: TableSetting = 0.0

    def rule(self, capacity: Capacity) -> Any:
        return SarsaEvaluation(self.compiled_target())
