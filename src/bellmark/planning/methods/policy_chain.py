"""The current policy's outcomes, laid side by side so that sweeps need not skip over those of other actions."""

import numpy as np

from bellmark._jit.compile import in_parallel, kernel, unsigned
from bellmark._util.arrays import Floats, Indices, frozen, offsets
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, prefetch_outcomes, row_range

_SHORT_ROW, _LONG_ROW = 4, 32  # outcomes; rows outside this range are read about as fast in place


class Chain:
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
        noise = np.zeros(2 * size if len(original.noise) else 0)
        self._arrays = (first_outcome, np.empty(outcomes, np.uint32), np.empty(outcomes), np.empty(2 * size), noise)
        self._held, self.rows = np.full(size, NONE), 2 * np.arange(size)
        self.problem = original._replace(
            first_outcome=frozen(first_outcome, np.uint32),
            successor=frozen(self._arrays[1], np.uint32),
            probability=frozen(self._arrays[2], np.float64),
        ).with_rewards(self._arrays[3], noise)

    def follow(self, choice: Indices) -> None:
        if self._copies:
            in_parallel(_copy_changed, self._original.parts(), self._original, choice, self._held, *self._arrays)
        else:
            self.rows = choice


@kernel
def _longest(problem: SparseMDP, room: Indices) -> None:
    for state in range(len(room)):
        for pair in row_range(problem.first_pair, state):
            room[state] = max(room[state], len(row_range(problem.first_outcome, pair)))


@kernel
def _copy_changed(
    source: SparseMDP,
    choice: Indices,
    held: Indices,
    first_outcome: Indices,
    successor: Indices,
    probability: Floats,
    reward: Floats,
    noise: Floats,
    begin: int,
    end: int,
) -> None:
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
        if len(noise):
            noise[2 * state] = source.noise[pair]
