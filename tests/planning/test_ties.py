"""At γ = 1 with no cost for a step, a policy could dawdle for ages and still be optimal. The one returned does not."""

from fractions import Fraction

import numpy as np
import pytest
from enumeration import END
from products import assert_solves, from_table
from scipy import sparse

import bellmark as bm
from bellmark.planning.graph import reachability
from bellmark.worlds.maps import parse_map

MOSTLY, SELDOM = Fraction(7, 8), Fraction(1, 8)


def slope(length, chance, names):
    """Every action is sure to reach the last cell, which wins with this chance. Drifting back takes 7ⁿ steps."""
    model = {}
    for cell in range(length):
        back = max(cell - 1, 0)
        actions = {
            "drift back": [(SELDOM, cell + 1, 0), (MOSTLY, back, 0)],
            "idle": [(1, cell, 0)],
            "head on": [(MOSTLY, cell + 1, 0), (SELDOM, back, 0)],
        }
        model[cell] = {name: actions[name] for name in names}
    model[length] = {"draw": [(chance, END, 1), (1 - chance, END, 0)]}
    return from_table(model, 1, dict.fromkeys(model, chance) | {END: 0})


def leaky_slope(length, chance, names):
    """The same, but the last cell only ends half of the time and else starts again, so that all is one component."""
    part = slope(length, chance, names)
    moves, rewards = part.moves[0].tolil(), part.rewards.copy()
    moves[length, [0, length + 1]], rewards[0, length] = 0.5, chance / 2
    return part._replace(moves=[moves.tocsr(), *part.moves[1:]], rewards=rewards)


def with_a_worse_and_a_better_ending(part):
    """Two more states, which no other leads to, so that the chance is neither the best nor the worst there is."""
    extra = sparse.csr_array(([1.0, 1.0], ([0, 1], [part.size + 1] * 2)), shape=(2, part.size + 2))
    moves = [sparse.vstack([extra, sparse.hstack([np.zeros((part.size, 2)), each])], "csr") for each in part.moves]
    rewards = np.hstack([np.tile([0.0, 1.0], (len(moves), 1)), part.rewards])
    return part._replace(moves=moves, rewards=rewards, exact=np.append([Fraction(0), Fraction(1)], part.exact))


@pytest.mark.parametrize("shuffled", [False, True], ids=["in order", "shuffled"])
@pytest.mark.parametrize("names", [("drift back", "head on"), ("idle", "head on", "drift back")], ids=["", "idling"])
@pytest.mark.parametrize("chance", [Fraction(1), Fraction(3, 8)], ids=["sure", "unsure"])
@pytest.mark.parametrize("length", [12, 300])
@pytest.mark.parametrize("build", [slope, leaky_slope])
def test_where_all_actions_tie_the_policy_heads_for_the_end(build, length, chance, names, shuffled):
    """Heading on gains 3/4 of a cell a step, and the leaky slope is climbed twice on average."""
    part = with_a_worse_and_a_better_ending(build(length, chance, names))
    part = part.shuffled() if shuffled else part
    solution = bm.solve(part.mdp())
    assert_solves(part, solution)
    steps = part.earned(solution, each_step=1.0)
    assert length <= steps.max() <= 3 * (length + 1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("slip", [0.2, 2 / 3])
@pytest.mark.parametrize("holes", [0.1, 0.2])
def test_a_large_frozen_lake_is_proved_and_its_policy_earns_the_values(holes, slip, seed):
    cells = np.random.default_rng(seed).choice(["F", "H"], (45, 45), p=[1 - holes, holes])
    cells[:2, :2] = cells[-2:, -2:] = "F"
    cells[0, 0], cells[-1, -1] = "S", "G"
    lake = parse_map("\n".join(map("".join, cells)), gamma=1, slip=slip)
    solution = bm.solve(lake)
    evaluation = bm.evaluate(lake, solution.policy)
    assert max(solution.error_bound, evaluation.error_bound) <= 1e-6
    assert np.abs(evaluation.values - solution.values).max() <= solution.error_bound + evaluation.error_bound

    # Values that no backup raises, and that are at least 0, are at least the optimum.
    rows, q = lake.outcomes(), np.zeros(lake.available.shape)
    future = np.where(rows.terminated, 0.0, solution.values[rows.next_state])
    np.add.at(q, (rows.state, rows.action), rows.probability * (rows.reward + future))
    assert np.abs(q.max(axis=1) - solution.values).max() <= 2 * solution.error_bound + 1e-15
    assert solution.start_value > 0


def lake_with_prize(side, holes, slip, seed, prize):
    cells = np.random.default_rng(seed).choice(["F", "H"], (side, side), p=[1 - holes, holes]).astype(object)
    cells[:2, :2] = cells[-2:, -2:] = "F"
    cells[0, 0], cells[-1, -1] = "S", "G"
    frame = parse_map("\n".join(map("".join, cells)), gamma=1, slip=slip).to_frame()
    return bm.MDP.from_frame(frame.assign(reward=prize * frame["reward"]), gamma=1)


@pytest.mark.parametrize("prize", [1e-9, 1e12])
@pytest.mark.parametrize("lake", [(19, 0.12, 0.2, 14), (35, 0.12, 0.03, 5), (38, 0.07, 0.667, 59)])
def test_the_size_of_the_prize_only_scales_a_lake(lake, prize):
    unit, scaled = bm.solve(lake_with_prize(*lake, 1.0)), bm.solve(lake_with_prize(*lake, prize))
    assert np.abs(scaled.values - prize * unit.values).max() <= scaled.error_bound + prize * unit.error_bound
    assert scaled.error_bound <= max(1e-6, 1e-9 * prize)


def test_a_ladder_of_free_cycles_takes_few_searches(monkeypatch):
    """Each rung can idle between its two ends, or toss a coin to win or to drop a rung. Below the last all is lost."""

    def outcomes(state, action):
        rung, end = state
        if action == "idle":
            return [(1, (rung, 1 - end), 0)]
        return [(0.5, "won", 1, True), (0.5, (rung - 1, 0), 0, rung == 1)]

    searches, search = [], reachability.steps_to
    monkeypatch.setattr(reachability, "steps_to", lambda *given: searches.append(1) or search(*given))
    solution = bm.solve(bm.MDP.from_function((40, 0), ["idle", "toss"], outcomes, gamma=1))
    for rung in range(1, 41):
        assert abs(solution.value((rung, 0)) - (1 - 0.5**rung)) <= solution.error_bound
    assert 0 < len(searches) < 12
