"""Episodes that were walked, step by step."""

from dataclasses import dataclass
from typing import Any

from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.model.spaces import plain_label
from bellmark.rollouts.runner import Frame


@dataclass(frozen=True, eq=False)
class Trajectories:
    episodes: list[list[Frame]]
    mdp: MDP | None
    simulator: Simulator | None = None
    """Whose states the frames hold, if any."""

    @property
    def costs(self) -> bool:
        return self.mdp is not None and self.mdp.costs

    @property
    def returns(self) -> list[float]:
        """Undiscounted."""
        return [sum(frame.reward for frame in episode) for episode in self.episodes]

    @property
    def wins(self) -> list[bool | None]:
        """None where there is no such thing as winning."""
        return [self.simulator.won(frames[-1].next_state) if self.simulator else None for frames in self.episodes]

    def to_frame(self) -> Any:
        """One row per step, with the columns of a run's `log`."""
        import pandas as pd

        rows = [(number, *plain_label(frame)) for number, episode in enumerate(self.episodes, 1) for frame in episode]
        frame = pd.DataFrame(rows, columns=["episode", *Frame._fields])
        return frame.rename(columns={"reward": "cost"}) if self.costs else frame
