"""What a given policy is worth."""

from functools import partial
from typing import Any

import numpy as np

from bellmark._util.arrays import Floats
from bellmark.errors import BellmarkError, whole_number
from bellmark.model.mdp import MDP
from bellmark.model.policy import NonstationaryPolicy, Policy
from bellmark.model.policy_forms import as_policy
from bellmark.planning.core.bellman import sweep
from bellmark.planning.core.iterate import Progress
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.criteria.average_evaluation import average_values
from bellmark.planning.criteria.finite_horizon import backward_induction, distance_to_limit, empty_history, last_choice
from bellmark.planning.results import Evaluation
from bellmark.planning.solve import check_criterion, result_fields, solve_expected_return, solve_options


def evaluate(
    mdp: MDP,
    policy: Any,
    *,
    sweeps: int | None = None,
    horizon: int | None = None,
    average: bool = False,
    tol: float | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """The values of following `policy`, with a proven bound; or, with `sweeps`, those after that many sweeps."""
    check_criterion(sweeps, horizon, average)
    options, policy = solve_options(tol, "auto", progress), as_policy(mdp, policy)
    result = partial(Evaluation, mdp=mdp, tol=tol)

    def staged(rows: Floats, **fields: Any) -> Evaluation:
        history = mdp.to_user_sign(rows)
        return result(values=history[-1], history=history, iterations=len(rows) - 1, **fields)

    if policy.horizon is not None and (sweeps is not None or average):
        raise BellmarkError(
            f"This policy changes by step, and ends after {policy.horizon}. Leave out "
            f"{'average' if average else 'sweeps'}, or give one of its steps, such as policy.at_step(0)."
        )
    if (horizon := horizon_of(policy, horizon)) is not None:
        rows, rounding = _finite_horizon_values(mdp, policy, horizon, progress)
        options.require_bound(rounding, float(max(rows.max(), -rows.min())))
        policy = policy if policy.horizon in (None, horizon) else NonstationaryPolicy(horizon, policy.at_step)
        return staged(rows, evaluated=policy, error_bound=rounding, criterion="horizon", method="backward induction")
    chain = _chain(mdp, policy, 1.0 if average else mdp.discount)
    if sweeps is not None:
        rows, _ = backward_induction(chain, whole_number("sweeps", sweeps), progress)
        bound = distance_to_limit(chain, rows[-1], last_choice(chain, rows))
        return staged(rows, evaluated=policy, error_bound=bound, criterion="sweeps", method="policy evaluation")
    if average:
        answer, gains = average_values(chain, mdp, options)
        result = partial(result, gains=mdp.to_user_sign(gains), gain=mdp.to_user_sign(mdp.at_start(gains)))
    else:
        answer = solve_expected_return(chain, mdp.states, options)
    return result(evaluated=policy, **result_fields(mdp, answer, average))


def horizon_of(policy: Any, horizon: int | None) -> int | None:
    """The steps to follow `policy` for: those asked for, or else a plan's own."""
    own: int | None = policy.horizon
    if horizon is not None and whole_number("horizon", horizon, least=1) > (own or np.inf):
        raise BellmarkError(f"horizon is {horizon}, but the policy ends after {own} steps. Give at most that.")
    return own if horizon is None else int(horizon)


def _chain(mdp: MDP, policy: Policy, gamma: float) -> SparseMDP:
    return SparseMDP.of(mdp, gamma).mixed(policy.on_pairs(mdp.action_sets))


def _finite_horizon_values(mdp: MDP, policy: Policy, horizon: int, progress: Progress | None) -> tuple[Floats, float]:
    """As `backward_induction`, where each step may have a decision rule of its own."""
    if policy.horizon is None:
        return backward_induction(_chain(mdp, policy, mdp.discount), horizon, progress)
    rows, values, rounding, worst = empty_history(horizon, len(mdp.states)), np.zeros(2 * len(mdp.states)), 0.0, 0.0
    for left in range(1, horizon + 1):
        chain = _chain(mdp, policy.at_step(horizon - left), mdp.discount)
        rounding = rounding * chain.gamma + sweep(chain, values, 1, rows[left : left + 1])
        worst = max(worst, rounding)
        if progress:
            progress(f"step {left:,} of {horizon:,}", np.inf)
    return rows, worst * (1 + 1e-9)
