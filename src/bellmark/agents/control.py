"""What the agents that learn action values, and act on them, have in common."""

from typing import Any, ClassVar

from pydantic import Field

from bellmark.agents.base import Capacity, CompiledAgent, TableSetting, TraceDecay, TraceKind, by_visits
from bellmark.agents.exploration import EpsilonGreedy, ExplorationSetting
from bellmark.agents.schedules import ProbabilitySchedule, Schedule
from bellmark.kernels.state import Rule
from bellmark.kernels.td import OneStepTD, TDLambdaControl
from bellmark.kernels.traces import new_traces

OFF_POLICY = EpsilonGreedy(epsilon=by_visits(1, 0.2, 400))
# An agent that learns the value of its own behaviour would shun any region in which it still acts at random.
ON_POLICY = EpsilonGreedy(epsilon=by_visits(0.3, 0.05, 100))


class ControlAgent(CompiledAgent):
    usual_rate: ClassVar[Schedule] = by_visits(1, 0, 20)
    cautious_rate: ClassVar[Schedule] = by_visits(0.02, 0, 500)
    """For problems on which maximisation bias would last."""

    learning_rate: ProbabilitySchedule | None = Field(
        default=None, description="The step size alpha: a number, or a schedule. By default it falls with the visits."
    )
    exploration: ExplorationSetting = OFF_POLICY
    initial_q: TableSetting = 0.0
    initial_policy: TableSetting = None

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        return {"learning_rate": self.cautious_rate if cautious else self.usual_rate}


class TDControlAgent(ControlAgent):
    """A subclass names its `builtin_target`, and learns by one step or, with `trace_decay`, by eligibility traces."""

    off_policy: ClassVar[bool] = False
    """Whether an action that is not greedy cuts the traces, as in Watkins's Q(λ)."""

    trace_decay: TraceDecay = 0.0
    traces: TraceKind = "replacing"

    def rule(self, capacity: Capacity) -> Rule:
        if (decay := self.trace_decay * capacity.gamma) == 0:
            return OneStepTD(self.compiled_target())
        traces = new_traces(decay, self.traces == "replacing", capacity.weights)
        return TDLambdaControl(self.compiled_target(), traces, self.off_policy)
