"""The state that all methods share while they close in on the optimum."""

from collections.abc import Callable

import numpy as np

from bellmark._util.arrays import EPS, Floats
from bellmark.errors import UnprovenError
from bellmark.planning.core.packed_policy import PackedPolicy
from bellmark.planning.core.residuals import Residuals
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.core.structure import Structure

Progress = Callable[[str, float], None]
"""Is called with the name of the method at work and the error bound so far, which may be infinite."""


class Iterate(Residuals):
    """Values on their way to a residual that proves `tol`. Methods move them until `done`, or give up."""

    def __init__(
        self, problem: SparseMDP, tol: float, progress: Progress | None = None, structure: Structure | None = None
    ) -> None:
        self.structure = structure or Structure(problem)
        super().__init__(problem, ends=len(self.structure.endings[0]) > 0)
        self.tol = tol
        self.enough, self.ceiling = 0.0, np.inf
        """A residual that will do, whatever it proves; and a size of the values at which there is no use going on."""
        self.is_solved = False
        """Whether a method has found the optimum but for rounding. Only the proof can then tell if more is needed."""
        self.progress = progress
        self.method = "one sweep"
        self.iterations = 0
        self._least_radius, self._stalled_updates = np.inf, 0

    def improve_from(self, values: Floats, packed: PackedPolicy | None = None, iterations: int = 1) -> None:
        super().improve_from(values, packed)
        if self.scale == np.inf:
            raise UnprovenError("The values overflow. Use a smaller gamma, or smaller rewards.")
        self.iterations += iterations
        self._stalled_updates = 0 if self.residual_radius < 0.99 * self._least_radius else self._stalled_updates + 1
        self._least_radius = min(self._least_radius, self.residual_radius)
        self.report()

    def centred_values(self) -> Floats:
        """The values in the middle of what the residuals allow."""
        values, midpoint, gamma = self.values[: self.problem.size], self.residual_midpoint, self.problem.gamma
        return values + self.acting * (midpoint / (1 - gamma)) if midpoint and gamma < 1 else values.copy()

    def report(self) -> None:
        if self.progress:
            self.progress(self.method, self.residual_radius * self.horizon(self.scale))

    def horizon(self, scale: float) -> float:
        """The factor from a residual to the error in values up to `scale` in size, if one is known at no cost."""
        if self.problem.gamma < 1:
            return 1 / (1 - self.problem.gamma)
        if self.structure.ssp_constants is None:
            return np.inf
        least_cost, final_reward = self.structure.ssp_constants
        return max((final_reward + scale) / least_cost, 1.0)

    def target(self, scale: float) -> float:
        """The residual to aim for, given the size of the values."""
        target = 0.95 * self.tol / self.horizon(scale)
        if self.problem.gamma == 1 and self.structure.ssp_constants:
            target = min(target, self.structure.ssp_constants[0] / 100)
        return max(target, self.enough, 8 * EPS * scale)

    @property
    def done(self) -> bool:
        stalled = self.exhausted and self._stalled_updates > 8
        return (
            self.residual_radius <= max(self.target(self.scale), self._floor)
            or stalled
            or self.is_solved
            or self.scale > self.ceiling
        )

    @property
    def exhausted(self) -> bool:
        """Whether rounding, and not the method, is what stands in the way."""
        return self.is_solved or self.residual_radius <= 100 * self._floor

    @property
    def _floor(self) -> float:
        return float(3 * self.rounding + 8 * EPS * self.scale)
