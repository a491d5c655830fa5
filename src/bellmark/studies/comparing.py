"""`compare`: check a study, find what is missing, and run that."""

import math
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from numbers import Real
from typing import Any

import numpy as np

from bellmark._jit.compile import library_digest, thread_count
from bellmark._jit.rng import Seed
from bellmark.errors import BellmarkError, whole_number
from bellmark.studies.agent_configs import SettingsGrid, read_agent_configs
from bellmark.studies.batches import MISSING
from bellmark.studies.dispatch import arrivals
from bellmark.studies.fingerprints import versions
from bellmark.studies.folders import Folder, stored_rng
from bellmark.studies.plans import MEASURES, StudyPlan, read_points, read_rng
from bellmark.studies.study import Study
from bellmark.studies.study_problems import read_problems
from bellmark.studies.workers import Workers, local_workers
from bellmark.training.learner import DEFAULT_STEPS

DEFAULT_SEEDS = 30


def compare(
    problems: Any,
    agents: Any = ("q-learning", "sarsa"),
    *,
    grid: SettingsGrid | None = None,
    steps: int = DEFAULT_STEPS,
    seeds: int = DEFAULT_SEEDS,
    rng: Seed = None,
    gamma: float | None = None,
    max_episode_steps: int | None = None,
    points: int | None = None,
    near: float | None = None,
    title: str = "Study",
    folder: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: Callable[[int, int], object] | None = None,
) -> Study:
    """Learn each problem with each agent, at each point of `grid`, from each of `seeds` seeds.

    Parameters
    ----------
    problems
        A model, a simulator, an environment, a world's name or a Gymnasium id; a list of them; or a mapping from names.
    agents
        An agent or its name, a list of them, or a mapping from names. A pair (agent, grid) has a grid of its own.
    grid
        A list of values for each setting to vary. Every combination is run, for the agents that have those settings.
    steps, seeds
        The length of each run, and the number of runs of each agent.
    rng
        The seed of the whole study. By default it is the folder's, or else a new one.
    gamma, max_episode_steps
        The discount and the time limit, in place of those of the problems.
    points
        How many times each run is scored. The default is 100, or fewer on a large model.
    near
        The largest gap that counts as near-optimal. The default is 5% of the optimal value.
    title
        The heading of the report.
    folder
        Finished runs are kept here, so that a rerun does only what is missing.
    workers, client
        The number of cores to use, by default all; or else a Dask client, or the address of a scheduler.
    progress
        It is called with the runs done and the runs in all. An error in it stops the study.

    Returns
    -------
    Study
        Every run's scores, with rankings that say which agents cannot be told apart.

    Examples
    --------
    >>> study = bm.compare("lecture", ["q-learning", "sarsa"], steps=500, seeds=3, rng=0)
    >>> sorted(study.ranking("gap")["agent"])
    ['q-learning', 'sarsa']
    """
    if near is not None and not (isinstance(near, Real) and 0 <= near < math.inf):
        raise BellmarkError(f"near is {near!r}. Give the largest gap that counts as near-optimal, such as 0.5.")
    if workers is not None and client is not None:
        raise BellmarkError("A cluster has its own workers. Give workers or a cluster, not both.")
    count = thread_count() if workers is None else whole_number("workers", workers, least=1)
    steps, seeds = whole_number("steps", steps, least=1), whole_number("seeds", seeds, least=1)
    configs, named = read_agent_configs(agents, grid), read_problems(problems, gamma, max_episode_steps)
    rng = stored_rng(folder) if rng is None and folder is not None else rng
    plan = StudyPlan(named, configs, steps, seeds, read_rng(rng), read_points(points, steps, named))

    status = np.full((len(plan.conditions), seeds), MISSING, np.uint8)
    curves, faults = np.empty((*status.shape, len(MEASURES), len(plan.eval_steps))), dict[tuple[int, int], str]()
    greedy = np.empty(status.shape)
    if store := None if folder is None else Folder(folder, plan):
        store.fill(status, curves, greedy)
    done = reused = int(np.count_nonzero(status != MISSING))
    if done < plan.runs:
        chosen = local_workers(plan, count) if client is None else _cluster(plan, client)
        with closing(store) if store else nullcontext(), chosen as pool:
            for arrived in arrivals(plan, status == MISSING, pool):
                for task, batch in arrived:
                    if store:
                        store.store(task, batch)
                    runs = task.condition, task.seeds
                    status[runs], curves[runs], greedy[runs] = batch.status, batch.curves, batch.greedy
                    faults |= {(task.condition, seed): fault for seed, fault in batch.faults.items()}
                    done += len(task.seeds)
                if progress:
                    progress(done, plan.runs)
    if len(faults) == plan.runs:
        raise BellmarkError(f"Every run failed. {faults[0, 0]}")
    made_by = versions() | {"bellmark source": library_digest()[:12]}
    return Study(plan, status, curves, greedy, dict(sorted(faults.items())), near, made_by, reused, str(title))


def _cluster(plan: StudyPlan, client: Any) -> AbstractContextManager[Workers]:
    try:
        from bellmark.studies.cluster import cluster_workers
    except ModuleNotFoundError as error:
        remedy = "In Bellmark's folder, run: pip install '.[cluster]'"
        raise BellmarkError(f"A cluster needs {error.name}, from the extra bellmark[cluster]. {remedy}") from None
    return cluster_workers(plan, client)
