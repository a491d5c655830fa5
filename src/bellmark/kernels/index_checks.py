"""Kernels check no bounds, so every index from a saved run is checked here first."""

from typing import Any

import numpy as np

from bellmark.errors import BellmarkError


def within(indices: Any, end: int) -> int:
    """Require 0 ≤ index < end of all, and return the first."""
    flat = np.ravel(indices)
    require(np.all((flat >= 0) & (flat < end)))
    return int(flat[0]) if len(flat) else 0


def require(holds: object) -> None:
    if not holds:
        raise BellmarkError("This run is damaged: its parts do not fit together. Learn it again.")
