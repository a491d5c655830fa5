"""Value iteration and modified policy iteration."""

import numpy as np

from bellmark._jit.compile import in_parallel, kernel, unsigned
from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.planning.core.bellman import sweep
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, expected_value, row_range, split
from bellmark.planning.methods.policy_chain import Chain
from bellmark.planning.methods.prioritized_sweeping import BackwardPropagation

WORK_BETWEEN_REPORTS = 50_000_000
_SHORT_ROW = 3
_PROBE_SWEEPS = 14
_SLOW_RATE = 0.88  # of the error left by one sweep


def _sweep_limit(problem: SparseMDP) -> int:
    """A small model gets some seconds' worth of sweeps, and a large one enough for γ = 0.9999."""
    return max(4_000_000_000 // (len(problem.successor) + 10), 400_000)


def value_iteration(search: Iterate) -> None:
    """V ← max_a (r + γ P V), with the bound checked after every sweep at first, and then ever less often."""
    problem = search.problem
    choice = np.empty(problem.size, np.int64)
    longest_batch = WORK_BETWEEN_REPORTS // len(problem.successor) + 1
    while not search.done and search.iterations < _sweep_limit(problem):
        values, count = search.values.copy(), min(search.iterations // 16 + 1, longest_batch)
        sweep(problem, values, choice, count)
        search.set_values(values, iterations=count)


def modified_policy_iteration(search: Iterate, news: BackwardPropagation | None = None) -> None:
    """Take the best actions, follow them for some cheap sweeps, and repeat.

    With `news` it takes that short cut, and gives up once sweeps prove slower than solving for the values would be.
    """
    problem, sweeps, rounds_in_vain = search.problem, 0, 0
    chain, longest_round = Chain(problem, search.choice), WORK_BETWEEN_REPORTS * 4 // len(problem.successor)
    while not search.done and sweeps < _sweep_limit(problem):
        before = search.residual_radius
        # Accuracy is wasted on a policy that is still changing.
        accuracy = max(search.target(search.scale) / 2, before * min(0.03, 0.1 * search.changed / problem.size))
        most = _PROBE_SWEEPS if news else max(min(sweeps // 4, longest_round), _PROBE_SWEEPS)
        chain.follow(search.choice)
        values, count, slow = _follow_policy(search, chain, accuracy, most)
        search.set_values(values, chain)
        sweeps += count
        rounds_in_vain += search.residual_radius > before / 2
        if news:
            if slow or rounds_in_vain > 30:
                return
            news.residual_radius()


def _follow_policy(search: Iterate, chain: Chain, accuracy: float, most: int) -> tuple[Floats, int, bool]:
    """Sweep the correction D = residual + γ P D under the current policy, and past `most` sweeps only if they pay.

    Returns the corrected values, the sweeps taken, and whether they were stopped for being slow.
    """
    problem, size = search.problem, search.problem.size
    row_length = len(problem.successor) / len(problem.reward)
    core, outer = np.flatnonzero(search.acting), np.empty(0, np.int64)
    if row_length < _SHORT_ROW:
        # Only states that the policy can enter need every sweep. The rest follow in one at the end.
        entered = np.zeros(2 * size, np.bool_)
        _mark_successors(problem, search.choice, entered)
        core, outer = np.flatnonzero(entered[:size]), np.flatnonzero(search.acting > entered[:size])
    residual = search.residual - search.residual_midpoint
    correction, earlier = problem.padded(residual * search.acting), problem.padded()

    parts, slow = split(len(core), len(core) * (row_length + 2)), False
    spreads: list[float] = []
    while not spreads or (spreads[-1] > accuracy and not slow):
        correction, earlier = earlier, correction
        changes = in_parallel(_sweep_chain, parts, chain.problem, core, chain.rows, residual, earlier, correction)
        low, high = min(low for low, _ in changes), max(high for _, high in changes)
        spreads.append(max(high, -low, 0.0) if search.ends else (high - low) / 2)
        slow = len(spreads) >= most and spreads[-1] > spreads[-11] * _SLOW_RATE**10
        if len(spreads) >= most and search.changed:
            break
    _sweep_chain(chain.problem, outer, chain.rows, residual, earlier, correction, 0, len(outer))
    correction[:size] += search.values[:size]
    return correction, len(spreads), slow


@kernel
def _mark_successors(problem: SparseMDP, choice: Indices, entered: Flags) -> None:
    for pair in choice:
        if pair != NONE:
            for outcome in row_range(problem.first_outcome, pair):
                entered[problem.successor[outcome]] = True


@kernel
def _sweep_chain(
    chain: SparseMDP,
    states: Indices,
    rows: Indices,
    residual: Floats,
    values: Floats,
    result: Floats,
    begin: int,
    end: int,
) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for position in range(unsigned(begin), unsigned(end)):
        state = unsigned(states[position])
        result[state] = value = residual[state] + chain.gamma * expected_value(chain, values, rows[state])
        low, high = min(low, value - values[state]), max(high, value - values[state])
    return low, high
