"""The arrays behind an MDP, and the checks that every builder's numbers pass through."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import EPS, Flags, Floats, Indices, frozen, offsets
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.rounding import beyond_rounding

SUM_TOLERANCE = 1e-3
EXACT_SUM = 1e-12  # probabilities whose sum is this near to 1 need no note
MAX_OUTCOMES = 1_000_000_000
MAX_REWARD = 1e100

Place = Callable[[int], str]
"""Says where an outcome came from, such as `line 12`, given its position."""


class Dynamics(NamedTuple):
    """Two nested levels of compressed sparse rows (CSR): states own state-action pairs, and pairs own outcomes.

    `first_pair` and `first_outcome` are CSR `indptr` arrays. State s has one pair per available action, in ascending
    order, at `first_pair[s]:first_pair[s + 1]`. Pair k has the outcomes `first_outcome[k]:first_outcome[k + 1]`.

    An outcome that ends the episode has the number of states added to its successor. A vector of values followed by
    as many zeros can then be indexed with no test. Rewards are always maximised: costs are stored negated.
    """

    first_pair: Indices
    action: Indices
    first_outcome: Indices
    successor: Indices
    probability: Floats
    reward: Floats  # expected, per pair
    outcome_reward: Floats  # empty where the pair alone decides the reward
    reward_noise: Floats  # per pair, what cancellation may have cost its expected reward; empty if nothing
    can_end: bool


def pack(
    first_pair: Indices,
    action: Indices,
    first_outcome: Indices,
    successor: Indices,
    probability: Floats,
    reward: Floats,
) -> Dynamics:
    """Freeze arrays that are already valid. `reward` is per outcome or per pair."""
    outcome_reward = noise = np.empty(0)
    if len(reward) != len(action):
        starts = first_outcome[:-1]
        varies = np.maximum.reduceat(reward, starts) != np.minimum.reduceat(reward, starts)
        expected = reward[starts]
        if varies.any():
            outcome_reward = reward
            means, noise = expectation(reward, probability, first_outcome)
            expected = np.where(varies, means, expected)
        reward = expected
    first_pair, action, first_outcome, successor = (
        frozen(indices, np.uint32) for indices in (first_pair, action, first_outcome, successor)
    )
    amounts = probability, reward, outcome_reward, noise if noise.any() else np.empty(0)
    probability, reward, outcome_reward, noise = (frozen(amount, np.float64) for amount in amounts)
    can_end = bool(successor.max(initial=0) >= len(first_pair) - 1)
    return Dynamics(first_pair, action, first_outcome, successor, probability, reward, outcome_reward, noise, can_end)


def expectation(amounts: Floats, weights: Floats, starts: Indices) -> tuple[Floats, Floats]:
    """The weighted sum of each non-empty run, and a bound on the error that cancellation adds to it."""
    terms = amounts * weights
    means = np.add.reduceat(terms, starts[:-1])
    sizes = np.add.reduceat(np.abs(terms, out=terms), starts[:-1])
    rounding = (np.diff(starts) + 2.0) * EPS
    # A fair bet such as 0.6 × 2 − 0.4 × 3 must come out as 0, or repeating it would gain or lose without end.
    means[np.abs(means) <= rounding * sizes] = 0.0
    return means, 2 * rounding * (sizes - np.abs(means))


class Pairs(NamedTuple):
    """Unchecked numbers, sorted by state and then action. `reward` is per outcome or per pair."""

    state: Indices
    action: Indices
    first_outcome: Indices
    next_state: Indices
    probability: Floats
    reward: Floats
    terminated: Flags | None = None


def validate_dynamics(
    states: Labels, actions: Labels, pairs: Pairs, place: Place | None = None
) -> tuple[Dynamics, list[str]]:
    """Validate and normalise `pairs`. Returns the dynamics, and notes on what had to be rescaled."""
    state, action, first_outcome, next_state, probability, reward, terminated = pairs
    if len(state) == 0:
        raise BellmarkError("The model has no actions in any state. Give it at least one outcome.")
    if len(next_state) > MAX_OUTCOMES:
        raise BellmarkError(f"The model has {len(next_state):,} outcomes; the limit is {MAX_OUTCOMES:,}.")

    def where(pair: int, outcome: int) -> str:
        names = f"state {states[state[pair]]!r}, action {actions[action[pair]]!r}"
        return f"{place(outcome)} ({names})" if place else names[0].upper() + names[1:]

    def where_outcome(outcome: int) -> str:
        return where(int(np.searchsorted(first_outcome, outcome, side="right")) - 1, outcome)

    counts = np.diff(first_outcome)
    if not counts.all():
        pair = int(np.argmin(counts))
        raise BellmarkError(
            f"{where(pair, int(first_outcome[pair]))}: there are no outcomes, so the probabilities sum to 0. "
            "Make them sum to 1, or make the action unavailable."
        )
    if not (probability.min() >= 0 and probability.max() <= 1 + SUM_TOLERANCE):
        outcome = int(np.argmin((probability >= 0) & (probability <= 1 + SUM_TOLERANCE)))
        raise BellmarkError(
            f"{where_outcome(outcome)}: the probability is {probability[outcome]:g}. Give a number from 0 to 1."
        )
    per_outcome = len(reward) == len(next_state)
    if not max(-reward.min(), reward.max()) <= MAX_REWARD:
        at = int(np.argmin(np.abs(reward) <= MAX_REWARD))
        raise BellmarkError(
            f"{where_outcome(at if per_outcome else int(first_outcome[at]))}: the reward or cost is "
            f"{abs(reward[at]):g} in size. Give a finite number, at most {MAX_REWARD:g}."
        )

    sums = np.add.reduceat(probability, first_outcome[:-1])
    excess = np.abs(sums - 1)
    worst = int(np.argmax(excess))
    notes = []
    if excess[worst] > EXACT_SUM:
        if (wrong := beyond_rounding(probability, counts, sums)).any():
            pair = int(wrong.argmax())
            raise BellmarkError(
                f"{where(pair, int(first_outcome[pair]))}: the probabilities sum to {sums[pair]:.8g}. "
                "Correct them, or add the missing outcome, so that they sum to 1."
            )
        notes.append(
            f"Probabilities were rescaled to sum to 1 for {np.count_nonzero(excess > EXACT_SUM):,} state-action "
            f"pair(s); the furthest off was {sums[worst]:.12g}, in state {states[state[worst]]!r}, "
            f"action {actions[action[worst]]!r}."
        )
    # Sums that are off by mere rounding stay, so that saving and reading a model changes no digit.
    sums[excess <= counts * EPS / 2] = 1.0
    probability = probability / np.repeat(sums, counts) if (sums != 1).any() else probability.copy()

    first_pair = offsets(np.bincount(state, minlength=len(states)))
    ends = (first_pair[1:] == first_pair[:-1])[next_state]
    successor = next_state.astype(np.uint32)
    successor[ends if terminated is None else ends | terminated] += len(states)
    if not probability.all():
        possible = probability > 0
        first_outcome = offsets(possible)[first_outcome]
        successor, probability = successor[possible], probability[possible]
        reward = reward[possible] if per_outcome else reward
    return pack(first_pair, action.copy(), first_outcome.copy(), successor, probability, reward + 0.0), notes


class Outcomes(NamedTuple):
    """Unchecked numbers, one row per outcome, in any order. States and actions are positions among their labels."""

    state: Indices
    action: Indices
    next_state: Indices
    probability: Floats
    reward: Floats
    terminated: Flags | None = None


def validate_outcomes(
    states: Labels, actions: Labels, rows: Outcomes, place: Place | None = None
) -> tuple[Dynamics, list[str]]:
    """As `validate_dynamics`, for rows in any order. `place` is asked about a row's position in `rows`."""
    key = rows.state.astype(np.int64) * len(actions) + rows.action.astype(np.int64)
    order = np.argsort(key, kind="stable")
    key = key[order]
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    state, action = rows.state[order[starts]].astype(np.int64), rows.action[order[starts]]
    per_outcome = [None if column is None else column[order] for column in rows[2:]]
    pairs = Pairs(state, action, np.append(starts, len(key)), *per_outcome)  # type: ignore[arg-type]
    return validate_dynamics(states, actions, pairs, (lambda outcome: place(int(order[outcome]))) if place else None)
