"""Each way of evaluating a policy against SciPy's direct solver, on chains shaped to call for it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve

import bellmark as bm
from bellmark.planning.core.bellman import alternate_sweeps
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.linalg import policy_system
from bellmark.planning.linalg.bicgstab import bicgstab


def chain(successors, gamma, seed=0):
    """A model with one action, its matrix I − γP, and its rewards."""
    rng, (size, fan) = np.random.default_rng(seed), successors.shape
    entries = rng.dirichlet(np.ones(fan), size).ravel(), (np.arange(size).repeat(fan), successors.ravel())
    moves, rewards = sparse.csr_array(entries, shape=(size, size)), rng.normal(size=size)
    mdp = bm.MDP.from_pairs(np.arange(size), np.zeros(size, int), moves, rewards, gamma=gamma)
    return SparseMDP.of(mdp, gamma), (sparse.eye_array(size) - gamma * moves).tocsc(), rewards


def lattice(*shape):
    cells, steps = np.indices(shape).reshape(len(shape), -1), np.eye(len(shape), dtype=int)[..., None]
    return np.transpose([np.ravel_multi_index(cells + step, shape, mode="clip") for step in (*steps, *-steps)])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from([1, 2, 30, 210, 400]), min_size=1, max_size=6), st.sampled_from([0.5, 0.999]))
def test_groups_of_all_sizes_that_lead_into_each_other(sizes, gamma):
    rng, ends = np.random.default_rng(sizes), np.cumsum(sizes)
    within = (ends - sizes).repeat(sizes)[:, None] + rng.integers(np.repeat(sizes, sizes)[:, None], size=(ends[-1], 3))
    successors = np.column_stack([within, rng.integers(ends.repeat(sizes))])
    names = rng.permutation(ends[-1])
    problem, matrix, rewards = chain(names[successors][np.argsort(names)], gamma)
    found = policy_system.LinearSystems(problem).solve(np.arange(ends[-1]), rewards, 1e-12)
    assert found == pytest.approx(spsolve(matrix, rewards), abs=1e-6)


@pytest.mark.parametrize("shape", [(500,), (30, 30), (9, 9, 9)])
def test_krylov_steps_converge_or_say_that_they_did_not(shape):
    problem, matrix, rewards = chain(lattice(*shape), 0.99)
    found, converged = bicgstab(problem, rewards, 1e-11, 500, lambda: None)
    assert converged
    assert found == pytest.approx(spsolve(matrix, rewards), abs=1e-7)
    assert not bicgstab(problem, rewards, 1e-11, 2, lambda: None)[1]


def test_a_lattice_in_three_dimensions_is_not_factored(monkeypatch):
    """That would take minutes at 100,000 states."""
    monkeypatch.setattr("scipy.sparse.linalg.splu", None)
    problem, matrix, rewards = chain(lattice(24, 24, 24), 0.99999)
    found = policy_system.LinearSystems(problem).solve(np.arange(24**3), rewards, 1e-9)
    assert np.abs(matrix @ found - rewards).max() < 1e-6


@pytest.mark.parametrize("gamma", [0.9, 0.9999])
def test_a_prize_that_sends_the_agent_back_is_found_in_a_few_rounds(gamma):
    """On a 40×40 board the far corner is 78 moves away, and a lap takes 79."""
    successors, rewards = lattice(40, 40), np.zeros((1600, 4))
    successors[-1], rewards[-1] = 0, 10
    moves = sparse.csr_array((np.ones(6400), (np.arange(6400), successors.ravel())))
    solution = bm.solve(bm.MDP.from_pairs(*np.divmod(np.arange(6400), 4), moves, rewards.ravel(), gamma=gamma))
    assert abs(solution.values[0] - 10 * gamma**78 / (1 - gamma**79)) <= solution.error_bound + 1e-10
    assert solution.iterations < 20


def test_the_digits_do_not_depend_on_the_threads_of_blas():
    script = (
        "from test_linear_systems import *; problem, _, rewards = chain(lattice(24, 24, 24), 0.999);"
        "print(bicgstab(problem, rewards, 1e-9, 99, int)[0].tobytes().hex())"
    )

    def digits(threads):
        variables = os.environ | {"OPENBLAS_NUM_THREADS": threads}
        return subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent, env=variables)

    assert digits("1") == digits("2")


def test_sweeps_pass_over_a_pair_that_stays_put_and_pays():
    """The proof at γ = 1 adds a little to every reward, which can turn a tiny cost of waiting into such a pair."""
    mdp = bm.MDP.from_pairs([0, 1, 2], [0, 0, 0], np.eye(3)[[0, 2, 2]], [1e-20, 3.0, 0.0], gamma=1)
    problem = SparseMDP.of(mdp, 1.0)
    alternate_sweeps(problem, values := problem.padded(), 1)
    assert values[:3].tolist() == [0, 3, 0]
