"""Q-learning and Watkins's Q(λ)."""

from typing import NamedTuple

from pydantic import Field

from bellmark._jit.tuple_methods import with_methods
from bellmark.agents.base import TDControlAgent, by_visits
from bellmark.kernels.action_selection import max_value
from bellmark.kernels.step import VALUES, Step


@with_methods
class QLearningTarget(NamedTuple):
    """Q-learning: r + γ max_a′ Q(s′, a′). Watkins, 1989."""

    filler: bool = False  # Numba cannot call a method on an empty tuple

    def needs(self) -> int:
        return VALUES

    def target(self, step: Step) -> float:
        return step.reward + step.discount * max_value(step.next_values)


class QLearning(TDControlAgent):
    """Learns the values of the best policy, whatever it does itself. With `trace_decay` it is Watkins's Q(λ)."""

    name = "q-learning"


class QLambda(QLearning):
    """Watkins's Q(λ): Q-learning with eligibility traces."""

    name = "q-lambda"
    usual_rate = by_visits(1, 0, 10)
    trace_decay: float = Field(default=0.8, ge=0, le=1)
