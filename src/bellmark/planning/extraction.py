"""The greedy policy of any values or action values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bellmark.model.arrays import Floats
from bellmark.model.errors import BellmarkError
from bellmark.model.mdp import MDP
from bellmark.model.policy import Choices, Policy
from bellmark.planning.backups import action_values
from bellmark.planning.greedy import judge
from bellmark.planning.results import action_choices, near_best


class GreedyPolicy(Policy):
    """A policy together with the action values `q` that it was read from, and their ties."""

    def __init__(self, mdp: MDP, q: Floats) -> None:
        self.q = q
        self.best = near_best(mdp.reported(q), 0.0)
        # Ties that only rounding has broken are made whole again.
        level = np.where(self.best, np.fmax.reduce(mdp.reported(q), axis=1, keepdims=True), mdp.reported(q))
        choice = judge(mdp).choice(mdp.by_pair(level), np.empty(0))
        super().__init__(mdp.states, mdp.actions, action_choices(mdp, choice))

    def best_actions(self, state: Any) -> list[Any]:
        return [self.actions[action] for action in np.flatnonzero(self.best[self.states.index(state)])]


def extract_policy(mdp: MDP, values: Any) -> GreedyPolicy:
    """Look one step ahead from V, or take the best action of Q.

    V is an array with one value per state, or {state: value}. Q is states × actions, or {state: {action: value}}.
    """
    table = value_table(mdp, values)
    missing = np.isnan(table) & (mdp.available if table.ndim == 2 else ~mdp.terminal)
    if missing.any():
        state, *action = np.argwhere(missing)[0]
        place = f"state {mdp.states[state]!r}" + "".join(f", action {mdp.actions[index]!r}" for index in action)
        raise BellmarkError(f"There is no value for {place}. Give a number for each.")
    if table.ndim == 1:
        return GreedyPolicy(mdp, action_values(mdp, table, mdp.discount))
    return GreedyPolicy(mdp, np.where(mdp.available, table, np.nan))


def value_table(mdp: Choices, values: Any) -> Floats:
    """V or Q as an array, with NaN for what a mapping leaves out."""
    return _from_mapping(mdp, values) if isinstance(values, Mapping) else _from_array(mdp, values)


def _from_array(mdp: Choices, values: Any) -> Floats:
    try:
        table = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        table = np.empty(0)
    shape = mdp.available.shape
    if table.shape not in (shape, shape[:1]):
        raise BellmarkError(f"The values are {values!r:.60}. Give V, of shape {shape[:1]}, or Q, of shape {shape}.")
    return table


def _from_mapping(mdp: Choices, values: Mapping[Any, Any]) -> Floats:
    by_action = any(isinstance(value, Mapping) for value in values.values())
    table = np.full(mdp.available.shape if by_action else len(mdp.states), np.nan)
    for label, value in values.items():
        state = mdp.states.index(label)
        actions = [mdp.actions.index(action) for action in value] if isinstance(value, Mapping) else None
        try:
            table[(state, actions) if actions is not None else state] = value if actions is None else [*value.values()]
        except (TypeError, ValueError):
            raise BellmarkError(f"State {label!r} has the value {value!r:.60}. Give a number.") from None
    return table
