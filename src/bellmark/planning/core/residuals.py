"""Bellman residuals with their rounding error. Every proof rests on this file, so its arithmetic is strict."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import in_parallel, inline, kernel, signed, unsigned
from bellmark._util.arrays import EPS, Flags, Floats, Indices
from bellmark.planning.core.packed_policy import PackedPolicy
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, prefetch_outcomes, row_range

_UNDERFLOW = 1e-300
_AHEAD = 6  # how far to prefetch
_BATCH = 512
_Summary = tuple[float, float, float, int]  # the greatest and least residual, their rounding, the choices that changed


@inline
def compute_advantage(problem: SparseMDP, values: Floats, pair: int, own: float) -> tuple[float, float]:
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
    reward, decay = problem.reward[unsigned(pair)], (1.0 - problem.gamma) * own
    return reward + problem.gamma * rise - decay, _error(problem, pair, count, abs(reward) + size + abs(decay))


@inline
def _error(problem: SparseMDP, pair: int, count: int, size: float) -> float:
    """Half of each outcome's EPS covers the sum and half the normalisation; 8 more cover the single operations."""
    return (count + 8.0) * EPS * size + (problem.reward_error[pair] if len(problem.reward_error) else 0.0) + _UNDERFLOW


class _Buffers(NamedTuple):
    advantage_upper: Floats
    choice: Indices
    residual: Floats
    error: Floats
    candidate: Indices
    candidate_state: Indices


class _Update(NamedTuple):
    """New values, and where to read the outcomes of each state's current choice: at `rows` of `policy`."""

    values: Floats
    previous: Floats
    rise: float  # the most that any value rose
    policy: SparseMDP
    rows: Indices


class Residuals:
    """The Bellman residuals of `values`, and their greedy policy `choice`, kept up to date as the values change.

    `advantage_upper` is a proven upper bound on each pair's advantage. An update raises it by at most the most that any
    successor rose, so a pair that was far from best is not looked at again until it could matter. This is temporary
    action elimination (Puterman, section 6.7).
    """

    def __init__(self, problem: SparseMDP, *, ends: bool) -> None:
        self.problem = problem
        self.ends = ends
        self.values = problem.padded()
        self.choice = np.full(problem.size, NONE)
        self.residual = np.zeros(problem.size)
        self._make_buffers(np.empty(len(problem.reward)))
        self._parts = problem.parts(4 if len(problem.successor) > 2_000_000 else 1)  # skipping makes work uneven
        self.changed = problem.size
        self.scale = 0.0
        self._summarise(in_parallel(_start, self._parts, problem, self._buffers))
        self.acting: Flags = self.choice != NONE

    def improve_from(self, values: Floats, packed: PackedPolicy | None = None) -> None:
        """Take over the padded `values`, and make `choice` greedy for them. `packed` is the old one, if at hand."""
        policy, rows = (packed.problem, packed.rows) if packed else (self.problem, self.choice)
        rise, self.scale = _greatest_rise(values, self.values, self.choice, 0.0 if self.ends else -np.inf)
        update = _Update(values, self.values, rise, policy, rows)
        self._summarise(in_parallel(_improve, self._parts, self.problem, update, self._buffers))
        self.values = values

    @contextmanager
    def buffers_released(self) -> Iterator[None]:
        """Lend their memory to a method that needs it. The next update then looks at every pair."""
        del self.advantage_upper, self._buffers
        yield
        self._make_buffers(np.where(self.problem.reward > -np.inf, np.inf, -np.inf))

    def _make_buffers(self, advantage_upper: Floats) -> None:
        candidates = (np.empty(len(advantage_upper), np.uint32) for _ in range(2))
        self.advantage_upper = advantage_upper
        self._buffers = _Buffers(advantage_upper, self.choice, self.residual, np.empty(self.problem.size), *candidates)

    def _summarise(self, parts: list[_Summary]) -> None:
        highs, lows, errors, changes = zip(*parts, strict=True)
        self.rounding, self.changed = max(errors), sum(changes)
        high, low = max(highs), min(lows)
        # Where nothing ends, a constant added to all values moves all residuals alike, so only their span counts.
        self.residual_midpoint = 0.0 if self.ends or high < low else (high + low) / 2
        self.residual_radius = max(high - self.residual_midpoint, self.residual_midpoint - low, 0.0) * (1 + EPS)
        """No advantage is above `residual_midpoint` by more than this, and none of `choice` is further below."""


@kernel
def _start(problem: SparseMDP, buffers: _Buffers, begin: int, end: int) -> _Summary:
    """With all values 0 each advantage is the reward, and no outcome has to be read."""
    high, low, rounding = -np.inf, np.inf, 0.0
    for state in range(begin, end):
        best, best_error, best_pair = -np.inf, 0.0, NONE
        for pair in row_range(problem.first_pair, state):
            reward = problem.reward[pair]
            error = _error(problem, pair, len(row_range(problem.first_outcome, pair)), abs(reward))
            buffers.advantage_upper[pair] = reward + error if reward > -np.inf else reward
            high = max(high, buffers.advantage_upper[pair])
            if reward > best:
                best, best_error, best_pair = reward, error, signed(pair)
        if best_pair != NONE:
            buffers.choice[state], buffers.residual[state] = best_pair, best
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
def _improve(problem: SparseMDP, update: _Update, buffers: _Buffers, begin: int, end: int) -> _Summary:
    """Policy improvement, in batches: first list the pairs that could beat their state's choice, then look at those.

    Deciding pair by pair would cost a wrong guess at a branch, and a wait for memory, each time.
    """
    high, low, rounding, changed = -np.inf, np.inf, 0.0, 0
    first = unsigned(problem.first_pair[begin])  # this thread's own part of the list
    long_rows = len(problem.successor) > 4 * len(problem.reward)
    while begin < end:
        stop, listed = begin, first
        while stop < end and listed < first + unsigned(_BATCH):
            if buffers.choice[stop] != NONE:
                if long_rows and stop + _AHEAD < end:
                    prefetch_outcomes(update.policy, max(update.rows[stop + _AHEAD], 0))
                listed = _list_candidates(problem, update, buffers, unsigned(stop), listed)
            stop += 1
        for entry in range(first, listed):
            prefetch_outcomes(problem, buffers.candidate[min(entry + unsigned(_AHEAD), listed - unsigned(1))])
            state, pair = buffers.candidate_state[entry], buffers.candidate[entry]
            advantage, error = compute_advantage(problem, update.values, pair, update.values[state])
            buffers.advantage_upper[pair] = advantage + error
            high = max(high, advantage + error)
            if advantage + error > buffers.residual[state]:  # its rounding, too, limits how small the radius can get
                rounding = max(rounding, error)
            # Only a sure improvement counts, or rounding could swap two tied actions for ever.
            if advantage - error > buffers.residual[state] + buffers.error[state]:
                buffers.choice[state], buffers.residual[state], buffers.error[state] = pair, advantage, error
                changed += 1
        for state in range(unsigned(begin), unsigned(stop)):
            if buffers.choice[state] != NONE:
                best, error = buffers.residual[state], buffers.error[state]
                high, low, rounding = max(high, best + error), min(low, best - error), max(rounding, error)
        begin = stop
    return high, low, rounding, changed


@inline
def _list_candidates(problem: SparseMDP, update: _Update, buffers: _Buffers, state: int, listed: int) -> int:
    values, previous, rise, policy, rows = update
    own, chosen = values[state], unsigned(buffers.choice[state])
    moved = own - previous[state]
    drift = problem.gamma * rise - moved + 4 * EPS * (abs(rise) + abs(moved))
    best, error = compute_advantage(policy, values, rows[state], own)
    buffers.residual[state], buffers.error[state] = best, error
    for pair in row_range(problem.first_pair, state):
        top = buffers.advantage_upper[pair] + drift
        top = max(top * (1 + EPS), top * (1 - EPS))
        buffers.advantage_upper[pair], buffers.candidate[listed], buffers.candidate_state[listed] = top, pair, state
        listed += unsigned((top > best - error) & (pair != chosen))
    buffers.advantage_upper[chosen] = best + error
    return listed


def compute_advantages(problem: SparseMDP, values: Floats) -> tuple[Floats, Floats]:
    """Every pair's advantage under the padded `values`, and the bound on its error."""
    advantages, errors = np.full(len(problem.reward), -np.inf), np.zeros(len(problem.reward))
    in_parallel(_all_advantages, problem.parts(), problem, values, advantages, errors)
    return advantages, errors


@kernel
def _all_advantages(problem: SparseMDP, values: Floats, result: Floats, errors: Floats, begin: int, end: int) -> None:
    for state in range(begin, end):
        for pair in row_range(problem.first_pair, state):
            if problem.reward[pair] > -np.inf:
                result[pair], errors[pair] = compute_advantage(problem, values, pair, values[state])
