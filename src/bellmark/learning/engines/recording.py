"""Every transition of a run, kept as numbers until a table is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bellmark.learning.kernels.mind import Mind, Packed
from bellmark.learning.sources.spaces import Space
from bellmark.model.arrays import Indices
from bellmark.model.errors import BellmarkError
from bellmark.model.labels import Labels
from bellmark.model.mdp import MDP

if TYPE_CHECKING:
    import pandas as pd

MOST_RECORDED = 100_000_000  # 3 GB, and as much again for each copy that a table needs
ROW = np.dtype(
    {
        "names": ["episode", "state", "action", "reward", "next_state", "terminated", "truncated"],
        "formats": [np.int64, np.uint32, np.uint32, np.float64, np.uint32, np.bool_, np.bool_],
    }
)


def check_recordable(steps: float | None, episodes: float | None, recorded: int = 0) -> None:
    """Refuse a budget that is sure to overfill the log, which has `recorded` rows so far.

    An episode takes a step or more, so a budget in episodes has to be checked again as the log grows.
    """
    least = recorded + min((budget for budget in (steps, episodes) if budget is not None), default=0)
    if least > MOST_RECORDED:
        raise BellmarkError(
            f"This run would record at least {least:,.0f} steps, and a log holds at most {MOST_RECORDED:,}. "
            "Leave out record (--record), or give fewer steps or episodes."
        )


def recorded_rows(steps: NDArray[np.void], mind: Mind, steps_before: int, episodes_before: int) -> NDArray[np.void]:
    """What a journal's `steps` gained since then. They are a ring: the nth step lies at n modulo the length."""
    taken = steps[(np.arange(steps_before, mind.clock["steps"]) + 1) % len(steps)]
    rows, layout = np.empty(len(taken), ROW), mind.layout
    for name in ("state", "reward", "next_state", "terminated", "truncated"):
        rows[name] = taken[name]
    rows["action"] = layout.actions[taken["key"]] if isinstance(layout, Packed) else taken["key"] % layout.action_count
    ends = rows["terminated"] | rows["truncated"]
    rows["episode"] = episodes_before + 1 + np.cumsum(ends) - ends
    return rows


def log_frame(parts: tuple[NDArray[np.void], ...], space: Space | MDP) -> pd.DataFrame:
    import pandas as pd

    rows = np.concatenate([np.empty(0, ROW), *parts])
    frame = pd.DataFrame({name: rows[name] for name in ROW.names or ()})
    for name, labels in (("state", space.states), ("action", space.actions), ("next_state", space.states)):
        frame[name] = _labelled(rows[name], labels)
    frame["reward"] = space.reported(rows["reward"])
    return frame.rename(columns={"reward": "cost"}) if space.costs else frame


def _labelled(positions: Indices, labels: Labels) -> Any:
    import pandas as pd

    names = pd.Index(list(labels), tupleize_cols=False)
    return names[positions] if names.dtype.kind == "i" else pd.Categorical.from_codes(positions, names)
