"""Features made ready for one problem: how many there are, what they are called, and how to compute them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bellmark._jit.compile import kernel
from bellmark._jit.tuple_methods import bind, call_bound
from bellmark._util.arrays import Floats, Indices
from bellmark.errors import BellmarkError
from bellmark.kernels.value_functions import LinearValues
from bellmark.labels import Labels

Writer = Callable[[Any, int], None]
"""Takes an observation and a state of the value function, and writes the rows of all its actions."""

MAX_TERMS = 200_000_000


class Basis:
    """`size` weights, of which a state and action rest on at most `n_active`."""

    encoder: Any = None
    names: list[str]

    def __init__(self, features: Any, actions: Labels, size: int, n_active: int) -> None:
        self.features, self.actions, self.size, self.n_active = features, actions, size, n_active

    def name(self, weight: int) -> str:
        return self.names[weight]

    def defaults(self, sample: LinearValues) -> dict[str, Any]:
        """The agent's settings that suit. Here a step takes a value at most a tenth of the way to its target."""
        largest = float(np.einsum("ij,ij->i", sample.features, sample.features).max(initial=1.0))
        return {"learning_rate": float(f"{0.1 / largest:.2g}"), "exploration": {"epsilon": 0.1}}

    def empty(self, pairs: int) -> LinearValues:
        if pairs * self.n_active > MAX_TERMS:
            raise BellmarkError(
                f"{pairs:,} states and actions × {self.n_active:,} features are over the limit of {MAX_TERMS:,}. "
                "Use fewer features, or learn on bm.to_gymnasium(problem)."
            )
        indices = np.tile(np.arange(self.n_active, dtype=np.uint32) % max(self.size, 1), (pairs, 1))
        return LinearValues(np.zeros(self.size), indices, np.zeros(indices.shape))

    def enumerated(self, labels: Sequence[Any], states: Indices, actions: Indices) -> LinearValues:
        """A row for each of those states and actions, which are positions."""
        acting, rows = np.unique(states, return_inverse=True)
        linear, pairs = self.empty(len(acting) * len(self.actions)), rows * len(self.actions) + actions
        arguments = (self.encoder, self._numbers(labels)[acting], linear, 0)
        if not call_bound(encode, *arguments):
            raise BellmarkError(f"A state is not finite, among {labels[0]!s:.60} and the rest. Give finite numbers.")
        return LinearValues(linear.weights, linear.indices[pairs], linear.features[pairs])

    def writer(self, linear: LinearValues) -> Writer:
        raise NotImplementedError

    def _numbers(self, labels: Sequence[Any]) -> Any:
        raise NotImplementedError

    def _compiled_writer(self, linear: LinearValues, given: Any) -> Writer:
        """`given` is the array that observations are copied into."""
        encoder, rows, size = self.encoder, given[None], len(given)
        compiled = bind(encode, encoder, rows, linear, 0)

        def write(observation: Any, state: int) -> None:
            try:
                given[:] = observation if len(observation) == size else np.reshape(observation, size)
            except TypeError, ValueError:
                given[:] = numbers_of([observation], size)[0]
            if not compiled(encoder, rows, linear, state):
                raise BellmarkError(f"The observation {observation!s:.60} is not finite. Give finite numbers.")

        return write


def numbers_of(labels: Sequence[Any], dimensions: int = -1) -> Floats:
    try:
        return np.array(getattr(labels, "rows", labels), np.float64).reshape(len(labels), dimensions)
    except TypeError, ValueError:
        count = "" if dimensions < 0 else f"{dimensions} "
        raise BellmarkError(
            f"Tile coding needs states of {count}numbers, not {labels[0]!r:.60}. Use one-hot or your own features."
        ) from None


@kernel
def encode(encoder: Any, observations: Any, linear: LinearValues, first_state: int) -> bool:
    """Returns whether the observations are finite."""
    total = 0.0
    for row in range(len(observations)):
        encoder.encode(observations[row], linear, first_state + row)
        for part in range(observations.shape[1]):
            total += observations[row, part]
    return math.isfinite(total)
