from typing import TYPE_CHECKING

import numpy as np

from bellmark._util.arrays import Flags, Floats, Indices, offsets, row_ids
from bellmark.model.mdp import MDP

if TYPE_CHECKING:
    from bellmark.data.log_steps import Steps

MANY_ACTIONS = 10
_SLIGHT_DRAIN = 0.04  # the share of the greatest reward that a step takes from a value
_ROWS_READ = 100_000
_TRIES_TO_TELL = 5  # with fewer, any action may seem certain


def bias_persists_in_model(mdp: MDP) -> bool:
    model = mdp.dynamics
    rewards = model.outcome_reward if len(model.outcome_reward) else model.reward.repeat(np.diff(model.first_outcome))
    shape = model.first_pair, model.first_outcome, model.successor
    return _persists(*shape, rewards, model.reward == 0, mdp.discount)


def bias_persists_in_log(steps: Steps, gamma: float) -> bool:
    """Each row counts as an outcome."""
    rows, size = slice(None, None, len(steps.state) // _ROWS_READ + 1), len(steps.states)
    keys = steps.state[rows] * np.int64(len(steps.actions)) + steps.action[rows]
    order, (pairs, tries) = keys.argsort(), np.unique(keys, return_counts=True)
    successor, rewards = np.where(steps.ended[rows], size, steps.next_state[rows])[order], steps.reward[rows][order]
    unpaid = (tries >= _TRIES_TO_TELL) & (np.add.reduceat(rewards, offsets(tries)[:-1]) == 0)
    first_pair = offsets(np.bincount(pairs // len(steps.actions), minlength=size))
    return _persists(first_pair, offsets(tries), successor, rewards, unpaid, gamma)


def _persists(
    first_pair: Indices, first_outcome: Indices, successor: Indices, rewards: Floats, unpaid: Flags, gamma: float
) -> bool:
    """Whether a lucky estimate would keep itself up. The first three arrays are as in `Dynamics`.

    A maximum over many actions turns noise into over-estimates, and an idle action stores them. Where only the discount
    and the cost of a step could drain them, and these are slight, going round in circles then looks better than ending.
    """
    goes_on, first = successor < len(first_pair) - 1, first_outcome[:-1]
    if goes_on.all() or not goes_on.any():
        return False
    if rewards.max() <= 0 or 1 - gamma + max(-rewards[goes_on].max(), 0) / rewards.max() >= _SLIGHT_DRAIN:
        return False
    sure = np.minimum.reduceat(successor, first) == np.maximum.reduceat(successor, first)
    if sure.all() and (rewards == rewards[first].repeat(np.diff(first_outcome))).all():  # there is no luck
        return False
    widths = np.diff(first_pair)
    if 2 * len(np.unique(row_ids(first_pair)[sure & goes_on[first] & unpaid])) > np.count_nonzero(widths):
        return True
    # Where most actions may end the episode, no cycle of them lasts.
    return bool(widths.max() > MANY_ACTIONS and np.logical_and.reduceat(goes_on, first).mean() > 0.5)
