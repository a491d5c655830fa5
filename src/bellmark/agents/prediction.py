"""Agents that learn what a given policy is worth."""

from typing import ClassVar

from pydantic import Field

from bellmark.agents.base import CompiledAgent, TableSetting, by_visits
from bellmark.agents.schedules import ProbabilitySchedule
from bellmark.kernels import targets


class PredictionAgent(CompiledAgent):
    td_target = targets.SarsaTarget()
    by_state: ClassVar[bool] = True

    policy: TableSetting = Field(default="uniform", description="The policy to follow and evaluate.")
    learning_rate: ProbabilitySchedule = by_visits(1, 0, 10)


class StateValueAgent(PredictionAgent):
    initial_v: TableSetting = Field(default=0.0, description="A number, 'random', or an earlier run's V.")
