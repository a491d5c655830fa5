"""Policies by label: deterministic, stochastic, or changing from step to step."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bellmark._util.arrays import EPS, Floats, Indices, offsets, row_ids
from bellmark.errors import BellmarkError, NoActionError, whole_number
from bellmark.labels import Labels
from bellmark.model.action_sets import ActionSets

if TYPE_CHECKING:
    import pandas as pd


class Policy(Mapping[Any, Any]):
    """A mapping from each non-terminal state to an action, or to {action: probability} if the policy is stochastic.

    Solutions and runs have one as their `policy`. Wherever a policy is asked for, a plain dict will do as well.

    Parameters
    ----------
    states, actions : sequence
        The labels of a model, as in `mdp.states` and `mdp.actions`.
    choices : array of int
        For each state, the position of its action in `actions`, or -1 for a terminal state.

    Attributes
    ----------
    choices : ndarray of int
        As given. For a stochastic policy, it holds the likeliest actions.
    is_stochastic : bool
        Whether some state has more than one possible action.
    horizon : int or None
        The number of steps, if the policy changes from step to step. The mapping is then that of its first step, and
        `at_step` gives each of the others.

    Examples
    --------
    >>> mdp = bm.world("six-rooms")
    >>> policy = bm.Policy(mdp.states, mdp.actions, [1, 2, 3, 3, -1, 1])
    >>> policy["s1"], policy.get("s5")
    ('east', None)
    """

    horizon: int | None = None
    of_environment: bool = False
    """Its labels are then an environment's numbers, which may stand for the positions of a model's labels."""
    has_all_states: bool = False
    """Whether it is known to list every state of its problem, as one from a log may not."""
    _mixture: tuple[ActionSets, Floats] | None = None

    def __init__(self, states: Labels, actions: Labels, choices: ArrayLike) -> None:
        given = np.asarray(choices)
        numbers = given.shape == (len(states),) and given.dtype.kind in "iuf"
        if not (numbers and ((given >= -1) & (given < len(actions)) & (given == given.round())).all()):
            raise BellmarkError(
                f"The choices are {choices!r:.60}. Give {len(states):,} positions among the actions, one per state, "
                f"from 0 to {len(actions) - 1}, or -1 for none."
            )
        self.states, self.actions = states, actions
        self.choices = given.astype(np.int64, copy=False)

    @property
    def is_stochastic(self) -> bool:
        return self._mixture is not None

    @cached_property
    def support(self) -> ActionSets:
        """The actions that it may take."""
        return self._mixture[0] if self._mixture else ActionSets.of_choices(self.choices, len(self.actions))

    @cached_property
    def probability(self) -> Floats:
        """That of each pair of `support`."""
        return self._mixture[1] if self._mixture else np.ones(len(self.support.action))

    def at_step(self, step: int) -> Policy:
        """What it does at that step, counted from 0, as a policy that does the same at every step."""
        whole_number("step", step)
        return self

    def on_pairs(self, sets: ActionSets) -> Floats:
        """The probability of each pair of `sets`, which must hold its support."""
        probability = np.zeros(len(sets.action))
        probability[sets.find(self.support.state, self.support.action)] = self.probability
        return probability

    def __getitem__(self, state: Any) -> Any:
        position = self.states.match(state)
        if position is None:
            raise NoActionError(f"There is no state {state!r:.60}. The states are {self.states}.")
        if self.choices[position] < 0:
            raise NoActionError(f"The policy has no action in state {state!r}. policy.get(state) gives None there.")
        if not self.is_stochastic:
            return self.actions[self.choices[position]]
        actions = map(self.actions.__getitem__, self.support[position].tolist())
        return dict(zip(actions, self.probability[self.support.pairs(position)].tolist(), strict=True))

    def __iter__(self) -> Iterator[Any]:
        return (state for state, choice in zip(self.states, self.choices.tolist(), strict=True) if choice >= 0)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.choices >= 0))

    def to_frame(self) -> pd.DataFrame:
        """One row per state; a terminal state has no action. There is a row per action and step where those vary."""
        return policy_frame(self)

    def __repr__(self) -> str:
        shown = ", ".join(f"{state!r}: {action!r}" for state, action in islice(self.items(), 30))
        return f"{{{shown}{', …' if len(self) > 30 else ''}}}"


def weighted_policy(states: Labels, actions: Labels, sets: ActionSets, weights: Floats) -> Policy:
    """The policy that takes each pair of `sets` in proportion to its weight."""
    support, weights = sets.subset(weights > 0), weights[weights > 0]
    policy = Policy(states, actions, support.argmax(weights))
    if len(weights) > len(policy):
        totals = np.bincount(support.state, weights, len(states))
        # Sums that are off by mere rounding stay, so that saving and reading a policy changes no digit.
        totals[np.abs(totals - 1) <= support.sizes * EPS / 2] = 1.0
        policy._mixture = support, weights / totals[support.state]
    return policy


class NonstationaryPolicy(Policy):
    """`rule(step)` gives each step's decision rule, so that they need not all be held."""

    horizon: int

    def __init__(self, horizon: int, rule: Callable[[int], Policy]) -> None:
        vars(self).update(vars(rule(0)), horizon=horizon)
        self._rule = rule

    def at_step(self, step: int) -> Policy:
        if whole_number("step", step) >= self.horizon:
            raise BellmarkError(f"step is {step}; give a number from 0 to {self.horizon - 1}.")
        return self._rule(int(step))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NonstationaryPolicy):
            return super().__eq__(other)
        return self.horizon == other.horizon and all(self._rule(t) == other._rule(t) for t in range(self.horizon))

    def __repr__(self) -> str:
        return f"Policy(horizon={self.horizon}, first step {super().__repr__()})"


def policy_frame(policy: Policy, values: Floats | None = None) -> pd.DataFrame:
    """`values` has one entry per state, or a row of them per step if the policy is nonstationary."""
    import pandas as pd

    steps = [_rows(policy.at_step(step)) for step in range(policy.horizon or 1)]
    state, action, probability = map(np.concatenate, zip(*steps, strict=True))
    step = np.repeat(np.arange(len(steps)), [len(rows[0]) for rows in steps])
    columns: dict[str, Any] = {} if policy.horizon is None else {"step": step}
    columns["state"] = pd.Series(list(policy.states)).array.take(state)
    columns["action"] = pd.Series([*policy.actions, None], dtype=object).to_numpy()[action]
    if (probability < 1).any():
        columns["probability"] = probability
    if values is not None:
        columns["value"] = np.atleast_2d(values)[step, state]
    return pd.DataFrame(columns | {"action": pd.Series(columns["action"], dtype=object)})


def _rows(policy: Policy) -> tuple[Indices, Indices, Floats]:
    """The state, action and probability of each row. A state with no action has one too."""
    sizes = policy.support.sizes
    state = row_ids(offsets(np.maximum(sizes, 1)))
    action, probability, acts = np.full(len(state), -1), np.full(len(state), np.nan), sizes[state] > 0
    action[acts], probability[acts] = policy.support.action, policy.probability
    return state, action, probability
