"""`evaluate`: exactly on a model, and by sampling elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from bellmark.errors import BellmarkError
from bellmark.model.mdp import MDP

if TYPE_CHECKING:
    from gymnasium import Env

    from bellmark._jit.rng import Seed
    from bellmark.model.simulator import Simulator
    from bellmark.planning.results import Evaluation
    from bellmark.rollouts.runner import SampledEvaluation
    from bellmark.runs.type_aliases import PolicyLike, ProblemLike


class _Options(TypedDict, total=False):
    sweeps: int | None
    horizon: int | None
    average: bool
    tol: float | None
    rng: Seed
    gamma: float | None
    max_episode_steps: int | None
    progress: Callable[[str, float], None] | None


@overload
def evaluate(problem: MDP, policy: PolicyLike, *, episodes: None = None, **options: Unpack[_Options]) -> Evaluation: ...
@overload
def evaluate(
    problem: ProblemLike, policy: PolicyLike, *, episodes: int, **options: Unpack[_Options]
) -> SampledEvaluation: ...
@overload
def evaluate(
    problem: Simulator | Env[Any, Any], policy: PolicyLike, *, episodes: None = None, **options: Unpack[_Options]
) -> SampledEvaluation: ...
def evaluate(
    problem: ProblemLike,
    policy: PolicyLike,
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
) -> Evaluation | SampledEvaluation:
    """Find what following a policy is worth: exactly on a model, and by sampling episodes elsewhere.

    Parameters
    ----------
    problem
        An `MDP`, a `Simulator` or a Gymnasium environment.
    policy
        {state: action}, {state: {action: probability}}, a function of the state that gives either, a list of mappings
        with one for each step, a frame, "uniform", any result, or a model of Stable-Baselines3.
    sweeps, average, tol
        These are as in `solve`, and only for an exact evaluation.
    horizon
        Count only this many steps. A policy that changes by step brings its own horizon.
    episodes
        How many episodes to sample, even on a model. Without a model, the default is 100.
    rng
        A seed or a NumPy generator for the sampling.
    gamma
        The discount. By default an exact value has the model's, and sampled returns are undiscounted.
    max_episode_steps
        The steps after which a sampled episode is truncated, in place of the problem's own time limit.
    progress
        A function that is called now and then with a description of the work and the error bound so far.

    Returns
    -------
    Evaluation or SampledEvaluation
        On a model without `episodes`, it is every state's value with a proven bound, and the `gap` to the optimum.
        Otherwise it is the mean return of the episodes, with its interval.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, sections 4.1 (policy evaluation) and 5.1 (Monte Carlo prediction).

    Examples
    --------
    >>> cliff = bm.world("cliff")
    >>> policy = bm.solve(cliff).policy
    >>> round(bm.evaluate(cliff, policy).gap, 6)
    0.0
    >>> bm.evaluate(bm.to_gymnasium(cliff), policy, episodes=5, rng=0).mean
    -13.0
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
