"""Finding things out about an environment, through its wrappers."""

from typing import Any

import gymnasium
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

Environment = gymnasium.Env[Any, Any]


def layers(env: Environment) -> list[Environment]:
    """The wrappers from the outside in, and last the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def attribute(env: Any, name: str) -> list[Any]:
    """Its value in the outermost layer that has it, for each copy within `env`. Empty unless all copies have it."""
    if isinstance(inner := env.unwrapped, SyncVectorEnv | AsyncVectorEnv):
        return list(inner.get_attr(name)) if all(inner.call("has_wrapper_attr", name)) else []
    return [env.get_wrapper_attr(name)] if isinstance(env, gymnasium.Env) and env.has_wrapper_attr(name) else []


def own_limit(env: Any) -> int | None:
    """The steps after which it cuts an episode short. An unregistered environment has no `spec` to tell them."""
    spec = env.unwrapped.spec
    limit = spec and spec.kwargs.get("max_episode_steps", spec.max_episode_steps)
    if isinstance(env, VectorEnv):
        limit = max(filter(None, attribute(env, "_max_episode_steps")), default=limit)
    else:
        limit = min(filter(None, (vars(layer).get("_max_episode_steps") for layer in layers(env))), default=limit)
    return limit if limit and limit > 0 else None
