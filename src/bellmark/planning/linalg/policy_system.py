"""Solving (I − γP) x = b for one policy, by whichever means suits the shape of P."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bellmark._jit.compile import kernel, signed
from bellmark._util.arrays import Floats, Indices, frozen
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range
from bellmark.planning.graph.scc import Workspace, new_workspace, tarjan_scc
from bellmark.planning.linalg.bicgstab import bicgstab
from bellmark.planning.linalg.gth import eliminate
from bellmark.planning.near_one import POLICY_SYSTEM_GAMMA

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DENSE_SIZE = 200
_NARROW_BAND = 16
_WORK_A_STATE = 2000  # in elimination; beyond it, Krylov steps are tried first
_KRYLOV_STEPS, _MOST_KRYLOV_STEPS = 40, 2000
_STEP_COST, _FACTORING_COST = 4, 200  # in plain sweeps


class LinearSystems:
    """Solves the systems of one problem's policies, and remembers what did not work."""

    def __init__(self, problem: SparseMDP, report: Callable[[], None] = lambda: None, budget: float = np.inf) -> None:
        self.problem = problem._replace(gamma=min(problem.gamma, POLICY_SYSTEM_GAMMA))
        self.report = report
        self.budget = budget
        """The work that is left to spend, in plain sweeps. Once it is gone, solutions may be rough."""
        self._place = np.arange(problem.size, dtype=np.uint32)
        self._krylov_steps, self._components_first = _KRYLOV_STEPS, False

    def solve(self, choice: Indices, right: Floats, accuracy: float) -> Floats:
        """`accuracy` is the residual that would do, should the solution have to be approached step by step."""
        problem = self.problem
        if problem.size > DENSE_SIZE and (width := _bandwidth(problem, choice, self._place)) <= _NARROW_BAND:
            return self._banded(choice, right, width)
        size = problem.size
        workspace = new_workspace(size, min(size, DENSE_SIZE))
        workspace = workspace._replace(choice=choice, component_size=np.zeros(size, np.int64))
        tarjan_scc(problem, np.arange(size), workspace)
        sizes = workspace.component_size[workspace.component_size > 1]
        splits = sizes.max(initial=0) <= max(DENSE_SIZE, 0.75 * size)
        # A component costs the cube of its size or, past the dense size, a solve of its own.
        is_light = np.sum(np.minimum(sizes, DENSE_SIZE) ** 3) <= max(4 * DENSE_SIZE**3, _WORK_A_STATE * size)
        if splits and (is_light or self._components_first or not self._krylov_steps):
            return self._by_components(workspace, right, accuracy)
        chain = problem.policy_chain(choice)
        if self._krylov_steps:
            solution, converged = self._krylov(chain, right, accuracy)
            if converged or self.budget < 3 * _FACTORING_COST:
                self.budget = self.budget if converged else 0.0
                return solution
        if splits:
            self._components_first = True
            return self._by_components(workspace, right, accuracy)
        return self._eliminate(chain, choice, right, accuracy)

    def _by_components(self, workspace: Workspace, right: Floats, accuracy: float) -> Floats:
        """One strongly connected component after another.

        Small components are not left to LAPACK, whose threads are a hundred times slower on a busy machine.
        """
        size = self.problem.size
        self.budget -= 2 * _STEP_COST
        reward, acting = np.empty(len(self.problem.reward)), workspace.choice != NONE
        reward[workspace.choice[acting]] = right[acting]  # no other pair is read
        system, first = self.problem.with_rewards(reward), 0
        while (first := eliminate(system, workspace, first, size)) < size:
            members = np.sort(workspace.queue[first : first + workspace.component_size[first]])
            chain, own = _cut_out(system, workspace, members, first), np.arange(len(members))
            workspace.values[members] = LinearSystems(chain, self.report).solve(own, chain.reward.copy(), accuracy)
            self.budget -= _FACTORING_COST * len(members) / size
            first += len(members)
        return workspace.values

    def _banded(self, choice: Indices, right: Floats, width: int) -> Floats:
        from scipy.linalg import solve_banded

        self.budget -= 2 * _STEP_COST
        bands, ordered = np.zeros((2 * width + 1, len(right))), np.empty(len(right))
        bands[width], ordered[self._place] = 1.0, right
        _subtract_moves(self.problem, choice, self._place, bands, width)
        solution: Floats = solve_banded((width, width), bands, ordered, True, True, check_finite=False)
        return solution[self._place]

    def _krylov(self, chain: SparseMDP, right: Floats, accuracy: float) -> tuple[Floats, bool]:
        def each_step() -> None:
            self.budget -= 2 * _STEP_COST
            self.report()

        return bicgstab(chain, right, accuracy, self._krylov_steps, each_step)

    def _eliminate(self, chain: SparseMDP, choice: Indices, right: Floats, accuracy: float) -> Floats:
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
        self.budget -= _FACTORING_COST
        return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, relax=1, panel_size=1).solve(right)


def _cut_out(problem: SparseMDP, workspace: Workspace, members: Indices, first: int) -> SparseMDP:
    """A component's own chain, in which a move to an earlier one is an ending that pays the value found there."""
    count = len(members)
    chain = problem.select(workspace.choice[members], np.arange(count + 1))
    workspace.place[members] = first + np.arange(count)
    goes_on, local = chain.successor < problem.size, workspace.place.take(chain.successor, mode="clip") - first
    beyond = chain.probability * goes_on * workspace.values.take(chain.successor, mode="clip")
    successor = frozen(np.where(goes_on & (local >= 0), local, count), np.uint32)
    reward = chain.reward + chain.gamma * np.add.reduceat(beyond, chain.first_outcome[:-1])
    return chain._replace(successor=successor, can_end=True).with_rewards(reward)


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
