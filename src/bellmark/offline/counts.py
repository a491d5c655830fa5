"""The steps of a log, counted into a model."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bellmark._util.arrays import Flags, Floats, Indices, offsets
from bellmark.data.log_steps import Steps
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.dynamics import pack
from bellmark.model.mdp import MDP, Start, start_probabilities
from bellmark.offline.tallies import tally

UNKNOWN = "(unknown)"
"""The one action of a state that was only ever arrived at. It ends the episode at a cautious price."""


class Limits(NamedTuple):
    """The least and the greatest reward of a step that goes on, and of one that ends; None if there is no such step."""

    going: tuple[float, float] | None
    ending: tuple[float, float] | None

    @property
    def span(self) -> float:
        """A scale for rewards, which is never 0."""
        amounts = [*(self.going or ()), *(self.ending or ())]
        return max(amounts) - min(amounts) or 1.0

    def values(self, gamma: float, longest: float = np.inf) -> tuple[float, float]:
        """The least and the most that any state can be worth. At γ = 1 that depends on the `longest` episode."""
        horizon = longest if gamma == 1 else 1 / (1 - gamma)
        endless = [amount * horizon if amount else 0.0 for amount in self.going or ()]
        lasts = self.ending or (0.0,) * (gamma == 1)
        ended = [last + before for last in lasts for before in (0.0, *endless * (gamma == 1))]
        return min(endless + ended), max(endless + ended)


@dataclass(frozen=True, eq=False)
class Counts:
    """`mdp` has the log's frequencies and mean rewards. The action of an unknown state counts as tried once."""

    mdp: MDP
    actions: Labels  # those of the log, without UNKNOWN
    seen: Floats  # per outcome
    tries: Floats  # per pair
    scatter: Floats  # per pair: the sum of the squared distances of rewards from the mean of their outcome
    unknown: Flags  # per state
    starts: Indices | None  # per state, unless the start was given
    steps: int
    episodes: int
    limits: Limits
    bounds: tuple[float, float]  # finite stand-ins for the least and the most that a state can be worth
    price: float  # what an unknown state is worth in `mdp`


def count(steps: Steps, gamma: float, start: Start = None, reward_range: Any = None) -> Counts:
    size, width, episodes = len(steps.states), len(steps.actions) + 1, max(int(steps.starts.sum()), 1)
    keys, seen, means, scatter, extremes = tally(steps, width)
    chances = steps.starts / episodes if start is None else start_probabilities(steps.states, start)
    limits, notes = _limits(extremes, steps.costs, reward_range)
    bounds = limits.values(gamma, 2 * max(size, len(steps.state) / episodes))
    # Below the worst, so that no saving on the way there can make the unknown attractive.
    price = bounds[0] - 2 * limits.span

    reached = np.bincount(keys % (2 * size), minlength=2 * size) > 0
    unknown = reached[:size] | ((chances > 0) & ~reached[size:])
    unknown[keys // (2 * size * width)] = False
    if len(strangers := np.flatnonzero(unknown)):
        extra = (strangers * width + width - 1) * 2 * size + size + strangers
        at = keys.searchsorted(extra)
        keys, seen = np.insert(keys, at, extra), np.insert(seen, at, 1)
        means, scatter = np.insert(means, at, price), np.insert(scatter, at, 0)
    pair, successor = np.divmod(keys, 2 * size)
    firsts = np.flatnonzero(np.diff(pair, prepend=-1))
    first_outcome, (state, action) = np.append(firsts, len(keys)), np.divmod(pair[firsts], width)
    tries = np.add.reduceat(seen, firsts)
    probability = seen / np.repeat(tries, np.diff(first_outcome))
    dynamics = pack(offsets(np.bincount(state, minlength=size)), action, first_outcome, successor, probability, means)
    actions = Labels("action", [*steps.actions, UNKNOWN]) if unknown.any() else steps.actions
    return Counts(
        mdp=MDP(steps.states, actions, dynamics, gamma, chances, steps.costs, notes=(*steps.notes, *notes)),
        actions=steps.actions,
        seen=seen,
        tries=tries,
        scatter=np.add.reduceat(scatter, firsts),
        unknown=unknown,
        starts=steps.starts if start is None else None,
        steps=len(steps.state),
        episodes=episodes,
        limits=limits,
        bounds=bounds,
        price=price,
    )


def _limits(extremes: Floats, costs: bool, reward_range: Any) -> tuple[Limits, list[str]]:
    going, ending = ((low, high) if low <= high else None for low, high in extremes.tolist())
    amounts = [*(going or ()), *(ending or ())]
    if reward_range is not None:
        given = list(reward_range) if pd.api.types.is_list_like(reward_range) else []
        numbers = len(given) == 2 and all(isinstance(amount, Real) and math.isfinite(amount) for amount in given)
        low, high = sorted(0.0 - amount if costs else float(amount) for amount in given) if numbers else (1, 0)
        if not low <= min(amounts) <= max(amounts) <= high:
            least, most = sorted(0.0 - amount if costs else amount for amount in (min(amounts), max(amounts)))
            raise BellmarkError(
                f"reward_range is {reward_range!r:.60}. Give two numbers that span the log's {least:g} to {most:g}."
            )
        return Limits(going and (low, high), ending and (low, high)), []
    if min(amounts) < max(amounts):
        return Limits(going, ending), []
    amount, doubt = amounts[0], abs(amounts[0]) or 1.0
    note = f"Every step pays the same, which gives no scale. An unseen ending is taken to be within {doubt:g} of it."
    return Limits(going, (amount - doubt, amount + doubt)), [note]
