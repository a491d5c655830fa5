"""SARSA and SARSA(λ)."""

from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from bellmark._jit.tuple_methods import with_methods
from bellmark.agents.base import ON_POLICY, ExplorationSetting, TDControlAgent, by_visits
from bellmark.kernels import targets
from bellmark.kernels.step import NEXT_ACTION, Step


@with_methods
class SarsaTarget(NamedTuple):
    """SARSA: r + γ Q(s′, a′). Rummery and Niranjan, 1994. With one value per state it is TD: r + γ V(s′)."""

    filler: bool = False

    def needs(self) -> int:
        return NEXT_ACTION

    def target(self, step: Step) -> float:
        return step.reward + step.discount * step.next_values[step.next_action]  # type: ignore[no-any-return]


class Sarsa(TDControlAgent):
    """Learns the values of its own, exploring, policy. With `trace_decay` it is SARSA(λ)."""

    name = "sarsa"
    td_target: ClassVar[Any] = targets.SarsaTarget()
    usual_rate, cautious_rate = by_visits(1, 0, 30), by_visits(1, 0, 3)  # with no maximum, averaging will do
    exploration: ExplorationSetting = ON_POLICY


class SarsaLambda(Sarsa):
    """SARSA with eligibility traces."""

    name = "sarsa-lambda"
    usual_rate = by_visits(1, 0, 10)
    trace_decay: float = Field(default=0.8, ge=0, le=1)
