"""A schedule as kernels read it."""

import math
from typing import NamedTuple

from bellmark._jit.tuple_methods import with_methods

CONSTANT, LINEAR, HARMONIC, EXPONENTIAL = range(4)
BY_STEP, BY_EPISODE, BY_VISIT = range(3)


@with_methods
class CompiledSchedule(NamedTuple):
    """A schedule as kernels read it."""

    shape: int
    by: int
    start: float
    end: float
    scale: float

    def at(self, steps: int, episodes: int, visits: int) -> float:
        """Each count is of what came before."""
        if self.shape == CONSTANT:
            return self.start
        count = visits if self.by == BY_VISIT else steps if self.by == BY_STEP else episodes
        if self.shape == HARMONIC:
            left = self.scale / (self.scale + count)
        elif self.shape == LINEAR:
            left = max(1.0 - count / self.scale, 0.0)
        else:
            left = math.exp2(-count / self.scale)
        return self.end + (self.start - self.end) * left
