"""DQN does without each of the private parts of JAX that it uses."""

import os
import sys

import jax
import numpy as np
import pytest
from gymnasium.spaces import Box
from jaxlib import xla_client

import bellmark as bm
from bellmark._util import forks
from bellmark.deep import cpu_tuning, dqn_update
from bellmark.deep.networks import Network
from bellmark.deep.observations import observation_spec

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU is tuned")

SMALL = Network(observation_spec(Box(-1, 1, (2,))), actions=3)
SCREEN = Network(observation_spec(Box(0, 255, (40, 40, 3), np.uint8)), actions=3)


@pytest.fixture(autouse=True)
def _uncached(monkeypatch):
    monkeypatch.setattr(cpu_tuning, "_cpu", cpu_tuning._cpu.__wrapped__)
    monkeypatch.setattr(dqn_update, "_compiled", dqn_update._compiled.__wrapped__)


def weights():
    agent = bm.DQN(hidden=[8], learning_starts=10, eval_episodes=0)
    return bm.learn(bm.world("lecture"), agent, steps=30, rng=0).state_dict["best_weights"]


def test_the_installed_jax_has_every_hook():
    """If this fails, a new JAX has made DQN slower, and its results may depend on the number of cores."""
    assert cpu_tuning.device_for(SMALL, 1) is not None
    assert cpu_tuning.compiler_options(SMALL, packed=True)
    assert cpu_tuning.compiler_options(SCREEN, packed=False)
    assert sys.modules["jax._src.xla_bridge"]._backends


@pytest.mark.parametrize("change", ["removed", "other arguments"])
def test_without_a_client_of_our_own_the_default_device_learns_the_same(monkeypatch, change):
    expected, environment = weights(), dict(os.environ)
    monkeypatch.setattr(xla_client, "make_cpu_client", lambda: None)
    if change == "removed":
        monkeypatch.delattr(xla_client, "make_cpu_client")
    assert cpu_tuning.device_for(SMALL, 1) is None
    np.testing.assert_allclose(weights(), expected, atol=1e-5)
    assert os.environ == environment


def test_a_client_that_ignores_the_number_of_threads_learns_the_same(monkeypatch):
    expected, client = weights(), xla_client.make_cpu_client(asynchronous=False)
    monkeypatch.setattr(xla_client, "make_cpu_client", lambda asynchronous: client)
    np.testing.assert_allclose(weights(), expected, atol=1e-5)


@pytest.mark.parametrize("options", [{"xla_cpu_no_such_option": True}, {"xla_cpu_scheduler_type": "NO_SUCH_VALUE"}])
def test_options_that_xla_refuses_are_left_out(monkeypatch, options):
    expected = weights()
    monkeypatch.setattr(cpu_tuning, "_SEQUENTIAL", options)
    assert cpu_tuning.compiler_options(SMALL, packed=True) == {}
    np.testing.assert_allclose(weights(), expected, atol=1e-5)


@pytest.mark.parametrize("imported", [False, True])
def test_without_the_list_of_backends_a_fork_after_importing_jax_is_refused(monkeypatch, imported):
    with monkeypatch.context() as patch:
        monkeypatch.setattr(forks, "_jax_owner", None)
        patch.delitem(sys.modules, "jax._src.xla_bridge")
        if not imported:
            patch.delitem(sys.modules, "jax")
        forks._note_jax()
    assert forks._jax_owner == (os.getpid() if imported else None)
