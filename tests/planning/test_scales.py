"""Rare events and tiny right-hand sides, against answers that are worked out by hand."""

from fractions import Fraction

import numpy as np
import pytest
from enumeration import END, as_mdp
from scipy import sparse
from scipy.sparse.linalg import spsolve

import bellmark as bm
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.linalg.bicgstab import bicgstab

pytestmark = pytest.mark.filterwarnings("error")
RARE = Fraction(1, 10**12)


def assert_values(solution, exact):
    """The last term is for the rounding of the probabilities to floats."""
    largest = max(map(abs, exact.values()))
    assert solution.error_bound <= max(1e-6, 1.001e-9 * largest)
    for state, value in exact.items():
        assert abs(Fraction(solution.value(state)) - value) <= solution.error_bound + 1e-13 * largest


@pytest.mark.parametrize("length", [1, 3, 1000])
@pytest.mark.parametrize("cost", [1e-9, 1])
def test_a_loop_with_a_rare_exit_takes_a_million_million_laps(length, cost):
    """Only the last cell can be left, and one way out is twice as likely as the other."""
    model = {cell: {"on": [(1, cell + 1, -cost)]} for cell in range(length - 1)}
    exits = {"narrow": RARE, "wide": 2 * RARE}
    model[length - 1] = {name: [(chance, END, -cost), (1 - chance, 0, -cost)] for name, chance in exits.items()}
    solution = bm.solve(as_mdp(model, 1))
    assert_values(solution, {cell: -Fraction(cost) * (length / (2 * RARE) - cell) for cell in model})
    assert solution.policy[length - 1] == "wide"


@pytest.mark.parametrize("length", [1, 3, 1000])
def test_two_rare_endings_share_the_chance_between_them(length):
    """Each lap wins with the chance 3ε or ε, and loses with ε."""
    model = {cell: {"on": [(1, cell + 1, 0)]} for cell in range(length - 1)}
    model[length - 1] = {
        name: [(wins * RARE, END, 1), (RARE, END, 0), (1 - (wins + 1) * RARE, 0, 0)]
        for name, wins in (("even", 1), ("better", 3))
    }
    solution = bm.solve(as_mdp(model, 1))
    assert_values(solution, dict.fromkeys(model, Fraction(3, 4)))
    assert solution.policy[length - 1] == "better"


@pytest.mark.parametrize("gamma", [Fraction(63, 64), 1])
@pytest.mark.parametrize(("premium", "action"), [(Fraction(1, 2), "insure"), (2, "risk")])
def test_a_rare_disaster_is_weighed_at_its_expected_cost(premium, action, gamma):
    """Losing 1e12 with a chance of 1e-12 costs 1 a stage."""
    stages, model, exact = [*range(500), END], {}, {END: 0}
    for stage in reversed(range(500)):
        onward = stages[stage + 1]
        model[stage] = {"insure": [(1, onward, -premium)], "risk": [(RARE, END, -1 / RARE), (1 - RARE, onward, 0)]}
        exact[stage] = max(-premium + gamma * exact[onward], -1 + gamma * (1 - RARE) * exact[onward])
    solution = bm.solve(as_mdp(model, float(gamma)))
    assert_values(solution, exact)
    assert {solution.policy[stage] for stage in model} == {action}


def test_a_rare_failure_is_not_taken_for_a_sure_success():
    """Both ways go round 300 stages, 1,000 times on average. One risks ε of a prize of 1e12 at each."""
    laps, prize = Fraction(1, 1000), 10**12
    model = {
        stage: {name: [(risk, END, 0), (1 - risk, stage + 1, 0)] for name, risk in (("rash", 2 * RARE), ("wary", RARE))}
        for stage in range(300)
    }
    model[300] = {"finish": [(laps, END, prize), (1 - laps, 0, 0)]}
    last = laps * prize / (1 - (1 - laps) * (1 - RARE) ** 300)
    assert_values(bm.solve(as_mdp(model, 1)), {stage: last * (1 - RARE) ** (300 - stage) for stage in model})


def test_a_rare_fall_into_a_dead_end_is_infinitely_dear():
    short_cut = [(RARE, "pit", -1), (1 - RARE, END, -1)]
    model = {"fork": {"short": short_cut, "long": [(1, END, -1e9)]}, "ledge": {"short": short_cut}}
    solution = bm.solve(as_mdp(model | {"pit": {"wait": [(1, "pit", -1e-9)]}}, 1))
    assert (solution.value("fork"), solution.value("ledge"), solution.policy["fork"]) == (-1e9, -np.inf, "long")


def slow_lattice(gamma):
    """A walk in four dimensions, which is too well connected to eliminate, and ends only in one corner."""
    shape, rng = (6, 6, 6, 6), np.random.default_rng(0)
    cells, steps, size = np.indices(shape).reshape(4, -1), np.eye(4, dtype=int)[..., None], 6**4
    successors = np.transpose([np.ravel_multi_index(cells + step, shape, mode="clip") for step in (*steps, *-steps)])
    successors[0] = 0
    moves = sparse.csr_array((np.full(8 * size, 1 / 8), (np.arange(size).repeat(8), successors.ravel())))
    rewards = np.append(0, -rng.integers(1, 9, size - 1))
    exact = np.append(
        0, spsolve((sparse.eye_array(size) - gamma * moves)[1:, 1:].tocsc(), rewards[1:], "MMD_AT_PLUS_A")
    )

    def scaled(factor):
        return bm.MDP.from_pairs(np.arange(size), np.zeros(size, int), moves, factor * rewards, gamma=gamma)

    return scaled, rewards, exact


@pytest.fixture(scope="module", params=[0.9999, 1.0])
def lattice(request):
    return slow_lattice(request.param)


TINY = [1e-9, 1e-160, 1e-200, 1e-310, 5e-324]


@pytest.mark.parametrize("factor", [*TINY, 0, 1e200])
def test_krylov_steps_work_at_any_scale(lattice, factor):
    scaled, rewards, exact = lattice
    problem = SparseMDP.of(mdp := scaled(1), mdp.gamma)
    found, converged = bicgstab(problem, factor * rewards, 1e-10 * factor, 500, lambda: None)
    assert converged
    assert found == pytest.approx(factor * exact, rel=1e-7, abs=1e-323)


@pytest.mark.parametrize("factor", TINY[1:])
def test_a_right_hand_side_far_below_the_accuracy_needs_no_krylov_steps(lattice, factor):
    scaled, rewards, exact = lattice
    problem = SparseMDP.of(mdp := scaled(1), mdp.gamma)
    found, converged = bicgstab(problem, factor * rewards, 1e-6, 500, lambda: None)
    assert converged
    assert np.abs(found).max() <= 2 * factor * np.abs(exact).max()


@pytest.mark.parametrize("factor", TINY)
def test_tiny_rewards_on_a_hard_chain_are_solved_and_evaluated(lattice, factor):
    scaled, _, exact = lattice
    mdp = scaled(factor)
    for result in bm.solve(mdp), bm.evaluate(mdp, "uniform"):
        assert np.abs(result.values - factor * exact).max() <= result.error_bound + 1e-10 * factor * -exact.min()
        assert result.error_bound <= 1e-6
