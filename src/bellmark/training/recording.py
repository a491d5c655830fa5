"""Recording every transition of a run, as numbers."""

import numpy as np
from numpy.typing import NDArray

from bellmark.data.transitions import ROW
from bellmark.errors import BellmarkError
from bellmark.kernels.state import LearnerState

MOST_RECORDED = 100_000_000  # 3 GB, and as much again for each copy that a table needs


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


def recorded_rows(
    steps: NDArray[np.void], learner: LearnerState, steps_before: int, episodes_before: int
) -> NDArray[np.void]:
    """What a record's `steps` gained since then. They are a ring: the nth step lies at n modulo the length."""
    taken = steps[(np.arange(steps_before, learner.counters["steps"]) + 1) % len(steps)]
    rows, indexing = np.empty(len(taken), ROW), learner.indexing
    for name in ("state", "reward", "next_state", "terminated", "truncated"):
        rows[name] = taken[name]
    rows["action"] = indexing.actions_of(taken["pair"])
    ends = rows["terminated"] | rows["truncated"]
    rows["episode"] = episodes_before + 1 + np.cumsum(ends) - ends
    return rows
