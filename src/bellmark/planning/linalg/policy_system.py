"""Solving (I − γP) x = b for one policy, by whichever means suits the shape of P."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bellmark._jit.compile import kernel, signed
from bellmark._util.arrays import Floats, Indices
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range
from bellmark.planning.graph.cut_out import cut_out
from bellmark.planning.graph.scc import batch
from bellmark.planning.linalg.bicgstab import bicgstab
from bellmark.planning.linalg.gth import DENSE_SIZE, eliminate, new_elimination, search_policy
from bellmark.planning.near_one import POLICY_SYSTEM_GAMMA

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NARROW_BAND = 16
_KRYLOV_STEPS, _MOST_KRYLOV_STEPS = 40, 2000
_STEP_COST, _FACTORING_COST = 4, 200  # in plain sweeps


class LinearSystems:
    """Solves the systems of one problem's policies, and remembers what did not work."""

    def __init__(self, problem: SparseMDP, report: Callable[[], None] = lambda: None, budget: float = np.inf) -> None:
        self.problem = problem._replace(gamma=min(problem.gamma, POLICY_SYSTEM_GAMMA))
        self.report = report
        self.budget, self.spent = budget, 0.0
        """In plain sweeps. Once the budget is spent, solutions may be rough."""
        self._factors: tuple[Indices, Callable[[Floats], Floats]] | None = None
        self._place = np.arange(problem.size, dtype=np.uint32)
        self._krylov_steps, self._eliminates, self._splits, self._cuts_out = _KRYLOV_STEPS, True, False, False

    def solve(self, choice: Indices, right: Floats, accuracy: float) -> Floats:
        """`accuracy` is the residual that would do, should the solution have to be approached step by step."""
        problem = self.problem
        if problem.size > DENSE_SIZE and (width := _bandwidth(problem, choice, self._place)) <= _NARROW_BAND:
            return self._banded(choice, right, width)
        if self._factors and np.array_equal(choice, self._factors[0]):
            self.spent += 2 * _STEP_COST
            return self._factors[1](right)
        if self._eliminates and (solution := self._by_elimination(choice, right, accuracy)) is not None:
            return solution
        chain = problem.policy_chain(choice)
        if self._krylov_steps:
            solution, converged = self._krylov(chain, right, accuracy)
            if converged or self.budget - self.spent < 3 * _FACTORING_COST:
                self.budget = self.budget if converged else self.spent
                return solution
        if self._splits:
            self._eliminates = self._cuts_out = True
            if (solution := self._by_elimination(choice, right, accuracy)) is not None:
                return solution
        return self._factored(chain, choice, right, accuracy)

    def _by_elimination(self, choice: Indices, right: Floats, accuracy: float) -> Floats | None:
        """One strongly connected component after another. Returns None if the whole system had better be solved."""
        size, states = self.problem.size, np.arange(self.problem.size, dtype=np.uint32)
        self.spent += 2 * _STEP_COST
        reward, acting = np.full(len(self.problem.reward), -np.inf), choice != NONE
        reward[choice[acting]] = right[acting]
        system = self.problem.with_rewards(reward)
        work, first = new_elimination(system, choice, system.padded()), 0
        search_policy(system, work, states, states)
        while (first := eliminate(system, work, first, size)) < size:
            members = batch(work.found, first)
            self._splits = len(members) <= 0.75 * size
            if not (self._splits and self._cuts_out):
                self._eliminates = False
                return None
            chain = cut_out(system, members, work.values)[0]
            part, own = LinearSystems(chain, self.report), chain.first_choice()
            part._eliminates = False
            work.values[members] = part.solve(own, np.where(own == NONE, 0.0, chain.reward[own]), accuracy)
            self.spent += _FACTORING_COST * len(members) / size
            first, work.credit[0] = first + len(members), 0
        return work.values[:size]

    def _banded(self, choice: Indices, right: Floats, width: int) -> Floats:
        from scipy.linalg import solve_banded

        self.spent += 2 * _STEP_COST
        bands, ordered = np.zeros((2 * width + 1, len(right))), np.empty(len(right))
        bands[width], ordered[self._place] = 1.0, right
        _subtract_moves(self.problem, choice, self._place, bands, width)
        solution: Floats = solve_banded((width, width), bands, ordered, True, True, check_finite=False)
        return solution[self._place]

    def _krylov(self, chain: SparseMDP, right: Floats, accuracy: float) -> tuple[Floats, bool]:
        def each_step() -> None:
            self.spent += 2 * _STEP_COST
            self.report()

        return bicgstab(chain, right, accuracy, self._krylov_steps, each_step)

    def _factored(self, chain: SparseMDP, choice: Indices, right: Floats, accuracy: float) -> Floats:
        from scipy.sparse import eye_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee
        from scipy.sparse.linalg import splu

        size = chain.size
        matrix = (eye_array(size, format="csr") - chain.gamma * chain.transition_matrix()).tocsr()
        self._place[reverse_cuthill_mckee(matrix)] = np.arange(size)
        if (width := _bandwidth(self.problem, choice, self._place)) <= _NARROW_BAND:
            self._krylov_steps = 0
            return self._banded(choice, right, width)
        front = _front(matrix, self._place)
        # A plane takes about n² steps in this order, and far fewer in SuperLU's. Well-connected states take n³.
        hopeless = np.square(front).sum() > max(30.0 * size**2, 1e10)
        # SuperLU takes about the cube of the widest front, which in three dimensions is a great deal.
        worth = _MOST_KRYLOV_STEPS if hopeless else int(min(front.max() ** 3 / matrix.nnz / 4, _MOST_KRYLOV_STEPS))
        if hopeless or worth > 4 * self._krylov_steps > 0:
            self._krylov_steps = worth
            solution, converged = self._krylov(chain, right, accuracy)
            if converged or hopeless:
                return solution
        self._krylov_steps = 0
        self.spent += _FACTORING_COST
        self._factors = choice.copy(), splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, relax=1, panel_size=1).solve
        return self._factors[1](right)


def is_banded(problem: SparseMDP, choice: Indices) -> bool:
    """Whether the policy moves only between states with nearly the same number. A solve then costs but a few sweeps."""
    return _bandwidth(problem, choice, np.arange(problem.size, dtype=np.uint32)) <= _NARROW_BAND


def _front(matrix: csr_array[np.float64], place: Indices) -> Floats:
    """The number of rows that are open at each step of an elimination in this order."""
    rows, columns = (place[part] for part in matrix.nonzero())
    opens = np.arange(len(place), dtype=np.uint32)
    np.minimum.at(opens, np.maximum(rows, columns), np.minimum(rows, columns))
    return np.cumsum(np.bincount(opens, minlength=len(place)) - 1.0)


@kernel
def _bandwidth(problem: SparseMDP, choice: Indices, place: Indices) -> int:
    """How far apart `place` puts a state and a successor, or some width that is too great to be of use."""
    width = 0
    for state in range(len(place)):
        if choice[state] != NONE and width <= _NARROW_BAND:
            for outcome in row_range(problem.first_outcome, choice[state]):
                if problem.successor[outcome] < len(place):
                    width = max(width, abs(signed(place[state]) - signed(place[problem.successor[outcome]])))
    return width


@kernel
def _subtract_moves(problem: SparseMDP, choice: Indices, place: Indices, matrix: Floats, width: int) -> None:
    """Subtract γP from a matrix in LAPACK's banded form."""
    for state in range(len(place)):
        if choice[state] != NONE:
            for outcome in row_range(problem.first_outcome, choice[state]):
                if problem.successor[outcome] < len(place):
                    row, column = signed(place[state]), signed(place[problem.successor[outcome]])
                    matrix[width + row - column, column] -= problem.gamma * problem.probability[outcome]
