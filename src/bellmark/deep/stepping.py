"""Stepping a Gymnasium environment, single or vector, one transition at a time. Each copy within it is a lane."""

from collections import deque
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode
from numpy.typing import NDArray

from bellmark._util.arrays import Flags
from bellmark._util.env_copies import copied
from bellmark.deep.observations import observation_spec
from bellmark.envs.inspection import action_labels, checked_mask
from bellmark.envs.wrappers import attribute
from bellmark.errors import BellmarkError

_LARGEST_REWARD = 1e15
"""Networks work in float32."""

Chooser = Callable[[NDArray[Any], Flags | None], int]
"""From an observation, as a batch of one, and its mask, to the position of an action."""


class TimeStep(NamedTuple):
    seen: NDArray[Any]  # as a batch of one
    mask: Flags | None
    age: int = 0  # the steps of the episode so far
    earned: float = 0.0


class EnvTransition(NamedTuple):
    lane: int
    before: TimeStep
    action: int
    reward: float
    after: TimeStep
    terminated: bool
    truncated: bool


class EnvStepper:
    """A single environment."""

    count = 1

    def __init__(self, env: Any, limit: int) -> None:
        self.env, self.limit = env, limit
        self.actions, space = self._describe()
        self.sight = observation_spec(space, min(attribute(env, "stack_size"), default=1))
        self._first_action, self._is_array, self._states = self.actions[0], self.sight.is_array, self.sight.states
        self._read_tuple = lru_cache(4096)(partial(self.sight.read, batched=False))
        self.restart(None)

    def _describe(self) -> tuple[Any, Any]:
        """The actions, and the space of one observation."""
        return action_labels(self.env), self.env.observation_space

    def restart(self, seed: int | None) -> None:
        """Drop the episodes that are under way. The next begin from `seed`."""
        self._seed = seed
        self._view: TimeStep | None = None

    def view(self) -> TimeStep:
        """Where the agent stands."""
        if self._view is None:
            observation, info = self.env.reset(seed=self._seed)
            self._seed, self._view = None, TimeStep(self._seen(observation), self._mask(info.get("action_mask")))
        return self._view

    def step(self, choose: Chooser) -> EnvTransition:
        before = self._view or self.view()
        action = choose(before.seen, before.mask)
        observation, reward, terminated, truncated, info = self.env.step(self._first_action + action)
        seen, mask = self._seen(observation), info.get("action_mask")
        move = self._move(0, before, action, float(reward), seen, mask, bool(terminated), bool(truncated))
        self._view = None if move.terminated or move.truncated else move.after
        return move

    def twin(self) -> "EnvStepper":
        """A copy to evaluate on; or these very lanes, where the environment cannot be copied."""
        if isinstance(self.env.unwrapped, AsyncVectorEnv):  # a copy would close the pipes to its processes
            return self
        try:
            return type(self)(copied(self.env), self.limit)
        except BellmarkError:
            return self

    def _move(
        self, lane: int, before: TimeStep, action: int, reward: float, seen: Any, mask: Any, ends: bool, stops: bool
    ) -> EnvTransition:
        if not abs(reward) < _LARGEST_REWARD:
            raise BellmarkError(f"The environment paid {reward}. Give finite rewards below {_LARGEST_REWARD:g}.")
        after = TimeStep(
            seen, None if ends or mask is None else self._mask(mask), before.age + 1, before.earned + reward
        )
        return EnvTransition(lane, before, action, reward, after, ends, not ends and (stops or after.age >= self.limit))

    def _seen(self, observation: Any) -> NDArray[Any]:
        if self._is_array and getattr(observation, "shape", None) == self.sight.shape:
            return np.array(observation, self.sight.dtype, ndmin=len(self.sight.shape) + 1)
        if isinstance(observation, int | np.integer) and int(observation) in self._states:
            return np.array([int(observation) - self._states.start], np.int32)
        if type(observation) is tuple and all(type(part) is int for part in observation):  # few, and slow to encode
            return self._read_tuple(observation)
        return self.sight.read(observation, batched=False)

    def _mask(self, given: Any) -> Flags | None:
        return None if given is None else checked_mask(given, len(self.actions))


class VectorEnvStepper(EnvStepper):
    """All lanes step together, and their moves are handed out one by one."""

    def _describe(self) -> tuple[Any, Any]:
        env, inner = self.env, self.env.unwrapped
        single: gymnasium.Env[Any, Any] = gymnasium.Env()
        single.action_space = env.single_action_space
        mode = getattr(inner, "autoreset_mode", None) or env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self.count, self._mode = env.num_envs, AutoresetMode(mode)
        return action_labels(single), env.single_observation_space

    def restart(self, seed: int | None) -> None:
        self._seed, self._moves = seed, deque[EnvTransition]()
        self._views: list[TimeStep | None] = []
        """None for a lane whose episode has ended, and which the environment has yet to reset."""

    def view(self) -> TimeStep:
        raise BellmarkError("A vector environment stands in several states at once. Give a single one.")

    def step(self, choose: Chooser) -> EnvTransition:
        while not self._moves:
            self._step_all(choose)
        return self._moves.popleft()

    def _step_all(self, choose: Chooser) -> None:
        if not self._views:
            self._views = [None] * self.count
            self._begin(*self.env.reset(seed=self._seed))
            self._seed = None
        actions = [0 if view is None else choose(view.seen, view.mask) for view in self._views]
        observations, rewards, terminations, truncations, info = self.env.step(np.add(actions, self._first_action))
        batch, ended = self.sight.read(observations, batched=True), np.logical_or(terminations, truncations)
        for lane, before in enumerate(self._views):
            seen, mask = batch[lane : lane + 1], _of_lane(info, lane, "action_mask")
            if before is None:  # this step was its reset, and no transition
                self._views[lane] = TimeStep(seen, self._mask(mask))
                continue
            if ended[lane] and self._mode is AutoresetMode.SAME_STEP:  # what came back is of the next episode
                self._views[lane] = TimeStep(seen, self._mask(mask))
                seen = self._seen(_of_lane(info, lane, "final_obs"))
                mask = _of_lane(info, lane, "final_info", "action_mask")
            ending = bool(terminations[lane]), bool(truncations[lane])
            self._moves.append(self._move(lane, before, actions[lane], float(rewards[lane]), seen, mask, *ending))
            if not (ended[lane] and self._mode is AutoresetMode.SAME_STEP):
                self._views[lane] = None if ended[lane] else self._moves[-1].after
        if any(move.truncated and not ended[move.lane] for move in self._moves):
            # Our own limit. Not every vector environment can reset one lane, so all their episodes are cut short.
            self._views, self._moves = [], deque(move._replace(truncated=not move.terminated) for move in self._moves)
        elif self._mode is AutoresetMode.DISABLED and ended.any():
            self._begin(*self.env.reset(options={"reset_mask": ended}))

    def _begin(self, observations: Any, info: Any) -> None:
        batch = self.sight.read(observations, batched=True)
        for lane, view in enumerate(self._views):
            self._views[lane] = view or TimeStep(
                batch[lane : lane + 1], self._mask(_of_lane(info, lane, "action_mask"))
            )


def _of_lane(info: Any, lane: int, *keys: str) -> Any:
    """A lane's entry in `info`, or None. Gymnasium gives a dict of arrays, or with a wrapper a list of dicts."""
    is_list = isinstance(info, list)
    found = info[lane] if is_list else info
    for key in keys:
        if key not in found or not (f"_{key}" not in found or found[f"_{key}"][lane]):
            return None
        found = found[key]
    return found if is_list else found[lane]
