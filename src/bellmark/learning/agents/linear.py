"""Agents that learn Q(s, a) = Σ w_i f_i(s, a), by w_i += α · error · f_i(s, a)."""

from typing import Any, ClassVar

from pydantic import Field

from bellmark.learning.agents.features import Features, TileCoding
from bellmark.learning.agents.tabular import Bootstrapper, Explorer, Given, QLearning, Sarsa
from bellmark.learning.kernels import targets


class LinearAgent(Bootstrapper):
    """A setting that is left at None is chosen to suit the features. A run's `agent` shows what was chosen."""

    twin: ClassVar[Any]
    """The agent that this one is with one-hot features."""

    exploration: Explorer | None = None  # type: ignore[assignment]
    trace_decay: float | None = Field(default=None, ge=0, le=1)  # type: ignore[assignment]
    features: Features = Field(
        default=None,
        description="one-hot, tiles, tiles(TILINGS, TILES), or names with commas between. Default: what suits.",
    )
    initial_weights: Given = Field(default=None, description="A number, a list, a mapping by name, or an earlier run.")

    @property
    def own_code(self) -> bool:
        return super().own_code or callable(self.features)

    def settings(self) -> dict[str, Any]:
        settings, features = super().settings(), self.features
        if isinstance(features, TileCoding):
            settings["features"] = f"tiles({features.tilings}{f', {features.tiles}' * bool(features.tiles)})"
        return settings | ({"features": ",".join(features)} if isinstance(features, tuple) else {})

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        return self.twin().defaults(cautious=cautious)  # type: ignore[no-any-return]

    def completed(self, features: Any, defaults: dict[str, Any]) -> "LinearAgent":
        chosen = {name: value for name, value in (dict(self.twin()) | defaults).items() if getattr(self, name) is None}
        return self.replace(**chosen, features=features)


class LinearQ(LinearAgent):
    """Q-learning with features. With `trace_decay` it is Watkins's Q(λ)."""

    name, twin = "linear-q", QLearning


class LinearSarsa(LinearAgent):
    """SARSA(λ) with features."""

    name, twin = "linear-sarsa", Sarsa
    aim: ClassVar[Any] = targets.ChosenNext()
