"""A model, a simulator or an environment, as a network learns on it."""

from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from bellmark.deep.lanes import Lanes, VectorLanes
from bellmark.envs.models import ProblemEnv, to_gymnasium
from bellmark.learning.sources import simulated
from bellmark.learning.sources.base import MAX_KEYS, Source
from bellmark.learning.sources.environments import describe, time_limit
from bellmark.learning.sources.spaces import Space
from bellmark.model.errors import BellmarkError
from bellmark.model.labels import Labels
from bellmark.model.mdp import GYMNASIUM_GAMMA, MDP
from bellmark.model.simulator import Simulator


class LaneSource(Source):
    def __init__(self, problem: Any, pixels: bool, gamma: float | None, limit: int | None) -> None:
        self.is_ours = isinstance(problem, MDP | Simulator)
        """Whether an episode is sure to repeat, given its seed and its actions."""
        env: Any = problem
        if self.is_ours:
            problem = problem if gamma in (None, problem.gamma) else problem.replace(gamma=gamma)
            if isinstance(problem, MDP):
                self.mdp, gamma = problem, problem.discount
            else:
                self.simulator, self.description, gamma = problem, simulated.describe(problem), problem.gamma
            env = to_gymnasium(problem, observation="image" if pixels else "state", max_episode_steps=limit)
        elif not isinstance(env, gymnasium.Env | VectorEnv):
            raise BellmarkError(f"The problem is {problem!r:.60}. Give dqn an MDP, a simulator or an environment.")
        elif pixels:
            raise BellmarkError("pixels is for grids and cat and mouse. An environment is seen as it is; leave it out.")
        elif isinstance(env, gymnasium.Env):
            self.description = describe(env)
        self.lanes = (VectorLanes if isinstance(env, VectorEnv) else Lanes)(env, limit or time_limit(env))
        is_board = self.lanes.sight.kind == "image" and isinstance(env.unwrapped, ProblemEnv)
        self.kind = "board" if is_board else self.lanes.sight.kind
        """Which defaults suit it."""
        states, actions = self.lanes.sight.states, problem.actions if self.is_ours else self.lanes.actions
        if len(states) * len(actions) > MAX_KEYS:
            raise BellmarkError(
                f"{len(states):,} states × {len(actions):,} actions are over the limit of {MAX_KEYS:,} values. "
                "Describe a state by a vector."
            )
        space = self.mdp or Space(Labels("state", states), actions)
        super().__init__(space, GYMNASIUM_GAMMA if gamma is None else gamma, self.lanes.limit)
