"""What a new user does first, with the answers checked. An install's own Python runs this in an empty home folder."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import bellmark as bm

PACKAGE = Path(bm.__file__).parent
# At γ = 0.9, staying in town is worth 2 / 0.1 = 20. Moving there is worth 0.9 × 20 = 18, and staying at home only 10.
TABLE = """state,action,next_state,probability,reward
home,stay,home,1,1
home,move,town,1,0
town,stay,town,1,2
town,move,home,1,0
"""
PROBLEM, POLICY = ["move.csv", "--gamma", "0.9"], {"home": "move", "town": "stay"}
# Processor seconds for one command, compiling included. A Numba that cannot type a kernel retries for far longer.
TIME_LIMIT = 90


def limit_time():
    resource.setrlimit(resource.RLIMIT_CPU, (TIME_LIMIT, TIME_LIMIT + 5))


def bellmark(*arguments, **variables):
    options = {"capture_output": True, "text": True, "env": os.environ | variables, "preexec_fn": limit_time}
    done = subprocess.run(["bellmark", *arguments], **options)
    assert done.returncode != -signal.SIGXCPU, f"{arguments} took over {TIME_LIMIT} s of processor time"
    return done


def output(*arguments, **variables):
    done = bellmark(*arguments, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def solve(**variables):
    answer = json.loads(output("solve", *PROBLEM, "--json", **variables))
    assert answer["policy"] == POLICY, answer
    assert abs(answer["values"]["home"] - 18) <= 1e-6, answer


def learn(agent="q-learning", steps=20_000):
    output("learn", *PROBLEM, f"--agent={agent}", f"--steps={steps}", "--seed=0", "--out=run.npz", "--plot=run.png")
    run = bm.load("run.npz")
    assert (dict(run.policy), run.steps) == (POLICY, steps), run
    assert Path("run.png").read_bytes().startswith(b"\x89PNG")


def tables():
    """pandas imports the libraries for these formats only when it needs them."""
    for name in ("move.xlsx", "move.parquet"):
        bm.save(bm.read_model("move.csv", gamma=0.9), name)
        assert dict(bm.solve(bm.read_model(name, gamma=0.9)).policy) == POLICY


def lab():
    command = ["bellmark", "lab", *PROBLEM, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:

        def fetch(path, question=None):
            body = question and json.dumps(question).encode()
            request = Request(address + path, body, {"Content-Type": "application/json"})
            with build_opener(ProxyHandler({})).open(request, timeout=600) as response:
                return response.read().decode()

        try:
            address, names = server.stdout.readline().strip(), [""]
            for name in names:  # the page, and all that it leads to
                found = re.findall(r'(?:src="|href="|from "\./)([\w-]+\.(?:js|css|svg))"', fetch(name))
                names += set(found) - set(names)
            assert {name.rpartition(".")[2] for name in names} == {"", "js", "css", "svg"}, names
            answer = json.loads(fetch("api/plan", {"tab": "a new install", "world": {"name": "given"}}))
            assert float(answer["boards"][0]["facts"]["Value of the start"]) == 18, answer
        finally:
            server.kill()


def dqn():
    learn("dqn", 4000)


def cluster():
    from distributed import Client

    mdp, settings = bm.read_model("move.csv", gamma=0.9), {"steps": 20_000, "seeds": 4, "rng": 0}
    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        there = bm.compare(mdp, ["q-learning"], client=client, **settings).to_frame()
    assert there.equals(bm.compare(mdp, ["q-learning"], **settings).to_frame())
    assert (there.gap < 1e-6).tolist() == [True] * 4, there


def refusals():
    for extra, command in {
        "deep": ["learn", "lecture", "--agent", "dqn"],
        "cluster": ["compare", "lecture", "--cluster", "inproc://nowhere"],
    }.items():
        done = bellmark(*command)
        assert done.returncode != 0
        assert f"[{extra}]" in done.stderr, done.stderr
        assert "Traceback" not in done.stderr, done.stderr


def read_only():
    """Kernels are kept in the home folder, and used again. Where nothing can be written, they still run."""
    assert not os.access(PACKAGE / "model/__pycache__", os.W_OK)
    assert not list(PACKAGE.rglob("*.nbc"))
    kept = {path: path.stat().st_mtime_ns for path in Path.home().rglob("*.nbc")}
    solve()
    assert kept
    assert kept == {path: path.stat().st_mtime_ns for path in Path.home().rglob("*.nbc")}
    solve(HOME=str(PACKAGE))


if __name__ == "__main__":
    assert PACKAGE.is_relative_to(sys.prefix), PACKAGE
    assert version("bellmark") == bm.__version__
    libraries = ["numpy", "numba", "gymnasium", *["jax", "distributed"] * ("--extras" in sys.argv)]
    print(f"  python {sys.version.split()[0]}", *(f"{name} {version(name)}" for name in libraries), sep=", ")
    Path("move.csv").write_text(TABLE)
    checks = [solve, learn, tables, *[read_only] * ("--read-only" in sys.argv), lab]
    for check in checks + ([dqn, cluster] if "--extras" in sys.argv else [refusals]):
        begun = os.times().children_user
        check()
        print(f"  {check.__name__}: right ({os.times().children_user - begun:.0f} s in commands)", flush=True)
