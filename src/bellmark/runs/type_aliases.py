"""What the public functions take as a problem and as a policy."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import gymnasium
    import pandas as pd
    from numpy.typing import NDArray

    from bellmark.model.mdp import MDP
    from bellmark.model.simulator import Simulator


class HasPolicy(Protocol):
    """A result, such as a solution or a run."""

    @property
    def policy(self) -> Any: ...


class Predictor(Protocol):
    """A model of Stable-Baselines3, or one that predicts as it does."""

    def predict(self, observation: Any, /, *, deterministic: bool) -> Any: ...


type ProblemLike = MDP | Simulator | gymnasium.Env[Any, Any]
type PolicyLike = (
    Mapping[Any, Any] | Callable[[Any], Any] | Sequence[Any] | NDArray[Any] | pd.DataFrame | HasPolicy | Predictor
)
"""The text "uniform" is among the sequences."""
