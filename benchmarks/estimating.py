"""Estimates from logs: whether they are honest, and whether they are quick."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import bellmark as bm
from bellmark.data.log_steps import read_steps
from bellmark.offline.counts import count
from benchmarks import logs
from benchmarks.timing import best_time, duration, header, row, target

SOURCES = {
    "FrozenLake, γ .99": logs.frozen_lake,
    "Noisy costs, one episode, γ .95": logs.wearing_machine,
    "4×3 grid, γ 1": logs.slippery_grid,
}


def trials(source, steps, repeats, behaviour=None):
    """For each log: the true value of its advice, the estimate, the interval's ends and the naive claim."""
    rng = np.random.default_rng([2027, steps])
    advices = (
        bm.estimate(log, gamma=source.mdp.gamma) for log in logs.simulate(source, steps, repeats, rng, behaviour)
    )
    return np.array(
        [(logs.true_value(source.mdp, each), each.start_value, *each.interval, each.naive_value) for each in advices]
    ).T


def coverage():
    columns = ("Model", "Steps", "Covered", "Median width", "Optimum", "True value", "Estimate", "Naive claim")
    header("200 logs of random actions each; values are means", *columns)
    met, widths = True, {}
    for name, make in (SOURCES | {"300 states, rare deaths, γ 1 (30 logs)": logs.ward}).items():
        source = make()
        for steps in (1000, 10_000, 100_000):
            truth, estimate, low, high, naive = trials(source, steps, 200 if name in SOURCES else 30)
            covered, widths[name, steps] = np.mean((low <= truth) & (truth <= high)), high - low
            finite = np.isfinite(truth)
            means = (bm.solve(source.mdp).start_value, *(each[finite].mean() for each in (truth, estimate, naive)))
            endless = f" ({np.count_nonzero(~finite)} policies never end)" * (not finite.all())
            row(
                name + endless,
                f"{steps:,}",
                f"{covered:.1%}",
                f"{np.median(high - low):.3g}",
                *map("{:.4g}".format, means),
            )
            met &= covered >= 0.9
    lake = widths["FrozenLake, γ .99", 100_000]
    narrow = f"FrozenLake's widths at 100,000 steps (at most {lake.max():.3f}) average under 0.15"
    return target("every interval holds the truth 90% of the time", met) & target(narrow, lake.mean() < 0.15)


def poor_behaviour():
    header("20 logs of 100,000 steps, half of them the worst action", "Model", "Behaviour", "Advice", "Optimum")
    met = True
    for name, make in SOURCES.items():
        source = make()
        mdp, best = source.mdp, bm.solve(source.mdp)
        behaviour = mdp.available / mdp.available.sum(axis=1, keepdims=True).clip(1) / 2
        behaviour[np.arange(len(behaviour)), np.nan_to_num(best.regret, nan=-1).argmax(axis=1)] += ~mdp.terminal / 2
        before, after = bm.evaluate(mdp, behaviour).start_value, trials(source, 100_000, 20, behaviour)[0].mean()
        row(name, *map("{:.4g}".format, (before, after, best.start_value)))
        met &= (after - before) / (best.start_value - before) > 0.9
    return target("the advice closes 90% of the way from the behaviour to the optimum", met)


def large_log(path, successors, rows=10_000_000, states=1000, actions=4, length=100):
    rng = np.random.default_rng(0)
    leads, pays = rng.integers(states, size=(states, actions, successors)), rng.random((states, actions))
    action = rng.integers(actions, size=(length, rows // length))
    state = np.zeros((length + 1, rows // length), np.int64)
    for step in range(length):
        state[step + 1] = leads[state[step], action[step], rng.integers(successors, size=rows // length)]
    columns = {
        "episode": np.arange(rows) // length,
        "state": state[:-1].T.ravel(),
        "action": action.T.ravel(),
        "reward": (pays[state[:-1], action] + rng.normal(size=action.shape)).T.ravel().round(3),
        "next_state": state[1:].T.ravel(),
    }
    csv.write_csv(pa.table(columns), path)


def speed():
    columns = ("Successors", "pandas", "pandas, pyarrow engine", "Read and count", "Whole estimate")
    header("A log of 10M rows over 1,000 states", *columns)
    met = True
    with TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")

        def by_pandas(engine):
            frame = pd.read_csv(path, engine=engine)
            return frame.groupby(["state", "action", "next_state"])["reward"].agg(["size", "mean"])

        for successors in (10, 1000):
            large_log(path, successors)
            plain, _ = best_time(lambda: by_pandas("c"), budget=6, most=2)
            arrow, groups = best_time(lambda: by_pandas("pyarrow"), budget=6, most=3)
            counting, counts = best_time(lambda: count(read_steps(bm.read_log(path), None), 0.95), budget=6, most=3)
            whole, _ = best_time(lambda: bm.estimate(bm.read_log(path), gamma=0.95), budget=8, most=2)
            row(successors, *map(duration, (plain, arrow, counting, whole)))
            agree = np.array_equal(np.sort(counts.seen), np.sort(groups["size"])) and np.isclose(
                counts.tries @ counts.mdp.dynamics.reward, groups["size"] @ groups["mean"]
            )
            met &= agree and counting <= min(plain, arrow) and whole <= 3 * min(plain, arrow)
    return target("counts as fast as pandas at its best, with the same answer, and estimates within 3 times that", met)
