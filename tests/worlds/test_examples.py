"""Sutton and Barto is Reinforcement Learning: An Introduction, 2nd edition."""

from typing import get_args

import numpy as np
import pytest
from scipy.stats import poisson

import bellmark as bm
from bellmark.worlds.registry import WORLDS, ExampleName, GridName


def test_the_names_that_are_typed_as_models_are_all_but_cat_and_mouse():
    assert {*get_args(GridName), *get_args(ExampleName)} == {name for name in WORLDS if "mouse" not in name}


def test_lecture():
    solution = bm.solve(bm.world("lecture"))
    cells = [(0, 2), (0, 3), (2, 2), (2, 3), (3, 0)]
    assert [solution.value(cell) for cell in cells] == pytest.approx([52.915, 82.156, 38.097, 80.691, 19.196], abs=5e-4)
    assert (solution.mdp.start, solution.policy[2, 0]) == ({(3, 0): 1.0}, "east")


def test_six_rooms():
    mdp = bm.world("six-rooms")
    assert (mdp.states, mdp.actions) == (["s1", "s2", "s3", "s4", "s5", "s6"], ["north", "east", "south", "west"])
    assert mdp.available.sum(axis=1).tolist() == [2, 3, 2, 2, 0, 2]
    clockwise = {"s1": "east", "s2": "east", "s3": "south", "s4": "west", "s6": "north"}
    assert bm.evaluate(mdp, clockwise).values[:4] == pytest.approx([5.12, 6.4, 8, 10])
    assert bm.solve(mdp).start_value == pytest.approx(8)


def test_four_by_three():
    """Russell and Norvig, Artificial Intelligence: A Modern Approach, 3rd edition, figure 17.3."""
    published = [0.812, 0.868, 0.918, 1, 0.762, 0.660, -1, 0.705, 0.655, 0.611, 0.388]
    assert bm.solve(bm.world("four-by-three")).values == pytest.approx(published, abs=5e-4)


def test_cliff():
    """Sutton and Barto, example 6.6: 13 steps along the edge, and a fall costs 100 and a fresh start."""
    solution = bm.solve(bm.world("cliff"))
    assert solution.start_value == pytest.approx(-13)
    assert solution.q[solution.mdp.states.index((2, 5))] == pytest.approx([-9, -7, -113, -9])


def test_a_slip_off_the_cliff_differs_from_staying_put():
    frame = bm.world("cliff", slip=0.2).to_frame()
    south = frame[frame["state"].isin([(3, 0)]) & (frame["action"] == "south")]
    assert dict(zip(south["reward"], south["probability"], strict=True)) == pytest.approx({-1: 0.9, -100: 0.1})
    assert set(south["next_state"]) == {(3, 0)}


def test_windy():
    """Sutton and Barto, example 6.5: the shortest episode has 15 steps."""
    assert bm.solve(bm.world("windy")).start_value == pytest.approx(-15)


def test_random_walk():
    """Sutton and Barto, examples 6.2 and 7.1."""
    five = bm.solve(bm.world("random-walk"))
    assert [five.value(state) for state in "ABCDE"] == pytest.approx(np.arange(1, 6) / 6)
    assert five.mdp.start == {"C": 1.0}
    nineteen = bm.solve(bm.world("random-walk", size=19, left_reward=-1))
    assert nineteen.values[1:-1] == pytest.approx(np.arange(-9, 10) / 10, abs=1e-6)


def test_gambler():
    """Sutton and Barto, example 4.3. Bold play is best: 25 needs two wins, and 75 wins at once or from 50."""
    solution = bm.solve(bm.world("gambler"))
    assert solution.values[[25, 50, 75]] == pytest.approx([0.16, 0.4, 0.4 + 0.6 * 0.4])
    assert (solution.best_actions(50), solution.best_actions(51)) == ([50], [1, 49])


def test_maximization_bias():
    """Sutton and Barto, example 6.7: left is worth −0.1, under noise of variance 1."""
    mdp = bm.world("maximization-bias")
    assert bm.solve(mdp).q[0, :2] == pytest.approx([-0.1, 0])
    bet = mdp.to_frame().query("action == 'bet 3'")
    assert bet["probability"] @ (bet["reward"] + 0.1) ** 2 == pytest.approx(1)


def test_car_rental():
    """Sutton and Barto, example 4.2: the corners of the last policy in figure 4.2, and its lowest value, about 420."""
    solution = bm.solve(bm.world("car-rental"))
    corners = [(0, 0), (20, 0), (0, 20), (20, 20)]
    assert [solution.policy[state] for state in corners] == [0, 5, -4, 0]
    assert solution.value((0, 0)) == pytest.approx(420, abs=2)


def test_a_day_of_car_rental():
    frame = bm.world("car-rental", max_cars=1).to_frame()
    day = frame[frame["state"].isin([(1, 0)]) & (frame["action"] == 1)].set_index("next_state")
    rented = poisson.sf(0, 4)
    assert day["reward"].to_numpy() == pytest.approx(10 * rented - 2)
    assert day["probability"].to_dict()[0, 0] == pytest.approx(poisson.pmf(0, 3) * rented * poisson.pmf(0, 2))


@pytest.mark.parametrize("name", [name for name in WORLDS if not name.startswith("cat-and-mouse")])
def test_every_world_takes_a_discount_and_a_start(name):
    other = bm.world(name).states[1]
    mdp = bm.world(name, gamma=0.5, start=other)
    assert (mdp.gamma, mdp.start) == (0.5, {other: 1.0})


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("maximisation-bias", {}, "Did you mean 'maximization-bias'"),
        ("lecture", {"slips": 0.1}, "no setting 'slips'. Did you mean 'slip'"),
        ("gambler", {"heads": 1.5}, "heads is 1.5"),
        ("gambler", {"target": 10**9}, "from 2 to 1,000"),
        ("cliff", {"start": (3, 4)}, "not an open cell"),
    ],
)
def test_refusals(name, settings, message):
    with pytest.raises(bm.BellmarkError, match=message):
        bm.world(name, **settings)
