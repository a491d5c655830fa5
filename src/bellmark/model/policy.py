"""Policies: the mapping that results return, and the reading of those that users give."""

from collections.abc import Iterator, Mapping
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bellmark.model.arrays import Flags, Floats, Indices
from bellmark.model.dynamics import SUM_TOLERANCE
from bellmark.model.errors import BellmarkError, NoActionError
from bellmark.model.labels import Labels

if TYPE_CHECKING:
    import pandas as pd


class Choices(Protocol):
    """States, and the actions that they offer: a model, or what is known of an environment."""

    @property
    def states(self) -> Labels: ...
    @property
    def actions(self) -> Labels: ...
    @property
    def available(self) -> Flags: ...


class Policy(Mapping[Any, Any]):
    """A mapping from each non-terminal state to an action, by label.

    `choices` holds the same as one position in `actions` per state, with −1 for a terminal state.
    """

    def __init__(self, states: Labels, actions: Labels, choices: Indices) -> None:
        self.states = states
        self.actions = actions
        self.choices = choices

    def __getitem__(self, state: Any) -> Any:
        position = self.states.match(state)
        if position is None:
            raise NoActionError(f"There is no state {state!r:.60}. The states are {self.states}.")
        if self.choices[position] < 0:
            raise NoActionError(f"The policy has no action in state {state!r}. policy.get(state) gives None there.")
        return self.actions[self.choices[position]]

    def __iter__(self) -> Iterator[Any]:
        return (state for state, choice in zip(self.states, self.choices.tolist(), strict=True) if choice >= 0)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.choices >= 0))

    def to_frame(self) -> "pd.DataFrame":
        """One row per state. A terminal state has no action."""
        import pandas as pd

        labels = [*self.actions, None]
        actions = pd.Series([labels[choice] for choice in self.choices.tolist()], dtype=object)
        return pd.DataFrame({"state": list(self.states), "action": actions})

    def __repr__(self) -> str:
        shown = ", ".join(f"{state!r}: {action!r}" for state, action in islice(self.items(), 30))
        return f"{{{shown}{', …' if len(self) > 30 else ''}}}"


def policy_table(mdp: Choices, policy: Any, *, partial: bool = False) -> Floats:
    """The probability of each action in each state, as states × actions.

    `policy` is {state: action}, {state: {action: probability}}, a function of the state that gives either, a result
    that has a `policy`, its frame, one action position per state, an array of this shape, or "uniform". A state with a
    single action may be left out; if `partial`, any state may, and its row is then 0.
    """
    policy = policy.policy_on(mdp) if hasattr(policy, "policy_on") else getattr(policy, "policy", policy)
    available, terminal = mdp.available, np.count_nonzero(mdp.available, axis=1) == 0
    if callable(policy):
        policy = {state: policy(state) for state, ends in zip(mdp.states, terminal, strict=True) if not ends}
    if isinstance(policy, Policy) and policy.states is mdp.states and policy.actions is mdp.actions:
        table = _from_array(mdp, policy.choices)
    elif isinstance(policy, Policy) and _is_in_positions(policy, mdp):
        # Where the environment was never seen, its mask was not either, and any available action will do.
        table = _from_array(mdp, (available * (1 + _from_array(mdp, policy.choices))).argmax(axis=1))
    elif isinstance(policy, str) and policy == "uniform":
        table = available / np.maximum(available.sum(axis=1, keepdims=True), 1)
    elif {"state", "action"} <= set(getattr(policy, "columns", ())):
        table = _from_mapping(mdp, _frame_mapping(policy))
    elif hasattr(policy, "items"):
        table = _from_mapping(mdp, policy)
    else:
        table = _from_array(mdp, policy)
    table[terminal] = 0.0

    if (wrong := ~(table >= 0) | ((table > 0) & ~available)).any():
        state, action = np.argwhere(wrong)[0]
        choices = ", ".join(repr(mdp.actions[other]) for other in np.flatnonzero(available[state])[:12])
        raise BellmarkError(
            f"In state {mdp.states[state]!r} the policy gives action {mdp.actions[action]!r} the probability "
            f"{table[state, action]:g}. Use probabilities from 0 to 1, and only the actions there: {choices}."
        )
    sums = table.sum(axis=1)
    if (wrong := ~(sums == 0 if partial else terminal) & ~(np.abs(sums - 1) <= SUM_TOLERANCE + 1e-12)).any():
        state = np.argmax(wrong)
        if sums[state] == 0:
            raise BellmarkError(
                f"The policy has no action for state {mdp.states[state]!r}. Give one for every state with a choice."
            )
        raise BellmarkError(
            f"In state {mdp.states[state]!r} the policy's probabilities sum to {sums[state]:g}. Make them sum to 1."
        )
    return table / np.where(sums == 0, 1.0, sums)[:, None]


def _is_in_positions(policy: Policy, mdp: Choices) -> bool:
    """Whether the policy is of the model's environment, which numbers states and actions that have other labels."""
    numbers = tuple(map(range, mdp.available.shape))
    return (policy.states.sequence, policy.actions.sequence) == numbers != (mdp.states.sequence, mdp.actions.sequence)


def _frame_mapping(frame: "pd.DataFrame") -> dict[Any, dict[Any, float]]:
    """Rows of state, action and optionally probability. One with no action is a terminal state's."""
    rows, policy = frame.dropna(subset="action"), dict[Any, dict[Any, float]]()
    for state, action, chance in zip(rows["state"], rows["action"], rows.get("probability", repeat(1)), strict=False):
        policy.setdefault(state, {})[action] = chance
    return policy


def _from_mapping(mdp: Choices, policy: Mapping[Any, Any]) -> Floats:
    table = np.zeros(mdp.available.shape)
    forced = mdp.available.sum(axis=1) == 1
    for label, choice in policy.items():
        state = mdp.states.index(label)
        if not mdp.available[state].any():
            continue
        forced[state] = False
        try:
            for action, chance in choice.items() if hasattr(choice, "items") else [(choice, 1.0)]:
                table[state, mdp.actions.index(action)] += chance
        except BellmarkError as error:
            raise BellmarkError(f"The policy in state {label!r}: {error}") from None
        except TypeError:
            raise BellmarkError(
                f"The policy in state {label!r} is {choice!r}. Give numbers as probabilities."
            ) from None
    table[forced] = mdp.available[forced]
    return table


def _from_array(mdp: Choices, policy: Any) -> Floats:
    shape = mdp.available.shape
    try:
        array = np.array(policy, np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape == shape:
        return array
    if array.shape != shape[:1] or (np.modf(array)[0] != 0)[mdp.available.any(axis=1) & ~np.isnan(array)].any():
        raise BellmarkError(
            f"The policy is {policy!r:.60}. Give {{state: action}}, {{state: {{action: probability}}}}, 'uniform', "
            f"{shape[0]} action numbers, or probabilities of shape {shape}. bm.extract_policy makes one from values."
        )
    return np.array(array[:, None] == np.arange(shape[1]), np.float64)
