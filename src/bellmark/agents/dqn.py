"""The settings of deep Q-learning. They need no JAX; the update is `dqn_loss`, in deep/dqn_update.py."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bellmark.agents.base import Agent
from bellmark.agents.exploration import EpsilonGreedy, ExplorationBonus, ExplorationSetting
from bellmark.agents.schedules import LinearDecay, ProbabilitySchedule
from bellmark.errors import BellmarkError


def _falling(end: float, steps: int) -> EpsilonGreedy:
    return EpsilonGreedy(epsilon=LinearDecay(start=1, end=end, scale=steps))


# States and our own boards have an optimum to reach, and only one-step targets leave the cost of exploring out.
_OPEN = ["learning_rate", "exploration", "hidden", "batch_size", "learning_starts", "train_freq"]
_OPEN += ["target_update_interval", "n_steps", "eval_episodes", "dueling"]
_DEFAULTS = {
    "vector": (2e-3, _falling(0.05, 10_000), (64, 64), 64, 1_000, 2, 250, 5, 50, False),
    "state": (1e-3, _falling(0.3, 20_000), (64, 64), 64, 500, 2, 250, 1, 50, False),
    "board": (1e-3, _falling(0.1, 20_000), (128,), 32, 2_000, 2, 250, 1, 50, True),
    "image": (5e-4, _falling(0.05, 50_000), (128,), 32, 2_000, 4, 1_000, 3, 50, False),
    "screen": (1e-4, _falling(0.01, 250_000), (512,), 32, 20_000, 4, 4_000, 3, 10, False),
}


def _sizes(given: Any) -> Any:
    """Also from one number, or from text such as `256,256`."""
    if isinstance(given, str):
        return [size for size in re.split(r"[\s,x×]+", given.strip("()[]")) if size]
    return [given] if isinstance(given, int) else given


LayerSizes = Annotated[
    tuple[Annotated[int, Field(ge=1, le=65_536)], ...], Field(max_length=32), BeforeValidator(_sizes)
]


class DQN(Agent):
    """Q-learning with a neural network in place of the table. It needs the extra `deep`.

    Names are Stable-Baselines3's where it has them. What is left at None is chosen to suit the observations, and a
    run's `agent` shows the choice.

    References
    ----------
    Mnih and others, Human-Level Control Through Deep Reinforcement Learning, 2015. Van Hasselt, Guez and Silver, 2016
    (double Q). Wang and others, 2016 (dueling). Schaul and others, 2016 (prioritised replay).

    Examples
    --------
    >>> run = bm.learn(bm.world("cliff"), bm.DQN(hidden=[32]), steps=100, rng=0)
    >>> run.agent.batch_size
    64
    """

    name, engine_path = "dqn", "bellmark.deep.dqn_engine:DQNEngine"
    when_unchanged = "Kept in the replay, from which the network learns in batches."

    learning_rate: ProbabilitySchedule | None = Field(
        default=None, description="Adam's step size: a number, or a schedule."
    )
    exploration: ExplorationSetting | None = None
    hidden: LayerSizes | None = Field(default=None, description="The sizes of the dense hidden layers, such as 64,64.")
    batch_size: int | None = Field(default=None, ge=1, le=65_536, description="Transitions in each update.")
    buffer_size: int = Field(default=100_000, ge=1, description="Observations that the replay buffer keeps.")
    learning_starts: int | None = Field(default=None, ge=0, description="Random steps before the first update.")
    train_freq: int | None = Field(default=None, ge=1, description="Steps between rounds of updates.")
    gradient_steps: int = Field(default=1, ge=-1, le=100_000, description="Updates in each round; -1 for one per step.")
    target_update_interval: int | None = Field(
        default=None, ge=1, description="Steps between copies to the target network."
    )
    n_steps: int | None = Field(default=None, ge=1, le=10_000, description="Rewards in a target before it bootstraps.")
    max_grad_norm: float = Field(default=10.0, gt=0, description="A longer gradient is scaled down to this length.")
    double: bool = Field(
        default=True, description="Double Q: the network picks the next action, and its target values it."
    )
    dueling: bool | None = Field(default=None, description="Learn a state's value and each action's advantage.")
    prioritized: bool = Field(default=False, description="Replay a transition more often the larger its error.")
    priority_exponent: float = Field(default=0.6, ge=0, le=1, description="Alpha of prioritised replay; 0 is uniform.")
    priority_correction: ProbabilitySchedule = Field(
        default=LinearDecay(start=0.4, end=1, scale=100_000),
        description="Beta of prioritised replay: how much of its bias is undone.",
    )
    pixels: bool = Field(default=False, description="See a grid, or cat and mouse, as an image and not as a state.")
    eval_episodes: int | None = Field(
        default=None, ge=0, description="Episodes in each evaluation. The best network is kept, or with 0 the last."
    )
    tensorboard_log: str | None = Field(default=None, exclude=True, description="A folder for TensorBoard logs.")
    network: Any = Field(
        default=None, exclude=True, description="Your own Equinox module, from an observation to Q-values."
    )

    @model_validator(mode="before")
    @classmethod
    def _take_paths(cls, given: Any) -> Any:
        folder = given.get("tensorboard_log")
        return given | {"tensorboard_log": folder.__fspath__()} if hasattr(folder, "__fspath__") else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.exploration, ExplorationBonus):
            raise BellmarkError("A network counts no visits, so it has no bonus. Give epsilon or temperature.")
        schedules = dict(self) | dict(self.exploration or ())
        for name, schedule in schedules.items():
            if getattr(schedule, "by", None) == "visit":
                raise BellmarkError(f"{name} is {schedule}, but a network counts no visits. Go by step or by episode.")
        if self.network is not None and (self.hidden is not None or self.dueling):
            raise BellmarkError("hidden and dueling shape the built-in networks. Leave them out with network=.")
        if self.gradient_steps == 0:
            raise BellmarkError("gradient_steps is 0, which would learn nothing. Give 1 or more, or -1.")
        return self

    @classmethod
    def description(cls, setting: str) -> str:
        return "Not for a network, which counts no visits." if setting == "bonus" else super().description(setting)

    @property
    def own_code(self) -> bool:
        return self.network is not None

    def for_observations(self, kind: str) -> Self:
        """These settings with nothing left open, for a "vector", a "state", a "board", an "image" or a "screen"."""
        chosen = {
            name: value for name, value in zip(_OPEN, _DEFAULTS[kind], strict=True) if getattr(self, name) is None
        }
        return self.model_copy(update=chosen | ({"hidden": None, "dueling": False} if self.own_code else {}))
