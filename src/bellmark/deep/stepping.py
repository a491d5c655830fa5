"""Stepping a Gymnasium environment, single or vector, one transition at a time."""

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

ActionSelector = Callable[[NDArray[Any], Flags | None], int]
"""From an observation, as a batch of one, and its mask, to the position of an action."""


class TimeStep(NamedTuple):
    obs: NDArray[Any]  # as a batch of one
    mask: Flags | None
    elapsed_steps: int = 0  # the steps of the episode so far
    episode_return: float = 0.0


class EnvTransition(NamedTuple):
    env_index: int
    before: TimeStep
    action: int
    reward: float
    after: TimeStep
    terminated: bool
    truncated: bool


class EnvStepper:
    """A single environment."""

    num_envs = 1

    def __init__(self, env: Any, limit: int) -> None:
        self.env, self.limit = env, limit
        self.actions, space = self._describe()
        self.obs_spec = spec = observation_spec(space, min(attribute(env, "stack_size"), default=1))
        self._first_action, self._is_array, self._states = self.actions[0], spec.is_array, spec.states
        self._read_tuple = lru_cache(4096)(partial(self.obs_spec.read, batched=False))
        self.restart(None)

    def _describe(self) -> tuple[Any, Any]:
        """The actions, and the space of one observation."""
        return action_labels(self.env), self.env.observation_space

    def restart(self, seed: int | None) -> None:
        """Drop the episodes that are under way. The next begin from `seed`."""
        self._seed = seed
        self._current: TimeStep | None = None

    def current(self) -> TimeStep:
        """The present time step, after a reset if one is due."""
        if self._current is None:
            observation, info = self.env.reset(seed=self._seed)
            self._seed, self._current = None, self._first(self._read(observation), info.get("action_mask"))
        return self._current

    def step(self, select_action: ActionSelector) -> EnvTransition:
        before = self._current or self.current()
        action = select_action(before.obs, before.mask)
        observation, reward, terminated, truncated, info = self.env.step(self._first_action + action)
        obs, mask = self._read(observation), info.get("action_mask")
        transition = self._transition(0, before, action, obs, mask, reward, terminated, truncated)
        self._current = None if transition.terminated or transition.truncated else transition.after
        return transition

    def eval_copy(self) -> EnvStepper:
        """A copy to evaluate on; or this very stepper, where the environment cannot be copied."""
        if isinstance(self.env.unwrapped, AsyncVectorEnv):  # a copy would close the pipes to its processes
            return self
        try:
            return type(self)(copied(self.env), self.limit)
        except BellmarkError:
            return self

    def _first(self, obs: NDArray[Any], mask: Any) -> TimeStep:
        return TimeStep(obs, None if mask is None else checked_mask(mask, len(self.actions)))

    def _transition(
        self, index: int, before: TimeStep, action: int, obs: Any, mask: Any, reward: Any, terminated: Any, cut: Any
    ) -> EnvTransition:
        reward, terminated, steps = float(reward), bool(terminated), before.elapsed_steps + 1
        if not abs(reward) < _LARGEST_REWARD:
            raise BellmarkError(f"The environment paid {reward}. Give finite rewards below {_LARGEST_REWARD:g}.")
        mask = None if terminated or mask is None else checked_mask(mask, len(self.actions))
        after = TimeStep(obs, mask, steps, before.episode_return + reward)
        truncated = not terminated and (bool(cut) or steps >= self.limit)
        return EnvTransition(index, before, action, reward, after, terminated, truncated)

    def _read(self, observation: Any) -> NDArray[Any]:
        if self._is_array and getattr(observation, "shape", None) == self.obs_spec.shape:
            return np.array(observation, self.obs_spec.dtype, ndmin=len(self.obs_spec.shape) + 1)
        if isinstance(observation, int | np.integer) and int(observation) in self._states:
            return np.array([int(observation) - self._states.start], np.int32)
        if type(observation) is tuple and all(type(part) is int for part in observation):  # few, and slow to encode
            return self._read_tuple(observation)
        return self.obs_spec.read(observation, batched=False)


class VectorEnvStepper(EnvStepper):
    """All sub-environments step together, and their transitions are handed out one by one."""

    def _describe(self) -> tuple[Any, Any]:
        env, inner = self.env, self.env.unwrapped
        single: gymnasium.Env[Any, Any] = gymnasium.Env()
        single.action_space = env.single_action_space
        mode = getattr(inner, "autoreset_mode", None) or env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self.num_envs, self._mode = env.num_envs, AutoresetMode(mode)
        return action_labels(single), env.single_observation_space

    def restart(self, seed: int | None) -> None:
        self._seed, self._transitions = seed, deque[EnvTransition]()
        self._current_steps: list[TimeStep | None] = []
        """None for a sub-environment whose episode has ended, and which the environment has yet to reset."""

    def current(self) -> TimeStep:
        raise BellmarkError("A vector environment stands in several states at once. Give a single one.")

    def step(self, select_action: ActionSelector) -> EnvTransition:
        while not self._transitions:
            self._step_all(select_action)
        return self._transitions.popleft()

    def _step_all(self, select_action: ActionSelector) -> None:
        if not self._current_steps:
            self._current_steps = [None] * self.num_envs
            self._begin(*self.env.reset(seed=self._seed))
            self._seed = None
        current, transitions = self._current_steps, self._transitions
        actions = [0 if step is None else select_action(step.obs, step.mask) for step in current]
        observations, rewards, terminations, truncations, info = self.env.step(np.add(actions, self._first_action))
        batch, ended = self.obs_spec.read(observations, batched=True), np.logical_or(terminations, truncations)
        for index, before in enumerate(current):
            obs, mask = batch[index : index + 1], _info_entry(info, index, "action_mask")
            if before is None:  # this step was its reset, and no transition
                current[index] = self._first(obs, mask)
                continue
            following = None
            if ended[index] and self._mode is AutoresetMode.SAME_STEP:  # what came back is of the next episode
                following = self._first(obs, mask)
                obs = self._read(_info_entry(info, index, "final_obs"))
                mask = _info_entry(info, index, "final_info", "action_mask")
            outcome = rewards[index], terminations[index], truncations[index]
            transitions.append(self._transition(index, before, actions[index], obs, mask, *outcome))
            current[index] = following if ended[index] else transitions[-1].after
        if any(each.truncated and not ended[each.env_index] for each in transitions):
            # Our own limit. Not every vector environment can reset just one, so all episodes are cut short.
            self._transitions = deque(each._replace(truncated=not each.terminated) for each in transitions)
            current.clear()
        elif self._mode is AutoresetMode.DISABLED and ended.any():
            self._begin(*self.env.reset(options={"reset_mask": ended}))

    def _begin(self, observations: Any, info: Any) -> None:
        batch, current = self.obs_spec.read(observations, batched=True), self._current_steps
        for index, step in enumerate(current):
            current[index] = step or self._first(batch[index : index + 1], _info_entry(info, index, "action_mask"))


def _info_entry(info: Any, index: int, *keys: str) -> Any:
    """That of one sub-environment, or None. Gymnasium gives a dict of arrays, or with a wrapper a list of dicts."""
    is_list = isinstance(info, list)
    found = info[index] if is_list else info
    for key in keys:
        if key not in found or (f"_{key}" in found and not found[f"_{key}"][index]):
            return None
        found = found[key]
    return found if is_list else found[index]
