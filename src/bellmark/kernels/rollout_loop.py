"""Following a policy in compiled code, without learning, and adding up each episode's return."""

import math
from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.compile import kernel, signed, unsigned
from bellmark._jit.intrinsics import unchecked_slice
from bellmark._jit.rng import SplitMix64
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.kernels.action_selection import sample
from bellmark.kernels.value_functions import LinearValues
from bellmark.model.alias_sampler import AliasSampler
from bellmark.model.simulator_kernels import StateIndex, restart

UNKNOWN = -1
ASK, USE_ONCE, KEEP = range(3)
"""What is to be done with a row of a `TabulatedPolicy`."""

POSITION = np.dtype([(name, np.int64) for name in ("episode", "step", "begun")] + [("discount", np.float64)])


class Episodes(NamedTuple):
    """One entry per episode."""

    returns: Floats
    states: Indices  # where it stands: a position in a model, or a row of a simulator's numbers
    terminated: Flags


@kernel
def follow_model(
    sampler: AliasSampler,
    first: Indices,
    pairs: Indices,
    probability: Floats,
    random: SplitMix64,
    episodes: Episodes,
    gamma: float,
    first_discount: float,
    steps: int,
) -> None:
    """Take that many steps in every episode. In state s the policy draws among `pairs[first[s]:first[s + 1]]`."""
    for episode in range(len(episodes.returns)):
        state, terminated = signed(episodes.states[episode]), episodes.terminated[episode]
        total, discount = 0.0, first_discount
        for _ in range(steps):
            if terminated:
                break
            at = signed(first[unsigned(state)])
            count = signed(first[unsigned(state + 1)]) - at
            if count > 1:
                at += sample(unchecked_slice(probability, at, count), random.random())
            state, reward, terminated = sampler.outcome(pairs[unsigned(at)], random.next_u64())
            total += discount * reward
            discount *= gamma
        episodes.returns[episode] += total
        episodes.states[episode], episodes.terminated[episode] = state, terminated


@with_methods
class UniformPolicy(NamedTuple):
    filler: bool = False  # Numba cannot call a method on an empty tuple

    def choose(self, state: Indices, allowed: Flags, step: int, random: SplitMix64) -> int:
        while True:
            action = random.integers(len(allowed))
            if allowed[action]:
                return action


@with_methods
class TabulatedPolicy(NamedTuple):
    """What a policy in Python has answered so far. A state that has no row yet is left for the caller to fill in."""

    state_index: StateIndex
    key: Indices  # the state, and then the step if `by_step`
    by_step: bool
    row: Indices  # one number: the last that was looked up
    status: Indices
    probability: Floats  # rows × actions

    def choose(self, state: Indices, allowed: Flags, step: int, random: SplitMix64) -> int:
        for part in range(len(state)):
            self.key[part] = state[part]
        self.key[len(state)] = step * self.by_step
        row = self.row[0] = self.state_index.number(self.key)
        if self.status[row] == ASK:
            return UNKNOWN
        if self.status[row] == USE_ONCE:
            self.status[row] = ASK
        return sample(self.probability[row], random.random())


@with_methods
class GreedyInFeatures(NamedTuple):
    encoder: Any
    value_function: LinearValues  # a row for each action

    def choose(self, state: Indices, allowed: Flags, step: int, random: SplitMix64) -> int:
        self.encoder.encode(state, self.value_function, 0)
        best, chosen = -math.inf, UNKNOWN
        for action in range(len(allowed)):
            if allowed[action] and (chosen == UNKNOWN or self.value_function.value(action) > best):
                best, chosen = self.value_function.value(action), action
        return chosen


@kernel
def follow_rules(
    rules: Any,
    policy: Any,
    state: Indices,
    allowed: Flags,
    random: SplitMix64,
    episodes: Episodes,
    position: Any,
    gamma: float,
    limit: int,
    steps: int,
) -> bool:
    """Go on from `position` for at most that many steps. Returns whether it stopped where the policy has no action."""
    for _ in range(steps):
        episode = position["episode"]
        if episode == len(episodes.returns):
            break
        if not position["begun"]:
            restart(rules, state, random)
            position["begun"], position["step"], position["discount"] = 1, 0, 1.0
        terminated = True
        for action in range(len(allowed)):
            allowed[action] = rules.allows(state, action)
            terminated &= not allowed[action]
        over = terminated or position["step"] == limit
        if not over:
            action = policy.choose(state, allowed, position["step"], random)
            if action == UNKNOWN:
                return True
            reward, ended = rules.step(state, action, random)
            over = terminated = bool(ended)
            episodes.returns[episode] += position["discount"] * reward
            position["step"] += 1
            position["discount"] *= gamma
        if over:
            for part in range(len(state)):
                episodes.states[episode, part] = state[part]
            episodes.terminated[episode], position["episode"], position["begun"] = terminated, episode + 1, 0
    return False
