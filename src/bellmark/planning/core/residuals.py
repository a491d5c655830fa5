"""Bellman residuals with their rounding error. Every proof rests on this file, so its arithmetic is strict."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import in_parallel, inline, kernel, signed, unsigned
from bellmark._util.arrays import EPS, Flags, Floats, Indices
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, prefetch_outcomes, row_range
from bellmark.planning.methods.policy_chain import Chain

_UNDERFLOW = 1e-300
_LOOK_AHEAD = 6
_BATCH = 512


@inline
def advantage(problem: SparseMDP, values: Floats, pair: int, own: float) -> tuple[float, float]:
    """r + γ Σ p V(s') − V(s) for a pair whose state is worth `own`, and a bound on the error in computing it.

    It is summed as r + γ Σ p (V(s') − V(s)) − (1 − γ) V(s). The error is then relative to the differences between
    values, not to the values, and so is the effect of probabilities that sum to 1 only up to rounding.
    """
    successor, probability = problem.successor, problem.probability
    one = unsigned(1)
    at, end = unsigned(problem.first_outcome[unsigned(pair)]), unsigned(problem.first_outcome[unsigned(pair) + one])
    count = end - at
    rise = size = 0.0
    while at + one < end:  # two at a time halves the wait for each addition
        first = probability[at] * (values[successor[at]] - own)
        second = probability[at + one] * (values[successor[at + one]] - own)
        rise += first + second
        size += abs(first) + abs(second)
        at += unsigned(2)
    if at < end:
        last = probability[at] * (values[successor[at]] - own)
        rise += last
        size += abs(last)
    reward, leak = problem.reward[unsigned(pair)], (1.0 - problem.gamma) * own
    return reward + problem.gamma * rise - leak, _error(problem, pair, count, abs(reward) + size + abs(leak))


@inline
def _error(problem: SparseMDP, pair: int, count: int, size: float) -> float:
    """Half of each outcome's EPS covers the sum and half the normalisation; 8 more cover the single operations."""
    return (count + 8.0) * EPS * size + (problem.noise[pair] if len(problem.noise) else 0.0) + _UNDERFLOW


class _Sheet(NamedTuple):
    ceiling: Floats
    choice: Indices
    residual: Floats
    error: Floats
    rival: Indices
    rival_state: Indices


class Residuals:
    """The residuals of `values` under the best actions, kept up to date as the values move.

    `ceiling` is a proven upper bound on each pair's advantage. A move raises it by at most the most that any successor
    rose, so a pair that was far from best is not looked at again until it could matter.
    """

    def __init__(self, problem: SparseMDP, *, ends: bool) -> None:
        self.problem = problem
        self.ends = ends
        self.values = problem.padded()
        self.choice = np.full(problem.size, NONE)
        self.residual = np.zeros(problem.size)
        self._make_sheet(np.empty(len(problem.reward)))
        self._parts = problem.parts(4 if len(problem.successor) > 2_000_000 else 1)  # skipping makes work uneven
        self.changed = problem.size
        self.scale = 0.0
        self._summarise(in_parallel(_start, self._parts, problem, self.ceiling, self.choice, self.residual))
        self.acting: Flags = self.choice != NONE

    def set_values(self, values: Floats, chain: Chain | None = None) -> None:
        """Take over `values`, which are padded, and measure them. `chain` holds the pairs of `choice`, if at hand."""
        held, rows = (chain.problem, chain.rows) if chain else (self.problem, self.choice)
        rise, self.scale = _greatest_rise(values, self.values, self.choice, 0.0 if self.ends else -np.inf)
        arrays = (self.problem, held, rows, values, self.values, rise, self._sheet)
        self._summarise(in_parallel(_measure, self._parts, *arrays))
        self.values = values

    @contextmanager
    def ceilings_released(self) -> Iterator[None]:
        """Lend their memory to a method that needs it. The next move then looks at every pair."""
        del self.ceiling, self._sheet
        yield
        self._make_sheet(np.where(self.problem.reward > -np.inf, np.inf, -np.inf))

    def _make_sheet(self, ceiling: Floats) -> None:
        rivals = (np.empty(len(ceiling), np.uint32) for _ in range(2))
        self.ceiling = ceiling
        self._sheet = _Sheet(ceiling, self.choice, self.residual, np.empty(self.problem.size), *rivals)

    def _summarise(self, parts: list[tuple[float, float, float, int]]) -> None:
        highs, lows, errors, changes = zip(*parts, strict=True)
        self.rounding, self.changed = max(errors), sum(changes)
        high, low = max(highs), min(lows)
        # Where nothing ends, a constant added to all values moves all residuals alike, so only their span counts.
        self.residual_midpoint = 0.0 if self.ends or high < low else (high + low) / 2
        self.residual_radius = max(high - self.residual_midpoint, self.residual_midpoint - low, 0.0) * (1 + EPS)
        """No advantage is above `residual_midpoint` by more than this, and none of `choice` is further below."""


@kernel
def _start(
    problem: SparseMDP, ceiling: Floats, choice: Indices, residual: Floats, begin: int, end: int
) -> tuple[float, float, float, int]:
    """With all values 0 each advantage is the reward, and no outcome has to be read."""
    high, low, rounding = -np.inf, np.inf, 0.0
    for state in range(begin, end):
        best, best_error, best_pair = -np.inf, 0.0, NONE
        for pair in row_range(problem.first_pair, state):
            reward = problem.reward[pair]
            error = _error(problem, pair, len(row_range(problem.first_outcome, pair)), abs(reward))
            ceiling[pair] = reward + error if reward > -np.inf else reward
            high = max(high, ceiling[pair])
            if reward > best:
                best, best_error, best_pair = reward, error, signed(pair)
        if best_pair != NONE:
            choice[state], residual[state] = best_pair, best
            low, rounding = min(low, best - best_error), max(rounding, best_error)
    return high, low, rounding, end - begin


@kernel
def _greatest_rise(values: Floats, previous: Floats, choice: Indices, rise: float) -> tuple[float, float]:
    """The most that any value rose, and the largest value in size, which is infinite if any is not a number."""
    scale = 0.0
    for state in range(len(choice)):
        if choice[state] != NONE:
            rise = max(rise, values[state] - previous[state])
            scale = max(scale, abs(values[state]) if values[state] == values[state] else np.inf)
    return rise, scale


@kernel
def _measure(
    problem: SparseMDP,
    held: SparseMDP,
    rows: Indices,
    values: Floats,
    previous: Floats,
    rise: float,
    sheet: _Sheet,
    begin: int,
    end: int,
) -> tuple[float, float, float, int]:
    """Works in batches: first list the pairs that could beat their state's choice, then look at those.

    Deciding pair by pair would cost a wrong guess at a branch, and a wait for memory, each time.
    """
    high, low, rounding, changed = -np.inf, np.inf, 0.0, 0
    first = unsigned(problem.first_pair[begin])  # this thread's own part of the list
    long_rows = len(problem.successor) > 4 * len(problem.reward)
    while begin < end:
        stop, listed = begin, first
        while stop < end and listed < first + unsigned(_BATCH):
            if sheet.choice[stop] != NONE:
                if long_rows and stop + _LOOK_AHEAD < end:
                    prefetch_outcomes(held, max(rows[stop + _LOOK_AHEAD], 0))
                listed = _list_rivals(problem, held, rows, values, previous, rise, sheet, unsigned(stop), listed)
            stop += 1
        for entry in range(first, listed):
            prefetch_outcomes(problem, sheet.rival[min(entry + unsigned(_LOOK_AHEAD), listed - unsigned(1))])
            state, pair = sheet.rival_state[entry], sheet.rival[entry]
            gain, error = advantage(problem, values, pair, values[state])
            sheet.ceiling[pair] = gain + error
            high = max(high, gain + error)
            if gain + error > sheet.residual[state]:  # its rounding, too, limits how small the spread can get
                rounding = max(rounding, error)
            # Only a sure improvement counts, or rounding could swap two tied actions for ever.
            if gain - error > sheet.residual[state] + sheet.error[state]:
                sheet.choice[state], sheet.residual[state], sheet.error[state] = pair, gain, error
                changed += 1
        for state in range(unsigned(begin), unsigned(stop)):
            if sheet.choice[state] != NONE:
                best, error = sheet.residual[state], sheet.error[state]
                high, low, rounding = max(high, best + error), min(low, best - error), max(rounding, error)
        begin = stop
    return high, low, rounding, changed


@inline
def _list_rivals(
    problem: SparseMDP,
    held: SparseMDP,
    rows: Indices,
    values: Floats,
    previous: Floats,
    rise: float,
    sheet: _Sheet,
    state: int,
    listed: int,
) -> int:
    own, chosen = values[state], unsigned(sheet.choice[state])
    moved = own - previous[state]
    drift = problem.gamma * rise - moved + 4 * EPS * (abs(rise) + abs(moved))
    best, error = advantage(held, values, rows[state], own)
    sheet.residual[state], sheet.error[state] = best, error
    for pair in row_range(problem.first_pair, state):
        top = sheet.ceiling[pair] + drift
        top = max(top * (1 + EPS), top * (1 - EPS))
        sheet.ceiling[pair], sheet.rival[listed], sheet.rival_state[listed] = top, pair, state
        listed += unsigned((top > best - error) & (pair != chosen))
    sheet.ceiling[chosen] = best + error
    return listed


def advantages(problem: SparseMDP, values: Floats) -> tuple[Floats, Floats]:
    """Every pair's advantage under the padded `values`, and the bound on its error."""
    gains, errors = np.full(len(problem.reward), -np.inf), np.zeros(len(problem.reward))
    in_parallel(_all_advantages, problem.parts(), problem, values, gains, errors)
    return gains, errors


@kernel
def _all_advantages(problem: SparseMDP, values: Floats, gains: Floats, errors: Floats, begin: int, end: int) -> None:
    for state in range(begin, end):
        for pair in row_range(problem.first_pair, state):
            if problem.reward[pair] > -np.inf:
                gains[pair], errors[pair] = advantage(problem, values, pair, values[state])
