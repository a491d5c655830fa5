"""What a model's time limit, which the optimum ignores, does to a policy."""

import numpy as np

from bellmark._util.arrays import Floats
from bellmark.model.mdp import MDP
from bellmark.model.policy import NonstationaryPolicy, Policy
from bellmark.planning.core.bellman import sweep
from bellmark.planning.core.sparse_mdp import SparseMDP

NOTICEABLE = 1e-3
"""The share of the start's value by which the limit has to change it."""

_MAX_WORK = 1e10  # outcomes × steps; a longer limit stands for none


def value_within_limit(mdp: MDP, policy: Policy, values: Floats, error: float, horizon: int | None) -> float | None:
    """What `policy` earns from the start before time is up, if that differs noticeably from its `values`."""
    limit, whole = int(mdp.max_episode_steps or 0), mdp.at_start(values)
    slack = max(2 * error, NOTICEABLE * abs(whole) if np.isfinite(whole) else 0.0)
    if horizon is not None:
        from bellmark.planning.policy_evaluation import evaluate

        earned = whole if horizon <= limit else evaluate(mdp, NonstationaryPolicy(limit, policy.at_step)).start_value
        return earned if abs(earned - whole) > slack else None
    finite = np.isfinite(values)
    if np.isfinite(whole) and mdp.discount**limit * np.abs(values[finite]).max() <= slack:
        return None
    chain = SparseMDP.of(mdp, mdp.discount).mixed(policy.on_pairs(mdp.action_sets))
    swept, done = chain.padded(), 0
    while done < limit:
        if done * len(chain.successor) > _MAX_WORK:
            return None
        sweep(chain, swept, count := min(done // 4 + 1, limit - done))
        done += count
        limited = mdp.to_user_sign(swept[: chain.size])
        # What is still to be earned after k steps never grows with k.
        if np.isfinite(whole) and np.abs(limited[finite] - values[finite]).max() <= slack:
            return None
    return earned if abs((earned := mdp.at_start(limited)) - whole) > slack else None


def time_limit_note(mdp: MDP, limited: float, whole: float) -> str:
    limit = mdp.max_episode_steps
    return (
        f"Episodes are cut after {limit:,} steps, and within them the policy {'costs' if mdp.costs else 'earns'} "
        f"{limited:.4g} from the start, not {whole:.4g}. To plan for that limit, give --horizon {limit} (horizon=)."
    )
