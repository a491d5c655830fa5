"""Every copy of an environment is the one that the user holds."""

import pickle
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.utils import EzPickle

import bellmark as bm
from bellmark._util.env_copies import copied
from bellmark.deep.stepping import EnvStepper, VectorEnvStepper
from bellmark.studies import workers
from bellmark.studies.fingerprints import fingerprint


class Tunable(gymnasium.Env, EzPickle):
    action_space = observation_space = gymnasium.spaces.Discrete(1)

    def __init__(self, render_mode=None):
        EzPickle.__init__(self, render_mode)
        self.metadata, self.render_mode, self.pay = {"render_modes": ["human", "rgb_array"]}, render_mode, 1.0

    def reset(self, *, seed=None, options=None):
        assert self.render_mode != "human"
        return 0, {}

    def step(self, action):
        return 0, self.pay, True, False, {}


class Engine:
    def __init__(self):
        self.lock, self.gravity, self.state_dict = threading.Lock(), 1.0, np.zeros(2)


class Physical(Tunable):
    """As Box2D, MuJoCo and ALE: with parts that cannot be copied, from the constructor and from reset."""

    def __init__(self, render_mode=None):
        super().__init__(render_mode)
        self.engine, self.body = Engine(), None
        self.view = self.engine.state_dict[:1]

    def reset(self, *, seed=None, options=None):
        self.body = Engine()
        return super().reset()

    def step(self, action):
        return 0, self.pay * self.engine.gravity, True, False, {}


def tuned(kind, pay=5.0):
    env = kind("human")
    env.pay = pay
    return gymnasium.wrappers.TransformReward(gymnasium.wrappers.TimeLimit(env, 9), lambda reward: reward + 1)


@pytest.mark.parametrize("kind", [Tunable, Physical])
def test_a_study_runs_what_it_was_given_here_and_elsewhere(kind):
    env = tuned(kind)
    study = bm.compare(env, "q-learning", steps=50, seeds=2, workers=1)
    assert study.to_frame()["return"].tolist() == [6, 6]
    sent = pickle.loads(workers.packed(study.plan)).problems["problem"].source
    sent.reset()
    assert (sent.step(0)[1], sent.render_mode, env.render_mode) == (6, None, "human")
    assert fingerprint(env) == fingerprint(tuned(kind)) != fingerprint(tuned(kind, 4.0))


@pytest.mark.parametrize("kind", [Tunable, Physical])
def test_a_network_is_evaluated_on_what_it_learns_on(kind):
    single, many = (
        EnvStepper(tuned(kind), 9),
        VectorEnvStepper(gymnasium.vector.SyncVectorEnv([lambda: tuned(kind)] * 2), 9),
    )
    for each in (single, many):
        assert (copy := each.eval_copy()) is not each
        assert copy.step(lambda *_: 0).reward == 6


def test_an_engine_is_made_anew_with_its_settings():
    env = Physical()
    env.reset()
    env.engine.gravity = 3.0
    copy = copied(env)
    assert copy.step(0)[1] == 3
    assert copy.engine.lock is not env.engine.lock
    assert np.shares_memory(copy.view, copy.engine.state_dict)


def test_pictures_stay_and_windows_go():
    assert copied(Tunable("rgb_array")).render_mode == "rgb_array"
    assert copied(gymnasium.make("FrozenLake-v1", render_mode="human")).render_mode is None


@pytest.mark.parametrize("env", [Tunable(), gymnasium.make("Blackjack-v1")])
def test_a_part_that_no_copy_can_have_is_refused(env):
    env.unwrapped.link = threading.Lock()
    with pytest.raises(bm.BellmarkError, match=r"cannot be copied .*(link|lock)"):
        bm.compare(env, steps=10)


@pytest.mark.parametrize("world", ["lecture", "cat-and-mouse-large"])
def test_our_own_environments_are_copied_in_mid_episode(world):
    env = bm.to_gymnasium(bm.world(world))
    env.reset(seed=0)
    env.step(1)
    copy = copied(env)
    assert copy.unwrapped.problem is env.unwrapped.problem
    np.testing.assert_equal([copy.step(1)[:2] for _ in range(2)], [env.step(1)[:2] for _ in range(2)])
