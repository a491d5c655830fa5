"""V^k, the value with k steps left: finite horizons, and the sweeps that a lecture shows."""

import numpy as np

from bellmark._util.arrays import EPS, Floats, Indices
from bellmark.errors import BellmarkError
from bellmark.planning.core.bellman import sweep
from bellmark.planning.core.iterate import Progress
from bellmark.planning.core.residuals import advantages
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
    """V^0 to V^steps as rows, and a bound on the rounding in any of them."""
    rows, values, choice = empty_history(steps, problem.size), problem.padded(), np.empty(problem.size, np.int64)
    # Errors fade with the discount, which is applied once a batch, so a batch is kept short beside 1 / (1 − γ).
    batch = int(min(WORK_BETWEEN_REPORTS // len(problem.successor) + 1, 1000, 1 / max(1 - problem.gamma, EPS) + 100))
    rounding = worst = 0.0
    for done in range(0, steps, batch):
        count = min(batch, steps - done)
        added = sweep(problem, values, choice, count, rows[done + 1 : done + count + 1])
        worst = max(worst, rounding + added)
        rounding = rounding * problem.gamma**count + added
        if progress:
            progress(f"sweep {done + count:,} of {steps:,}", np.inf)
    return rows, worst * (1 + 1e-9)


def last_choice(problem: SparseMDP, rows: Floats) -> Indices:
    """The pairs that attain the last row. With no step left, any will do."""
    if len(rows) == 1:
        return np.where(np.diff(problem.first_pair) > 0, problem.first_pair[:-1].astype(np.int64), NONE)
    choice = np.empty(problem.size, np.int64)
    sweep(problem, problem.padded(rows[-2]), choice, 1)
    return choice


def distance_to_limit(problem: SparseMDP, values: Floats, choice: Indices) -> float:
    """Bound how far `values` are from the optimum, and half of what `choice` loses. At γ = 1 no residual tells."""
    if problem.gamma == 1:
        return np.inf
    gains, errors = advantages(problem, problem.padded(values))
    residual = max(np.max(gains + errors), np.max((errors - gains)[choice[choice != NONE]]))
    return float(residual / (1 - problem.gamma) * (1 + 1e-9))
