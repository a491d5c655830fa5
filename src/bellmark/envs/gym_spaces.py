"""The values that a Gymnasium space holds."""

from typing import Any

import numpy as np
from gymnasium import spaces

from bellmark.errors import BellmarkError

_MOST_IN_BOX = 256
"""A longer array of whole numbers is taken for a picture, which a table would hardly ever see twice."""


def members(space: spaces.Discrete[Any]) -> range:
    """In Python's numbers, as the end may not fit in the space's dtype."""
    return range(int(space.start), int(space.start) + int(space.n))


def bounds(space: Any) -> tuple[Any, Any] | None:
    """The lowest and the highest value of each number in a Box, a Discrete or a MultiDiscrete. Else None."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return space.start, space.start + ((space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1)
    return (space.low, space.high) if isinstance(space, spaces.Box) else None


def integer_ranges(space: Any) -> Any:
    """The range of each number in a discrete observation, in lists that are nested as `plain_label` nests them."""
    if isinstance(space, spaces.Dict):
        return [integer_ranges(space[name]) for name in sorted(space)]
    if isinstance(space, spaces.Tuple):
        return list(map(integer_ranges, space))
    if isinstance(space, spaces.MultiBinary):
        return _ranges(np.zeros(space.shape, int), np.ones(space.shape, int))
    is_continuous = isinstance(space, spaces.Box) and (space.low.dtype.kind == "f" or space.low.size > _MOST_IN_BOX)
    if (ends := bounds(space)) and not is_continuous:
        return _ranges(*ends)
    raise BellmarkError(f"A table needs discrete observations, not {space!s:.80}. Use linear-sarsa, linear-q or dqn.")


def _ranges(low: Any, high: Any) -> Any:
    return list(map(_ranges, low, high, strict=True)) if np.ndim(low) else range(int(low), int(high) + 1)
