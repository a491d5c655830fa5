"""All that a learner knows, as arrays that kernels work on and files can hold.

A state is a row of the layout. Each of its available actions has a key, which names the pair among all pairs, and a
choice, which is its position among those of the state.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.learning.agents.schedules import Curve
from bellmark.learning.kernels.stores import Row
from bellmark.model.arrays import Floats, Indices
from bellmark.model.compiled import signed, unsigned
from bellmark.model.hints import short_loop, stretch
from bellmark.model.methods import with_methods
from bellmark.model.randomness import Stream

NONE = -1
_UNLEARNED = frozenset(["habits", "explorer", "sampler", "scratch", "rules"])

CLOCK = np.dtype(
    [(name, np.int64) for name in ("steps", "episodes", "episode_steps", "state", "pending", "returns_kept")]
    + [(name, np.int64) for name in ("episodes_per_return", "diverged")]
    + [(name, np.float64) for name in ("episode_return", "largest_reward", "largest_error")]
)
"""`pending` is the choice that has already been made for the next step, if any."""


class Habits(NamedTuple):
    """An agent's settings, as kernels read them."""

    gamma: float
    rate: Curve
    episode_limit: int


@with_methods
class Packed(NamedTuple):
    """The layout of a model: each state's keys are its pairs, side by side."""

    first: Indices
    actions: Indices

    def width(self, state: int) -> int:
        return signed(self.first[unsigned(state + 1)]) - signed(self.first[unsigned(state)])

    def key(self, state: int, choice: int) -> int:
        return unsigned(self.first[unsigned(state)] + choice)

    def action(self, key: int) -> int:
        return signed(self.actions[key])

    def row(self, store: Any, state: int, out: Floats) -> Row:
        values: Row = store.run(self.key(state, 0), self.width(state), out)
        return values


@with_methods
class Masked(NamedTuple):
    """The layout of an environment: every state has a key for every action, and lists those last available."""

    available: Indices  # per state: how many, and then which actions
    action_count: int

    def width(self, state: int) -> int:
        return signed(self.available[state, 0])

    def key(self, state: int, choice: int) -> int:
        return unsigned(state * self.action_count + self.available[state, choice + 1])

    def action(self, key: int) -> int:
        return signed(key) % self.action_count

    def row(self, store: Any, state: int, out: Floats) -> Row:
        for choice in range(self.width(state)):
            short_loop()
            out[choice] = store.value(self.key(state, choice))
        return Row(stretch(out, 0, self.width(state)))


class Journal(NamedTuple):
    """What a watched step did, written down by the code that did it."""

    step: NDArray[np.void]
    changes: NDArray[np.void]
    next_values: Floats
    next_chances: Floats


WATCHED_STEP = np.dtype(
    [(name, np.int64) for name in ("state", "key", "next_state", "terminated", "truncated", "changes", "traced")]
    + [("next_count", np.int64), ("next_choice", np.int64), ("reward", np.float64)]
)
CHANGE = np.dtype([("entry", np.int64)] + [(name, np.float64) for name in ("old", "rate", "target", "new")])


class Mind(NamedTuple):
    habits: Habits
    clock: Any  # one record of CLOCK
    random: Stream
    layout: Any  # Packed or Masked
    store: Any  # where the values are; see stores.py
    explorer: Any  # how an action is chosen; see acting.py
    rule: Any  # how they change; see rules.py
    bonus: Any  # None, or what is added to values to make the untried attractive
    visits: Indices  # per key
    state_visits: Indices
    policy: Floats  # per key: the chances of the policy that is given, to follow or to prefer among ties
    scratch: Floats  # two rows: the values of a state's actions, and their chances
    returns: Floats  # per run of episodes: their summed return, and the step on which the last one ended


def memory(part: Any, prefix: str = "") -> dict[str, NDArray[Any]]:
    """Every array in a named tuple that learning writes to, by a dotted name. Writing to one writes to `part`."""
    found = {}
    for field, member in zip(getattr(part, "_fields", ()), part or (), strict=False):
        if field in _UNLEARNED:
            continue
        if isinstance(member, np.ndarray):
            if member.flags.writeable:
                found[prefix + field] = member
        elif isinstance(member, tuple):
            found |= memory(member, f"{prefix}{field}.")
        elif isinstance(member, np.void):
            found[prefix + field] = member.base  # type: ignore[assignment]
    return found
