"""Features from a Python function of the user's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bellmark._util.arrays import Floats, Indices
from bellmark.errors import BellmarkError
from bellmark.features.basis import MAX_TERMS, Basis, Writer
from bellmark.kernels.value_functions import LinearValues
from bellmark.labels import Labels, label_text

_MOST_NAMES, _MOST_AT_ONCE = 10_000, 256


class CustomBasis(Basis):
    """A Python function of the state and the action that returns numbers: in a list, or by name."""

    def __init__(self, function: Callable[[Any, Any], Any], actions: Labels, names: Sequence[str] = ()) -> None:
        """`names` are those of an earlier run. Others are added as they turn up, while there is room."""
        super().__init__(function, actions, 0, 0)
        self.names, self._numbered = list(names), {name: weight for weight, name in enumerate(names)}

    def know(self, names: Iterable[Any]) -> None:
        for name in names:
            self._number(name)

    def enumerated(self, labels: Sequence[Any], states: Indices, actions: Indices) -> LinearValues:
        self.size = MAX_TERMS
        pairs = zip(states.tolist(), actions.tolist(), strict=True)
        rows = [self._terms(labels[state], self.actions[action]) for state, action in pairs]
        self.size, self.n_active = len(self.names), max(len(indices) for indices, _ in rows)
        if not self.size:
            raise BellmarkError("features returned nothing. Return a list of numbers, or {name: number}.")
        linear = self.empty(len(rows))
        for pair, (indices, features) in enumerate(rows):
            linear.indices[pair, : len(indices)], linear.features[pair, : len(indices)] = indices, features
        return linear

    def leave_room(self) -> None:
        """For states that were not listed, where other features may apply."""
        self.size = self.n_active = len(self.names)
        if self.names[:1] != ["f0"]:
            self.size, self.n_active = self.size + _MOST_NAMES, max(self.size, _MOST_AT_ONCE)

    def writer(self, linear: LinearValues) -> Writer:
        def write(observation: Any, state: int) -> None:
            linear.features[state * len(self.actions) : (state + 1) * len(self.actions)] = 0.0
            for pair, action in enumerate(self.actions, state * len(self.actions)):
                indices, features = self._terms(observation, action)
                if len(indices) > self.n_active:
                    raise BellmarkError(f"features gave over {self.n_active} names at once. Return a list instead.")
                linear.indices[pair, : len(indices)], linear.features[pair, : len(indices)] = indices, features

        return write

    def _terms(self, state: Any, action: Any) -> tuple[Indices, Floats]:
        """The features that are not 0."""
        given = self.features(state, action)
        by_name = isinstance(given, Mapping)
        try:
            features = np.array(list(given.values()) if by_name else given, np.float64, ndmin=1)
        except TypeError, ValueError:
            features = np.full(1, np.nan)
        if not (by_name or self.names):
            self.know(f"f{position}" for position in range(len(features)))
        if features.shape != (len(given if by_name else self.names),) or not np.isfinite(features).all():
            raise BellmarkError(
                f"features({state!s:.60}, {action!r}) returned {given!r:.80}. "
                "Return finite numbers: in a list that is always of one length, or as {name: number}."
            )
        (used,) = features.nonzero()
        return np.array(list(map(self._number, given)), np.int64)[used] if by_name else used, features[used]

    def _number(self, given: Any) -> int:
        if (name := label_text(given)) not in self._numbered:
            if len(self.names) == self.size:
                raise BellmarkError(f"features gave over {self.size:,} different names. Return a list instead.")
            self._numbered[name] = len(self.names)
            self.names.append(name)
        return self._numbered[name]
