"""Experience from a Gymnasium environment, which is stepped in Python while the learning stays compiled."""

import math
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from bellmark._jit.tuple_methods import bind
from bellmark._util.arrays import Floats, Indices
from bellmark.envs.gym_spaces import integer_ranges
from bellmark.envs.inspection import action_labels, checked_mask, describe, model_behind, time_limit
from bellmark.errors import BellmarkError
from bellmark.kernels import loop
from bellmark.kernels.state import NONE, LearnerState
from bellmark.kernels.update_record import UpdateRecord
from bellmark.labels import Labels
from bellmark.model.mdp import GYMNASIUM_GAMMA, MDP
from bellmark.model.policy import Policy
from bellmark.model.policy_forms import as_policy, bare_policy
from bellmark.model.spaces import Space, plain_label
from bellmark.model.value_forms import is_result
from bellmark.runs.run import Run
from bellmark.sources.source import MAX_KEYS, Source

LISTED_STATES = 200_000


def policy_in_environment(env: Any, own_space: Callable[[], Space], given: Any) -> Policy:
    """Over the environment's own numbers, or over its model's labels if that is what `given` speaks in."""
    mdp = model_behind(env)
    given = bare_policy(mdp or own_space(), given)
    if mdp is None or not isinstance(given, Mapping) or getattr(given, "of_environment", False):
        return as_policy(own_space(), given, partial=True)
    if isinstance(given, Policy) and (given.states, given.actions) == (mdp.states, mdp.actions):
        return as_policy(mdp, given)
    readings, faults = [], []
    for space in (lambda: mdp, own_space):
        try:
            readings.append(as_policy(space(), given, partial=True))
        except BellmarkError as fault:
            faults.append(fault)
    if not readings:
        raise faults[0]
    given_in_both = (readings[0].choices >= 0) & (readings[-1].choices >= 0) & ~mdp.terminal
    renumbered = mdp.states.sequence != range(len(mdp.states)) and len(readings) > 1
    if renumbered or (readings[0].choices != readings[-1].choices)[given_in_both].any():
        raise BellmarkError(
            "The policy could hold the model's labels or the environment's positions, which differ. For labels, give "
            "the model itself; for positions, a function of the observation."
        )
    return readings[0]


class GymSource(Source):
    """The loop over an environment. A subclass says how an observation becomes the index of a state."""

    acts = True

    def __init__(self, env: Any, states: Labels, gamma: float | None, limit: int | None, rng: Generator) -> None:
        space = Space(states, action_labels(env))
        super().__init__(space, GYMNASIUM_GAMMA if gamma is None else gamma, limit or time_limit(env))
        self.env, self.description = env, describe(env)
        self.seed: int | None = int(rng.integers(2**31))
        self._masks: dict[int, bytes] = {}

    def index_of(self, learner: LearnerState, observation: Any) -> int:
        raise NotImplementedError

    def restore(self, run: Run) -> None:
        self.seed = int(np.random.default_rng([run.seed, run.steps]).integers(2**31))

    def prepare(self, learner: LearnerState) -> None:
        if learner.counters["state"] == NONE:
            observation, info = self.env.reset(seed=self.seed)
            self.seed, state = None, self.index_of(learner, observation)
            self._set_mask(learner, state, info.get("action_mask"))
            learner.counters["state"] = state

    def advance(
        self, learner: LearnerState, record: UpdateRecord | None, stops: Indices, episodes: int, copies: Floats
    ) -> int:
        decide = bind(loop.decide, learner)
        observe = bind(loop.observe, learner, record, 0.0, 0, False, False, 0, False)
        step, index_of, first_action, counters = self.env.step, self.index_of, self._space.actions[0], learner.counters
        action = NONE
        for reached, stop in enumerate(stops):
            for _ in range(stop - counters["steps"]):
                if action == NONE:
                    if counters["episodes"] >= episodes or counters["diverged"]:
                        return reached
                    self.prepare(learner)
                    action = decide(learner)
                observation, reward, terminated, truncated, info = step(first_action + action)
                state = index_of(learner, observation)
                if "action_mask" in info and not terminated:
                    self._set_mask(learner, state, info["action_mask"])
                try:
                    action = observe(learner, record, reward, state, terminated, truncated, NONE, True)
                except TypeError:
                    message = f"The environment gave the reward {reward!r:.60}. It must be a single number."
                    raise BellmarkError(message) from None
            if reached < len(copies):
                copies[reached] = learner.value_function.weights
        return len(stops)

    def _set_mask(self, learner: LearnerState, state: int, mask: Any) -> None:
        if mask is None or self._masks.get(state) == (mask := np.asarray(mask)).tobytes():
            return
        actions = np.flatnonzero(checked_mask(mask, len(self._space.actions)))
        learner.indexing.available[state, : len(actions) + 1] = [len(actions), *actions]  # type: ignore[union-attr]
        self._masks[state] = mask.tobytes()


class DiscreteGymSource(GymSource):
    """Discrete observations, each a row of a table. Where there could be very many, rows are made as they are seen."""

    def __init__(self, env: Any, gamma: float | None, limit: int | None, rng: Generator) -> None:
        actions, parts = action_labels(env), integer_ranges(env.observation_space)
        count = _count(parts)
        self._grows = count > LISTED_STATES and not isinstance(env.observation_space, spaces.Discrete)
        if not self._grows and count * len(actions) > MAX_KEYS:
            raise BellmarkError(
                f"{count:,} states × {len(actions):,} actions are over the limit of {MAX_KEYS:,} values."
            )
        states = Labels("state", () if self._grows else _values(parts))
        super().__init__(env, states, gamma, limit, rng)
        self._rows = {} if isinstance(states.sequence, range) else {label: row for row, label in enumerate(states)}

    @property
    def space(self) -> Space:
        if self._grows and len(self._space.states) != len(self._rows):
            self._space = Space(Labels("state", list(self._rows)), self._space.actions)
        return self._space  # type: ignore[return-value]

    def restore(self, run: Run) -> None:
        super().restore(run)
        if self._grows:
            self._rows = {label: row for row, label in enumerate(run.states)}

    def enumerated(self, setting: str) -> Space:
        if self._grows:
            raise BellmarkError(f"{setting} cannot be a table where there are over {LISTED_STATES:,} observations.")
        return self.space

    @classmethod
    def space_of(cls, env: Any) -> Space:
        return cls(env, None, None, np.random.default_rng(0)).enumerated("The policy")

    def policy(self, setting: str, given: Any, partial: bool) -> Policy:
        if self._model is None:
            return super().policy(setting, given, partial)
        return policy_in_environment(self.env, lambda: self.enumerated(setting), given)

    def labelled(self, setting: str, given: Any) -> Space | MDP:
        return self._model if self._model and is_result(given) and given.mdp else self.enumerated(setting)

    @property
    def _model(self) -> MDP | None:
        """The model whose states are the table's rows, unless a wrapper shows them in another way."""
        return model_behind(self.env) if self.env.observation_space == self.env.unwrapped.observation_space else None

    def states_after(self, steps: int) -> int:
        return len(self._rows) + 2 * steps + 2 if self._grows else len(self._space.states)

    def index_of(self, learner: LearnerState, observation: Any) -> int:
        try:
            return self._rows[observation]
        except KeyError, TypeError:
            label = plain_label(observation)
        row = self._rows.get(label)
        if row is None:
            row = len(self._rows) if self._grows else self._space.states.find(label)
            if row is None:
                raise BellmarkError(f"The observation {observation!r:.60} is not in {self.env.observation_space}.")
            self._rows[label] = row
        return row


def _count(parts: Any) -> int:
    return parts.stop - parts.start if isinstance(parts, range) else math.prod(map(_count, parts))


def _values(parts: Any) -> Any:
    return parts if isinstance(parts, range) else list(product(*map(_values, parts)))
