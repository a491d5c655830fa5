"""Two ways to number the pairs of a state and an action. Each also gives a state's `row` of action values."""

from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.compile import signed, unsigned
from bellmark._jit.intrinsics import no_unroll, unchecked_slice
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices, offsets
from bellmark.kernels.index_checks import within
from bellmark.kernels.value_functions import Row


@with_methods
class RaggedActions(NamedTuple):
    """For a model or a log: only available actions have a pair, and those of a state lie side by side."""

    first: Indices
    actions: Indices

    def n_actions(self, state: int) -> int:
        return signed(self.first[unsigned(state + 1)]) - signed(self.first[unsigned(state)])

    def pair(self, state: int, local_action: int) -> int:
        return unsigned(self.first[unsigned(state)] + local_action)

    def action(self, pair: int) -> int:
        return signed(self.actions[pair])

    def row(self, value_function: Any, state: int, out: Floats) -> Row:
        values: Row = value_function.slice(self.pair(state, 0), self.n_actions(state), out)
        return values

    # The rest runs only in Python.
    def state_of(self, pair: int) -> int:
        return int(np.searchsorted(self.first, np.uint32(pair), side="right")) - 1

    def actions_of(self, pairs: Any) -> Any:
        return self.actions[pairs]

    def offered(self, state: int) -> Indices:
        return self.actions[self.first[state] : self.first[state + 1]]

    def available_pairs(self) -> tuple[Indices, Indices]:
        """Where each state's begin, and the pairs themselves."""
        return self.first, np.arange(len(self.actions))

    def validate(self) -> None:
        pass


@with_methods
class MaskedActions(NamedTuple):
    """For an environment: every action has a pair in every state, which lists those that were last available."""

    available: Indices  # per state: how many, and then which actions
    action_count: int

    def n_actions(self, state: int) -> int:
        return signed(self.available[state, 0])

    def pair(self, state: int, local_action: int) -> int:
        return unsigned(state * self.action_count + self.available[state, local_action + 1])

    def action(self, pair: int) -> int:
        return signed(pair) % self.action_count

    def row(self, value_function: Any, state: int, out: Floats) -> Row:
        for local_action in range(self.n_actions(state)):
            no_unroll()
            out[local_action] = value_function.value(self.pair(state, local_action))
        return Row(unchecked_slice(out, 0, self.n_actions(state)))

    def state_of(self, pair: int) -> int:
        return pair // self.action_count

    def actions_of(self, pairs: Any) -> Any:
        return pairs % self.action_count

    def offered(self, state: int) -> Indices:
        return self.available[state, 1 : 1 + self.available[state, 0]]

    def available_pairs(self) -> tuple[Indices, Indices]:
        counts, actions = self.available[:, 0], self.available[:, 1:]
        states, local_actions = np.nonzero(np.arange(self.action_count) < counts[:, None])
        return offsets(counts), states * self.action_count + actions[states, local_actions]

    def validate(self) -> None:
        within(self.available[:, 0] - 1, self.action_count)
        within(self.available[:, 1:], self.action_count)
