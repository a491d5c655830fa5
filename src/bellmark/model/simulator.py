"""Problems that are given by rules, with no stored model."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np

from bellmark._util.arrays import Indices, array_or_empty, frozen
from bellmark._util.user_code import check_rules
from bellmark.errors import BellmarkError, whole_number
from bellmark.labels import Labels
from bellmark.model.mdp import MDP, checked_gamma

MAX_LISTED = 2_000_000
_ONLY_THESE = (
    "A simulator calls reset, step, allows(self, state, action) and features. "
    "Call it from one of those, or begin its name with _ if it is for your own use."
)


class Simulator:
    """A problem that is given by its rules, and is stepped in compiled code however many states it has.

    A state is an array of whole numbers, and an action is a position in `actions`. All chance comes from
    `rng.integers(count)`, `rng.chance(probability)` and `rng.choice(probabilities)`, so that `to_mdp` can follow every
    draw to the exact model.

    Parameters
    ----------
    rules : NamedTuple
        It holds numbers and arrays, and has these methods, which Numba must be able to compile:

        - `reset(self, state, rng)` fills in a first state, which arrives as zeros;
        - `step(self, state, action, rng)` changes `state` in place, and returns (reward, terminated);
        - `allows(self, state, action)`, if there is one, says which actions are available;
        - `features(self, state, action, out)`, if there are `feature_names`, writes a number for each into `out`.
    sizes : sequence of int
        How many values each part of the state has. A part runs from 0 to its size less 1.
    actions : int or sequence
        The number of actions, or their names.
    gamma : float
        The discount, from 0 to 1.
    max_episode_steps : int, optional
        The number of steps after which an episode is truncated.
    feature_names : sequence of str
        The names of the features, for linear agents.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> class Corridor(NamedTuple):
    ...     length: int
    ...     def reset(self, state, rng):
    ...         state[0] = 0
    ...     def step(self, state, action, rng):
    ...         if action == 1 and rng.chance(0.8):
    ...             state[0] += 1
    ...         return -1.0, state[0] == self.length
    >>> bm.Simulator(Corridor(9), sizes=[10], actions=["wait", "walk"], gamma=1)
    Simulator(up to 10 states, 2 actions, gamma=1.0)
    """

    gymnasium_id: str | None = None
    """For one of ours: the id under which Gymnasium builds it from its `recipe`."""
    recipe: dict[str, Any] | None = None
    """For one of ours: the settings that build it again, which a file can hold."""

    def __init__(
        self,
        rules: Any,
        *,
        sizes: Sequence[int],
        actions: Iterable[Hashable] | int,
        gamma: float = 0.99,
        max_episode_steps: int | None = None,
        feature_names: Sequence[str] = (),
    ) -> None:
        if not (hasattr(rules, "_fields") and isinstance(rules, tuple) and {"reset", "step"} <= set(dir(rules))):
            raise BellmarkError(f"The rules are {rules!r:.60}. Give a NamedTuple with the methods reset and step.")
        check_rules(rules, ("reset", "step", "allows", "features"), _ONLY_THESE)
        if np.ndim(sizes) != 1 or len(sizes) == 0:
            raise BellmarkError(f"sizes is {sizes!r:.60}. List how many values each part of the state has, as [10, 4].")
        self.sizes = tuple(min(whole_number("A size", size, least=1), 2**62) for size in sizes)
        names = list(actions) if isinstance(actions, Iterable) else range(whole_number("actions", actions, least=1))
        if isinstance(actions, str) or not 0 < len(names) == len(set(names)):
            raise BellmarkError(f"actions is {actions!r:.60}. Give their number, or a list of different names.")
        self.feature_names = tuple(map(str, feature_names))
        if bool(self.feature_names) != hasattr(rules, "features") and type(self) is Simulator:
            raise BellmarkError("feature_names and the rules' method features go together. Give both or neither.")
        self.rules, self.actions, self.gamma = rules, Labels("action", names), checked_gamma(gamma)
        limit = max_episode_steps
        self.max_episode_steps = None if limit is None else whole_number("max_episode_steps", limit, least=1)

    def __repr__(self) -> str:
        return f"Simulator(up to {self.size_text} states, {len(self.actions):,} actions, gamma={self.gamma})"

    def __deepcopy__(self, _: Any) -> Self:
        return self

    @property
    def size(self) -> int:
        """The most states that there can be."""
        return math.prod(self.sizes)

    @property
    def size_text(self) -> str:
        return f"{self.size:,}" if self.size < 10**15 else f"{Decimal(self.size):.1e}"

    @property
    def compiled_rules(self) -> Any:
        """The rules as kernels take them."""
        from bellmark.model.simulator_kernels import compiled_rules

        return compiled_rules(self.rules)

    @property
    def describer(self) -> Any:
        """Its compiled method `describe(state, out)` writes the features of every action, a row each."""
        from bellmark.model.simulator_kernels import RuleFeatures

        return RuleFeatures(self.compiled_rules)

    def won(self, state: Sequence[int]) -> bool | None:
        """Whether an episode that stopped in `state` was won; None where there is no such thing."""
        return None

    def replace(self, *, gamma: float) -> Self:
        """The same problem with another discount."""
        other = copy(self)
        other.gamma = checked_gamma(gamma)
        other.__dict__.pop("_listed", None)
        return other

    def validate_states(self, states: Any) -> Indices:
        """`states` as rows that are safe to hand to the rules, or else a refusal."""
        rows = np.atleast_2d(array_or_empty(states))
        if rows.dtype.kind not in "iu" or rows.shape[1:] != (len(self.sizes),) or not self._holds(rows):
            raise BellmarkError(
                f"{states!r:.60} is not a state of this problem. Give {len(self.sizes)} whole numbers that describe "
                f"one, each below its entry in {self.sizes!s:.60}."
            )
        return frozen(rows, np.int64)

    def _holds(self, rows: Indices) -> bool:
        return bool(((rows >= 0) & (rows < self.sizes)).all())

    def to_mdp(self, max_states: int | None = None) -> MDP:
        """List every state that can be reached, and follow every draw of the rules, to get the exact model.

        Without `max_states`, a simulator that could have over 2,000,000 states is refused without trying.
        """
        if max_states is not None:
            from bellmark.model.enumerate import enumerate_model

            return enumerate_model(self, whole_number("max_states", max_states, least=1))
        if self.size > MAX_LISTED:
            raise BellmarkError(
                f"This simulator has up to {self.size_text} states, and at most {MAX_LISTED:,} can be listed for an "
                "exact answer. Make it smaller, or learn it with features (linear-q) and sample episodes."
            )
        return self._listed

    @cached_property
    def _listed(self) -> MDP:
        return self.to_mdp(MAX_LISTED)
