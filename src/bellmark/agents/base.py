"""What every agent is: settings, and the few facts and parts that an engine asks it for."""

from collections import namedtuple
from collections.abc import Callable
from functools import cache
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, PlainSerializer, model_validator

from bellmark._jit.tuple_methods import with_user_methods
from bellmark._util.arrays import Floats
from bellmark._util.settings import Settings
from bellmark._util.user_code import used_by
from bellmark.agents.exploration import SHORTHANDS
from bellmark.agents.schedules import HarmonicDecay, Schedule
from bellmark.errors import BellmarkError
from bellmark.kernels.state import UNLIMITED, Behaviour, LearnerState, Rule
from bellmark.kernels.step import Step, TDTarget


class Capacity(NamedTuple):
    """How much an agent has to make room for."""

    states: int
    pairs: int
    weights: int
    outcomes: int  # as `outcomes_needed` asked for. A rule keeps them in an array of this name
    gamma: float
    episode_limit: int
    initial: Floats  # the weights at the outset


def by_visits(start: float, end: float, scale: float) -> HarmonicDecay:
    return HarmonicDecay(start=start, end=end, scale=scale, by="visit")


TraceDecay = Annotated[float, Field(ge=0, le=1)]
TraceKind = Literal["replacing", "accumulating"]
TableSetting = Annotated[
    Any, PlainSerializer(lambda given: given if isinstance(given, str | float | int | None) else "given")
]
"""A table or a policy. A saved run holds its numbers, and so needs only a word in its place."""


_SHARED_SETTINGS = SHORTHANDS | {
    "learning_rate": "The step size alpha: a number, or a schedule.",
    "exploration": "How to explore, such as bm.EpsilonGreedy(0.1). Giving epsilon or temperature is short for it.",
    "initial_q": "A number (a high one is optimistic), 'random', or an earlier run's Q.",
    "trace_decay": "Lambda: how far back an error reaches.",
    "traces": "What a second visit does to a trace: 'replacing' or 'accumulating'.",
    "initial_policy": "Followed until another action is strictly better.",
}


class Agent(Settings):
    """The settings of a way to learn, for `bm.learn`.

    `epsilon=`, `temperature=` and `bonus=` are short for `exploration=` with those settings.
    """

    name: ClassVar[str]
    engine_path: ClassVar[str]
    """The class that runs it: see training/engine.py."""
    is_compiled: ClassVar[bool] = False
    """Whether it learns in the compiled loop, which lets other threads run."""
    is_prediction: ClassVar[bool] = False
    """Whether it evaluates its setting `policy`, and does not seek the best one."""
    learns_v: ClassVar[bool] = False
    """Whether its values are those of states, and not of actions."""
    when_unchanged: ClassVar[str] = "No value changes at this step."
    """What `explain` says of a step that changes no value. It may hold {visits}."""

    if TYPE_CHECKING:
        epsilon: float | Schedule | str | None = None
        temperature: float | Schedule | str | None = None
        bonus: float | None = None

    @classmethod
    def parameters(cls) -> list[Parameter]:
        short = [name for name in SHORTHANDS if "exploration" in cls.model_fields and name not in cls.model_fields]
        return super().parameters() + [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in short]

    @classmethod
    def description(cls, setting: str) -> str:
        return super().description(setting) or _SHARED_SETTINGS.get(setting, "")

    @property
    def own_code(self) -> bool:
        """Whether the user's code takes part in learning."""
        own_bonus = getattr(getattr(self, "exploration", None), "function", None) is not None
        return own_bonus or not type(self).__module__.startswith("bellmark.")

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        """For the settings that may be left at None. It is to be `cautious` where maximisation bias would last."""
        return {}

    def suited_to(self, is_cautious: Callable[[], bool]) -> Self:
        """With the settings that were left at None chosen. `is_cautious` may be slow, so is called only then."""
        unset = [name for name in self.defaults(cautious=False) if getattr(self, name) is None]
        defaults = self.defaults(cautious=is_cautious()) if unset else {}
        return self.replace(**{name: defaults[name] for name in unset}) if unset else self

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
        """The same settings with some changed. A new `epsilon` leaves a bonus in place."""
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        if changes.keys() & set(SHORTHANDS) and (exploration := kept.pop("exploration", None)):
            short = {name: changes.pop(name) for name in SHORTHANDS if name in changes}
            same_kind = ("temperature" in short) == hasattr(exploration, "temperature")
            kept["exploration"] = dict(exploration) | short if same_kind else short
        return type(self)(**kept | changes)


class CompiledAgent(Agent):
    """An agent that the compiled loop runs. A subclass that defines `target` learns by a rule of its own."""

    engine_path, is_compiled = "bellmark.training.tabular_engine:TabularEngine", True
    builtin_target: ClassVar[TDTarget]
    table_names: ClassVar[tuple[str, ...]] = ("Q",)
    """Of several tables, a rule records the change of a pair under the entry pair × tables + table."""

    def target(self, step: Step) -> float:
        """What the value of the step's state and action is moved towards. A subclass may define its own."""
        return self.builtin_target.target(step)

    def rule(self, capacity: Capacity) -> Rule:
        """The compiled update, with fresh arrays of its own."""
        raise NotImplementedError

    def behaviour_policy(self) -> Behaviour:
        return self.exploration.behaviour_policy()  # type: ignore[attr-defined, no-any-return]

    def compiled_target(self) -> TDTarget:
        if type(self).target is CompiledAgent.target:
            return self.builtin_target
        methods, numbers = used_by(self, "target")
        kind: Callable[..., TDTarget] = _user_target(tuple(methods.items()), tuple(numbers))
        return kind(self.builtin_target.needs(), *numbers.values())

    @property
    def updates_per_step(self) -> int:
        return 1

    def outcomes_needed(self, rule: Any, new: int) -> int:
        """For an agent that counts a model: the room that its rule needs if that many more outcomes are seen."""
        return 0

    def next_planning_step(self, steps: int) -> int:
        """The first step after `steps` on which the compiled loop is to pause for `plan_in_python`."""
        return UNLIMITED

    def plan_in_python(self, learner: LearnerState) -> None:
        raise NotImplementedError


@cache
def _user_target(methods: tuple[tuple[str, Any], ...], numbers: tuple[str, ...]) -> Any:
    """What a user's `target` gets as `self` when compiled: the agent's numbers and helper methods."""
    kind = namedtuple("OwnRule", ("need", *numbers), module="user")  # type: ignore[misc]
    return with_user_methods(kind, dict(methods) | {"needs": lambda self: self.need})
