"""Tile coding (Sutton and Barto, section 9.5.4)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.compile import unsigned
from bellmark._jit.intrinsics import no_unroll
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats
from bellmark.errors import BellmarkError
from bellmark.features.basis import Basis, Writer, numbers_of
from bellmark.features.spec import TileCoding
from bellmark.kernels.value_functions import LinearValues
from bellmark.labels import Labels, label_text

MAX_DIMENSIONS = 32
_HASH_BITS = 22


class TileBasis(Basis):
    def __init__(self, coding: TileCoding, actions: Labels, low: Floats, high: Floats) -> None:
        """`low` and `high` are the problem's own."""
        dimensions = len(low)
        if dimensions > MAX_DIMENSIONS:
            raise BellmarkError(
                f"An observation has {dimensions:,} numbers, and tile coding takes at most {MAX_DIMENSIONS}. "
                "Give features of your own, or use dqn."
            )
        low, high = (
            np.where(np.abs(own) < 1e30, own, np.nan) if given is None else np.array(given, np.float64)
            for given, own in ((coding.low, low), (coding.high, high))
        )
        if not low.shape == high.shape == (dimensions,) or (high < low).any():
            raise BellmarkError(f"The tiles go from {low} to {high}. Give {dimensions} numbers each, low before high.")
        tiles = coding.tiles or (8 if dimensions <= 4 else 6 if dimensions <= 6 else 3)
        self.shape = (coding.tilings, *[tiles + 1] * dimensions, len(actions))
        hash_bits = _HASH_BITS if math.prod(self.shape) > 2**_HASH_BITS else 0
        # Shifts by odd multiples keep the tilings from lining up along the diagonal (Miller and Glanz, 1996).
        shifts = np.outer(2 * np.arange(dimensions) + 1, np.arange(coding.tilings)) % coding.tilings / coding.tilings
        self.encoder = TileEncoder(low, np.nan_to_num(high - low), shifts, tiles, len(actions), hash_bits)
        low_ends, high_ends = (np.nan_to_num(ends, nan=np.inf).tolist() for ends in (low, high))
        coding = coding.replace(tiles=tiles, low=low_ends, high=high_ends)
        super().__init__(coding, actions, min(math.prod(self.shape), 2**_HASH_BITS), coding.tilings)

    def name(self, weight: int) -> str:
        if self.encoder.hash_bits:
            return f"hashed tile {weight}"
        tiling, *tile, action = map(int, np.unravel_index(weight, self.shape))
        return f"tiling {tiling}, tile {label_text(tuple(tile))}, action {label_text(self.actions[action])}"

    def defaults(self, sample: LinearValues) -> dict[str, Any]:
        rate, epsilon = f"harmonic({0.5 / self.n_active}, 0, 300, episode)", "linear(0.25, 0, 400, episode)"
        return {"learning_rate": rate, "exploration": {"epsilon": epsilon}, "trace_decay": 0.9}

    def writer(self, linear: LinearValues) -> Writer:
        return self._compiled_writer(linear, np.zeros(len(self.encoder.low)))

    def _numbers(self, labels: Sequence[Any]) -> Any:
        return numbers_of(labels, len(self.encoder.low))


@with_methods
class TileEncoder(NamedTuple):
    """A weight's number has the digits: tiling, the tile along each dimension, action. Too many are hashed."""

    low: Floats
    width: Floats  # 0 where there are no bounds
    shifts: Floats  # dimensions × tilings, in tiles
    tiles: int
    action_count: int
    hash_bits: int  # 0 if every tile has a weight of its own

    def encode(self, observation: Any, linear: LinearValues, state: int) -> None:
        first, tilings = unsigned(state * self.action_count), unsigned(linear.n_active())
        numbers = linear.indices[first]
        for tiling in range(tilings):
            numbers[tiling] = tiling
        for dimension in range(len(self.low)):
            value, width = observation[dimension], self.width[dimension]
            share = (value - self.low[dimension]) / width if width else 0.5 + 0.5 * math.tanh(value / 2)
            place = (min(share, 1.0) if share > 0 else 0.0) * self.tiles
            for tiling in range(tilings):
                no_unroll()
                numbers[tiling] = numbers[tiling] * (self.tiles + 1) + int(place + self.shifts[dimension, tiling])
        for tiling in range(tilings):
            tile = unsigned(numbers[tiling] * self.action_count)
            for action in range(unsigned(self.action_count)):
                no_unroll()
                hashed = (
                    ((tile + action) * unsigned(0x9E3779B97F4A7C15)) >> unsigned(63 - self.hash_bits) >> unsigned(1)
                )
                linear.indices[first + action, tiling] = hashed if self.hash_bits else tile + action
                linear.features[first + action, tiling] = 1.0
