"""All that a learner knows, as arrays that kernels work on and files can hold.

A state is a row of the layout. Each of its available actions has a key, which names the pair among all pairs, and a
choice, which is its position among those of the state.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import signed, unsigned
from bellmark._jit.intrinsics import no_unroll, unchecked_slice
from bellmark._jit.rng import SplitMix64
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices
from bellmark.kernels.compiled_schedule import CompiledSchedule
from bellmark.kernels.value_functions import Row

NONE = -1
_UNLEARNED = frozenset(["params", "behaviour", "sampler", "scratch", "rules"])

COUNTERS = np.dtype(
    [(name, np.int64) for name in ("steps", "episodes", "episode_steps", "state", "next_action", "returns_kept")]
    + [(name, np.int64) for name in ("episodes_per_return", "diverged")]
    + [(name, np.float64) for name in ("episode_return", "largest_reward", "largest_error")]
)
"""`pending` is the choice that has already been made for the next step, if any."""


class Hyperparameters(NamedTuple):
    """An agent's settings, as kernels read them."""

    gamma: float
    rate: CompiledSchedule
    episode_limit: int


@with_methods
class RaggedActions(NamedTuple):
    """The layout of a model: each state's keys are its pairs, side by side."""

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


@with_methods
class MaskedActions(NamedTuple):
    """The layout of an environment: every state has a key for every action, and lists those last available."""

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


class UpdateRecord(NamedTuple):
    """What a watched step did, written down by the code that did it."""

    step: NDArray[np.void]
    changes: NDArray[np.void]
    next_values: Floats
    next_chances: Floats


RECORDED_STEP = np.dtype(
    [(name, np.int64) for name in ("state", "pair", "next_state", "terminated", "truncated", "changes", "traced")]
    + [("next_count", np.int64), ("next_action", np.int64), ("reward", np.float64)]
)
CHANGE = np.dtype([("entry", np.int64)] + [(name, np.float64) for name in ("old", "rate", "target", "new")])


class LearnerState(NamedTuple):
    params: Hyperparameters
    counters: Any  # one record of CLOCK
    random: SplitMix64
    indexing: Any  # Packed or Masked
    value_function: Any  # where the values are; see stores.py
    behaviour: Any  # how an action is chosen; see acting.py
    rule: Any  # how they change; see rules.py
    bonus: Any  # None, or what is added to values to make the untried attractive
    visits: Indices  # per key
    state_visits: Indices
    policy: Floats  # per key: the chances of the policy that is given, to follow or to prefer among ties
    scratch: Floats  # two rows: the values of a state's actions, and their chances
    returns: Floats  # per run of episodes: their summed return, and the step on which the last one ended


def state_dict(part: Any, prefix: str = "") -> dict[str, NDArray[Any]]:
    """Every array in a named tuple that learning writes to, by a dotted name. Writing to one writes to `part`."""
    found = {}
    for field, member in zip(getattr(part, "_fields", ()), part or (), strict=False):
        if field in _UNLEARNED:
            continue
        if isinstance(member, np.ndarray):
            if member.flags.writeable:
                found[prefix + field] = member
        elif isinstance(member, tuple):
            found |= state_dict(member, f"{prefix}{field}.")
        elif isinstance(member, np.void):
            found[prefix + field] = member.base  # type: ignore[assignment]
    return found


class IndexedTransition(NamedTuple):
    state: int
    pair: int
    reward: float
    next_state: int
    terminated: bool
    next_action: int  # NONE, unless a replay says what was done next
