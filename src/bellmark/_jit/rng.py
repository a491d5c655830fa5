"""Random numbers that kernels draw in a nanosecond, and whose whole state is one saved integer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import inline, signed, unsigned
from bellmark._jit.tuple_methods import with_methods
from bellmark.errors import BellmarkError

Seed = int | np.random.Generator | np.random.SeedSequence | None
_NO_DISTRIBUTION = (
    "The rules gave rng.choice probabilities that are negative or do not sum to 1. Correct them; "
    "bm.solve names the state and the action."
)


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

    def choice(self, probabilities: NDArray[np.float64]) -> int:
        total = checked_total(probabilities)
        if not total > 0:
            raise BellmarkError(_NO_DISTRIBUTION)
        left, index = self.random() * total, 0
        for position in range(len(probabilities)):
            if probabilities[position] > 0:
                index, left = position, left - probabilities[position]
                if left < 0:
                    break
        return index


@inline
def checked_total(probabilities: NDArray[np.float64]) -> float:
    """Their sum, or 0 if one is negative or the sum is further from 1 than single precision explains."""
    total = least = 0.0
    for position in range(len(probabilities)):
        total, least = total + probabilities[position], min(least, probabilities[position])
    return total if least == 0 and abs(total - 1) <= 1e-6 else 0.0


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
