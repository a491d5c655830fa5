"""Noticing that the greedy policy has stopped changing."""

import numpy as np

from bellmark._jit.compile import kernel
from bellmark._jit.tuple_methods import bind
from bellmark._util.arrays import Indices
from bellmark.agents.prediction import StateValueAgent
from bellmark.errors import BellmarkError
from bellmark.kernels.action_selection import max_value
from bellmark.kernels.state import LearnerState
from bellmark.training.tabular_engine import TabularEngine


class EarlyStopping:
    """Compares the best actions after each episode. Until a reward has been seen, nothing counts as stable."""

    def __init__(self, learner: TabularEngine, episodes: int) -> None:
        if isinstance(learner.agent, StateValueAgent):
            raise BellmarkError(f"{learner.agent.name} never changes its policy. Leave out until_stable.")
        learner.need_states("stop at a stable policy")
        self.learner, self.needed = learner, episodes
        self._marks, self._episode = np.zeros(0, np.int64), -1
        self._since = int(learner.counters["episodes"])

    def reached(self) -> bool:
        learner, episode = self.learner.learner, int(self.learner.counters["episodes"])
        if episode > self._episode:
            self._marks = np.resize(self._marks, len(learner.state_visits))
            changed = bind(_remark, learner, self._marks)(learner, self._marks)
            self._since = episode if changed or not learner.counters["largest_reward"] else self._since
            self._episode = episode
        return episode - self._since >= self.needed


@kernel
def _remark(learner: LearnerState, marks: Indices) -> bool:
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
