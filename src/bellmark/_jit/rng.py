"""Random numbers that kernels draw in a nanosecond, and whose whole state is one saved integer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import inline, signed, unsigned
from bellmark._jit.tuple_methods import with_methods
from bellmark.errors import BellmarkError

Seed = int | np.random.Generator | np.random.SeedSequence | None


def generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        raise BellmarkError(f"The seed is {rng!r}. Give a whole number from 0, or a NumPy Generator.") from None


def draw_index(rng: np.random.Generator, cumulative: NDArray[np.float64]) -> int:
    """A position, drawn in proportion to the weights whose running sum is `cumulative`."""
    return int(cumulative[:-1].searchsorted(rng.random() * cumulative[-1], side="right"))


@with_methods
class SplitMix64(NamedTuple):
    """SplitMix64 (Steele, Lea and Flood, 2014). `random` and `integers` are those of a NumPy Generator."""

    state: NDArray[np.uint64]

    def next_u64(self) -> int:
        mixed = self.state[0] + unsigned(0x9E3779B97F4A7C15)
        self.state[0] = mixed
        mixed = (mixed ^ (mixed >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> unsigned(27))) * unsigned(0x94D049BB133111EB)
        return unsigned(mixed ^ (mixed >> unsigned(31)))

    def random(self) -> float:
        return unit_float(self.next_u64())

    def integers(self, count: int) -> int:
        return bounded_int(self.next_u64(), count)

    def chance(self, probability: float) -> bool:
        return self.random() < probability


def new_splitmix64(source: np.random.Generator) -> SplitMix64:
    return SplitMix64(source.bit_generator.random_raw(1))


@inline
def bounded_int(bits: int, count: int) -> int:
    """A whole number from 0 to `count` − 1, from the upper half of `next_u64`."""
    return signed(((bits >> unsigned(32)) * unsigned(count)) >> unsigned(32))


@inline
def unit_float(bits: int) -> float:
    """A number from 0 to 1, from the lower half of `next_u64`, so that one draw serves both this and `bounded_int`."""
    return signed(bits & unsigned(0xFFFFFFFF)) * 2.0**-32
