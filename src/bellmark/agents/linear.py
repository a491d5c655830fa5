"""Agents that learn Q(s, a) = Σ w_i f_i(s, a), by w_i += α · error · f_i(s, a)."""

from typing import Any, ClassVar

from pydantic import Field

from bellmark.agents.base import ExplorationSetting, TableSetting, TDControlAgent
from bellmark.agents.q_learning import QLearning
from bellmark.agents.sarsa import Sarsa
from bellmark.features.spec import Features, TileCoding
from bellmark.kernels import targets


class LinearAgent(TDControlAgent):
    """A setting that is left at None is chosen to suit the features. A run's `agent` shows what was chosen."""

    tabular_equivalent: ClassVar[Any]
    """The agent that this one is with one-hot features."""

    exploration: ExplorationSetting | None = None  # type: ignore[assignment]
    trace_decay: float | None = Field(default=None, ge=0, le=1)  # type: ignore[assignment]
    features: Features = Field(
        default=None,
        description="one-hot, tiles, tiles(TILINGS, TILES), or names with commas between. Default: what suits.",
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
        return self.tabular_equivalent().defaults(cautious=cautious)  # type: ignore[no-any-return]

    def completed(self, features: Any, defaults: dict[str, Any]) -> "LinearAgent":
        chosen = {
            name: value
            for name, value in (dict(self.tabular_equivalent()) | defaults).items()
            if getattr(self, name) is None
        }
        return self.replace(**chosen, features=features)


class LinearQ(LinearAgent):
    """Q-learning with features. With `trace_decay` it is Watkins's Q(λ)."""

    name, tabular_equivalent = "linear-q", QLearning


class LinearSarsa(LinearAgent):
    """SARSA(λ) with features."""

    name, tabular_equivalent = "linear-sarsa", Sarsa
    td_target: ClassVar[Any] = targets.SarsaTarget()
