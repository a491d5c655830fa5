"""What Gymnasium allows an environment to do, and our own environments on their way back in."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from learning_cases import STEADY, Scripted, tangle

import bellmark as bm
from bellmark.envs.verify_table import UnusableTableError
from bellmark.envs.wrappers import own_limit

AGENT = bm.QLearning(**STEADY)


def endless():
    return Scripted(lambda *_: (0, 1, False, False))


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (endless, None),
        (lambda: wrappers.TimeLimit(endless(), 12_000), 12_000),
        (lambda: wrappers.TimeLimit(gymnasium.make("CartPole-v1"), 900), 500),
        (lambda: wrappers.TimeLimit(bm.to_gymnasium(bm.world("cliff"), max_episode_steps=7), 900), 7),
        (lambda: gymnasium.make("CartPole-v1").unwrapped, None),
        (lambda: gymnasium.make_vec("CartPole-v1", 2), 500),
        (lambda: gymnasium.make_vec("CartPole-v1", 2, max_episode_steps=900), 900),
        (lambda: gymnasium.make_vec("CartPole-v1", 2, "sync", max_episode_steps=900), 900),
        (lambda: gymnasium.make_vec("CartPole-v1", 2, "sync", max_episode_steps=-1), None),
        (lambda: SyncVectorEnv([lambda: wrappers.TimeLimit(endless(), 12_000)] * 2), 12_000),
    ],
)
def test_the_limit_is_the_one_that_the_environment_enforces(make, limit):
    assert own_limit(make()) == limit


def test_a_long_episode_is_not_cut_short():
    env = wrappers.TimeLimit(endless(), 12_000)
    assert bm.learn(env, AGENT, episodes=1).steps == bm.evaluate(env, "uniform", episodes=1).mean == 12_000


def test_an_environment_without_its_registered_limit_is_made_again_without_it():
    run = bm.learn(gymnasium.make("FrozenLake-v1", max_episode_steps=-1), AGENT, steps=1)
    assert own_limit(run.problem()) is None


@pytest.mark.parametrize(
    ("space", "show"),
    [
        (spaces.Box(-1, 1, (2,), np.int8), lambda place: np.int8([place, -1])),
        (spaces.Box(-(2**63), 2**63 - 1, (1,), np.int64), lambda place: np.array([place])),
        (spaces.Dict(agent=spaces.Box(0, 1, (1, 2), int)), lambda place: {"agent": np.array([[place, 1]])}),
        (spaces.MultiDiscrete([2], np.int8, start=[126]), lambda place: np.int8([126 + place])),
    ],
)
def test_a_table_learns_from_arrays_of_whole_numbers(space, show):
    """Action 1 and then action 0 earn 1; anything else ends with nothing."""
    inner = Scripted(lambda place, action: (1, place * (1 - action), place == 1 or action == 0, False))
    run = bm.learn(wrappers.TransformObservation(inner, show, space), AGENT, steps=1000, gamma=0.5, rng=0)
    assert [run.predict(show(place))[0] for place in (0, 1)] == [1, 0]
    assert sorted(run.values)[-2:] == pytest.approx([0.5, 1])


class Counter(gymnasium.Env):
    """Writes each observation over the last, and gives a mask only at the start."""

    observation_space, action_space = spaces.Box(0, 100, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.count = np.zeros(1, np.float32)
        return self.count, {"action_mask": np.int8([0, 1])}

    def step(self, action):
        self.count += 1
        return self.count, 0.0, False, False, {}


def test_neither_an_observation_nor_a_mask_outlives_its_step():
    learner = bm.Learner(Counter(), "linear-sarsa", rng=0)
    updates = [learner.step(action) for action in [1] + [0] * 20]
    assert [(update.state, update.next_state) for update in updates] == [((n,), (n + 1,)) for n in range(21)]


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_masks_are_read_from_a_list_of_infos(mode):
    from bellmark.deep.stepping import VectorEnvStepper

    make = partial(Scripted, lambda state, _: (state + 1, 0, False, state == 1), mask=lambda state: [state % 2, 1])
    stepper = VectorEnvStepper(wrappers.vector.DictInfoToList(SyncVectorEnv([make], autoreset_mode=mode)), 99)
    moves = [stepper.step(lambda *_: 1) for _ in range(4)]
    assert [(move.before.mask[0], move.after.obs[0], move.after.mask[0]) for move in moves] == [
        (0, 1, 1),
        (1, 2, 0),
    ] * 2


def test_our_environments_give_back_their_models():
    mdp = tangle(amount="cost")
    again = bm.MDP.from_gymnasium(bm.to_gymnasium(mdp, max_episode_steps=7), gamma=0.5)
    assert again.to_frame().equals(mdp.to_frame())
    assert (again.gamma, again.max_episode_steps, again.start) == (0.5, 7, mdp.start)
    cliff = bm.MDP.from_gymnasium("bellmark/Cliff-v0", gamma=1)
    assert (bm.solve(cliff).start_value, cliff.max_episode_steps) == (pytest.approx(-13), 1000)
    chase = bm.world("cat-and-mouse")
    assert bm.MDP.from_gymnasium(bm.to_gymnasium(chase.simulator)).to_frame().equals(chase.to_frame())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wrappers.TransformReward(bm.to_gymnasium(bm.world("cliff")), abs), "has a wrapper"),
        (lambda: bm.to_gymnasium(bm.world("cliff"), observation="image"), "shows images"),
        (lambda: "bellmark/CatAndMouseLarge-v0", "cannot be listed"),
    ],
)
def test_an_environment_that_differs_from_its_model_is_not_imported(make, message):
    with pytest.raises(UnusableTableError, match=message):
        bm.MDP.from_gymnasium(make())
