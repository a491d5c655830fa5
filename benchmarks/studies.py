"""Studies: against JAX, on one thread and two, what the curves cost, and what Dask costs."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np
from distributed import Client, LocalCluster
from loky import ProcessPoolExecutor

import bellmark as bm
from bellmark.kernels.state import UNLIMITED
from bellmark.planning.greedy import gap_evaluator
from bellmark.studies import cluster
from benchmarks.learning import LIMIT, TASKS, millions
from benchmarks.learning_peers import EPSILON, RATE
from benchmarks.study_peers import fastest_vmap
from benchmarks.timing import best_time, duration, header, row, target

CORES, STEPS = 2, 100_000
AGENT = bm.QLearning(learning_rate=RATE, epsilon=EPSILON)


def fastest(*works, rounds=5):
    """The least time of each, taken in turns so that a busy moment is not held against one of them."""
    return np.min([[best_time(work, most=1)[0] for work in works] for _ in range(rounds)], axis=0)


def against_jax(seeds=256):
    columns = ("Task", "2 threads", "1 thread", "Ratio", "JAX", "Ratio", "JAX's setting", "Mean final gap: ours, JAX")
    header(f"{seeds} seeds × {STEPS:,} steps of Q-learning, steps a second", *columns)
    over_one, over_jax, agreed = [], [], []
    for task in TASKS:
        mdp = bm.MDP.from_gymnasium(task)
        study = partial(bm.compare, mdp, AGENT, steps=STEPS, seeds=seeds, rng=0, max_episode_steps=LIMIT)
        ours = study().to_frame()["gap"]
        two, one = fastest(partial(study, workers=CORES), partial(study, workers=1))
        with ProcessPoolExecutor(1) as pool:
            peer, setting, tables = pool.submit(fastest_vmap, task, seeds, STEPS, LIMIT, CORES).result()
        theirs = gap_evaluator(mdp).gaps(np.array([mdp.by_pair(q) for q in tables], float), np.empty(0))
        agreed.append(abs(ours.mean() - theirs.mean()) <= 4 * np.sqrt((ours.var() + theirs.var()) / seeds) + 1e-9)
        over_one.append(one / two)
        over_jax.append(peer / two)
        rates = [millions(seeds * STEPS / seconds) for seconds in (two, one, peer)]
        cells = (
            *rates[:2],
            f"{one / two:.2f}×",
            rates[2],
            f"{peer / two:.1f}×",
            "width {}, unroll {}, {}".format(*setting),
        )
        row(task, *cells, f"{ours.mean():.3g}, {theirs.mean():.3g}")
    claim = f"least {min(over_jax):.1f}× JAX (target 2.5×) and {min(over_one):.2f}× one thread (target 1.8×)"
    return target(f"{claim}, with like gaps", min(over_jax) >= 2.5 and min(over_one) >= 1.8 and all(agreed))


def bare_learning(mdp, seeds, threads):
    """The seconds in the compiled loop alone: the learners are built beforehand, and nothing is scored or read."""
    engines = [bm.Learner(mdp, AGENT, rng=seed)._engine for seed in range(seeds)]
    stops, no_copies = np.array([STEPS]), np.empty((0, 0))

    def learn(own):
        for engine in own:
            engine.source.advance(engine.learner, None, stops, UNLIMITED, no_copies)

    with ThreadPoolExecutor(threads) as pool:
        seconds, _ = best_time(lambda: list(pool.map(learn, [engines[k::threads] for k in range(threads)])), most=1)
    assert all(engine.clock["steps"] == STEPS for engine in engines)
    return seconds


def curves(seeds=1_000):
    header(f"{seeds:,} seeds × {STEPS:,} steps on the cliff", "Threads", "Bare", "With 100-point curves", "Ratio")
    mdp, ratios = bm.world("cliff"), []
    bm.compare(mdp, AGENT, steps=STEPS, seeds=2).curves()
    for threads in (1, CORES):
        study = partial(bm.compare, mdp, AGENT, steps=STEPS, seeds=seeds, rng=0, workers=threads, points=100)
        times = [(bare_learning(mdp, seeds, threads), *fastest(lambda: study().curves(), rounds=1)) for _ in range(4)]  # noqa: B023
        bare, whole = np.min(times, axis=0)
        ratios.append(whole / bare)
        row(threads, duration(bare), duration(whole), f"{ratios[-1]:.2f}×")
    return target(f"at most {max(ratios):.2f}× the bare learning (target 1.5×)", max(ratios) <= 1.5)


@contextmanager
def local_cluster():
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=CORES, threads_per_worker=1, host="127.0.0.1", **quiet) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def on_dask(seconds=60):
    study = partial(bm.compare, "cliff", AGENT, steps=10 * STEPS, rng=0)
    seeds = round(seconds * 100 / best_time(partial(study, seeds=100, workers=CORES), 3)[0])
    here, expected = best_time(partial(study, seeds=seeds, workers=CORES), most=1)
    with local_cluster() as client:  # its workers start cold: importing Bellmark and loading kernels are counted
        there, result = best_time(partial(study, seeds=seeds, client=client), most=1)
    same = np.array_equal(expected.measured, result.measured, equal_nan=True)
    header(f"{seeds:,} seeds × {10 * STEPS:,} steps on the cliff", "2 threads", "2 Dask workers", "Added", "Identical")
    row(duration(here), duration(there), f"{there / here - 1:.1%}", same)
    return target(f"Dask adds {there / here - 1:.1%} (target 15%)", same and there <= 1.15 * here)


def dask_tasks(tasks=2_000):
    """With one tiny run in each task, all the time is the cost of tasks. The client's loop counts as scheduler."""
    study = partial(bm.compare, "cliff", AGENT, steps=100, rng=0)
    with local_cluster() as client, patch.object(cluster, "TASK_SECONDS", 1e-9):
        study(seeds=20, client=client)
        clocks = (time.perf_counter, partial(client.run_on_scheduler, time.thread_time), time.process_time)
        before = [clock() for clock in clocks]
        study(seeds=tasks, client=client)
        wall, scheduler, both = ((clock() - begun) / tasks for clock, begun in zip(clocks, before, strict=True))
    header(
        "The cost of a Dask task", "Elapsed", "Scheduler's CPU", "Driver's CPU", "Worker threads that fill the busier"
    )
    limit = cluster.TASK_SECONDS / max(scheduler, both - scheduler)
    row(duration(wall), duration(scheduler), duration(both - scheduler), f"{limit:,.0f}")
    return target(
        f"a task costs {wall / cluster.TASK_SECONDS:.1%} of its length (target 2%)", wall <= 0.02 * cluster.TASK_SECONDS
    )
