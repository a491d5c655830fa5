"""Episodes that were run, step by step."""

from dataclasses import dataclass
from typing import Any

from bellmark.data.transitions import Transition
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.model.spaces import plain_label


@dataclass(frozen=True, eq=False)
class Trajectories:
    episodes: list[list[Transition]]
    mdp: MDP | None
    simulator: Simulator | None = None
    """Whose states the transitions hold, if any."""

    @property
    def costs(self) -> bool:
        return self.mdp is not None and self.mdp.costs

    @property
    def returns(self) -> list[float]:
        """Undiscounted."""
        return [sum(step.reward for step in episode) for episode in self.episodes]

    @property
    def wins(self) -> list[bool | None]:
        """None where there is no such thing as winning."""
        return [self.simulator.won(steps[-1].next_state) if self.simulator else None for steps in self.episodes]

    def to_frame(self) -> Any:
        """One row per step, with the columns of a run's `log`."""
        import pandas as pd

        rows = [(number, *plain_label(step)) for number, episode in enumerate(self.episodes, 1) for step in episode]
        frame = pd.DataFrame(rows, columns=["episode", *Transition._fields])
        return frame.rename(columns={"reward": "cost"}) if self.costs else frame
