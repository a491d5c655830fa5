"""Every feature through Python and the command line, on a small input, a usual one and ten times that."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import gymnasium
import numpy as np

import bellmark as bm
from benchmarks import logs, workloads
from benchmarks.interfaces import bellmark
from benchmarks.timing import best_time, duration, header, row, target

STATES = (100, 10_000, 100_000)


class Job(NamedTuple):
    name: str
    sizes: tuple[int, int, int]
    command: str  # {n} is the size, and the other fields are those of `Inputs`
    python: Callable


class Inputs:
    """Files of about `n` states or rows, each written when it is first asked for."""

    def __init__(self, folder, n):
        self.folder, self.n = folder, n

    def __getitem__(self, name):
        return self.n if name == "n" else written(self.folder, name, self.n)

    def grid(self):
        return bm.read_model(self["map"], gamma=0.995, slip=0.3, step_reward=-1)

    def queues(self):
        return bm.read_model(self["table"], gamma=0.98)


@cache
def written(folder, kind, n):
    path = Path(folder, f"{kind}-{n}" + {"map": ".txt", "picture": ".png"}.get(kind, ".csv"))
    if kind == "map":
        path.write_text(workloads.grid_text(round(n**0.5), seed=7))
    elif kind == "table":
        bm.save(workloads.three_queues(round(n ** (1 / 3))), path)
    elif kind == "log":
        next(iter(logs.simulate(logs.ward(), n, 1, np.random.default_rng(7)))).to_csv(path, index=False)
    return path


GRID = "{map} --gamma 0.995 --slip 0.3 --step-reward -1"
JOBS = [
    Job("Solve a map (cells)", STATES, f"solve {GRID}", lambda it: bm.solve(it.grid())),
    Job("Solve a table (states, 12 rows each)", STATES, "solve {table} --gamma 0.98", lambda it: bm.solve(it.queues())),
    Job("Its average reward", STATES, "solve {table} --average", lambda it: bm.solve(it.queues(), average=True)),
    Job("A horizon of 100", STATES, f"solve {GRID} --horizon 100", lambda it: bm.solve(it.grid(), horizon=100)),
    Job("Evaluate a policy", STATES, f"evaluate {GRID} uniform", lambda it: bm.evaluate(it.grid(), "uniform")),
    Job(
        "Solve and plot",
        STATES,
        f"solve {GRID} --plot {{picture}}",
        lambda it: bm.plot(bm.solve(it.grid())).savefig(it["picture"]),
    ),
    Job(
        "Learn a map for 1M steps (cells)",
        STATES,
        f"learn {GRID} --steps 1000000 --seed 0",
        lambda it: bm.learn(it.grid(), steps=1_000_000, rng=0).gap,
    ),
    Job(
        "Features on cat and mouse (steps)",
        (10_000, 300_000, 3_000_000),
        "learn cat-and-mouse --agent linear-q --steps {n} --seed 0",
        lambda it: bm.learn(bm.world("cat-and-mouse"), "linear-q", steps=it.n, rng=0).gap,
    ),
    Job(
        "Blackjack, stepped (steps)",
        (1_000, 20_000, 200_000),
        "learn Blackjack-v1 --steps {n} --seed 0",
        lambda it: bm.learn(gymnasium.make("Blackjack-v1"), steps=it.n, gamma=0.99, rng=0),
    ),
    Job(
        "DQN on Acrobot (steps)",
        (2_000, 5_000, 50_000),
        "learn Acrobot-v1 --agent dqn --steps {n} --seed 0",
        lambda it: bm.learn(gymnasium.make("Acrobot-v1"), "dqn", steps=it.n, gamma=0.99, rng=0),
    ),
    Job(
        "Compare two agents on the windy grid (seeds)",
        (10, 100, 1_000),
        "compare windy --seeds {n} --seed 0",
        lambda it: bm.compare("windy", seeds=it.n, rng=0).ranking(),
    ),
    Job(
        "Estimate from a log (rows)",
        (3_000, 100_000, 1_000_000),
        "estimate {log} --gamma 0.99 --seed 0",
        lambda it: bm.estimate(bm.read_log(it["log"]), gamma=0.99, rng=0).interval,
    ),
]


def every_feature():
    columns = ("Job", "Sizes", "Python", "Command line", "Its first call ever")
    header("Every feature, file reading included", *columns)
    growth, slowest_first = [], 0.0
    with TemporaryDirectory() as folder:
        for number, job in enumerate(JOBS):
            inputs = [Inputs(folder, size) for size in job.sizes]
            commands = [partial(bellmark, *(word.format_map(it) for word in job.command.split())) for it in inputs]
            unused = str(Path(folder, f"cache-{number}"))
            first, _ = best_time(partial(commands[0], NUMBA_CACHE_DIR=unused, XDG_CACHE_HOME=unused), most=1)
            job.python(inputs[0])
            here = [best_time(partial(job.python, it), 1, 3)[0] for it in inputs]
            there = [best_time(command, 1.5, 2)[0] for command in commands]
            growth += [here[2] / here[1], there[2] / there[1]]
            slowest_first = max(slowest_first, first)
            sizes = " · ".join(f"{size:,}" for size in job.sizes)
            row(job.name, sizes, *(" · ".join(map(duration, times)) for times in (here, there)), duration(first))
    claim = f"ten times the input takes at most {max(growth):.0f}× (target 20×)"
    return target(
        f"{claim}; a first call at most {slowest_first:.0f} s (15 s)", max(growth) <= 20 and slowest_first < 15
    )
