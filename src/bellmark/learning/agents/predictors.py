"""Agents that learn what a given policy is worth."""

from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from bellmark.learning.agents.schedules import Chance
from bellmark.learning.agents.tabular import Given, Sizes, TableAgent, Tracing, by_visits, whole_episodes
from bellmark.learning.kernels import targets
from bellmark.learning.kernels.prediction_rules import Batches, GivenSarsa, StateValues
from bellmark.model.errors import BellmarkError


class Predictor(TableAgent):
    aim = targets.ChosenNext()
    by_state: ClassVar[bool] = True

    policy: Given = Field(default="uniform", description="The policy to follow and evaluate.")
    learning_rate: Chance = by_visits(1, 0, 10)


class StatePredictor(Predictor):
    initial_v: Given = Field(default=0.0, description="A number, 'random', or an earlier run's V.")


class TD(Tracing, StatePredictor):
    """Temporal-difference learning of V. With `trace_decay` it is TD(λ)."""

    name = "td"
    batch_size: int = Field(default=1, ge=1, le=10**9, description="Steps between updates.")

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.batch_size > 1 and self.trace_decay:
            raise BellmarkError("TD updates in batches or with traces. Leave out batch_size or trace_decay.")
        return self

    def rule(self, sizes: Sizes) -> Any:
        if self.batch_size == 1:
            return StateValues(self.compiled_aim(), self.new_traces(sizes))
        waiting, counts, updates = np.zeros((3, sizes.states), np.int64)
        length, sums = np.zeros(1, np.int64), np.zeros(sizes.states)
        return Batches(self.compiled_aim(), self.batch_size, length, waiting, sums, counts, updates)


class TDLambda(TD):
    """TD learning of V with eligibility traces."""

    name = "td-lambda"
    trace_decay: float = Field(default=0.8, ge=0, le=1)


class MonteCarloPrediction(StatePredictor):
    """V as the mean of the returns that followed each state's first visit."""

    name = "monte-carlo-prediction"
    learning_rate: Chance = by_visits(1, 0, 1)

    def rule(self, sizes: Sizes) -> Any:
        return whole_episodes(sizes, by_state=True)


class SarsaPrediction(Predictor):
    """Learns the policy's Q. The run's own policy, greedy in that, is the improved one."""

    name, by_state = "sarsa-prediction", False
    epsilon: Chance = Field(
        default=0.1, description="The chance of straying to a random action, to learn its value too."
    )
    initial_q: Given = 0.0

    def rule(self, sizes: Sizes) -> Any:
        return GivenSarsa(self.compiled_aim())
