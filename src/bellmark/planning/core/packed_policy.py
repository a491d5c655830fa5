"""The current policy's outcomes, laid side by side so that sweeps need not skip over those of other actions."""

import numpy as np

from bellmark._jit.compile import in_parallel, kernel, unsigned
from bellmark._util.arrays import Floats, Indices, offsets
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, prefetch_outcomes, row_range

_SHORT_ROW, _LONG_ROW = 2, 32  # outcomes; rows outside this range are read about as fast in place
_Arrays = tuple[Indices, Indices, Floats, Floats, Floats]


class PackedPolicy:
    """After `follow(choice)`, the pair `rows[s]` of `problem` is the pair `choice[s]` of the original."""

    def __init__(self, original: SparseMDP, choice: Indices) -> None:
        self.problem, self.rows, self._original = original, choice, original
        size, pairs = original.size, len(original.reward)
        self._copies = pairs > 2 * size and _SHORT_ROW <= len(original.successor) / pairs < _LONG_ROW
        if not self._copies:
            return
        # Each state has room for its longest pair. What is left over forms a second, unused pair.
        room = np.zeros(size, np.uint32)
        _longest(original, room)
        first_outcome = np.repeat(offsets(room), 2)[:-1]
        outcomes = int(first_outcome[-1])
        successor, probability, reward = np.empty(outcomes, np.uint32), np.empty(outcomes), np.empty(2 * size)
        reward_error = np.zeros(2 * size if len(original.reward_error) else 0)
        self._arrays = (first_outcome, successor, probability, reward, reward_error)
        self._held, self.rows = np.full(size, NONE), 2 * np.arange(size)
        self.problem = original.with_transitions(*self._arrays[:3]).with_rewards(reward, reward_error)

    def follow(self, choice: Indices) -> None:
        if self._copies:
            in_parallel(_copy_changed, self._original.parts(), self._original, choice, self._held, self._arrays)
        else:
            self.rows = choice


@kernel
def _longest(problem: SparseMDP, room: Indices) -> None:
    for state in range(len(room)):
        for pair in row_range(problem.first_pair, state):
            room[state] = max(room[state], len(row_range(problem.first_outcome, pair)))


@kernel
def _copy_changed(source: SparseMDP, choice: Indices, held: Indices, arrays: _Arrays, begin: int, end: int) -> None:
    first_outcome, successor, probability, reward, reward_error = arrays
    for state in range(begin, end):
        if state + 8 < end and held[state + 8] != choice[state + 8]:
            prefetch_outcomes(source, choice[state + 8])
        pair = choice[state]
        if held[state] == pair:
            continue
        at = unsigned(first_outcome[2 * state])
        for outcome in row_range(source.first_outcome, pair):
            successor[at], probability[at] = source.successor[outcome], source.probability[outcome]
            at += unsigned(1)
        held[state], first_outcome[2 * state + 1], reward[2 * state] = pair, at, source.reward[pair]
        if len(reward_error):
            reward_error[2 * state] = source.reward_error[pair]
