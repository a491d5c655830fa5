"""Solving (I − γP) x = b for one policy, by whichever means suits the shape of P."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bellmark.model.arrays import Floats, Indices
from bellmark.model.compiled import kernel, signed
from bellmark.planning.backups import sweep_in_place
from bellmark.planning.elimination import eliminate, new_bench, reach
from bellmark.planning.problem import NONE, Problem, span

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DENSE_SIZE = 200
_NARROW_BAND = 16
_KRYLOV_STEPS = 25
_STEP_COST, _FACTORING_COST = 4, 200  # in plain sweeps
# A policy that never ends has no finite value at γ = 1. This much discount makes it merely terrible.
_GREATEST_DISCOUNT = 1 - 1e-12


class LinearSystems:
    """Solves the systems of one problem's policies, and remembers what did not work."""

    def __init__(self, problem: Problem, report: Callable[[], None], budget: float) -> None:
        self.problem = problem._replace(gamma=min(problem.gamma, _GREATEST_DISCOUNT))
        self.report = report
        self.budget = budget
        """The work that is left to spend, in plain sweeps. Once it is gone, solutions may be rough."""
        self._place = np.arange(problem.size, dtype=np.uint32)
        self._try_krylov = True

    def solve(self, choice: Indices, right: Floats, accuracy: float) -> Floats:
        """`accuracy` is the residual that would do, should the solution have to be approached step by step."""
        problem = self.problem
        if problem.size <= DENSE_SIZE:  # not by LAPACK, whose threads are a hundred times slower on a busy machine
            bench = new_bench(problem.size, problem.size)._replace(choice=choice)
            count, _ = reach(problem, np.arange(problem.size), bench)
            eliminate(problem.rewarded(right.repeat(np.diff(problem.first_pair))), bench, count)
            return bench.values
        if (width := _bandwidth(problem, choice, self._place)) <= _NARROW_BAND:
            return self._banded(choice, right, width)
        chain = problem.following(choice)
        if self._try_krylov:
            solution, converged = self._krylov(chain, right, accuracy, _KRYLOV_STEPS)
            if converged or self.budget < 3 * _FACTORING_COST:
                self.budget = self.budget if converged else 0.0
                return solution
        return self._eliminate(chain, choice, right, accuracy)

    def _banded(self, choice: Indices, right: Floats, width: int) -> Floats:
        from scipy.linalg import solve_banded

        self.budget -= 2 * _STEP_COST
        bands, ordered = np.zeros((2 * width + 1, len(right))), np.empty(len(right))
        bands[width], ordered[self._place] = 1.0, right
        _subtract_moves(self.problem, choice, self._place, bands, width)
        solution: Floats = solve_banded((width, width), bands, ordered, True, True, check_finite=False)
        return solution[self._place]

    def _krylov(self, chain: Problem, right: Floats, accuracy: float, steps: int) -> tuple[Floats, bool]:
        """BiCGSTAB on top of Gauss-Seidel sweeps that run against the likeliest flow."""
        from scipy.sparse.linalg import LinearOperator, bicgstab

        size, values = chain.size, chain.padded()
        depth = np.zeros(size, np.int64)
        _flow_depth(chain, depth, np.empty(size, np.int64))
        order = np.argsort(depth, kind="stable").astype(np.uint32)
        scale = float(np.abs(right).max()) or 1.0  # the solver's tests for breakdown are absolute
        sweep_in_place(chain.rewarded(right[np.diff(chain.first_pair) > 0] / scale), values, order)
        swept, unpaid = values[:size].copy(), chain.rewarded(np.zeros(len(chain.reward)))

        def apply(vector: Floats) -> Floats:
            self.budget -= _STEP_COST
            values[:size] = vector
            sweep_in_place(unpaid, values, order)
            return vector - values[:size]

        system = LinearOperator((size, size), apply, dtype=np.float64)
        with np.errstate(all="ignore"):
            solution, failed = bicgstab(
                system, swept, rtol=1e-12, atol=accuracy / scale, maxiter=steps, callback=lambda _: self.report()
            )
            improved = not failed or np.abs(apply(solution) - swept).max() < np.abs(swept).max()
        return scale * (solution if improved else swept), bool(improved and not failed)

    def _eliminate(self, chain: Problem, choice: Indices, right: Floats, accuracy: float) -> Floats:
        from scipy.sparse import eye_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee
        from scipy.sparse.linalg import splu

        size = chain.size
        matrix = (eye_array(size, format="csr") - chain.gamma * chain.moves()).tocsr()
        self._place[reverse_cuthill_mckee(matrix)] = np.arange(size)
        # A plane takes about n² steps in this order, and far fewer in SuperLU's. Well-connected states take n³.
        self._try_krylov = _elimination_work(matrix, self._place) > max(30.0 * size**2, 1e10)
        if self._try_krylov:
            return self._krylov(chain, right, accuracy, 80 * _KRYLOV_STEPS)[0]
        if (width := _bandwidth(self.problem, choice, self._place)) <= _NARROW_BAND:
            return self._banded(choice, right, width)
        self.budget -= _FACTORING_COST
        return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, relax=1, panel_size=1).solve(right)


def _elimination_work(matrix: csr_array[np.float64], place: Indices) -> float:
    """The cost of eliminating in this order: the sum of the squared number of rows that are open at each step."""
    rows, columns = (place[part] for part in matrix.nonzero())
    opens = np.arange(len(place), dtype=np.uint32)
    np.minimum.at(opens, np.maximum(rows, columns), np.minimum(rows, columns))
    front = np.cumsum(np.bincount(opens, minlength=len(place)) - 1.0)
    return float(front @ front)


@kernel
def _flow_depth(chain: Problem, depth: Indices, path: Indices) -> None:
    """Count from 1 the likeliest moves that it takes each state to end the episode or to come round in a circle."""
    on_path = -1
    for origin in range(len(depth)):
        state, length = origin, 0
        while state < len(depth) and depth[state] == 0:
            depth[state], path[length] = on_path, state
            length += 1
            likeliest, onward = 0.0, len(depth)
            for pair in span(chain.first_pair, state):
                for outcome in span(chain.first_outcome, pair):
                    if chain.probability[outcome] > likeliest and chain.successor[outcome] != state:
                        likeliest, onward = chain.probability[outcome], chain.successor[outcome]
            state = onward
        known = max(depth[state], 0) if state < len(depth) else 0
        for position in range(length):
            depth[path[position]] = known + length - position


@kernel
def _bandwidth(problem: Problem, choice: Indices, place: Indices) -> int:
    """How far apart `place` puts a state and a successor, or some width that is too great to be of use."""
    width = 0
    for state in range(len(place)):
        if choice[state] != NONE and width <= _NARROW_BAND:
            for outcome in span(problem.first_outcome, choice[state]):
                if problem.successor[outcome] < len(place):
                    width = max(width, abs(signed(place[state]) - signed(place[problem.successor[outcome]])))
    return width


@kernel
def _subtract_moves(problem: Problem, choice: Indices, place: Indices, matrix: Floats, width: int) -> None:
    """Subtract γP from a matrix in LAPACK's banded form."""
    for state in range(len(place)):
        if choice[state] != NONE:
            for outcome in span(problem.first_outcome, choice[state]):
                if problem.successor[outcome] < len(place):
                    row, column = signed(place[state]), signed(place[problem.successor[outcome]])
                    matrix[width + row - column, column] -= problem.gamma * problem.probability[outcome]
