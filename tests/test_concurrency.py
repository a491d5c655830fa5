"""Threads and worker processes get what a plain call gets. Every result travels by pickle to be compared."""

import os
import pickle
import subprocess
import sys

import concurrent_cases
import gymnasium
import pytest
from concurrent_cases import JOBS, numbers

import bellmark as bm
from bellmark.agents.registry import AGENTS, agent_class

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")


@pytest.fixture(scope="module")
def serial():
    return [numbers(job()) for job in JOBS]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("concurrent")
    command = [sys.executable, concurrent_cases.__file__, folder / "found"]
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": str(folder)}, check=True, timeout=600)
    return pickle.loads((folder / "found").read_bytes())


@pytest.mark.parametrize("way", ["cold threads", "threads that share a model", "warm threads in a spawned worker"])
def test_results_equal_the_serial_ones(found, serial, way):
    assert list(map(numbers, found[way])) == serial * 2


def test_after_threads_loky_and_jax_a_fork_refuses_only_to_train_a_network(found, serial):
    *results, refusal = found["fork"]
    assert list(map(numbers, results)) == serial[:-1]
    assert "get_context('spawn')" in str(refusal)
    assert found["used after a fork"] == serial[-1:]


def test_a_pools_worker_runs_a_study_that_would_take_processes(found):
    here, there = map(numbers, found["study"])
    assert here == there


@pytest.mark.parametrize("name", AGENTS)
def test_agents_pickle(name):
    agent = agent_class(name)()
    assert pickle.loads(pickle.dumps(agent)) == agent


def test_an_environment_pickles_in_the_middle_of_an_episode():
    for env in (bm.to_gymnasium(bm.world("lecture")), gymnasium.make("bellmark/CatAndMouseLarge-v0")):
        env.reset(seed=0)
        copy = pickle.loads(pickle.dumps(env))
        assert str(copy.step(1)) == str(env.step(1))
