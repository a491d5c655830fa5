"""Other processes: a local pool, and a real Dask cluster on this machine's loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from study_cases import Fragile, assert_same

import bellmark as bm
from bellmark.cli.app import run
from bellmark.studies import cluster, workers
from bellmark.studies.batches import SeedBatch
from bellmark.studies.dispatch import Backlog, arrivals

QUESTION = {"problems": ["cliff", "lecture"], "agents": ["q-learning", "sarsa"], "steps": 50_000, "seeds": 60, "rng": 0}


@pytest.fixture(scope="module")
def expected():
    return bm.compare(**QUESTION, workers=1)


@pytest.fixture(scope="module")
def client(expected):
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", **quiet) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def plans_held(client):
    return sum(client.run(lambda: len(workers.received)).values())


def test_threads_and_a_cluster_give_the_same_study(expected, client):
    assert_same(bm.compare(**QUESTION, workers=2), expected)
    assert_same(bm.compare(**QUESTION, client=client), expected)
    assert client.status == "running"
    assert plans_held(client) == 0


def test_a_model_travels_once_and_tasks_are_small_to_send(client, monkeypatch):
    class Counter(WorkerPlugin):
        def setup(self, worker):
            original, worker.deliveries = cluster.receive, []
            cluster.receive = lambda name, parcel: (worker.deliveries.append(len(parcel)), original(name, parcel))
            self.teardown = lambda worker: setattr(cluster, "receive", original)

    sent, submit = [], client.submit
    monkeypatch.setattr(client, "submit", lambda *parts, **named: sent.append(parts) or submit(*parts, **named))
    client.register_plugin(Counter(), name="counter")
    bm.compare(**QUESTION, client=client)
    deliveries = client.run(lambda dask_worker: dask_worker.deliveries)
    client.unregister_worker_plugin("counter")
    assert [len(sizes) for sizes in deliveries.values()] == [1, 1]
    assert len(sent) > 2
    assert max(len(workers.pickle.dumps(parts)) for parts in sent) < 300


def test_a_killed_worker_changes_nothing(expected, client):
    before, killed = set(client.run(os.getpid).values()), []

    def kill(done, total):
        if 0 < done < total and not killed:
            killed.append(min(before))
            os.kill(killed[0], signal.SIGKILL)

    assert_same(bm.compare(**QUESTION, client=client, progress=kill), expected)
    assert killed
    wait_until(lambda: len(set(client.run(os.getpid, on_error="ignore").values()) - set(killed)) == 2)


DRIVER = """
import sys, time
import bellmark as bm
stall = lambda done, _: done and time.sleep(600)
bm.compare(**{question}, folder=sys.argv[1], client=sys.argv[2] or None, progress=stall)
"""


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_killed_driver_goes_on_from_its_folder(expected, client, tmp_path, on_cluster):
    address = client.scheduler.address if on_cluster else ""
    driver = subprocess.Popen([sys.executable, "-c", DRIVER.format(question=QUESTION), tmp_path, address])
    try:
        wait_until(lambda: driver.poll() is not None or any(tmp_path.glob("*/*.npz")))
        assert plans_held(client) == 2 * on_cluster
    finally:
        driver.kill()
        driver.wait()
    again = bm.compare(**QUESTION, folder=tmp_path, client=address or None)
    assert 0 < again.reused < again.plan.runs
    assert_same(again, expected)
    wait_until(lambda: plans_held(client) == 0)


def test_the_command_takes_an_address(client, capsys):
    line = ["compare", "cliff", "--steps", "2000", "--seeds", "8", "--seed", "3", "--json"]
    assert run([*line, "--cluster", client.scheduler.address]) == 0
    remote = capsys.readouterr().out
    assert run(line) == 0
    assert capsys.readouterr().out == remote


def test_a_worker_with_other_code_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "library_digest", lambda: "another")
    with pytest.raises(bm.BellmarkError, match="has another Bellmark"):
        bm.compare(**QUESTION, client=client)


def test_a_cluster_without_bellmark_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster.PlanPlugin, "__reduce__", lambda _: (__import__, ("not_installed_here",)))
    with pytest.raises(bm.BellmarkError, match=r"cannot load Bellmark.*not_installed_here"):
        bm.compare(**QUESTION, client=client)


def test_a_missing_scheduler_or_extra_is_refused(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:  # our own port, on which nothing listens
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(bm.BellmarkError, match="No Dask scheduler answers"):
            bm.compare("cliff", client=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    monkeypatch.delitem(sys.modules, "bellmark.studies.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(bm.BellmarkError, match=r"bellmark\[cluster\]"):
        bm.compare("cliff", client=object())


def test_environments_run_in_processes_and_one_that_dies_costs_only_its_own_run(monkeypatch):
    monkeypatch.setattr(workers, "_STEPS_WORTH_A_PROCESS", 0)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    question = {"agents": "q-learning", "steps": 100, "seeds": 3, "rng": 0}
    here = bm.compare(Fragile("raise"), **question, workers=1).to_frame()
    there = bm.compare(Fragile("exit"), **question, workers=2).to_frame()
    assert set(there["status"]) == {"finished", "failed"}
    assert there.drop(columns="fault").equals(here.drop(columns="fault"))


def test_a_lost_task_is_halved_until_the_run_that_kills_is_found(expected):
    def submit(task):
        future = Future()
        if task.condition == 1 and 37 in task.seeds:
            future.set_exception(MemoryError("killed"))
        else:
            future.set_result(SeedBatch(np.zeros(len(task.seeds)), None, None, {}, 1e-6))
        return future

    status = np.full((4, 60), -1)
    for arrived in arrivals(expected.plan, status < 0, workers.Workers(submit, lambda: 1, 1.0)):
        for task, batch in arrived:
            status[task.condition, task.seeds] = batch.status
    assert np.argwhere(status).tolist() == [[1, 37]]


def test_tasks_cover_what_is_missing_once_and_grow_to_pay(expected):
    missing = np.random.default_rng(0).random((4, 5_000)) < 0.999
    backlog, taken, sizes = Backlog(expected.plan, missing), np.zeros(missing.shape, int), []
    while backlog.left:
        task = backlog.take(1.0, 2)
        backlog.record(task, SeedBatch(None, None, None, {}, 0.01 * len(task.seeds)))
        taken[task.condition, task.seeds] += 1
        sizes.append(len(task.seeds))
    assert np.array_equal(taken, missing)
    assert np.median(sizes) == max(sizes) == 100
    assert sizes[-1] < 10
