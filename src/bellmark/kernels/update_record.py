"""What a step did, written down by the code that did it, for `explain`, the lab and a run's log."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import inline
from bellmark._util.arrays import Floats
from bellmark.kernels.step import Step

RECORDED_STEP = np.dtype(
    [(name, np.int64) for name in ("state", "pair", "next_state", "terminated", "truncated", "changes", "traced")]
    + [("next_count", np.int64), ("next_action", np.int64), ("reward", np.float64)]
)
CHANGE = np.dtype([("entry", np.int64)] + [(name, np.float64) for name in ("old", "rate", "target", "new")])


class UpdateRecord(NamedTuple):
    step: NDArray[np.void]
    changes: NDArray[np.void]
    next_values: Floats
    next_chances: Floats


@inline
def record_change(record: UpdateRecord | None, entry: int, old: float, rate: float, target: float, new: float) -> None:
    if record is not None:
        if record.step[0]["changes"] < len(record.changes):
            change = record.changes[record.step[0]["changes"]]
            change["entry"], change["rate"], change["target"] = entry, rate, target
            change["old"], change["new"] = old, new
        record.step[0]["changes"] += 1


@inline
def record_step(record: UpdateRecord | None, step: Step) -> None:
    """Keep what the agent's `target` was given, so that `explain` can work the first change out."""
    if record is not None:
        record.step[0]["next_count"], record.step[0]["next_action"] = len(step.next_values), step.next_action
        for index in range(len(step.next_values)):
            record.next_values[index], record.next_chances[index] = step.next_values[index], step.next_chances[index]
