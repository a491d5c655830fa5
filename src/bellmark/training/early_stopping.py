"""Noticing that the greedy policy has stopped changing."""

import numpy as np

from bellmark._jit.compile import kernel
from bellmark._jit.tuple_methods import call_bound
from bellmark._util.arrays import Indices
from bellmark.kernels.action_selection import max_value
from bellmark.kernels.state import LearnerState


class EarlyStopping:
    """Compares the best actions after each episode. Until a reward has been seen, nothing counts as stable."""

    def __init__(self, needed: int, episode: int) -> None:
        self._needed, self._since = needed, episode
        self._marks, self._episode = np.zeros(0, np.int64), -1

    def reached(self, learner: LearnerState) -> bool:
        if (episode := int(learner.counters["episodes"])) > self._episode:
            self._marks = np.resize(self._marks, len(learner.state_visits))
            changed = call_bound(_policy_changed, learner, self._marks)
            self._since = episode if changed or not learner.counters["largest_reward"] else self._since
            self._episode = episode
        return episode - self._since >= self._needed


@kernel
def _policy_changed(learner: LearnerState, marks: Indices) -> bool:
    """Keep a fingerprint of each state's set of best actions, and say whether any has changed."""
    changed = False
    for state in range(len(marks)):
        values, mark = learner.indexing.row(learner.value_function, state, learner.scratch[0]).values, 0
        best = max_value(values) if len(values) else 0.0
        for local_action in range(len(values)):
            mark = 3 * mark + (values[local_action] == best)
        changed |= mark != marks[state]
        marks[state] = mark
    return changed
