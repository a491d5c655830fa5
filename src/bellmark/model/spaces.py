"""The states and actions of a problem that has no model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bellmark._util.arrays import Flags, Indices
from bellmark.labels import Labels
from bellmark.model.action_sets import ActionSets
from bellmark.model.mdp import MDP


@dataclass(frozen=True, eq=False)
class Space:
    """Offers what learners and views need of an `MDP`. Every state stores a pair for every action."""

    states: Labels
    actions: Labels
    offered: Indices | None = None
    """As `MaskedActions.available`, where some actions were seen to be unavailable."""
    costs: bool = False
    notes: tuple[str, ...] = ()
    board = None
    of_environment = True

    @property
    def available(self) -> Flags:
        shape = len(self.states), len(self.actions)
        if self.offered is None:
            return np.ones(shape, np.bool_)
        counts, actions = self.offered[: shape[0], :1], self.offered[: shape[0], 1:]
        available = np.zeros(shape, np.bool_)
        np.put_along_axis(available, np.where(np.arange(shape[1]) < counts, actions, actions[:, :1]), True, axis=1)
        return available

    @cached_property
    def action_sets(self) -> ActionSets:
        return ActionSets.of_mask(self.available)

    @property
    def stored_pairs(self) -> ActionSets:
        return Space(self.states, self.actions).action_sets

    def find_pairs(self, sets: ActionSets) -> Indices:
        return sets.state.astype(np.int64) * len(self.actions) + sets.action

    def to_user_sign(self, amounts: Any) -> Any:
        return 0.0 - amounts if self.costs else amounts


@dataclass(frozen=True, eq=False, kw_only=True)
class LogSpace(Space):
    """A state has the actions that the log tried in it. One with none stores a pair all the same, to bootstrap from."""

    tried: ActionSets
    of_environment = False

    @property
    def available(self) -> Flags:
        return self.tried.mask()

    @cached_property
    def action_sets(self) -> ActionSets:
        return self.tried

    @cached_property
    def stored_pairs(self) -> ActionSets:
        idle = np.flatnonzero(self.tried.sizes == 0)
        state, action = np.append(self.tried.state, idle), np.append(self.tried.action, 0 * idle)
        return ActionSets.of_pairs(state, action, self.tried.shape)[0]

    def find_pairs(self, sets: ActionSets) -> Indices:
        return self.stored_pairs.find(sets.state, sets.action)


def stored_pairs(space: Space | MDP) -> ActionSets:
    """The state-action pairs for which a learner stores a value, in order."""
    return space.action_sets if isinstance(space, MDP) else space.stored_pairs


def pair_indices(space: Space | MDP, sets: ActionSets | None = None) -> Indices | slice:
    """Where each available pair, or each of `sets`, is among the `stored_pairs`."""
    return slice(None) if isinstance(space, MDP) else space.find_pairs(sets or space.action_sets)


def plain_label(observation: Any) -> Any:
    """An observation as a label: whole numbers, in tuples where there are several."""
    if isinstance(observation, np.ndarray | np.generic):
        observation = observation.tolist()
    if isinstance(observation, dict):
        observation = [observation[name] for name in sorted(observation)]
    return tuple(map(plain_label, observation)) if isinstance(observation, tuple | list) else observation
