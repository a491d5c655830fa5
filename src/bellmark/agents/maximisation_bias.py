"""Which problems let maximisation bias (Sutton and Barto, section 6.7) lock in, and so need a low first rate."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from bellmark._util.arrays import offsets, row_ids
from bellmark.model.mdp import MDP

_MANY_ACTIONS = 10
_SLIGHT_DRAIN = 0.04  # the share of the greatest reward that a step takes from a value
_ROWS_READ = 100_000
_TRIES_TO_TELL = 5  # with fewer, any action may seem certain


def outline(steps: Any) -> Any:
    """A log's `Steps` in the shape of a model, as far as `overestimates_last` reads one. Each row is an outcome."""
    rows, count = slice(None, None, len(steps.state) // _ROWS_READ + 1), len(steps.states)
    keys = steps.state[rows] * np.int64(len(steps.actions)) + steps.action[rows]
    order, (pairs, tries) = keys.argsort(), np.unique(keys, return_counts=True)
    successor, rewards = np.where(steps.ended[rows], count, steps.next_state[rows])[order], steps.reward[rows][order]
    dynamics = SimpleNamespace(
        first_pair=offsets(np.bincount(pairs // len(steps.actions))),
        first_outcome=(first := offsets(tries)),
        successor=successor,
        outcome_reward=rewards,
        reward=np.where(tries < _TRIES_TO_TELL, np.nan, np.add.reduceat(rewards, first[:-1]) / tries),
    )
    return SimpleNamespace(states=steps.states, dynamics=dynamics)


def overestimates_last(mdp: MDP | None, gamma: float, actions: int) -> bool:
    """Whether a lucky estimate would keep itself up, so that learning has to be cautious.

    A maximum over many actions turns noise into over-estimates, and an idle action stores them. Where only the discount
    and the cost of a step could drain them, and these are slight, going round in circles then looks better than ending.
    """
    if mdp is None:
        return gamma == 1 and actions > _MANY_ACTIONS
    dynamics = mdp.dynamics
    goes_on = dynamics.successor < len(mdp.states)
    if goes_on.all() or not goes_on.any():
        return False
    first, outcomes = dynamics.first_outcome[:-1], np.diff(dynamics.first_outcome)
    rewards = dynamics.outcome_reward if len(dynamics.outcome_reward) else dynamics.reward.repeat(outcomes)
    if rewards.max() <= 0 or 1 - gamma + max(-rewards[goes_on].max(), 0) / rewards.max() >= _SLIGHT_DRAIN:
        return False
    sure = np.minimum.reduceat(dynamics.successor, first) == np.maximum.reduceat(dynamics.successor, first)
    if sure.all() and (rewards == rewards[first].repeat(outcomes)).all():  # there is no luck
        return False
    widths = np.diff(dynamics.first_pair)
    can_idle = np.unique(row_ids(dynamics.first_pair)[sure & goes_on[first] & (dynamics.reward == 0)])
    if 2 * len(can_idle) > np.count_nonzero(widths):
        return True
    # Where most actions may end the episode, no cycle of them lasts.
    return bool(widths.max() > _MANY_ACTIONS and np.logical_and.reduceat(goes_on, first).mean() > 0.5)
