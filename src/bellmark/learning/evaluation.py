"""`evaluate`: exactly on a model, and by sampling elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark.model.errors import BellmarkError
from bellmark.model.mdp import MDP

if TYPE_CHECKING:
    from bellmark.model.randomness import Seed


def evaluate(
    problem: Any,
    policy: Any,
    *,
    sweeps: int | None = None,
    tol: float | None = None,
    episodes: int | None = None,
    rng: Seed = None,
    gamma: float | None = None,
    max_episode_steps: int | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Any:
    """What following `policy` is worth.

    On an MDP it is an `Evaluation`: every state's value with a proven bound, or after `sweeps`. On an environment or
    a simulator, or given `episodes`, it is a `SampledEvaluation`: the mean return of that many episodes (100), with
    its interval.

    `policy` is {state: action}, {state: {action: probability}}, a frame of those, a function of the state, "uniform",
    any result, or a model of Stable-Baselines3. `tol` is the bound to prove. Sampled returns are undiscounted unless
    `gamma` is given, and `rng` and `max_episode_steps` are as in `learn`.
    """
    if hasattr(policy, "predict") and not hasattr(policy, "to_frame"):  # another library's model
        policy = partial(_predicted, policy)
    if isinstance(problem, MDP) and episodes is None:
        from bellmark.planning.evaluation import evaluate as exactly

        if max_episode_steps is not None:
            raise BellmarkError(
                "An exact value ignores max_episode_steps. Give episodes= too, or sweeps= in its place."
            )
        mdp = problem if gamma is None else problem.replace(gamma=gamma)
        return exactly(mdp, policy, sweeps=sweeps, tol=tol, progress=progress)
    if sweeps is not None or tol is not None:
        raise BellmarkError("Sampled episodes give no exact values. Leave out sweeps and tol.")
    from bellmark.learning.episodes import Walker, sample_returns

    walker = Walker(problem, policy, rng, max_episode_steps)
    return sample_returns(walker, 100 if episodes is None else episodes, 1.0 if gamma is None else gamma, progress)


def _predicted(model: Any, observation: Any) -> int:
    return int(np.ravel(model.predict(observation, deterministic=True)[0])[0])
