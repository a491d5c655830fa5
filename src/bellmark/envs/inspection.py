"""What a learner has to know of an environment: its actions, its time limit and how to make it again."""

import json
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from bellmark._util.arrays import Flags
from bellmark.envs.wrappers import members, own_limit
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.mdp import MDP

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


def time_limit(env: gymnasium.Env[Any, Any]) -> int:
    """The environment's own limit, or else ours, so that nothing hangs."""
    return own_limit(env) or DEFAULT_LIMIT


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
