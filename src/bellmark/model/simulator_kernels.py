"""Running a simulator's rules in compiled code, and numbering the states that they reach."""

from collections import namedtuple
from functools import cache
from inspect import getmembers, isfunction
from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.rng import SplitMix64
from bellmark._jit.tuple_methods import with_methods, with_user_methods
from bellmark._util.arrays import Flags, Floats, Indices


def compiled_rules(rules: Any) -> Any:
    kind: Any = type(rules)
    return rules if kind.__module__.startswith("bellmark.") else _user_rules(kind)(*rules)


@cache
def _user_rules(kind: Any) -> Any:
    # Numba cannot pass an empty named tuple, so one field is added.
    fields = namedtuple(kind.__name__, (*kind._fields, "spare_field"), defaults=[0])  # type: ignore[misc]
    functions = getmembers(kind, isfunction)
    methods = {name: method for name, method in functions if name[:2] != "__" and name not in dir(fields)}
    return with_user_methods(fields, {"allows": lambda self, state, action: True} | methods)


@inline
def restart(rules: Any, state: Indices, rng: Any) -> None:
    for part in range(len(state)):
        state[part] = 0
    rules.reset(state, rng)


@kernel
def reset(rules: Any, state: Indices, rng: SplitMix64, allowed: Flags) -> None:
    restart(rules, state, rng)
    for action in range(len(allowed)):
        allowed[action] = rules.allows(state, action)


@kernel
def step(rules: Any, state: Indices, action: int, rng: SplitMix64, allowed: Flags) -> tuple[float, bool]:
    reward, terminated = rules.step(state, action, rng)
    for other in range(len(allowed)):
        allowed[other] = not terminated and rules.allows(state, other)
    return reward, terminated


@with_methods
class RuleFeatures(NamedTuple):
    rules: Any

    def describe(self, state: Indices, out: Floats) -> None:
        for action in range(len(out)):
            for feature in range(out.shape[1]):
                out[action, feature] = 0.0
            if self.rules.allows(state, action):
                self.rules.features(state, action, out[action])


@with_methods
class StateIndex(NamedTuple):
    """The states that have been seen, in order. The caller sees to it that there is room for a new one."""

    used: Indices  # one number
    states: Indices
    scratch: Indices  # a hash table of rows plus 1, at most half full, which can be made again from the rest

    def number(self, state: Indices) -> int:
        mixed, mask = unsigned(0), unsigned(len(self.scratch) - 1)
        for part in range(len(state)):
            mixed = (mixed + unsigned(state[part])) * unsigned(0x9E3779B97F4A7C15)
            mixed ^= mixed >> unsigned(32)
        slot = mixed & mask
        while self.scratch[slot]:
            row, same = signed(self.scratch[slot]) - 1, True
            for part in range(len(state)):
                same &= self.states[row, part] == state[part]
            if same:
                return row
            slot = (slot + unsigned(1)) & mask
        row = signed(self.used[0])
        for part in range(len(state)):
            self.states[row, part] = state[part]
        self.used[0] = self.scratch[slot] = row + 1
        return row


def new_state_index(known: Indices, capacity: int) -> StateIndex:
    """Holds the rows of `known`, and has room for `capacity` in all."""
    slots = np.zeros(1 << (2 * capacity).bit_length(), np.uint32)
    state_index = StateIndex(np.zeros(1, np.int64), np.zeros((capacity, known.shape[1]), np.int64), slots)
    if len(known):
        _enter(state_index, np.array(known[:capacity], np.int64))
    return state_index


@kernel
def _enter(state_index: StateIndex, states: Indices) -> None:
    for row in range(len(states)):
        state_index.number(states[row])
