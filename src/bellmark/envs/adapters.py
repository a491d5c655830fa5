"""Any MDP or simulator as a Gymnasium environment."""

import math
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from bellmark._jit.rng import draw_index
from bellmark.envs.inspection import episode_limit
from bellmark.envs.scenes import needed_scene, scene
from bellmark.errors import BellmarkError, whole_number
from bellmark.labels import label_text
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator

Observation = Literal["state", "image"]


class ProblemEnv(gymnasium.Env[Any, Any]):
    """Actions are positions in `problem.actions`. Costs are paid as negative rewards.

    `info["action_mask"]` marks the available actions. An unavailable one acts as the first that is available.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}  # noqa: RUF012 - Gymnasium's own convention
    mdp: MDP | None = None
    _max_episode_steps: int | None = None  # named as in Gymnasium's TimeLimit

    def __init__(
        self,
        problem: MDP | Simulator,
        observation: Observation = "state",
        render_mode: str | None = None,
        scale: int = 1,
    ) -> None:
        if observation not in ("state", "image"):
            raise BellmarkError(f"observation is {observation!r:.60}. Give 'state' or 'image'.")
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise BellmarkError(f"render_mode is {render_mode!r:.60}. Give 'ansi' (text) or 'rgb_array'.")
        self.problem, self.observation, self.render_mode = problem, observation, render_mode
        self.scene = needed_scene(problem) if observation == "image" or render_mode == "rgb_array" else scene(problem)
        self.metadata = self.metadata | ({} if self.scene else {"render_modes": ["ansi"]})
        self.scale = whole_number("scale", scale, least=1)
        self.action_space = Discrete(len(problem.actions))
        if self.scene and observation == "image":
            height, width = self.scene.background.shape
            self.observation_space = Box(0, 255, (height * self.scale, width * self.scale, 3), np.uint8)
        self._steps, self.over = 0, True

    @property
    def label(self) -> Any:
        """The present state."""
        raise NotImplementedError

    def action_masks(self) -> Any:
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin()
        self._steps, self.over = 0, False
        return self._observed(), {"action_mask": self.action_masks()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.over:
            raise BellmarkError("No episode is under way. Call reset before the next step.")
        if action not in range(count := len(self.problem.actions)):
            raise BellmarkError(f"The action is {action!r:.60}. Give a number from 0 to {count - 1}.")
        reward, self.over = self._act(int(action))
        self._steps += 1
        truncated = not self.over and self._steps >= (self._max_episode_steps or math.inf)
        return self._observed(), reward, self.over, truncated, {"action_mask": self.action_masks()}

    def render(self) -> Any:
        if self.render_mode == "ansi":
            return self.scene.text(self.label) if self.scene else f"{label_text(self.label)}\n"
        return self.scene.picture(self.label) if self.scene and self.render_mode else None

    def _observed(self) -> Any:
        return self.scene.image(self.label, self.scale) if self.scene and self.observation == "image" else self._state()

    def _state(self) -> Any:
        raise NotImplementedError

    def _begin(self) -> None:
        raise NotImplementedError

    def _act(self, action: int) -> tuple[float, bool]:
        raise NotImplementedError


class ModelEnv(ProblemEnv):
    """A state is observed as its position in `mdp.states`."""

    mdp: MDP

    def __init__(self, mdp: MDP, **settings: Any) -> None:
        self.mdp, self.observation_space = mdp, Discrete(len(mdp.states))
        super().__init__(mdp, **settings)
        self._starts = np.flatnonzero((mdp.start_probabilities > 0) & ~mdp.terminal)
        if len(self._starts) == 0:
            raise BellmarkError(f"The start, {next(iter(mdp.start))!r}, is terminal. Give a start that has actions.")
        self.state, self._start_ceilings = int(self._starts[0]), mdp.start_probabilities[self._starts].cumsum()

    @property
    def label(self) -> Any:
        return self.mdp.states[self.state]

    def action_masks(self) -> Any:
        mask = np.zeros(len(self.mdp.actions), np.int8)
        mask[self.mdp.action_sets[self.state]] = 1
        return mask

    def _state(self) -> int:
        return self.state

    def _begin(self) -> None:
        self.state = int(self._starts[draw_index(self.np_random, self._start_ceilings)])

    def _act(self, action: int) -> tuple[float, bool]:
        given = self.mdp.dynamics
        first, end = given.first_pair[self.state : self.state + 2].tolist()
        available = given.action[first:end].tolist()
        pair = first + (available.index(action) if action in available else 0)
        first, end = given.first_outcome[pair : pair + 2].tolist()
        outcome = (
            first if end - first == 1 else first + draw_index(self.np_random, given.probability[first:end].cumsum())
        )
        ended, self.state = divmod(int(given.successor[outcome]), len(self.mdp.states))
        return float(given.outcome_reward[outcome] if len(given.outcome_reward) else given.reward[pair]), bool(ended)


class SimulatorEnv(ProblemEnv):
    """A state is observed as its array of whole numbers."""

    def __init__(self, simulator: Simulator, **settings: Any) -> None:
        from bellmark._jit.rng import SplitMix64

        self.simulator, self.observation_space = simulator, MultiDiscrete(list(simulator.sizes))
        super().__init__(simulator, **settings)
        self.state, self.random = np.zeros(len(simulator.sizes), np.int64), SplitMix64(np.zeros(1, np.uint64))
        self.allowed = np.ones(len(simulator.actions), np.bool_)
        self._bound: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_bound": None}

    @property
    def label(self) -> Any:
        return tuple(self.state.tolist())

    def action_masks(self) -> Any:
        return self.allowed.astype(np.int8)

    def _state(self) -> Any:
        return self.state.copy()

    def _kernels(self) -> Any:
        if self._bound is None:
            from bellmark._jit.tuple_methods import bind
            from bellmark.model import simulator_kernels

            rules, rest = self.simulator.compiled_rules, (self.random, self.allowed)
            reset = bind(simulator_kernels.reset, rules, self.state, *rest)
            self._bound = rules, reset, bind(simulator_kernels.step, rules, self.state, 0, *rest)
        return self._bound

    def _begin(self) -> None:
        rules, reset, _ = self._kernels()
        self._reseed()
        reset(rules, self.state, self.random, self.allowed)

    def _reseed(self) -> None:
        self.random.state[0] = self.np_random.integers(2**63)

    def _act(self, action: int) -> tuple[float, bool]:
        rules, _, step = self._kernels()
        action = action if self.allowed[action] else int(self.allowed.argmax())
        reward, terminated = step(rules, self.state, action, self.random, self.allowed)
        return float(reward), bool(terminated or not any(self.allowed.tolist()))


def environment(problem: MDP | Simulator, **settings: Any) -> ProblemEnv:
    if not isinstance(problem, MDP | Simulator):
        raise BellmarkError(f"The problem is {problem!r:.60}. Give an MDP or a Simulator, such as bm.world('maze').")
    return ModelEnv(problem, **settings) if isinstance(problem, MDP) else SimulatorEnv(problem, **settings)


def to_gymnasium(
    problem: MDP | Simulator,
    *,
    observation: Observation = "state",
    render_mode: str | None = None,
    scale: int = 1,
    max_episode_steps: int | None = None,
) -> ProblemEnv:
    """Turn a model or a simulator into a Gymnasium environment.

    Actions are positions in `problem.actions`, and `info["action_mask"]` marks those that are available. A model's
    state is observed as its position in `problem.states`, and a simulator's as its array. Costs are negative rewards.

    Parameters
    ----------
    problem
        An `MDP` or a `Simulator`.
    observation
        "state", or "image" for a grid or for cat and mouse.
    render_mode
        "ansi" renders text. "rgb_array" renders a picture of a grid or of cat and mouse.
    scale
        The pixels along each side of a cell in an image observation.
    max_episode_steps
        The steps after which an episode is truncated. The default is the limit that `learn` would use.

    Returns
    -------
    gymnasium.Env
        The environment. Its attribute `problem` is the model or the simulator.

    Examples
    --------
    >>> env = bm.to_gymnasium(bm.world("cliff"))
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(0)
    >>> reward, terminated
    (-1.0, False)
    """
    settings = {"problem": problem, "observation": observation, "render_mode": render_mode, "scale": scale}
    env = environment(**settings)  # type: ignore[arg-type]
    limit = env._max_episode_steps = episode_limit(problem, max_episode_steps)
    env.spec = EnvSpec("bellmark/Problem-v0", f"{__name__}:environment", max_episode_steps=limit, kwargs=settings)
    return env


def world_environment(
    world: str, observation: Observation = "state", render_mode: str | None = None, scale: int = 1, **settings: Any
) -> ProblemEnv:
    """What `gymnasium.make` calls. It adds the time limit itself."""
    from bellmark.worlds import registry

    return environment(registry.world(world, **settings), observation=observation, render_mode=render_mode, scale=scale)
