"""The setting `features` of a linear agent."""

import math
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator

from bellmark._util.settings import Settings
from bellmark.errors import BellmarkError

ONE_HOT, NAMED, GIVEN = "one-hot", "named", "given"


def _open_ended(bounds: Any) -> Any:
    if not hasattr(bounds, "__len__") or isinstance(bounds, str):
        return bounds
    return [None if bound in (math.inf, -math.inf) else bound for bound in bounds]


Bounds = Annotated[tuple[float | None, ...] | None, BeforeValidator(_open_ended)]


class TileCoding(Settings, kw_only=False):
    """`tilings` grids, each shifted a little, with `tiles` to a side: by default 8, or fewer in many dimensions.

    `low` and `high` default to the problem's own. A dimension without both is squashed by tanh(x / 2).

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, section 9.5.4.

    Examples
    --------
    >>> bm.LinearSarsa(features=bm.TileCoding(16, 4)) == bm.LinearSarsa(features="tiles(16, 4)")
    True
    """

    tilings: int = Field(default=8, ge=1, le=256, description="How many grids are laid over one another.")
    tiles: int | None = Field(default=None, ge=1, le=100_000, description="Tiles to a side of each grid.")
    low: Bounds = Field(default=None, description="The least value of each number of an observation.")
    high: Bounds = Field(default=None, description="The greatest value of each.")


def read_features(value: Any) -> Any:
    """One of the words above, a TileCoding, a function, a tuple of names, or None. Text may be `tiles(16, 4)`."""
    if isinstance(value, str):
        word = value.strip().lower().replace("_", "-")
        if call := re.fullmatch(r"(?:tiles?|tile-coding)\s*(?:\((.*)\))?", word):
            sizes: list[Any] = [part.strip() for part in (call[1] or "").split(",") if part.strip()]
            return TileCoding(*sizes)
        value = word if word in (ONE_HOT, NAMED, GIVEN) else [name.strip() for name in value.split(",")]
    if isinstance(value, list | tuple) and value and all(isinstance(name, str) for name in value):
        return tuple(dict.fromkeys(value))
    if isinstance(value, dict) or value is TileCoding:
        return TileCoding(**value if isinstance(value, dict) else {})
    if not (isinstance(value, str | TileCoding | None) or callable(value)):
        raise BellmarkError(
            f"features is {value!r:.60}. Give 'one-hot', 'tiles', a bm.TileCoding, names of the problem's own "
            "features, or a function of the state and the action."
        )
    return value


def _written(features: Any) -> Any:
    return GIVEN if callable(features) else features.model_dump() if isinstance(features, TileCoding) else features


Features = Annotated[
    str | tuple[str, ...] | TileCoding | Callable[[Any, Any], Any] | None,
    PlainValidator(read_features),
    PlainSerializer(_written),
]
