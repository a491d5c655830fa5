"""SARSA that learns the action values of a given policy."""

from typing import NamedTuple

from pydantic import Field

from bellmark._jit.tuple_methods import with_methods
from bellmark.agents.base import Capacity, TableSetting
from bellmark.agents.prediction import PredictionAgent
from bellmark.agents.sarsa import sarsa_target
from bellmark.agents.schedules import ProbabilitySchedule, compiled_schedule
from bellmark.kernels.action_selection import action_values, policy_probabilities, sample, schedule_value
from bellmark.kernels.compiled_schedule import CompiledSchedule
from bellmark.kernels.state import IndexedTransition, LearnerState, Rule
from bellmark.kernels.step import Step, TDTarget
from bellmark.kernels.td import learning_rate, scalar_step, td_update
from bellmark.kernels.update_record import UpdateRecord, record_step


@with_methods
class SarsaEvaluation(NamedTuple):
    """SARSA whose next action is the given policy's, even when the agent then strays to try another."""

    td_target: TDTarget
    epsilon: CompiledSchedule

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        value, state = learner.value_function.value(transition.pair), transition.next_state
        if transition.terminated:
            step = scalar_step(learner, value, 0.0, transition.reward)
        else:
            weights = policy_probabilities(learner, state, 0.0).values
            action = sample(weights, learner.random.random())
            strays = learner.random.random() < schedule_value(self.epsilon, learner, state)
            learner.counters["next_action"] = learner.random.integers(len(weights)) if strays else action
            values = action_values(learner, state).values
            step = Step(value, transition.reward, learner.params.gamma, values, action, weights)
        record_step(record, step)
        rate = learning_rate(learner, learner.visits[transition.pair] - 1)
        td_update(learner, transition.pair, self.td_target.target(step), rate, record)

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        pass

    def validate(self, learner: LearnerState) -> None:
        pass


class SarsaPrediction(PredictionAgent):
    """Learns the policy's Q. The run's own policy, greedy in that, is the improved one.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, section 6.4.

    Examples
    --------
    >>> bm.learn(bm.world("random-walk"), bm.SarsaPrediction(policy="uniform"), rng=0).error < 0.05
    True
    """

    name, builtin_target = "sarsa-prediction", sarsa_target
    epsilon: ProbabilitySchedule = Field(
        default=0.1, description="The chance of straying to a random action, to learn its value too."
    )
    initial_q: TableSetting = 0.0

    def rule(self, capacity: Capacity) -> Rule:
        return SarsaEvaluation(self.compiled_target(), compiled_schedule(self.epsilon))
