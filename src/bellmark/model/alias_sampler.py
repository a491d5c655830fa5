"""Drawing a model's starts and outcomes in constant time, by Walker's alias method."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import opt_barrier, select
from bellmark._jit.rng import bounded_int
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices, frozen, offsets
from bellmark.errors import BellmarkError
from bellmark.model.mdp import MDP

_CELL = np.dtype([("reward", np.float64, 2), ("successor", np.uint32, 2), ("threshold", np.int64)])


@with_methods
class AliasSampler(NamedTuple):
    """Each pair has some equally likely cells, each split between two outcomes. The start's cells come last."""

    first_cell: Indices
    cells: NDArray[np.void]
    size: int
    stride: int  # the cells of every pair, which spares each step a look-up; 0 if their numbers differ
    successor: Indices  # these two serve where nothing is left to chance, as they fit in a nearer cache
    reward: Floats

    def outcome(self, pair: int, bits: int) -> tuple[int, float, bool]:
        """The next state, the reward, and whether the episode has ended."""
        if self.stride == 1:
            return _arrival(self, signed(self.successor[unsigned(pair)]), self.reward[unsigned(pair)])
        if self.stride:
            return _split(self, signed(pair) * self.stride + bounded_int(bits, self.stride), bits)
        return _split(self, _cell(self, signed(pair), bits), bits)

    def start(self, bits: int) -> int:
        return _split(self, _cell(self, len(self.first_cell) - 2, bits), bits)[0]


@inline
def _cell(sampler: AliasSampler, row: int, bits: int) -> int:
    first = signed(sampler.first_cell[unsigned(row)])
    return first + bounded_int(bits, sampler.first_cell[unsigned(row + 1)] - first)


@inline
def _split(sampler: AliasSampler, position: int, bits: int) -> tuple[int, float, bool]:
    cell = sampler.cells[unsigned(position)]
    second = signed(bits & unsigned(0xFFFFFFFF)) >= cell["threshold"]
    successor = select(second, opt_barrier(signed(cell["successor"][1])), opt_barrier(signed(cell["successor"][0])))
    return _arrival(sampler, successor, cell["reward"][unsigned(second)])


@inline
def _arrival(sampler: AliasSampler, successor: int, reward: float) -> tuple[int, float, bool]:
    if successor >= sampler.size:
        return opt_barrier(successor - sampler.size), reward, True
    return successor, reward, False


_samplers: WeakKeyDictionary[MDP, AliasSampler] = WeakKeyDictionary()


def alias_sampler(mdp: MDP) -> AliasSampler:
    """Starts that are terminal are left out, as no step can be taken from them."""
    if mdp not in _samplers:
        given, starts = mdp.dynamics, np.flatnonzero((mdp.start_probabilities > 0) & ~mdp.terminal)
        if len(starts) == 0:
            raise BellmarkError(f"The start, {next(iter(mdp.start))!r}, is terminal. Give a start that has actions.")
        counts = np.diff(given.first_outcome)
        stride = int(counts.max()) if counts.max() <= max(4, 1.5 * counts.mean()) else 0
        first = offsets(np.append(np.maximum(counts, stride), len(starts)))
        # Where a pair has fewer outcomes than cells, the spare cells start out empty and are filled wholly by others.
        places = np.arange(len(given.successor)) + (first[:-2] - given.first_outcome[:-1]).repeat(counts)
        cells, shares = np.zeros(first[-1], _CELL), np.zeros(first[-1])
        rewards = given.outcome_reward if len(given.outcome_reward) else given.reward.repeat(counts)
        shares[places] = given.probability
        cells["successor"][places, 0], cells["reward"][places, 0] = given.successor, rewards
        chances = mdp.start_probabilities[starts]
        shares[first[-2] :], cells["successor"][first[-2] :, 0] = chances / chances.sum(), starts
        _fill_aliases(first, shares, cells, np.empty(np.diff(first).max(), np.int64))
        tables = frozen(first, np.uint32), frozen(cells, _CELL)
        _samplers[mdp] = AliasSampler(*tables, len(mdp.states), stride, given.successor, given.reward)
    return _samplers[mdp]


@kernel
def _fill_aliases(first: Indices, shares: Floats, cells: NDArray[np.void], stacks: Indices) -> None:
    """Fill each underfull cell from an overfull one. The two stacks grow towards each other in one array."""
    for row in range(len(first) - 1):
        count = signed(first[row + 1]) - first[row]
        under, over = 0, count
        for cell in range(first[row], first[row + 1]):
            shares[cell] *= count
            cells[cell]["threshold"] = 2**32
            if shares[cell] < 1:
                stacks[under] = cell
                under += 1
            else:
                over -= 1
                stacks[over] = cell
        while under and over < count:
            under -= 1
            small, large = stacks[under], stacks[over]
            cells[small]["threshold"] = round(shares[small] * 2**32)
            cells[small]["successor"][1] = cells[large]["successor"][0]
            cells[small]["reward"][1] = cells[large]["reward"][0]
            shares[large] -= 1 - shares[small]
            if shares[large] < 1:
                over += 1
                stacks[under] = large
                under += 1
