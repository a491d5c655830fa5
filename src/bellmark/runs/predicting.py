"""The options of `Run.predict`. Each changes rows of scores, in which the action to take is the highest."""

from typing import Any

import numpy as np

from bellmark._util.arrays import Floats, Indices
from bellmark.errors import BellmarkError


def with_exploration(scores: Floats, *, are_log_probabilities: bool) -> Floats:
    """The highest is then a draw from a stochastic policy, or else a random action once in twenty times."""
    if are_log_probabilities:
        return scores + np.random.default_rng().gumbel(size=scores.shape)
    noise = np.random.default_rng().random((len(scores), scores.shape[1] + 1))
    return np.where((noise[:, :1] < 0.05) & (scores > -np.inf), noise[:, 1:], scores)


def with_masks(scores: Floats, numbers: Indices, action_masks: Any, *, of_log: bool) -> tuple[Floats, Indices]:
    """The highest is then an allowed action. `numbers` are the columns' actions, which grow for a log."""
    allowed = np.asarray(action_masks, np.bool_)
    if of_log and 0 <= numbers.min() <= numbers.max() < (width := allowed.size // len(scores)):
        tried, scores = scores, np.full((len(scores), width), -np.inf)  # a mask covers untried actions too
        scores[:, numbers], numbers = np.maximum(tried, -1e299), np.arange(width)
    if allowed.size != scores.size or not allowed.reshape(scores.shape).any(axis=1).all():
        raise BellmarkError(f"action_masks must have the shape {scores.shape}, and allow an action in each row.")
    return np.where(allowed.reshape(scores.shape), np.maximum(scores, -1e300), -np.inf), numbers
