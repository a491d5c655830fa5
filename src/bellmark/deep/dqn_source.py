"""A model, a simulator or an environment, as a network learns on it."""

from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from bellmark.deep.stepping import EnvStepper, VectorEnvStepper
from bellmark.envs.adapters import ProblemEnv, to_gymnasium
from bellmark.envs.inspection import describe, time_limit
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.mdp import GYMNASIUM_GAMMA, MDP
from bellmark.model.simulator import Simulator
from bellmark.model.spaces import Space
from bellmark.sources.simulator_source import describe_simulator
from bellmark.sources.source import MAX_KEYS, Source


class DQNSource(Source):
    def __init__(self, problem: Any, pixels: bool, gamma: float | None, limit: int | None) -> None:
        self.is_builtin = isinstance(problem, MDP | Simulator)
        """Whether it is a model or a simulator, whose episode is sure to repeat, given its seed and its actions."""
        env: Any = problem
        if self.is_builtin:
            problem = problem if gamma in (None, problem.gamma) else problem.replace(gamma=gamma)
            if isinstance(problem, MDP):
                self.mdp, gamma = problem, problem.discount
            else:
                self.simulator, self.description, gamma = problem, describe_simulator(problem), problem.gamma
            env = to_gymnasium(problem, observation="image" if pixels else "state", max_episode_steps=limit)
        elif not isinstance(env, gymnasium.Env | VectorEnv):
            raise BellmarkError(f"The problem is {problem!r:.60}. Give dqn an MDP, a simulator or an environment.")
        elif pixels:
            raise BellmarkError("pixels is for grids and cat and mouse. An environment is seen as it is; leave it out.")
        elif isinstance(env, gymnasium.Env):
            self.description = describe(env)
        stepper_class = VectorEnvStepper if isinstance(env, VectorEnv) else EnvStepper
        self.stepper = stepper = stepper_class(env, limit or time_limit(env))
        is_board = stepper.obs_spec.kind == "image" and isinstance(env.unwrapped, ProblemEnv)
        self.kind = "board" if is_board else stepper.obs_spec.kind
        """Which defaults suit it."""
        states, actions = stepper.obs_spec.states, problem.actions if self.is_builtin else stepper.actions
        if len(states) * len(actions) > MAX_KEYS:
            raise BellmarkError(
                f"{len(states):,} states × {len(actions):,} actions are over the limit of {MAX_KEYS:,} values. "
                "Describe a state by a vector."
            )
        space = self.mdp or Space(Labels("state", states), actions)
        super().__init__(space, GYMNASIUM_GAMMA if gamma is None else gamma, stepper.limit)
