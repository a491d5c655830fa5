"""Agents are settings. Each names the rule that it learns by; Python, the command line and the lab all read these."""

from collections import namedtuple
from functools import cache
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from bellmark.learning.agents.exploration import SHORTHANDS, EpsilonGreedy, Exploration, read_exploration
from bellmark.learning.agents.maximisation_bias import overestimates_last
from bellmark.learning.agents.schedules import Chance, HarmonicDecay, Schedule
from bellmark.learning.kernels import targets
from bellmark.learning.kernels.planning_rules import Dyna, new_counts
from bellmark.learning.kernels.rules import Double, OneStep, Traced, WholeEpisodes
from bellmark.learning.kernels.stores import Table
from bellmark.learning.kernels.targets import Step
from bellmark.learning.kernels.traces import Traces, new_traces
from bellmark.model.arrays import Floats
from bellmark.model.errors import BellmarkError
from bellmark.model.hooks import used_by
from bellmark.model.mdp import MDP
from bellmark.model.methods import foreign_methods
from bellmark.model.settings import Settings

LONGEST_REMEMBERED_EPISODE = 1_000_000


class Sizes(NamedTuple):
    """How much an agent has to make room for."""

    states: int
    keys: int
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


Explorer = Annotated[Exploration, PlainValidator(read_exploration), PlainSerializer(lambda way: way.model_dump())]
Given = Annotated[Any, PlainSerializer(lambda given: given if isinstance(given, str | float | int | None) else "given")]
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


class TableAgent(Agent):
    """An agent that the compiled loop runs. A subclass that defines `target` learns by a rule of its own."""

    aim: ClassVar[Any] = targets.BestNext()

    def target(self, step: Step) -> float:
        """What the value of the step's state and action is moved towards."""
        return self.aim.target(step)  # type: ignore[no-any-return]

    def suited_to(self, mdp: MDP | None, gamma: float, actions: int) -> Self:
        """With the settings that were left at None chosen for the problem."""
        unset = [name for name in self.defaults(cautious=False) if getattr(self, name) is None]
        if not unset:
            return self
        defaults = self.defaults(cautious=overestimates_last(mdp, gamma, actions))
        return self.replace(**{name: defaults[name] for name in unset})

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        return {}

    def rule(self, sizes: Sizes) -> Any:
        raise NotImplementedError

    def compiled_aim(self) -> Any:
        if type(self).target is TableAgent.target:
            return self.aim
        methods, numbers = used_by(self, "target")
        return _stand_in(tuple(methods.items()), tuple(numbers))(self.aim.needs(), *numbers.values())


@cache
def _stand_in(methods: tuple[tuple[str, Any], ...], numbers: tuple[str, ...]) -> Any:
    """What a user's `target` gets as `self` when compiled: the agent's numbers and helper methods."""
    kind = namedtuple("OwnRule", ("need", *numbers), module="user")  # type: ignore[misc]
    return foreign_methods(kind, dict(methods) | {"needs": lambda self: self.need})


class Controller(TableAgent):
    """Learns action values, and acts on them."""

    usual_rate: ClassVar[Schedule] = by_visits(1, 0, 20)
    cautious_rate: ClassVar[Schedule] = by_visits(0.02, 0, 500)

    learning_rate: Chance | None = Field(default=None, description="α: a number, or a schedule. Default: what suits.")
    exploration: Explorer = OFF_POLICY
    initial_q: Given = Field(
        default=0.0, description="A number (a high one is optimistic), 'random', or an earlier run's Q."
    )
    initial_policy: Given = Field(default=None, description="Followed until another action is strictly better.")

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        return {"learning_rate": self.cautious_rate if cautious else self.usual_rate}


class Tracing(Settings):
    trace_decay: float = Field(default=0.0, ge=0, le=1, description="λ: how far back an error reaches.")
    traces: Literal["replacing", "accumulating"] = Field(default="replacing", description="What a second visit does.")

    def new_traces(self, sizes: Sizes) -> Traces:
        room = sizes.weights if self.trace_decay * sizes.gamma else 0
        return new_traces(self.trace_decay * sizes.gamma, self.traces == "replacing", room)


class Bootstrapper(Tracing, Controller):
    def rule(self, sizes: Sizes) -> Any:
        if self.trace_decay * sizes.gamma == 0:
            return OneStep(self.compiled_aim())
        return Traced(self.compiled_aim(), self.new_traces(sizes), off_policy=self.aim.needs() == targets.VALUES)


class QLearning(Bootstrapper):
    """Learns the values of the best policy, whatever it does itself. With `trace_decay` it is Watkins's Q(λ)."""

    name = "q-learning"


class Sarsa(Bootstrapper):
    """Learns the values of its own, exploring, policy. With `trace_decay` it is SARSA(λ)."""

    name = "sarsa"
    aim: ClassVar[Any] = targets.ChosenNext()
    usual_rate, cautious_rate = by_visits(1, 0, 30), by_visits(1, 0, 3)  # with no maximum, averaging will do
    exploration: Explorer = ON_POLICY


class ExpectedSarsa(Sarsa):
    """SARSA with the mean over the next actions in place of the one that is taken."""

    name, aim = "expected-sarsa", targets.ExpectedNext()


class QLambda(QLearning):
    """Watkins's Q(λ): Q-learning with eligibility traces."""

    name = "q-lambda"
    usual_rate = by_visits(1, 0, 10)
    trace_decay: float = Field(default=0.8, ge=0, le=1)


class SarsaLambda(Sarsa):
    """SARSA with eligibility traces."""

    name = "sarsa-lambda"
    usual_rate = by_visits(1, 0, 10)
    trace_decay: float = Field(default=0.8, ge=0, le=1)


class DoubleQLearning(Controller):
    """Q-learning without its bias towards actions that were lucky."""

    name = "double-q-learning"

    def rule(self, sizes: Sizes) -> Any:
        tables = Table(sizes.initial.copy()), Table(sizes.initial.copy())
        return Double(self.compiled_aim(), *tables, np.zeros(2 * sizes.keys, np.int64))


def whole_episodes(sizes: Sizes, *, by_state: bool) -> WholeEpisodes:
    longest, (seen, updates) = (
        min(sizes.episode_limit, LONGEST_REMEMBERED_EPISODE),
        np.zeros((2, sizes.weights), np.int64),
    )
    return WholeEpisodes(by_state, np.zeros(1, np.int64), np.zeros(longest, np.int64), np.zeros(longest), seen, updates)


class MonteCarlo(Controller):
    """Waits for the episode to end, and moves each value towards the return that followed its first visit."""

    name = "monte-carlo"
    usual_rate, cautious_rate = by_visits(1, 0, 10), by_visits(1, 0, 3)
    exploration: Explorer = ON_POLICY

    def rule(self, sizes: Sizes) -> Any:
        return whole_episodes(sizes, by_state=False)


class DynaQ(Controller):
    """Q-learning that also learns from steps imagined in the model that it has counted."""

    name = "dyna-q"
    planning_steps: int = Field(default=10, ge=0, le=100_000, description="Imagined steps after each real one.")

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        """Imagined steps repeat the luck of the real ones, so all of a step's updates share one cautious rate."""
        updates, rate = 1 + self.planning_steps, self.cautious_rate
        shared = rate.replace(start=float(f"{rate.start / updates:.1g}"), scale=rate.scale * updates)
        return {"learning_rate": shared if cautious else self.usual_rate}

    def rule(self, sizes: Sizes) -> Any:
        counts = new_counts(sizes.keys, sizes.outcomes)
        return Dyna(self.compiled_aim(), counts, self.planning_steps, np.zeros(sizes.keys, np.int64))


class ModelBased(TableAgent):
    """Counts what happens, estimates T and R, solves the estimate, and repeats. An untried action keeps `initial_q`."""

    name = "model-based"
    exploration: Explorer = OFF_POLICY
    initial_q: Given = 0.0
    initial_policy: Given = None
    solve_every: int | None = Field(default=None, ge=1, description="The fewest steps between solves. Default: 100.")
    solve_growth: float | None = Field(
        default=None, ge=0, le=1, description="The share by which the steps grow between solves. Default: what suits."
    )

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        """A lucky action is found out only by being followed, and each solve then turns to the next one."""
        return {"solve_every": 100, "solve_growth": 0.01 if cautious and self.solve_every is None else 0.2}

    def rule(self, sizes: Sizes) -> Any:
        return new_counts(sizes.keys, sizes.outcomes)
