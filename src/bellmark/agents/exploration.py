"""The ways in which an agent tries what it does not yet believe in."""

from collections import namedtuple
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator

from bellmark._jit.tuple_methods import jit_user, with_methods
from bellmark._util.settings import Settings
from bellmark.agents.schedules import PositiveSchedule, ProbabilitySchedule, compiled_schedule
from bellmark.errors import BellmarkError
from bellmark.kernels.action_selection import CountBonus, EpsilonGreedyPolicy, SoftmaxPolicy
from bellmark.kernels.state import Behaviour

SHORTHANDS = {
    "epsilon": "The chance of a random action: a number, or a schedule such as 'linear(1, 0.1, 5000)'.",
    "temperature": "Explore by softmax at this temperature: a number, or a schedule.",
    "bonus": "Explore by adding this, divided by the visits, to each value.",
}


class EpsilonGreedy(Settings, kw_only=False):
    """Takes a random action with chance `epsilon`, and else a best one.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, section 2.2.

    Examples
    --------
    >>> bm.QLearning(exploration=bm.EpsilonGreedy(0.2)) == bm.QLearning(epsilon=0.2)
    True
    """

    epsilon: ProbabilitySchedule = Field(default=0.1, description=SHORTHANDS["epsilon"])

    def behaviour_policy(self) -> Behaviour:
        return EpsilonGreedyPolicy(compiled_schedule(self.epsilon))


class Softmax(Settings, kw_only=False):
    """Takes each action with a chance in proportion to exp(Q / temperature). It is also called Boltzmann exploration.

    References
    ----------
    Kaelbling, Littman and Moore, Reinforcement Learning: A Survey, 1996, section 2.2.

    Examples
    --------
    >>> bm.Sarsa(exploration=bm.Softmax(0.5)) == bm.Sarsa(temperature=0.5)
    True
    """

    temperature: PositiveSchedule = Field(default=1.0, description=SHORTHANDS["temperature"])

    def behaviour_policy(self) -> Behaviour:
        return SoftmaxPolicy(compiled_schedule(self.temperature))


class ExplorationBonus(Settings, kw_only=False):
    """Acts on, and learns towards, Q + bonus / max(n, 1), where n counts the times that the action was taken.

    References
    ----------
    Russell and Norvig, Artificial Intelligence: A Modern Approach, 2020, section 22.3, on exploration functions.

    Examples
    --------
    >>> bm.QLearning(exploration=bm.ExplorationBonus(2)) == bm.QLearning(bonus=2)
    True
    """

    bonus: float = Field(default=1.0, ge=0, description=SHORTHANDS["bonus"])
    epsilon: ProbabilitySchedule = Field(default=0.0, description=SHORTHANDS["epsilon"])
    function: Callable[[int, int, int], float] | None = Field(
        default=None,
        exclude=True,
        description="Yours for 1 / max(n, 1). It is compiled, and takes the positions of state and action, and n.",
    )

    def behaviour_policy(self) -> Behaviour:
        return EpsilonGreedyPolicy(compiled_schedule(self.epsilon))

    def compiled_bonus(self) -> Any:
        return (CountBonus if self.function is None else _user_bonus(self.function))(self.bonus)


@cache
def _user_bonus(function: Any) -> Any:
    compiled, kind = jit_user(function), namedtuple("OwnBonus", "size", module="user")
    kind.extra = lambda self, state, action, visits: self.size * compiled(state, action, visits)  # type: ignore[attr-defined]
    return with_methods(kind)


Exploration = EpsilonGreedy | Softmax | ExplorationBonus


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


ExplorationSetting = Annotated[
    Exploration, PlainValidator(read_exploration), PlainSerializer(lambda it: it.model_dump())
]
