"""From residuals to a proven bound on the error.

Suppose that no advantage exceeds δ, that the policy's are at least −δ, and that the policy's episodes, like those of
any other that is nearly as good, last at most H discounted steps. Then V − δH ≤ Vπ ≤ V* ≤ V + δH. The three proofs
here differ only in how they find H.
"""

import numpy as np

from bellmark._util.arrays import EPS
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.residuals import Residuals, compute_advantages
from bellmark.planning.methods.auto import automatic

_MARGIN = 1 + 1e-9  # for the rounding of the few operations that follow


def prove(iterate: Iterate, slack: float, useful: float) -> float:
    """Bound the error of the values, and half the loss of any policy within `slack` of the best action everywhere.

    A bound above `useful` is not worth a costly search.
    """
    if iterate.problem.gamma == 1 and not iterate.ends:
        return np.inf
    residual = iterate.residual_radius + slack
    bound = _direct_bound(iterate, residual)
    if bound > iterate.tol and iterate.ends:
        bound = min(bound, _weighted_bound(iterate, residual, useful))
    return bound * _MARGIN


def _direct_bound(iterate: Iterate, residual: float) -> float:
    """H is 1 / (1 − γ), or else (C − V) / c where every step costs c: C − V falls by c − δ at every good step."""
    if iterate.problem.gamma < 1:
        return residual * iterate.horizon(iterate.scale)
    if iterate.ssp_constants is None or residual > iterate.ssp_constants[0] / 2:
        return np.inf
    return residual * iterate.horizon(iterate.scale) / (1 - residual / iterate.ssp_constants[0])


def _weighted_bound(iterate: Iterate, residual: float, useful: float) -> float:
    """Find w, the most steps that nearly best actions take, as the value of rewards ρ = 1 + A / δ, δ = 2 × residual.

    If no advantage of w under ρ exceeds 1/4, then w − γPw ≥ ρ − 1/4 for every pair. So V + δw is strictly above its
    own backup, and hence above V*. The policy's pairs have ρ ≥ 1/2, so it takes at most 4w steps, and Vπ ≥ V − 2δw.
    """
    problem, delta = iterate.problem, 2 * max(residual, 1e-200)
    advantages, errors = compute_advantages(problem, iterate.values)
    # Raising a reward only makes the test harder. The cap keeps hopeless pairs from overflowing.
    steps = np.where(advantages > -np.inf, 1 + np.maximum(advantages + errors, -1e30 * delta) / delta, -np.inf)
    # A slight discount keeps w finite even where a cycle is nearly free, and costs it less than 1/8 a step.
    gamma = min(problem.gamma, 1 - max(min(delta / useful / 8, 1e-4), 64 * EPS))
    weights = Iterate(problem.with_rewards(steps, gamma=gamma), 0.1 / (1 - gamma))
    weights.progress = iterate.progress and (lambda *_: iterate.report())
    automatic(weights)
    check = Residuals(problem.with_rewards(steps), ends=True)
    check.improve_from(weights.values)
    return 2 * delta * check.scale if check.residual_radius <= 0.249 else np.inf
