"""Answers as strict JSON, with arrays as their bytes: 40,000 cells as decimal text would take longer than the solve."""

import json
import math
from base64 import b64encode
from typing import Any

import numpy as np

from bellmark.views.traced_float import figure

_MOST_IN_FULL = 20_000
"""Beyond this many numbers, cells are too small to be written in, and single precision colours them as well."""


def written(value: float, digits: int = 6) -> str:
    return figure(float(f"{value:.{digits}g}")).replace("inf", "∞")


def pack(answer: Any) -> str:
    return json.dumps(_plain(answer), allow_nan=False, separators=(",", ":"))


def _plain(item: Any) -> Any:
    if isinstance(item, dict):
        return {name: _plain(value) for name, value in item.items()}
    if isinstance(item, list | tuple):
        return [_plain(value) for value in item]
    if isinstance(item, np.ndarray):
        kind = "u1" if item.dtype == np.bool_ else "f8" if item.size <= _MOST_IN_FULL else "f4"
        with np.errstate(over="ignore"):
            return {"array": kind, "bytes": b64encode(item.astype(f"<{kind}").tobytes()).decode()}
    item = item.item() if isinstance(item, np.generic) else item
    return None if isinstance(item, float) and not math.isfinite(item) else item
