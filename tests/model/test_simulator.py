from typing import NamedTuple

import numpy as np
import pytest

import bellmark as bm


class Gambler(NamedTuple):
    heads: float
    goal: int
    flaw: int = 0

    def reset(self, state, rng):
        state[0] = 1 + rng.integers(self.goal - 1)

    def allows(self, state, action):
        return action < min(state[0], self.goal - state[0])

    def toss(self, rng):
        while self.flaw == 1 and rng.chance(0.5):
            pass
        return rng.chance(self.heads)

    def step(self, state, action, rng):
        state[5 * (self.flaw == 2)] += (action + 1) * (1 if self.toss(rng) else -1)
        return 1.0 * (state[0] == self.goal), state[0] == 0 or state[0] == self.goal


def gambler(goal=100, flaw=0):
    return bm.Simulator(Gambler(0.4, goal, flaw), sizes=[goal + 1], actions=range(1, goal // 2 + 1), gamma=1)


@pytest.mark.parametrize("goal", [4, 100])
def test_listing_agrees_with_the_table(goal):
    listed, table = bm.solve(gambler(goal)), bm.solve(bm.world("gambler", target=goal))
    assert [listed.value((capital,)) for capital in range(goal + 1)] == pytest.approx(table.values, abs=1e-5)
    assert listed.start_value == pytest.approx(table.values[1:-1].mean(), abs=1e-5)


def test_an_unavailable_action_acts_as_the_first():
    env = bm.to_gymnasium(gambler(4))
    for seed in range(20):
        (capital,), info = env.reset(seed=seed)
        assert info["action_mask"].tolist() == [1, capital == 2]
        assert abs(env.step(1)[0][0] - capital) == 1 + (capital == 2)


def test_rules_need_no_fields():
    class Coin(NamedTuple):
        def reset(self, state, rng):
            pass

        def step(self, state, action, rng):
            return np.arange(4)[rng.integers(4)], True

    assert bm.solve(bm.Simulator(Coin(), sizes=[1], actions=1)).start_value == pytest.approx(1.5)


def test_refusals():
    with pytest.raises(bm.BellmarkError, match="draws over 64 times"):
        gambler(flaw=1).to_mdp()
    with pytest.raises(IndexError):
        gambler(flaw=2).to_mdp()
    with pytest.raises(bm.BellmarkError, match="too large to list"):
        gambler().to_mdp(max_states=50)
    with pytest.raises(bm.BellmarkError, match="is not a state"):
        bm.Simulator(Gambler(0.4, 10, 0), sizes=[5], actions=5).to_mdp()
    with pytest.raises(bm.BellmarkError, match="NamedTuple"):
        bm.Simulator(object(), sizes=[1], actions=1)


class Stall(NamedTuple):
    """It sells a random demand once, for `prices[demand]`, after a first toss that may close it for the day."""

    demand: np.ndarray
    prices: np.ndarray

    def reset(self, state, rng):
        state[0] = 0

    def step(self, state, action, rng):
        if rng.chance(0.25):
            return 0.0, True
        state[0] = rng.choice(self.demand)
        return self.prices[state[0]], True


def stall(demand, prices=(0, 10, 20, 30, 40), size=5):
    return bm.Simulator(Stall(np.array(demand, float), np.array(prices, float)), sizes=[size], actions=["sell"])


def test_a_choice_is_listed_exactly_and_sampled_alike():
    """What cannot happen is never given to the rules, where here it would be a mistake."""
    problem = stall([0, 0.2, 0, 0.8, 0], prices=(np.nan, 10, np.nan, 30, np.nan))
    assert problem.to_mdp().states == [(0,), (1,), (3,)]
    assert bm.solve(problem).start_value == pytest.approx(0.75 * (0.2 * 10 + 0.8 * 30))
    returns = bm.evaluate(problem, "uniform", episodes=20_000, rng=0).returns
    assert [np.mean(returns == paid) for paid in (0, 10, 30)] == pytest.approx([0.25, 0.15, 0.6], abs=0.015)


def test_a_choice_may_be_in_single_precision():
    assert bm.solve(stall(np.float32([0.1, 0.2, 0.7]))).start_value == pytest.approx(0.75 * 16)


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (lambda: stall([0.5, 0.4]), ": the probabilities for rng.choice sum to 0.9. Give"),
        (lambda: stall([1.5, -0.5]), ": the probabilities for rng.choice sum to 1 and include -0.5. Give"),
        (lambda: stall([np.nan, 1]), ": the probabilities for rng.choice sum to nan. Give"),
        (
            lambda: stall([0.5, 0, 0.5], size=2),
            ", rng.choice gave 2: (2,) is not a state, as state[0] must be from 0 to 1",
        ),
        (lambda: stall([0.5, 0.5], prices=(1, np.nan)), ", rng.choice gave 1: step returned nan. Return a finite"),
    ],
)
def test_a_mistake_in_the_rules_names_its_place(problem, words):
    with pytest.raises(bm.BellmarkError) as refusal:
        bm.solve(problem())
    assert str(refusal.value).startswith(f"State (0,), action 'sell', after rng.chance gave False{words}")


def test_an_index_out_of_bounds_names_its_place():
    with pytest.raises(IndexError, match=r"State \(0,\), action 'sell', after .* rng.choice gave 1: the rules read"):
        bm.solve(stall([0.5, 0.5], prices=[1]))


def test_sampling_refuses_probabilities_that_do_not_sum_to_1():
    with pytest.raises(bm.BellmarkError, match="do not sum to 1"):
        bm.evaluate(stall([0.5, 0.4]), "uniform", episodes=100, rng=0)
