"""The features that a simulator offers by name."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.compile import unsigned
from bellmark._jit.intrinsics import no_unroll
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices
from bellmark.errors import BellmarkError, suggestion
from bellmark.features.basis import Basis, Writer
from bellmark.kernels.value_functions import LinearValues
from bellmark.model.simulator import Simulator


class NamedBasis(Basis):
    def __init__(self, names: Sequence[str], simulator: Simulator) -> None:
        offered = simulator.feature_names
        for name in names:
            if name not in offered:
                raise BellmarkError(f"This problem has no feature {name!r}. {suggestion(name, offered)}")
        super().__init__(tuple(names), simulator.actions, len(names), len(names))
        self.names, self.simulator = list(names), simulator
        chosen, scratch = np.array(list(map(offered.index, names))), np.zeros((len(self.actions), len(offered)))
        self.encoder = NamedEncoder(simulator.describer, chosen, scratch)

    def defaults(self, sample: LinearValues) -> dict[str, Any]:
        if self.simulator.recipe is None:
            return super().defaults(sample)
        return {"learning_rate": "harmonic(0.03, 0, 1000)", "exploration": {"epsilon": 0.2}}

    def writer(self, linear: LinearValues) -> Writer:
        """The observations must be the simulator's own, or have passed its check."""
        return self._compiled_writer(linear, np.zeros(len(self.simulator.sizes), np.int64))

    def _numbers(self, labels: Sequence[Any]) -> Any:
        return self.simulator.validate_states(getattr(labels, "rows", labels))


@with_methods
class NamedEncoder(NamedTuple):
    """Some of the features that a simulator offers. The value function's indices stay as they were made."""

    rules: Any
    chosen: Indices
    scratch: Floats  # actions × all its features

    def encode(self, observation: Any, linear: LinearValues, state: int) -> None:
        self.rules.describe(observation, self.scratch)
        first = unsigned(state * len(self.scratch))
        for action in range(unsigned(len(self.scratch))):
            no_unroll()
            for term in range(unsigned(len(self.chosen))):
                no_unroll()
                linear.features[first + action, term] = self.scratch[action, unsigned(self.chosen[term])]
