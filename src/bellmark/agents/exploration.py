"""The ways in which an agent tries what it does not yet believe in."""

from collections.abc import Callable
from typing import Any

from pydantic import Field

from bellmark._util.settings import Settings
from bellmark.agents.schedules import PositiveSchedule, ProbabilitySchedule
from bellmark.errors import BellmarkError


class EpsilonGreedy(Settings, kw_only=False):
    """Takes a random action with chance `epsilon`, and else a best one."""

    epsilon: ProbabilitySchedule = 0.1


class Softmax(Settings, kw_only=False):
    """Takes each action with a chance in proportion to exp(Q / temperature)."""

    temperature: PositiveSchedule = 1.0


class ExplorationBonus(Settings, kw_only=False):
    """Acts on, and learns towards, Q + E, where E fades with the number n of times that the action was taken.

    E is bonus / max(n, 1), or else `function(state, action, n)`, which is compiled and given positions, not labels.
    """

    bonus: float = Field(default=1.0, ge=0)
    epsilon: ProbabilitySchedule = 0.0
    function: Callable[[int, int, int], float] | None = Field(default=None, exclude=True)


Exploration = EpsilonGreedy | Softmax | ExplorationBonus
SHORTHANDS = ("epsilon", "temperature", "bonus")


def read_exploration(value: Any) -> Exploration:
    """Also from the settings alone, whose names tell the kind."""
    if isinstance(value, dict):
        kind = ExplorationBonus if "bonus" in value else Softmax if "temperature" in value else EpsilonGreedy
        return kind(**value)
    if not isinstance(value, Exploration):
        raise BellmarkError(
            f"exploration is {value!r:.60}. Give bm.EpsilonGreedy(…), bm.Softmax(…) or bm.ExplorationBonus(…), "
            "or give a chance or a schedule as epsilon=."
        )
    return value
