"""Every route of the automatic method, on models of thousands of states whose exact values are known."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from products import (
    all_succeed,
    assert_solves,
    corridor,
    drawn,
    fair_walk,
    in_sequence,
    interleaved,
    planted,
    retries,
    ring,
    ruin,
    side_by_side,
)

import bellmark as bm
from bellmark.planning.methods import auto
from bellmark.planning.methods.topological import by_components

HASTY, PATIENT, VERY_PATIENT = Fraction(1, 16), Fraction(31, 32), Fraction(4095, 4096)
ONE_PASS, BY_COMPONENTS = "one backward pass", "policy iteration by components"
drawn = cache(drawn)


def stages(count, gamma):
    return corridor(count, gamma, one_way=True)


def among_stages(part):
    return in_sequence(*[stages(50, 1)] * 60, part, *[stages(50, 1)] * 60)


FAMILIES = {
    "acyclic, side by side": (
        ONE_PASS,
        lambda: side_by_side(stages(60, PATIENT), *(drawn(seed, PATIENT, acyclic=True) for seed in (0, 1))),
    ),
    "acyclic, interleaved": (ONE_PASS, lambda: interleaved(*(drawn(seed, 1, acyclic=True) for seed in range(5)))),
    "small cycles in sequence": (
        BY_COMPONENTS,
        lambda: in_sequence(*(part for seed in range(200) for part in (drawn(seed % 5, 1), stages(6, 1)))),
    ),
    "slow cycles": (BY_COMPONENTS, lambda: side_by_side(stages(50, VERY_PATIENT), ring(20, VERY_PATIENT))),
    "quickly fading cycles": (BY_COMPONENTS, lambda: side_by_side(stages(120, HASTY), ring(9, HASTY))),
    "chances that multiply": (BY_COMPONENTS, lambda: all_succeed(ruin(13), ruin(14), ruin(12))),
    "a tangle that is soon left": (BY_COMPONENTS, lambda: among_stages(planted(600, Fraction(4095, 4096)))),
    "a tangle that is seldom left": (BY_COMPONENTS, lambda: among_stages(planted(600, Fraction(1, 1024)))),
    "sure successes": ("graph search", lambda: all_succeed(retries(11), retries(12), retries(10))),
    "corridors, side by side": ("ordered sweeps", lambda: side_by_side(corridor(40, PATIENT), corridor(45, PATIENT))),
    "corridors, interleaved": ("ordered sweeps", lambda: interleaved(corridor(40, 1), corridor(45, 1))),
    "quickly mixing": ("modified policy iteration", lambda: side_by_side(*(drawn(seed, PATIENT) for seed in range(5)))),
    "quickly ending": ("modified policy iteration", lambda: planted(1200, Fraction(1, 4))),
    "rings": ("policy iteration", lambda: side_by_side(ring(40, VERY_PATIENT), ring(31, VERY_PATIENT))),
    "fair walks": ("policy iteration", lambda: interleaved(fair_walk(40), fair_walk(45))),
}
in_any_order = pytest.mark.parametrize("shuffled", [False, True], ids=["in order", "shuffled"])


@cache
def family(name, shuffled=False):
    return family(name).shuffled() if shuffled else FAMILIES[name][1]()


@in_any_order
@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_takes_its_route_to_the_exact_values(name, shuffled):
    part = family(name, shuffled)
    solution = bm.solve(part.mdp())
    assert_solves(part, solution)
    assert solution.method == FAMILIES[name][0]


@in_any_order
@pytest.mark.parametrize(
    ("name", "treatment"),
    [
        ("small cycles in sequence", "eliminated"),
        ("slow cycles", "eliminated"),
        ("chances that multiply", "eliminated"),
        ("quickly fading cycles", "swept"),
        ("a tangle that is soon left", "swept"),
        ("a tangle that is seldom left", "handed over"),
    ],
)
def test_each_component_is_treated_as_suits_it(name, treatment, shuffled, monkeypatch):
    """Each elimination begins a new round. A later call, if there is one, belongs to the proof."""
    treatments = []

    def watched(task, solve_whole, report):
        handed_over = []
        rounds = by_components(task, lambda part: handed_over.append(part) or solve_whole(part), report)
        treatments.append("handed over" if handed_over else "eliminated" if rounds > 1 else "swept")
        return rounds

    monkeypatch.setattr(auto, "by_components", watched)
    bm.solve(family(name, shuffled).mdp())
    assert treatments[0] == treatment


@pytest.mark.parametrize("factor", [1e-9, 1e-3, 1e6, 1e12])
@pytest.mark.parametrize("name", FAMILIES)
def test_scaling_the_rewards_scales_the_values_and_keeps_the_policy_optimal(name, factor):
    """The default tolerance would allow any answer at all for the smallest rewards, so it is scaled with them."""
    part = family(name).scaled(factor)
    solution = bm.solve(part.mdp(), tol=1e-6 * factor if factor < 1 else None)
    assert_solves(part, solution, rounding=1e-15)
    assert solution.error_bound <= 1e-6 * factor or factor > 1
    assert solution.method == FAMILIES[name][0]


@pytest.mark.parametrize("name", FAMILIES)
def test_rewards_below_the_default_tolerance_still_decide_the_policy(name):
    part = family(name).scaled(1e-9)
    solution, exact = bm.solve(part.mdp()), part.exact.astype(float)
    for values in solution.values, part.earned(solution):
        assert np.abs(values - exact).max() <= 2e-3 * np.abs(part.rewards[np.isfinite(part.rewards)]).max()
