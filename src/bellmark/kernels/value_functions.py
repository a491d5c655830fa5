"""A table, and its linear generalisation. Each gives the value of a pair, and the features that are active for it."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import inline, unsigned
from bellmark._jit.intrinsics import no_unroll, unchecked_slice
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices


class Row(NamedTuple):
    """One number per available action. Without reference counting, a function may return a view only inside a tuple."""

    values: Floats


@with_methods
class TabularValues(NamedTuple):
    weights: Floats

    def value(self, pair: int) -> float:
        return self.weights[pair]  # type: ignore[no-any-return]

    def slice(self, first: int, count: int, out: Floats) -> Row:
        return Row(unchecked_slice(self.weights, first, count))

    def n_active(self) -> int:
        return 1

    def feature(self, pair: int, index: int) -> tuple[int, float]:
        return unsigned(pair), 1.0


@with_methods
class LinearValues(NamedTuple):
    """Q = Σ w_i f_i. Each pair has a row of the weights that it rests on, and one of their features."""

    weights: Floats
    indices: Indices
    features: Floats

    def value(self, pair: int) -> float:
        total = 0.0
        for index in range(self.n_active()):
            weight, feature = self.feature(pair, index)
            total += self.weights[weight] * feature
        return total

    def slice(self, first: int, count: int, out: Floats) -> Row:
        for local_action in range(unsigned(count)):
            no_unroll()
            out[local_action] = self.value(first + local_action)
        return Row(unchecked_slice(out, 0, count))

    def n_active(self) -> int:
        return int(self.indices.shape[1])

    def feature(self, pair: int, index: int) -> tuple[int, float]:
        return unsigned(self.indices[unsigned(pair), unsigned(index)]), self.features[unsigned(pair), unsigned(index)]

    def estimates(self, weights: Floats) -> Floats:
        """In Python: every pair's value under other weights, or under each row of them."""
        if weights.ndim > 1:
            return np.array(list(map(self.estimates, weights)))
        return np.einsum("ij,ij->i", weights.take(self.indices), self.features)  # type: ignore[no-any-return]


@inline
def add_gradient(value_function: TabularValues | LinearValues, pair: int, amount: float) -> None:
    """w_i += amount × f_i. For a table that is Q += amount."""
    for index in range(value_function.n_active()):
        no_unroll()
        weight, feature = value_function.feature(pair, index)
        value_function.weights[weight] += amount * feature
