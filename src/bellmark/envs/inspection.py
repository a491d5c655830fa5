"""What a learner has to know of an environment: its actions, its time limit and how to make it again."""

import json
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from bellmark._util.arrays import Flags
from bellmark.envs.gym_spaces import members
from bellmark.envs.wrappers import own_limit
from bellmark.errors import BellmarkError, whole_number
from bellmark.labels import Labels
from bellmark.model.mdp import MDP, default_limit
from bellmark.model.simulator import Simulator

DEFAULT_LIMIT = 10_000


def action_labels(env: gymnasium.Env[Any, Any]) -> Labels:
    if not isinstance(env, gymnasium.Env):
        raise BellmarkError(
            f"The problem is {env!r:.60}. Give an MDP, a simulator, one Gymnasium environment, or transitions."
        )
    if not isinstance(space := env.action_space, spaces.Discrete):
        raise BellmarkError(f"The actions are {space}, but values can be learned only for a Discrete set of actions.")
    return Labels("action", members(space))


def checked_mask(given: Any, actions: int) -> Flags:
    """A copy, as an environment may write over its own."""
    mask = np.array(given, np.bool_)
    if mask.shape != (actions,) or not np.count_nonzero(mask):
        raise BellmarkError(
            f"The environment's action_mask is {given!s:.60} while the episode goes on. "
            f"It must have {actions} entries, and allow at least one action."
        )
    return mask


def time_limit(problem: Any) -> int:
    """The own limit of a model, a simulator or an environment, or else a default, so that nothing hangs."""
    return default_limit(problem) if isinstance(problem, MDP | Simulator) else own_limit(problem) or DEFAULT_LIMIT


def episode_limit(problem: Any, max_episode_steps: int | None) -> int:
    """The limit that the user gave, or else `time_limit`."""
    return time_limit(problem) if max_episode_steps is None else whole_number("max_episode_steps", max_episode_steps, 1)


def describe(env: gymnasium.Env[Any, Any]) -> dict[str, Any] | None:
    """The id and settings that make this environment again, if they are all that it takes."""
    with suppress(TypeError, ValueError):
        if env.spec and not env.spec.additional_wrappers:
            settings = {name: value for name, value in env.spec.kwargs.items() if name != "render_mode"}
            # To `gymnasium.make`, None means the registered limit, and −1 means none.
            registered = getattr(gymnasium.registry.get(env.spec.id), "max_episode_steps", None)
            settings["max_episode_steps"] = env.spec.max_episode_steps or (-1 if registered else None)
            return {"id": env.spec.id, "settings": json.loads(json.dumps(settings))}
    return None


def model_behind(env: Any) -> MDP | None:
    """The model of one of our environments."""
    return mdp if isinstance(mdp := getattr(env.unwrapped, "mdp", None), MDP) else None
