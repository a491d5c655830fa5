"""The state of a learner, as arrays that kernels work on and files can hold, and the interfaces of its parts.

A *pair* is the number of a state and action among all such pairs. A *local action* is the position of an action among
those that are available in its state.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.rng import SplitMix64
from bellmark._util.arrays import Floats, Indices
from bellmark.kernels.compiled_schedule import CompiledSchedule
from bellmark.kernels.indexing import MaskedActions, RaggedActions
from bellmark.kernels.update_record import UpdateRecord
from bellmark.kernels.value_functions import LinearValues, Row, TabularValues

NONE, UNLIMITED = -1, 2**62
_NOT_SAVED = frozenset(["params", "behaviour", "sampler", "scratch", "rules"])

COUNTERS = np.dtype(
    [(name, np.int64) for name in ("steps", "episodes", "episode_steps", "state", "next_action", "returns_kept")]
    + [(name, np.int64) for name in ("episodes_per_return", "diverged")]
    + [(name, np.float64) for name in ("episode_return", "largest_reward", "largest_error")]
)
"""`next_action` is the local action that has already been chosen for the next step, if any."""


class IndexedTransition(NamedTuple):
    state: int
    pair: int
    reward: float
    next_state: int
    terminated: bool
    next_action: int  # NONE, unless a log says what was done next


class Hyperparameters(NamedTuple):
    gamma: float
    rate: CompiledSchedule
    episode_limit: int


class Behaviour(Protocol):
    """The behaviour policy, over the local actions of a state."""

    def choose(self, learner: LearnerState, state: int) -> int: ...
    def probabilities(self, learner: LearnerState, state: int) -> Row: ...


class Rule(Protocol):
    """How values change with experience: a named tuple `with_methods`, whose arrays are saved with the run.

    A number that changes has to be an array of one element. A field with a name in `_NOT_SAVED` is left out.
    kernels/td.py has the usual steps of an update: `gather_step`, `learning_rate` and `td_update`.
    """

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        """The transition is already counted in `visits`, but not yet in the counter of steps."""

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        """The episode is over, in that state. If it was truncated, `next_action` may hold one that was chosen there."""

    def validate(self, learner: LearnerState) -> None:
        """In Python, when a run is resumed: check each index that the rule keeps, since kernels check no bounds."""


class LearnerState(NamedTuple):
    params: Hyperparameters
    counters: Any  # one record of COUNTERS
    random: SplitMix64
    indexing: RaggedActions | MaskedActions
    value_function: TabularValues | LinearValues
    behaviour: Behaviour
    rule: Rule
    bonus: Any  # None, or the exploration bonus that is added to values
    visits: Indices  # per pair
    state_visits: Indices
    policy: Floats  # per pair: the probabilities of a given policy, to follow or to prefer among ties
    scratch: Floats  # two rows: the values of a state's actions, and their probabilities
    returns: Floats  # per group of episodes: their summed return, and the step on which the last one ended


def state_dict(part: Any, prefix: str = "") -> dict[str, NDArray[Any]]:
    """Every array in a named tuple that learning writes to, by a dotted name. Writing to one writes to `part`."""
    found = {}
    for field, member in zip(getattr(part, "_fields", ()), part or (), strict=False):
        if field in _NOT_SAVED:
            continue
        if isinstance(member, np.ndarray):
            if member.flags.writeable:
                found[prefix + field] = member
        elif isinstance(member, tuple):
            found |= state_dict(member, f"{prefix}{field}.")
        elif isinstance(member, np.void):
            found[prefix + field] = member.base  # type: ignore[assignment]
    return found
