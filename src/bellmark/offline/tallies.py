"""The passes over every step of a log, compiled."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bellmark._jit.compile import kernel
from bellmark._jit.intrinsics import prefetch
from bellmark._util.arrays import Flags, Floats, Indices, frozen
from bellmark.data.log_steps import Steps

_AHEAD = 16


class Tally(NamedTuple):
    """One entry for each distinct outcome, in the order of the keys."""

    keys: Indices  # (state × width + action) × 2 × states + successor
    seen: Floats
    means: Floats
    scatter: Floats  # the sum of the squared distances of the rewards from their mean
    extremes: Floats  # the least and the greatest reward: a row for steps that go on, and one for those that end


def tally(steps: Steps, width: int) -> Tally:
    size, key = len(steps.states), np.empty(len(steps.state), np.int64)
    reward, ended = frozen(steps.reward, np.float64), frozen(steps.ended, np.bool_)
    state, action, next_state = (frozen(part, np.int32) for part in (steps.state, steps.action, steps.next_state))
    extremes = np.array([[np.inf, -np.inf]] * 2)
    _key_steps(state, action, next_state, ended, reward, size, width, key, extremes)
    if (room := 2 * size * size * width) <= 4 * len(key):  # a table of all possible keys is quicker than hashing
        present = np.zeros(room, np.bool_)
        present[key] = True
        keys, places = np.flatnonzero(present), np.zeros(room, np.int32)
        places[keys] = np.arange(1, len(keys) + 1)
    else:
        key, keys = pd.factorize(key, sort=True)
        places = np.arange(1, len(keys) + 1, dtype=np.int32)
    sums = np.zeros((len(keys), 4))
    _add_rewards(key, places, reward, sums)
    seen, first, total, squares = sums.T
    return Tally(keys, seen.copy(), first + total / seen, np.maximum(squares - total**2 / seen, 0), extremes)


@kernel
def _key_steps(
    state: Indices,
    action: Indices,
    next_state: Indices,
    ended: Flags,
    reward: Floats,
    size: int,
    width: int,
    key: Indices,
    extremes: Floats,
) -> None:
    for step in range(len(key)):
        ends = 1 if ended[step] else 0
        key[step] = ((state[step] * width + action[step]) * 2 + ends) * size + next_state[step]
        if reward[step] < extremes[ends, 0]:
            extremes[ends, 0] = reward[step]
        if reward[step] > extremes[ends, 1]:
            extremes[ends, 1] = reward[step]


@kernel
def _add_rewards(key: Indices, places: Indices, reward: Floats, sums: Floats) -> None:
    """`places` count from 1. Measured from its first reward, an outcome that always pays the same has no rounding."""
    for step in range(len(key)):
        if step + 2 * _AHEAD < len(key):
            prefetch(places, key[step + 2 * _AHEAD])
            prefetch(sums, 4 * (places[key[step + _AHEAD]] - 1))
        outcome = places[key[step]] - 1
        if sums[outcome, 0] == 0:
            sums[outcome, 1] = reward[step]
        distance = reward[step] - sums[outcome, 1]
        sums[outcome, 0] += 1
        sums[outcome, 2] += distance
        sums[outcome, 3] += distance * distance
