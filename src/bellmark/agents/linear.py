"""Agents that learn Q(s, a) = Σ w_i f_i(s, a), by w_i += α · error · f_i(s, a)."""

from typing import Any, ClassVar

from pydantic import Field

from bellmark.agents.base import TableSetting
from bellmark.agents.control import TDControlAgent
from bellmark.agents.exploration import ExplorationSetting
from bellmark.agents.q_learning import QLearning, q_learning_target
from bellmark.agents.sarsa import Sarsa, sarsa_target
from bellmark.features.spec import Features, TileCoding


class LinearAgent(TDControlAgent):
    """A setting that is left at None is chosen to suit the features. A run's `agent` shows what was chosen."""

    engine_path = "bellmark.training.linear_engine:LinearEngine"
    tabular_equivalent: ClassVar[type[TDControlAgent]]
    """The agent that this one is with one-hot features."""

    exploration: ExplorationSetting | None = None  # type: ignore[assignment]
    trace_decay: float | None = Field(default=None, ge=0, le=1)  # type: ignore[assignment]
    features: Features = Field(
        default=None,
        description="one-hot, tiles, tiles(TILINGS, TILES), or names with commas between. Default: by the problem.",
    )
    initial_weights: TableSetting = Field(
        default=None, description="A number, a list, a mapping by name, or an earlier run."
    )

    @property
    def own_code(self) -> bool:
        return super().own_code or callable(self.features)

    def settings(self) -> dict[str, Any]:
        settings, features = super().settings(), self.features
        if isinstance(features, TileCoding):
            settings["features"] = f"tiles({features.tilings}{f', {features.tiles}' * bool(features.tiles)})"
        return settings | ({"features": ",".join(features)} if isinstance(features, tuple) else {})

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        return self.tabular_equivalent().defaults(cautious=cautious)

    def completed(self, features: Any, defaults: dict[str, Any]) -> LinearAgent:
        defaults = dict(self.tabular_equivalent()) | defaults
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.replace(**unset, features=features)


class LinearQ(LinearAgent):
    """Q-learning with features. With `trace_decay` it is Watkins's Q(lambda).

    Settings that are left at None are chosen to suit the features, and a run's `agent` shows what was chosen.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, sections 9.4 and 11.1.

    Examples
    --------
    >>> run = bm.learn(bm.world("cat-and-mouse"), bm.LinearQ(), steps=5_000, rng=0)
    >>> "bias" in run.weights
    True
    """

    name, builtin_target, tabular_equivalent = "linear-q", q_learning_target, QLearning
    off_policy = True


class LinearSarsa(LinearAgent):
    """SARSA(lambda) with features.

    Settings that are left at None are chosen to suit the features, and a run's `agent` shows what was chosen.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, sections 10.1 and 12.7.

    Examples
    --------
    >>> bm.learn(bm.world("cliff"), bm.LinearSarsa(features="tiles"), steps=100, rng=0).agent.trace_decay
    0.9
    """

    name, builtin_target, tabular_equivalent = "linear-sarsa", sarsa_target, Sarsa
