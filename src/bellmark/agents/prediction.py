"""What the agents that learn the worth of a given policy have in common."""

from pydantic import Field

from bellmark.agents.base import CompiledAgent, TableSetting, by_visits
from bellmark.agents.schedules import ProbabilitySchedule, compiled_schedule
from bellmark.kernels.action_selection import FixedPolicy
from bellmark.kernels.state import Behaviour


class PredictionAgent(CompiledAgent):
    is_prediction = True

    policy: TableSetting = Field(default="uniform", description="The policy to follow and evaluate.")
    learning_rate: ProbabilitySchedule = by_visits(1, 0, 10)

    def behaviour_policy(self) -> Behaviour:
        return FixedPolicy(compiled_schedule(getattr(self, "epsilon", 0.0)))


class StateValueAgent(PredictionAgent):
    learns_v, table_names = True, ("V",)

    initial_v: TableSetting = Field(default=0.0, description="A number, 'random', or an earlier run's V.")
