"""A set of actions for each state, in memory that follows their number and not states × actions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from bellmark._util.arrays import Flags, Floats, Indices, offsets, row_ids
from bellmark.errors import BellmarkError
from bellmark.labels import Labels, plain_number


@dataclass(frozen=True, eq=False)
class ActionSets:
    """A(s), or a part of it. `first` is a CSR `indptr`: state s has `action[first[s]:first[s + 1]]`, ascending."""

    first: Indices
    action: Indices
    action_count: int

    @classmethod
    def of_mask(cls, mask: Flags) -> Self:
        actions = np.broadcast_to(np.arange(mask.shape[1], dtype=np.uint32), mask.shape)
        return cls(offsets(np.count_nonzero(mask, axis=1)), actions[mask], mask.shape[1])

    @classmethod
    def of_choices(cls, choices: Indices, action_count: int) -> Self:
        """One action in each state, or none where its choice is −1."""
        return cls(offsets(choices >= 0), choices[choices >= 0], action_count)

    @classmethod
    def of_pairs(cls, state: Indices, action: Indices, shape: tuple[int, int]) -> tuple[Self, Indices]:
        """From pairs in any order, which may repeat. Also gives the position of each among the distinct ones."""
        keys, places = state.astype(np.int64) * shape[1] + action, np.arange(len(state))
        if not (keys[1:] > keys[:-1]).all():
            keys, places = np.unique(keys, return_inverse=True)
        return cls(offsets(np.bincount(keys // shape[1], minlength=shape[0])), keys % shape[1], shape[1]), places

    def __getitem__(self, state: int) -> Indices:
        return self.action[self.pairs(state)]

    def pairs(self, state: int) -> slice:
        return slice(int(self.first[state]), int(self.first[state + 1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.first) - 1, self.action_count

    @property
    def sizes(self) -> Indices:
        return np.diff(self.first)

    @cached_property
    def state(self) -> Indices:
        """That of each pair."""
        return row_ids(self.first)

    def find(self, state: Indices, action: Indices) -> Indices:
        """The position of each of these pairs; −1 for one that is not in the sets."""
        keys = np.append(self.state.astype(np.int64) * self.action_count + self.action, -1)
        wanted = state.astype(np.int64) * self.action_count + action
        if np.array_equal(keys[:-1], wanted):
            return np.arange(len(wanted))
        places = keys[:-1].searchsorted(wanted)
        return np.where((keys[places] == wanted) & (state >= 0) & (action >= 0), places, -1)

    def subset(self, kept: Flags) -> ActionSets:
        return ActionSets(offsets(kept)[self.first], self.action[kept], self.action_count)

    def greatest(self, per_pair: Floats, empty: float = 0.0) -> Floats:
        """Each state's greatest amount, or `empty` where it has no actions."""
        result, acting = np.full(self.shape[0], empty), self.sizes > 0
        result[acting] = np.fmax.reduceat(per_pair, self.first[:-1][acting])
        return result

    def argmax(self, per_pair: Floats) -> Indices:
        """Each state's first action with the greatest amount; −1 where it has none."""
        best = self.subset(per_pair == self.greatest(per_pair)[self.state])
        return np.where(best.sizes > 0, np.append(best.action, 0)[best.first[:-1]], np.int64(-1))

    def table(self, per_pair: Any, fill: object, states: Indices | None = None) -> Any:
        """Spread one entry per pair over a states × actions array, or the rows of some `states`; −1 has no pairs."""
        table = np.full((self.shape[0] if states is None else len(states), self.action_count), fill, per_pair.dtype)
        if states is None:
            table[self.state, self.action] = per_pair
        elif len(states) == 1:  # as when acting, where the general way would cost more than the step
            pairs = self.pairs(states[0])
            table[0, self.action[pairs]] = per_pair[pairs]
        else:
            starts = offsets(np.where(states < 0, 0, self.first[states + 1] - self.first[states])).astype(np.int64)
            rows = row_ids(starts)
            own = np.arange(starts[-1]) + (self.first[states] - starts[:-1])[rows]
            table[rows, self.action[own]] = per_pair[own]
        return table

    def mask(self) -> Flags:
        mask: Flags = self.table(np.ones(len(self.action), np.bool_), False)
        return mask


class DecisionSpace(Protocol):
    """States, and the actions that they offer: a model, or what is known of an environment or from a log."""

    @property
    def states(self) -> Labels: ...
    @property
    def actions(self) -> Labels: ...
    @property
    def action_sets(self) -> ActionSets: ...


def positions_in(target: Labels, labels: Labels) -> Indices:
    """Where each of `labels` is in `target`; −1 for one that is not there."""
    if target is labels:
        return np.arange(len(labels))
    places = map(target.match, labels)
    return np.fromiter((-1 if place is None else place for place in places), np.int64, len(labels))


def are_positions(source: Any, target: DecisionSpace) -> bool:
    """Whether `source` numbers the states and actions of `target` from 0, as the environment of a model does."""
    numbers = range(len(target.states)), range(len(target.actions))
    return bool((source.states.sequence, source.actions.sequence) == numbers)


def check_numbering(source: Any, target: Any, has_all_states: bool) -> None:
    """States that are mere positions mean nothing in a problem of another size. A log may have seen only some."""
    theirs, own = source.states, target.states
    if theirs is own or hasattr(target, "tried") or 0 not in own or own != range(len(own)):
        return
    # The model of an environment may add a terminal state.
    spare = any(getattr(side, "of_environment", False) for side in (source, target))
    if has_all_states:
        differs = abs(len(theirs) - len(own)) > spare and theirs == range(len(theirs))
    else:
        differs = any(plain_number(state) is not None and own.match(state) is None for state in theirs)
    if differs:
        raise BellmarkError(
            f"This comes from another problem: it numbers {len(theirs):,} states, and this one has 0 to "
            f"{len(own) - 1}. Give a result of this problem, or a mapping from the states whose numbers do agree."
        )
