"""`evaluate`: exactly on a model, and by sampling elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bellmark.errors import BellmarkError
from bellmark.model.mdp import MDP

if TYPE_CHECKING:
    from bellmark._jit.rng import Seed


def evaluate(
    problem: Any,
    policy: Any,
    *,
    sweeps: int | None = None,
    horizon: int | None = None,
    average: bool = False,
    tol: float | None = None,
    episodes: int | None = None,
    rng: Seed = None,
    gamma: float | None = None,
    max_episode_steps: int | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Any:
    """What following `policy` is worth.

    On an MDP it is an `Evaluation`: every state's value with a proven bound, and the `gap` to the optimum. `sweeps`,
    `horizon`, `average` and `tol` are as in `solve`, and a policy that changes by step brings its own horizon. On an
    environment or a simulator, or given `episodes`, it is a `SampledEvaluation`: the mean return of that many episodes
    (100), with its interval.

    `policy` is {state: action}, {state: {action: probability}}, a function of the state that gives either, a list of
    mappings with one for each step, a frame, "uniform", any result, or a model of Stable-Baselines3. Sampled returns
    are undiscounted unless `gamma` is given. `max_episode_steps` replaces the problem's own time limit.
    """
    if isinstance(problem, MDP) and episodes is None:
        from bellmark.planning.policy_evaluation import evaluate as exactly

        if max_episode_steps is not None:
            raise BellmarkError(
                "An exact value ignores max_episode_steps. Give horizon= in its place, or episodes= too."
            )
        mdp = problem if gamma is None else problem.replace(gamma=gamma)
        return exactly(mdp, policy, sweeps=sweeps, horizon=horizon, average=average, tol=tol, progress=progress)
    if sweeps is not None or tol is not None or average:
        raise BellmarkError(
            "Sampled episodes give no exact values. Leave out sweeps, average and tol, or give a model: "
            "simulator.to_mdp() lists a simulator's."
        )
    from bellmark.rollouts.sampling import sample_returns

    episodes, gamma = 100 if episodes is None else episodes, 1.0 if gamma is None else gamma
    return sample_returns(problem, policy, episodes, gamma, rng, max_episode_steps, horizon, progress)
