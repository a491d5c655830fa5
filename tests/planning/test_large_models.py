"""Models past the size of enumeration, which take the fast paths, against policy iteration in plain NumPy."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import bellmark as bm
from bellmark._jit import compile
from bellmark.planning.core import sparse_mdp
from bellmark.worlds.maps import parse_map

SIZE = 400


def from_columns(successors, chances, rewards, gamma):
    states, actions, outcomes = successors.shape
    rows = np.repeat(np.arange(states * actions), outcomes)
    matrix = sparse.csr_array((chances.ravel(), (rows, successors.ravel())), shape=(states * actions, states))
    return bm.MDP.from_pairs(*np.divmod(np.arange(states * actions), actions), matrix, rewards.ravel(), gamma=gamma)


def family(name, seed, gamma, size=SIZE):
    rng = np.random.default_rng(seed)
    if name == "grid":
        cells = rng.choice([".", "#", "-20", "5"], (22, 22), p=[0.86, 0.12, 0.015, 0.005])
        cells[0, 0] = "30"
        settings = {"slip": rng.choice([0, 0.2, 0.6]), "reward_on": str(rng.choice(["action", "entry"]))}
        return parse_map("\n".join(map(" ".join, cells)), gamma=gamma, step_reward=-0.5, **settings)
    shape = (size, 3, int(rng.choice([2, 5, 9])))
    here = np.arange(size)[:, None, None]
    successors = {
        "random": rng.integers(size, size=shape),
        "band": np.clip(here + rng.integers(-3, 4, shape), 0, size - 1),
        "acyclic": np.minimum(here + rng.integers(0, 20, shape), size - 1),
        "ring": (here + rng.integers(1, 4, shape)) % size,
        "clusters": np.where(rng.random(shape) < 0.002, 0, here // 100 * 100) + rng.integers(100, size=shape),
    }[name]
    rewards = rng.normal(size=shape[:2]) if gamma < 1 else -rng.random(shape[:2])
    if gamma == 1 or seed % 2:
        successors[-1], rewards[-1] = size - 1, 0
        successors[::50, 0, 0] = size - 1
    names = rng.permutation(size) if seed % 3 == 0 else np.arange(size)
    order = np.argsort(names)
    return from_columns(names[successors][order], rng.dirichlet(np.ones(shape[2]), shape[:2]), rewards[order], gamma)


@pytest.mark.parametrize(
    ("build", "method"),
    [
        pytest.param(lambda: family("random", 0, 0.9, size=40), "policy iteration by components", id="small"),
        pytest.param(lambda: family("acyclic", 1, 1.0), "one backward pass", id="acyclic"),
        pytest.param(lambda: family("acyclic", 3, 0.99), "one backward pass", id="acyclic, in no order"),
        pytest.param(lambda: family("grid", 0, 0.99), "ordered sweeps", id="grid"),
        pytest.param(lambda: family("grid", 0, 1.0), "ordered sweeps", id="undiscounted grid"),
        pytest.param(lambda: bm.world("maze", size=41), "ordered sweeps", id="maze"),
        pytest.param(lambda: family("random", 0, 0.99), "modified policy iteration", id="quickly mixing"),
        pytest.param(lambda: family("band", 2, 0.999), "policy iteration", id="slowly mixing"),
        pytest.param(lambda: family("ring", 2, 0.999), "policy iteration", id="ring"),
    ],
)
def test_the_automatic_method_takes_the_route_that_suits_the_model(build, method):
    assert bm.solve(build()).method == method


def policy_values(mdp, choices, live):
    rows, size = mdp.outcomes(), len(mdp.states)
    taken = rows.action == choices[rows.state]
    moves = np.zeros((size, size))
    np.add.at(moves, (rows.state[taken], rows.next_state[taken]), (rows.probability * ~rows.terminated)[taken])
    rewards = np.bincount(rows.state[taken], (rows.probability * rows.reward)[taken], size)
    values = np.full(size, -np.inf)
    values[live] = np.linalg.solve((np.eye(size) - mdp.gamma * moves)[np.ix_(live, live)], rewards[live])
    return values


def improved(mdp, values):
    rows, q = mdp.outcomes(), np.where(mdp.available, 0.0, -np.inf)
    future = np.where(rows.terminated, 0.0, values[rows.next_state])
    np.add.at(q, (rows.state, rows.action), rows.probability * (rows.reward + mdp.gamma * future))
    return q.argmax(axis=1)


@pytest.mark.parametrize("gamma", [0.6, 0.95, 0.9995, 1])
@pytest.mark.parametrize("name", ["grid", "random", "band", "acyclic", "ring", "clusters"])
def test_values_and_policy_are_within_the_bound(name, gamma):
    for seed in range(12):
        mdp = family(name, seed, gamma)
        solution = bm.solve(mdp)
        live = np.isfinite(solution.values)
        optimum = earned = policy_values(mdp, solution.choices, live)
        for _ in range(3):
            optimum = policy_values(mdp, improved(mdp, optimum), live)
        assert solution.error_bound <= 1e-6
        assert np.abs(solution.values[live] - optimum[live]).max() <= solution.error_bound + 2e-9
        assert (optimum[live] - earned[live]).max() <= 2 * solution.error_bound + 2e-9
        evaluation = bm.evaluate(mdp, solution.policy)
        np.testing.assert_allclose(evaluation.values, earned, rtol=0, atol=evaluation.error_bound + 2e-9)


@pytest.mark.parametrize("method", ["value-iteration", "policy-iteration", "modified-policy-iteration"])
@pytest.mark.parametrize(("name", "gamma"), [("grid", 1), ("random", 0.95), ("band", 0.99), ("ring", 1)])
def test_named_methods_agree(name, gamma, method):
    mdp = family(name, 1, gamma)
    np.testing.assert_allclose(bm.solve(mdp, method=method).values, bm.solve(mdp).values, rtol=0, atol=2e-6)


@pytest.mark.parametrize("name", ["random", "ring", "clusters"])
def test_the_gain_is_the_limit_of_discounted_values(name):
    mdp = family(name, 2, 1 - 1e-7)
    if name == "clusters":  # each cluster reaches the first, but not the other way round
        with pytest.raises(bm.BellmarkError, match="depends on the start"):
            bm.solve(mdp, average=True)
    else:
        assert bm.solve(mdp, average=True).gain == pytest.approx(1e-7 * bm.solve(mdp).start_value, abs=1e-5)


@pytest.mark.parametrize("name", ["grid", "random", "band"])
def test_the_number_of_threads_changes_no_digit(name, monkeypatch):
    mdp = family(name, 1, 0.95)
    alone = bm.solve(mdp), bm.solve(mdp, horizon=5)
    monkeypatch.setattr(sparse_mdp, "_WORK_PER_THREAD", 100)
    monkeypatch.setattr(sparse_mdp, "thread_count", lambda: 3)
    for before, after in zip(alone, (bm.solve(mdp), bm.solve(mdp, horizon=5)), strict=True):
        assert np.array_equal(before.values, after.values)
        assert before.policy == after.policy


def start_value(mdp):
    return bm.solve(mdp).start_value


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_workers_can_solve():
    mdp = family("random", 2, 0.9, size=40_000)
    expected = start_value(mdp)
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(start_value, [mdp] * 3)) == [expected] * 3
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as workers:
        assert workers.submit(start_value, mdp).result(timeout=60) == expected


def test_a_cached_kernel_is_tied_to_all_kernel_sources():
    index = sparse_mdp._copy_outcomes._cache._cache_file
    bm.evaluate(family("band", 0, 0.9), "uniform")
    assert index._load_index()
    stamp = index._version
    assert stamp[1] == compile.library_digest()
    try:
        index._version = (stamp[0], "another digest")
        assert not index._load_index()
    finally:
        index._version = stamp
