"""The state that all methods share while they close in on the optimum."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bellmark._util.arrays import EPS, Floats
from bellmark.errors import UnprovenError
from bellmark.planning.core.packed_policy import PackedPolicy
from bellmark.planning.core.residuals import Residuals
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.graph.predecessors import Predecessors, predecessors

Progress = Callable[[str, float], None]
"""Is called with the name of the method at work and the error bound so far, which may be infinite."""


class Iterate(Residuals):
    """Values on their way to a residual that proves `tol`. Methods move them until `done`, or give up."""

    def __init__(
        self, problem: SparseMDP, tol: float, progress: Progress | None = None, graph: Predecessors | None = None
    ) -> None:
        super().__init__(problem, ends=len(problem.endings()[0]) > 0)
        self.tol = tol
        self.progress = progress
        self.method = "one sweep"
        self.iterations = 0
        self.graph = graph
        self._least_radius, self._stalled_updates = np.inf, 0

    def predecessors(self) -> Predecessors:
        """The graph that was handed over, which is then let go to save memory, or else a new one."""
        graph, self.graph = self.graph, None
        return graph or predecessors(self.problem)

    def improve_from(self, values: Floats, packed: PackedPolicy | None = None, iterations: int = 1) -> None:
        super().improve_from(values, packed)
        if self.scale == np.inf:
            raise UnprovenError("The values overflow. Use a smaller gamma, or smaller rewards.")
        self.iterations += iterations
        self._stalled_updates = 0 if self.residual_radius < 0.99 * self._least_radius else self._stalled_updates + 1
        self._least_radius = min(self._least_radius, self.residual_radius)
        self.report()

    def report(self) -> None:
        if self.progress:
            self.progress(self.method, self.residual_radius * self.horizon(self.scale))

    def horizon(self, scale: float) -> float:
        """The factor from a residual to the error in values up to `scale` in size, if one is known at no cost."""
        if self.problem.gamma < 1:
            return 1 / (1 - self.problem.gamma)
        if self.ssp_constants is None:
            return np.inf
        least_cost, final_reward = self.ssp_constants
        return max((final_reward + scale) / least_cost, 1.0)

    @cached_property
    def ssp_constants(self) -> tuple[float, float] | None:
        return ssp_constants(self.problem)

    def target(self, scale: float) -> float:
        """The residual to aim for, given the size of the values."""
        target = 0.95 * self.tol / self.horizon(scale)
        if self.problem.gamma == 1 and self.ssp_constants:
            target = min(target, self.ssp_constants[0] / 100)
        return max(target, 8 * EPS * scale)

    @property
    def done(self) -> bool:
        stalled = self.exhausted and self._stalled_updates > 8
        return self.residual_radius <= max(self.target(self.scale), self._floor) or stalled

    @property
    def exhausted(self) -> bool:
        """Whether rounding, and not the method, is what stands in the way."""
        return self.residual_radius <= 100 * self._floor

    @property
    def _floor(self) -> float:
        return float(3 * self.rounding + 8 * EPS * self.scale)


def ssp_constants(problem: SparseMDP) -> tuple[float, float] | None:
    """(c, C) such that every pair has r ≤ C × its chance of ending − c with c > 0, if there are such.

    The problem is then a stochastic shortest path (SSP): every step costs something, so no cycle breaks even and an
    episode worth V takes at most (C − V) / c steps.
    """
    pairs, chances = problem.endings()
    reward = problem.reward + problem.reward_error if len(problem.reward_error) else problem.reward
    carries_on = np.ones(len(problem.reward), np.bool_)
    carries_on[pairs] = False
    highest = float(np.max(reward, where=carries_on, initial=-np.inf))
    least_cost = -(highest if highest > -np.inf else -1.0) * (1 - 1e-6)
    if least_cost <= 0:
        return None
    needed = (reward[pairs] + 1e-6 * np.abs(reward[pairs]) + least_cost) / chances
    return least_cost, float(np.max(needed, initial=0.0)) * (1 + 1e-6)
