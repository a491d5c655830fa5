"""Lazy imports: ours stay lazy, and those in users' code are followed."""

import importlib
import subprocess
import sys

import pytest

import bellmark as bm
from bellmark._jit.tuple_methods import jit_user
from bellmark.agents.registry import as_agent
from bellmark.studies.fingerprints import fingerprint

HELPERS = """
PRIZE = 3.0

def scaled(agent):
    return agent.caution
"""
OWN_CODE = """
from typing import NamedTuple
lazy from own_helpers import PRIZE, scaled

import bellmark as bm

class Walk(NamedTuple):
    def reset(self, state, rng):
        state[0] = 0

    def step(self, state, action, rng):
        state[0] = 1
        return PRIZE, True

class Careful(bm.QLearning):
    caution: float = 0.5

    def target(self, step):
        return scaled(self)

def prize():
    return PRIZE
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    if sys.version_info < (3, 15):
        pytest.skip("lazy import is new in Python 3.15")
    (tmp_path / "own_helpers.py").write_text(HELPERS)
    (tmp_path / "own_code.py").write_text(OWN_CODE)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("own_code")
    for name in ("own_code", "own_helpers"):
        sys.modules.pop(name, None)


def test_checking_arguments_loads_nothing_that_only_annotations_name():
    code = "import sys, bellmark as bm; bm.evaluate(bm.world('lecture'), 'uniform'); bm.learn; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pandas", "gymnasium", "matplotlib", "jax"}.isdisjoint(loaded)


def test_a_fingerprint_is_the_same_before_and_after_a_lazy_import(own):
    before = fingerprint(own.prize)
    assert own.prize() == 3
    assert fingerprint(own.prize) == before


def test_a_setting_that_a_lazily_imported_function_reads_is_used(own):
    assert as_agent(own.Careful()).caution == 0.5


def test_a_simulator_compiles_with_a_lazily_imported_name(own):
    walk = bm.Simulator(own.Walk(), sizes=[2], actions=1, gamma=0.9)
    assert bm.learn(walk, bm.QLearning(1.0), steps=5, rng=0).q.max() == 3


def test_a_function_compiles_with_a_lazily_imported_name(own):
    assert jit_user(own.prize)() == 3
