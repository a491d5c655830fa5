import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Discrete

import bellmark as bm
from bellmark.envs.verify_table import UnusableTableError


def lake():
    return gym.make("FrozenLake8x8-v1")


class Coin(gym.Env):
    """Its table promises a fair coin. It keeps no state in `s`, and draws from the global generator."""

    observation_space, action_space = Discrete(2, start=1), Discrete(1)

    def __init__(self, heads=0.5):
        self.heads = heads
        self.P = {state: [[(0.5, 1, 0, False), (0.5, 2, 1, True)]] for state in (1, 2)}

    def reset(self, *, seed=None, options=None):
        return 1, {}

    def step(self, action):
        won = random.random() < self.heads
        return 1 + won, float(won), won, False, {}


def test_taxi_honours_termination_and_keeps_its_start_and_limit():
    taxi = next(name for name in gym.registry if name.startswith("Taxi"))
    mdp = bm.MDP.from_gymnasium(taxi)
    assert (len(mdp.start), mdp.max_episode_steps, mdp.available.all()) == (300, 200, True)
    assert bm.solve(mdp).start_value == pytest.approx(6.327, abs=5e-4)
    with pytest.raises(UnusableTableError, match="fickle"):
        bm.MDP.from_gymnasium(gym.make(taxi, fickle_passenger=True))


def test_frozen_lake_adds_up_repeated_successors():
    mdp = bm.MDP.from_gymnasium(gym.make("FrozenLake-v1", max_episode_steps=7), gamma=1)
    assert (mdp.states, mdp.actions, mdp.max_episode_steps) == (range(16), range(4), 7)
    assert mdp.dynamics.probability[: mdp.dynamics.first_outcome[1]] == pytest.approx([2 / 3, 1 / 3])
    assert bm.solve(mdp).start_value == pytest.approx(14 / 17)


def test_a_successor_with_two_rewards_stays_two_outcomes():
    frame = bm.MDP.from_gymnasium("CliffWalkingSlippery-v1").to_frame()
    assert sorted(frame.query("state == 36 and action == 0 and next_state == 36")["reward"]) == [-100, -1]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.TransformReward(env, lambda reward: 2 * reward),  # random play never meets the goal
        lambda env: wrappers.TransformAction(env, lambda action: (action + 1) % 4, None),
        lambda env: wrappers.TransformObservation(env, lambda state: 61 if state == 62 else state, None),
        lambda env: wrappers.StickyAction(env, 0.1),
        wrappers.FlattenObservation,
    ],
)
def test_a_wrapper_that_changes_steps_is_refused(wrap):
    with pytest.raises(UnusableTableError, match="FrozenLake8x8-v1"):
        bm.MDP.from_gymnasium(wrap(lake()))


def test_wrappers_that_change_nothing_are_accepted():
    env = wrappers.RecordEpisodeStatistics(wrappers.ClipReward(wrappers.Autoreset(lake()), 0, 1))
    assert len(bm.MDP.from_gymnasium(env).states) == 64
    assert env.episode_count == 0


def test_the_callers_environment_is_left_alone():
    used, untouched = lake(), lake()
    for env in (used, untouched):
        env.reset(seed=3)
        env.step(2)
    table = used.unwrapped.P
    bm.MDP.from_gymnasium(used)
    assert used.unwrapped.P is table
    assert [used.step(1)[:4] for _ in range(250)] == [untouched.step(1)[:4] for _ in range(250)]


def test_a_handwritten_environment():
    before = random.getstate(), np.random.get_state()[1].tolist()
    mdp = bm.MDP.from_gymnasium(Coin(), gamma=0.5)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    assert (mdp.states, mdp.start, mdp.max_episode_steps) == ([1, 2], {1: 1.0}, None)
    assert bm.solve(mdp).start_value == pytest.approx(2 / 3)
    with pytest.raises(UnusableTableError, match="other probabilities"):
        bm.MDP.from_gymnasium(Coin(heads=0.7))


def test_a_missing_or_broken_table_is_refused():
    with pytest.raises(UnusableTableError, match="no table"):
        bm.MDP.from_gymnasium("Blackjack-v1")
    broken = Coin()
    broken.P[2] = [[(1, 9, 0, False)]]
    with pytest.raises(UnusableTableError, match=r"P\[2\]\[0\]"):
        bm.MDP.from_gymnasium(broken)
    with pytest.raises(bm.BellmarkError, match="Did you mean"):
        bm.MDP.from_gymnasium("FrozenLak-v1")
