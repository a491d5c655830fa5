"""What each private hook of Numba earns: learning and solving with that hook alone switched off.

Each setting compiles in a process and a cache of its own. The processes then take turns on one thread, so that a busy
machine slows them alike, and the least processor time of each counts. A second process with every hook on shows the
noise.
"""

import multiprocessing
import os
import tempfile
import time
from functools import partial

from benchmarks.timing import duration, header, row, target

HOOKS = ("no_refcounts", "unchecked_slice", "no_unroll", "opt_barrier", "prefetch", "method_templates")
STEPS, ROUNDS, LEAST_GAIN = 2_000_000, 15, 1.05
COMPILING = "Compiling Q-learning"


def serve(hook, cache, pipe):
    """Send the time to compile, and then the time of every workload whenever asked."""
    os.environ.update(NUMBA_CACHE_DIR=cache, NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    from bellmark._jit.internals import switch_off

    switch_off(hook)
    import bellmark as bm
    from benchmarks import workloads

    def seconds(work):
        begun = time.process_time()
        work()
        return time.process_time() - begun

    learn = partial(bm.learn, agent="q-learning", steps=STEPS, rng=0, max_episode_steps=200)
    tasks = ("FrozenLake8x8-v1", "Taxi-v4")
    works = {f"Q-learning, {task}": partial(learn, bm.MDP.from_gymnasium(task)) for task in tasks}
    works["SARSA, Taxi-v4"] = partial(works["Q-learning, Taxi-v4"], agent="sarsa")
    chase = bm.world("cat-and-mouse", listed=False)
    works["Q-learning, simulator"] = partial(learn, chase, steps=STEPS // 4)
    works["Linear Q, simulator"] = partial(learn, chase, agent="linear-q", steps=STEPS // 10)
    grid = partial(workloads.grid, 316, 0.99)
    models = {"grid 316²": grid, "shuffled grid": partial(workloads.shuffled, grid), "random": workloads.random_model}
    works |= {f"Solving, {name}": partial(bm.solve, build()) for name, build in models.items()}
    pipe.send({COMPILING: seconds(partial(next(iter(works.values())), steps=1000))})
    while pipe.recv():
        pipe.send({name: seconds(work) for name, work in works.items()})


def each_switched_off(hooks=HOOKS):
    context, pipes, times = multiprocessing.get_context("spawn"), {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for hook in ("none", "none again", *hooks):
            pipes[hook], theirs = context.Pipe()
            context.Process(target=serve, args=(hook, f"{folder}/{hook}", theirs), daemon=True).start()
            theirs.close()
            times[hook] = pipes[hook].recv()
        for _ in range(ROUNDS):
            for hook, pipe in pipes.items():
                pipe.send(True)
                times[hook] |= {name: min(new, times[hook].get(name, new)) for name, new in pipe.recv().items()}
        for pipe in pipes.values():
            pipe.send(False)
    usual = times.pop("none")
    header("Processor time with one hook switched off, against all on", "Switched off", *usual)
    row("none", *map(duration, usual.values()))
    gains = {hook: {name: times[hook][name] / usual[name] for name in usual} for hook in times}
    for hook in gains:
        row(hook, *(f"{gain:.2f}×" for gain in gains[hook].values()))
    # Compiling is timed only once, and only the templates are there to shorten it.
    idle = [
        hook
        for hook in hooks
        if max(gain for name, gain in gains[hook].items() if (name == COMPILING) == (hook == "method_templates"))
        < LEAST_GAIN
    ]
    return target(f"every hook earns 5% somewhere (those that do not: {', '.join(idle) or 'none'})", not idle)
