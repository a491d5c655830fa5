"""A task: one condition, from some seeds in a row. A run depends on its seed, never on its batch or its worker."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bellmark._util.arrays import Floats, Indices
from bellmark.errors import BellmarkError, DivergenceError
from bellmark.runs.run import Run
from bellmark.studies.plans import MEASURES, StudyPlan
from bellmark.training.learner import Learner

FINISHED, DIVERGED, FAILED, MISSING = range(4)
STATUSES = ("finished", "diverged", "failed")
_FEWEST_EPISODES = 10
_GREEDY_SHARE = 20
_MOST_SIMULATED = 500  # steps; a simulator learns a hundred times as fast as it is walked


class Task(NamedTuple):
    condition: int
    seeds: range
    """Positions among the plan's seeds."""


class SeedBatch(NamedTuple):
    status: Indices
    curves: Floats  # seeds × MEASURES × eval_steps; NaN for a score that does not exist
    greedy: Floats  # per seed: the sampled return of the final greedy policy, where there is no exact gap
    faults: dict[int, str]  # why a run failed, by the position of its seed
    seconds: float


def failed_batch(plan: StudyPlan, task: Task, fault: BaseException | None) -> SeedBatch:
    curves = np.full((len(task.seeds), len(MEASURES), len(plan.eval_steps)), np.nan)
    faults = {} if fault is None else dict.fromkeys(task.seeds, _message(fault))
    return SeedBatch(np.full(len(task.seeds), FAILED, np.uint8), curves, np.full(len(task.seeds), np.nan), faults, 0.0)


def run_batch(plan: StudyPlan, task: Task, stopped: Callable[[], bool] = lambda: False) -> SeedBatch:
    """Once `stopped` says so, it returns soon, and what it returns is of no use."""
    (name, config), begun, batch = plan.conditions[task.condition], time.perf_counter(), failed_batch(plan, task, None)
    problem = plan.problems[name]
    settings: dict[str, Any] = {"gamma": problem.gamma, "max_episode_steps": problem.max_episode_steps}
    settings["score_every"] = plan.score_every if problem.mdp else None
    for row, seed in enumerate(task.seeds):
        if stopped():
            break
        try:
            with problem.fresh() as source:
                learner = Learner(source, config.agent, rng=plan.first_seed + seed, **settings)
                run = learner.run(plan.steps, progress=lambda _: stopped())
                if not (problem.mdp or config.agent.is_prediction or stopped()):
                    batch.greedy[row] = _greedy_return(source, run, plan.first_seed + seed, problem.stepped)
                _measure(run, plan.eval_steps, batch.curves[row])
            batch.status[row] = FINISHED
        except DivergenceError:  # when it is noticed depends on the clock, so nothing else of the run is kept
            batch.status[row] = DIVERGED
        except Exception as error:  # users' environments and rules may raise anything
            batch.faults[seed] = _message(error)
    return batch._replace(seconds=time.perf_counter() - begun)


def _measure(run: Run, eval_steps: Indices, curves: Floats) -> None:
    # Checkpoints come first, as a run's own last score may be that of the best learner that it saw.
    scores = run.checkpoints if len(run.checkpoints) == len(eval_steps) else run.scores
    if len(scores) == len(eval_steps):
        curves[:2] = scores[:, 1:3].T
    elif run.gap is not None:
        raise BellmarkError("This agent was not scored while it learned. Leave out eval_episodes=0.")
    curves[2] = mean_returns(run.returns, run.return_steps, eval_steps)


def _greedy_return(source: Any, run: Run, seed: int, stepped: bool) -> float:
    """Agents explore differently, so the returns that they learned from say little of which learned more."""
    from bellmark.rollouts.runner import RolloutRunner

    limit = min(run.max_episode_steps, max(run.steps, 1000))  # a policy that goes in circles must not outlast the run
    runner, returns = RolloutRunner(source, run, np.random.default_rng([seed, 2]), limit), list[float]()
    left = run.steps // _GREEDY_SHARE if stepped else min(run.steps // _GREEDY_SHARE, _MOST_SIMULATED)
    while left > 0 or not returns:
        rewards = [transition.reward for transition in runner.episode()]
        returns.append(sum(rewards))
        left -= len(rewards)
    return sum(returns) / len(returns)


def mean_returns(returns: Floats, ends: Indices, eval_steps: Indices) -> Floats | float:
    """The mean of the episodes that ended since the evaluation before, or of the last ten if those are fewer.

    A shorter memory would let a long episode stand alone for many evaluations, and so count for too much. Until
    the first episode has ended, it stands for itself.
    """
    if not len(returns):
        return np.nan
    ended = ends.searchsorted(eval_steps, "right")
    last = np.maximum(ended, 1)
    first = np.minimum(np.append(0, ended[:-1]), np.maximum(last - _FEWEST_EPISODES, 0))
    # Summed stretch by stretch: differences of one running sum would round equal returns into unequal means.
    sums = np.add.reduceat(np.append(returns, 0.0), np.column_stack([first, last]).ravel())[::2]
    means: Floats = sums / (last - first)
    return means


def _message(error: BaseException) -> str:
    return f"{error!s:.500}" if isinstance(error, BellmarkError) else f"{type(error).__name__}: {error!s:.500}"
