"""V^k, the value with k steps left: finite horizons, and the sweeps that a lecture shows."""

from collections.abc import Iterator

import numpy as np

from bellmark._util.arrays import EPS, Floats, Indices
from bellmark.errors import BellmarkError
from bellmark.planning.core.bellman import greedy_choice, sweep
from bellmark.planning.core.iterate import Progress
from bellmark.planning.core.residuals import compute_advantages
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.methods.value_iteration import WORK_BETWEEN_REPORTS

MAX_STORED_VALUES = 250_000_000


def empty_history(steps: int, size: int) -> Floats:
    if (steps + 1) * size > MAX_STORED_VALUES:
        raise BellmarkError(
            f"{steps:,} steps of {size:,} states are more than the {MAX_STORED_VALUES:,} values that can be "
            f"kept. Ask for at most {MAX_STORED_VALUES // size - 1:,} steps, or solve without a horizon."
        )
    return np.zeros((steps + 1, size))


def backward_induction(problem: SparseMDP, steps: int, progress: Progress | None) -> tuple[Floats, float]:
    """V^0 = 0, and V^k(s) = max_a [r(s, a) + γ Σ p(s′ | s, a) V^(k − 1)(s′)] with k steps left. Puterman, section 4.5.

    Returns V^0 to V^steps as rows, and a bound on the rounding in any of them.
    """
    history, values, roundings = empty_history(steps, problem.size), problem.padded(), []
    for k, count in _batches(problem, steps, progress):
        rounding = sweep(problem, values, count, history[k : k + count])  # V^k to V^(k + count − 1)
        roundings.append((count, rounding))
    return history, _worst_rounding(problem.gamma, roundings)


def _batches(problem: SparseMDP, steps: int, progress: Progress | None) -> Iterator[tuple[int, int]]:
    """The first k and the length of each. Rounding is discounted once a batch, so one is short beside 1 / (1 − γ)."""
    batch = int(min(WORK_BETWEEN_REPORTS // len(problem.successor) + 1, 1000, 1 / max(1 - problem.gamma, EPS) + 100))
    for done in range(0, steps, batch):
        yield done + 1, min(batch, steps - done)
        if progress:
            progress(f"sweep {min(done + batch, steps):,} of {steps:,}", np.inf)


def _worst_rounding(gamma: float, roundings: list[tuple[int, float]]) -> float:
    carried = worst = 0.0
    for count, added in roundings:
        worst, carried = max(worst, carried + added), carried * gamma**count + added
    return worst * (1 + 1e-9)


def last_choice(problem: SparseMDP, rows: Floats) -> Indices:
    """The pairs that attain the last row. With no step left, any will do."""
    return problem.first_choice() if len(rows) == 1 else greedy_choice(problem, rows[-2])


def distance_to_limit(problem: SparseMDP, values: Floats, choice: Indices) -> float:
    """Bound how far `values` are from the optimum, and half of what `choice` loses. At γ = 1 no residual tells."""
    if problem.gamma == 1:
        return np.inf
    advantages, errors = compute_advantages(problem, problem.padded(values))
    residual = max(np.max(advantages + errors), np.max((errors - advantages)[choice[choice != NONE]]))
    return float(residual / (1 - problem.gamma) * (1 + 1e-9))
