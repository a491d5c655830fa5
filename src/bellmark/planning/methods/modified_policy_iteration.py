"""Modified policy iteration."""

import numpy as np

from bellmark._jit.compile import in_parallel, kernel, unsigned
from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.packed_policy import PackedPolicy
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, expected_value, row_range, split
from bellmark.planning.methods.backward_propagation import BackwardPropagation
from bellmark.planning.methods.value_iteration import WORK_BETWEEN_REPORTS, sweep_limit

_SHORT_ROW = 3
_PROBE_SWEEPS = 14
_SLOW_RATE = 0.88  # of the error left by one sweep


def modified_policy_iteration(
    iterate: Iterate, *, patience: int | None = None, propagation: BackwardPropagation | None = None
) -> None:
    """Evaluate the policy in part, V ← r_π + γ P_π V for m sweeps; improve it, π ← argmax_a (r + γ P V); and repeat.

    Puterman, section 6.5; Sutton and Barto, section 4.4, as truncated policy iteration. The automatic method may add
    `propagation`. With `patience`, it is handed back the work once sweeps prove slower than a linear solve would be, or
    after so many rounds that did not halve the residual.
    """
    evaluation = _PartialEvaluation(iterate, probing=patience is not None)
    while not iterate.done and evaluation.sweeps < sweep_limit(iterate.problem):
        values = evaluation.sweep()  # partial policy evaluation
        iterate.improve_from(values, evaluation.policy)  # policy improvement
        if patience is not None and evaluation.proves_slow(patience):
            return
        if propagation:
            propagation.propagate()


class _PartialEvaluation:
    """The sweeps of modified policy iteration, and the choice of their number m in each round."""

    def __init__(self, iterate: Iterate, *, probing: bool) -> None:
        self.iterate, self.policy = iterate, PackedPolicy(iterate.problem, iterate.choice)
        self.longest_round = 0 if probing else WORK_BETWEEN_REPORTS * 4 // len(iterate.problem.successor)
        self.sweeps, self.slow_rounds, self.slow = 0, 0, False

    def sweep(self) -> Floats:
        """Sweep the correction D = residual + γ P_π D, and return the corrected values."""
        iterate, policy, problem = self.iterate, self.policy, self.iterate.problem
        self.last_radius, size = iterate.residual_radius, problem.size
        # Accuracy is wasted on a policy that is still changing.
        accuracy = max(iterate.target(iterate.scale) / 2, self.last_radius * min(0.03, 0.1 * iterate.changed / size))
        most = max(min(self.sweeps // 4, self.longest_round), _PROBE_SWEEPS)  # exceeded only while sweeps pay
        policy.follow(iterate.choice)
        row_length = len(problem.successor) / len(problem.reward)
        # Only states that the policy can enter need every sweep. The rest follow in one at the end.
        entered = _successors(problem, iterate.choice) if row_length < _SHORT_ROW else iterate.acting
        core, outer = np.flatnonzero(entered), np.flatnonzero(iterate.acting > entered)
        residual = iterate.residual - iterate.residual_midpoint
        new, old = problem.padded(residual * iterate.acting), problem.padded()
        parts, self.slow = split(len(core), len(core) * (row_length + 2)), False
        radii: list[float] = []
        while not radii or (radii[-1] > accuracy and not self.slow and not (len(radii) >= most and iterate.changed)):
            new, old = old, new
            changes = in_parallel(_sweep, parts, policy.problem, core, policy.rows, residual, old, new)
            low, high = min(low for low, _ in changes), max(high for _, high in changes)
            radii.append(max(high, -low, 0.0) if iterate.ends else (high - low) / 2)
            self.slow = len(radii) >= most and radii[-1] > radii[-11] * _SLOW_RATE**10
        _sweep(policy.problem, outer, policy.rows, residual, old, new, 0, len(outer))
        new[:size] += iterate.values[:size]
        self.sweeps += len(radii)
        return new

    def proves_slow(self, patience: int) -> bool:
        """Take note of the round that has just ended, and say whether to give up."""
        self.slow_rounds += self.iterate.residual_radius > self.last_radius / 2
        return self.slow or self.slow_rounds > patience


def _successors(problem: SparseMDP, choice: Indices) -> Flags:
    _mark_successors(problem, choice, entered := np.zeros(2 * problem.size, np.bool_))
    return entered[: problem.size]


@kernel
def _mark_successors(problem: SparseMDP, choice: Indices, entered: Flags) -> None:
    for pair in choice:
        if pair != NONE:
            for outcome in row_range(problem.first_outcome, pair):
                entered[problem.successor[outcome]] = True


@kernel
def _sweep(
    chain: SparseMDP, states: Indices, rows: Indices, reward: Floats, old: Floats, new: Floats, begin: int, end: int
) -> tuple[float, float]:
    """Returns the least and the greatest change."""
    low, high = np.inf, -np.inf
    for position in range(unsigned(begin), unsigned(end)):
        state = unsigned(states[position])
        new[state] = value = reward[state] + chain.gamma * expected_value(chain, old, rows[state])
        low, high = min(low, value - old[state]), max(high, value - old[state])
    return low, high
