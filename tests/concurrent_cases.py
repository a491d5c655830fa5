"""Jobs for threads and workers. As a program, it runs them all at once in a process that has imported nothing yet."""

import multiprocessing
import pickle
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import bellmark as bm


def solve(mdp=None):
    return bm.solve(mdp or bm.world("lecture"))


def learn(mdp=None):
    return bm.learn(mdp or bm.world("lecture"), "q-learning", steps=3000, rng=0, record=True)


def compare(mdp=None):
    return bm.compare(mdp or bm.world("lecture"), ["q-learning"], steps=2000, seeds=6, rng=0, workers=2)


def estimate(mdp=None):
    return bm.estimate(learn(mdp).log, gamma=0.9)


def save_and_load(mdp=None):
    with tempfile.TemporaryDirectory() as folder:
        bm.save(learn(mdp), Path(folder, "run.npz"))
        return bm.resume(bm.load(Path(folder, "run.npz")), steps=100, record=True)


def plot(mdp=None):
    return [text.get_text() for axes in bm.plot(solve(mdp), kind="values").axes for text in axes.texts]


def dqn(mdp=None):
    return bm.learn(mdp or bm.world("lecture"), bm.DQN(hidden=16, learning_starts=50), steps=300, rng=0)


JOBS = (solve, learn, compare, estimate, save_and_load, plot, dqn)


def numbers(result):
    """All digits of what a result says."""
    return result if isinstance(result, list) else result.to_frame().to_csv()


def in_threads(jobs, *arguments):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: job(*arguments), jobs))


def in_workers(method, jobs, *arguments):
    """A refusal takes the place of its result."""
    with multiprocessing.get_context(method).Pool(1) as pool:
        return [pool.apply_async(_or_refusal, (job, *arguments)).get(240) for job in jobs]


def _or_refusal(job, *arguments):
    try:
        return job(*arguments)
    except bm.BellmarkError as error:
        return error


def stepped_study(_=None):
    """Long enough to be worth processes."""
    import gymnasium

    return bm.compare(gymnasium.make("FrozenLake-v1"), ["q-learning"], steps=50_000, seeds=2, rng=0, workers=2)


def main(path):
    sys.setswitchinterval(1e-4)
    found = {"cold threads": in_threads(JOBS * 2)}
    assert sys.modules["matplotlib"].rcParams["axes.spines.top"], "our style was left in place"
    mdp = bm.world("lecture")
    found["threads that share a model"] = in_threads(JOBS * 2, mdp)
    found["study"] = [stepped_study(), *in_workers("fork", [stepped_study])]
    found["fork"] = in_workers("fork", JOBS, mdp)
    found["used after a fork"] = in_workers("fork", [numbers], found["cold threads"][-1])
    [found["warm threads in a spawned worker"]] = in_workers("spawn", [partial(in_threads, JOBS * 2)], mdp)
    Path(path).write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])
