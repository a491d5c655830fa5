"""Agents are settings. Each names the rule that it learns by; Python, the command line and the lab all read these."""

from collections import namedtuple
from functools import cache
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from bellmark._jit.tuple_methods import with_user_methods
from bellmark._util.arrays import Floats
from bellmark._util.settings import Settings
from bellmark._util.user_code import used_by
from bellmark.agents.exploration import SHORTHANDS, EpsilonGreedy, Exploration, read_exploration
from bellmark.agents.maximisation_bias import overestimates_last
from bellmark.agents.schedules import HarmonicDecay, ProbabilitySchedule, Schedule
from bellmark.errors import BellmarkError
from bellmark.kernels import targets
from bellmark.kernels.step import Step
from bellmark.kernels.td import OneStepTD, TDLambdaControl
from bellmark.kernels.traces import Traces, new_traces
from bellmark.model.mdp import MDP


class Capacity(NamedTuple):
    """How much an agent has to make room for."""

    states: int
    pairs: int
    weights: int
    outcomes: int
    gamma: float
    episode_limit: int
    initial: Floats  # the weights at the outset


def by_visits(start: float, end: float, scale: float) -> HarmonicDecay:
    return HarmonicDecay(start=start, end=end, scale=scale, by="visit")


OFF_POLICY = EpsilonGreedy(epsilon=by_visits(1, 0.2, 400))
# An agent that learns the value of its own behaviour would shun any region in which it still acts at random.
ON_POLICY = EpsilonGreedy(epsilon=by_visits(0.3, 0.05, 100))


ExplorationSetting = Annotated[
    Exploration, PlainValidator(read_exploration), PlainSerializer(lambda way: way.model_dump())
]
TableSetting = Annotated[
    Any, PlainSerializer(lambda given: given if isinstance(given, str | float | int | None) else "given")
]
"""A table or a policy. A saved run holds its numbers, and so needs only a word in its place."""


class Agent(Settings):
    """The settings of a way to learn, for `bm.learn`.

    `epsilon=`, `temperature=` and `bonus=` are short for `exploration=` with those settings.
    """

    name: ClassVar[str]

    if TYPE_CHECKING:
        epsilon: float | Schedule | str | None = None
        temperature: float | Schedule | str | None = None
        bonus: float | None = None

    @classmethod
    def parameters(cls) -> list[Parameter]:
        short = [name for name in SHORTHANDS if "exploration" in cls.model_fields and name not in cls.model_fields]
        return super().parameters() + [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in short]

    @property
    def own_code(self) -> bool:
        """Whether the user's code takes part in learning."""
        own_bonus = getattr(getattr(self, "exploration", None), "function", None) is not None
        return own_bonus or not type(self).__module__.startswith("bellmark.")

    def settings(self) -> dict[str, Any]:
        """As plain data, by the names of the flags, without those that are not in use."""
        settings = self.model_dump(mode="json")
        settings |= settings.pop("exploration", None) or {}
        unused = ("trace_decay", "traces") if not settings.get("trace_decay") else ()
        return {name: value for name, value in settings.items() if value is not None and name not in unused}

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthands(cls, given: Any) -> Any:
        short = {name: value for name, value in given.items() if name in SHORTHANDS and name not in cls.model_fields}
        if not short or "exploration" not in cls.model_fields:
            return given
        rest = {name: value for name, value in given.items() if name not in short}
        ways = {name: value for name, value in short.items() if value is not None}
        if ways and "exploration" in given:
            raise BellmarkError(f"Give exploration or {next(iter(ways))}, not both.")
        if "temperature" in ways and len(ways) > 1:
            raise BellmarkError(f"Give temperature or {min(ways)}, not both.")
        return rest | {"exploration": ways} if ways else rest

    def replace(self, **changes: Any) -> Self:
        """A shorthand changes only its part of the exploration, so a new ε leaves a bonus in place."""
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        if changes.keys() & set(SHORTHANDS) and (way := kept.pop("exploration", None)):
            short = {name: changes.pop(name) for name in SHORTHANDS if name in changes}
            same_kind = ("temperature" in short) == hasattr(way, "temperature")
            kept["exploration"] = dict(way) | short if same_kind else short
        return type(self)(**kept | changes)


class CompiledAgent(Agent):
    """An agent that the compiled loop runs. A subclass that defines `target` learns by a rule of its own."""

    td_target: ClassVar[Any] = targets.QLearningTarget()

    def target(self, step: Step) -> float:
        """What the value of the step's state and action is moved towards."""
        return self.td_target.target(step)  # type: ignore[no-any-return]

    def suited_to(self, mdp: MDP | None, gamma: float, actions: int) -> Self:
        """With the settings that were left at None chosen for the problem."""
        unset = [name for name in self.defaults(cautious=False) if getattr(self, name) is None]
        if not unset:
            return self
        defaults = self.defaults(cautious=overestimates_last(mdp, gamma, actions))
        return self.replace(**{name: defaults[name] for name in unset})

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        return {}

    def rule(self, capacity: Capacity) -> Any:
        raise NotImplementedError

    def compiled_target(self) -> Any:
        if type(self).target is CompiledAgent.target:
            return self.td_target
        methods, numbers = used_by(self, "target")
        return _user_target(tuple(methods.items()), tuple(numbers))(self.td_target.needs(), *numbers.values())


@cache
def _user_target(methods: tuple[tuple[str, Any], ...], numbers: tuple[str, ...]) -> Any:
    """What a user's `target` gets as `self` when compiled: the agent's numbers and helper methods."""
    kind = namedtuple("OwnRule", ("need", *numbers), module="user")  # type: ignore[misc]
    return with_user_methods(kind, dict(methods) | {"needs": lambda self: self.need})


class ControlAgent(CompiledAgent):
    """Learns action values, and acts on them."""

    usual_rate: ClassVar[Schedule] = by_visits(1, 0, 20)
    cautious_rate: ClassVar[Schedule] = by_visits(0.02, 0, 500)

    learning_rate: ProbabilitySchedule | None = Field(
        default=None, description="α: a number, or a schedule. Default: what suits."
    )
    exploration: ExplorationSetting = OFF_POLICY
    initial_q: TableSetting = Field(
        default=0.0, description="A number (a high one is optimistic), 'random', or an earlier run's Q."
    )
    initial_policy: TableSetting = Field(default=None, description="Followed until another action is strictly better.")

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        return {"learning_rate": self.cautious_rate if cautious else self.usual_rate}


class TraceSettings(Settings):
    trace_decay: float = Field(default=0.0, ge=0, le=1, description="λ: how far back an error reaches.")
    traces: Literal["replacing", "accumulating"] = Field(default="replacing", description="What a second visit does.")

    def new_traces(self, capacity: Capacity) -> Traces:
        room = capacity.weights if self.trace_decay * capacity.gamma else 0
        return new_traces(self.trace_decay * capacity.gamma, self.traces == "replacing", room)


class TDControlAgent(TraceSettings, ControlAgent):
    def rule(self, capacity: Capacity) -> Any:
        if self.trace_decay * capacity.gamma == 0:
            return OneStepTD(self.compiled_target())
        return TDLambdaControl(
            self.compiled_target(), self.new_traces(capacity), off_policy=self.td_target.needs() == targets.VALUES
        )
