"""Stepped environments, replays without a model, `predict`, and sampled evaluation."""

import itertools

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from learning_cases import STEADY, Scripted, same_memory, table, tangle
from scipy import stats

import bellmark as bm
from bellmark.envs.adapters import ModelEnv

AGENT = bm.QLearning(**STEADY)


@pytest.mark.parametrize(("ending", "value"), [((True, False), 1), ((False, True), 2), ((True, True), 1)])
def test_truncation_bootstraps_and_termination_does_not(ending, value):
    run = bm.learn(Scripted(lambda *_: (0, 1, *ending)), AGENT, steps=2000, gamma=0.5, rng=0)
    assert run.q[0] == pytest.approx([value, value])
    assert (run.episodes, run.gap) == (2000, None)


def test_a_problem_that_never_ends_has_a_limit():
    run = bm.learn(table([("a", "stay", "a", 1, 1)], 0.5), AGENT, episodes=2)
    assert (run.steps, run.value("a")) == (2 * run.max_episode_steps, pytest.approx(2))
    endless = Scripted(lambda *_: (0, 1, False, False))
    assert bm.learn(endless, AGENT, episodes=1).steps == 10_000
    assert bm.learn(endless, AGENT, episodes=2, max_episode_steps=7).returns.tolist() == [7, 7]


def test_masked_actions_are_never_taken_and_never_enter_a_maximum():
    env = Scripted(lambda state, _: (state + 1, -1, state == 1, False), mask=lambda state: [state == 0, 1])
    run = bm.learn(env, AGENT, steps=2000, gamma=0.5, rng=0)
    assert set(env.taken) == {(0, 0), (0, 1), (1, 1)}
    np.testing.assert_allclose(run.q[:2], [[-1.5, -1.5], [np.nan, -1]])
    assert run.policy[1] == run.predict(1)[0] == 1


def test_a_stepped_model_is_learned_too():
    mdp = tangle()
    run = bm.learn(ModelEnv(mdp), bm.QLearning("harmonic(1, 0, 10, visit)", epsilon=1), steps=20_000, gamma=0.9, rng=0)
    reached = run.visits > 300
    assert reached.sum() > 8
    np.testing.assert_allclose(run.q[reached], bm.solve(mdp).q[reached], atol=0.3)


def test_spaces_need_not_start_at_zero():
    env = Scripted(
        lambda _, action: (6, action, True, False), spaces.Discrete(2, start=5), spaces.Discrete(3, start=-1), 5
    )
    run = bm.learn(env, AGENT, steps=500, rng=0, record=True)
    assert run.policy[5] == run.predict(5)[0] == 1
    assert run.log["reward"].tolist() == run.log["action"].tolist()


@pytest.mark.parametrize(
    ("space", "observation", "label"),
    [
        (spaces.MultiDiscrete([3, 4], start=[1, 1]), np.array([3, 4]), (3, 4)),
        (spaces.MultiDiscrete([[2, 2], [2, 3]]), np.array([[0, 1], [1, 2]]), ((0, 1), (1, 2))),
        (spaces.MultiBinary(2), np.array([1, 0], np.int8), (1, 0)),
        (spaces.Dict(b=spaces.Discrete(2), a=spaces.MultiBinary(2)), {"b": 1, "a": np.array([0, 1])}, ((0, 1), 1)),
    ],
)
def test_compound_observations(space, observation, label):
    env = Scripted(lambda _, action: (observation, action, True, False), space, start=observation)
    run = bm.learn(env, AGENT, steps=200, rng=0)
    assert run.policy[label] == run.predict(observation)[0] == bm.evaluate(env, run, episodes=2).mean == 1
    assert np.ndim(run.predict(observation)[0]) == 0


def test_a_policy_is_evaluated_in_an_environment():
    env = Scripted(lambda state, action: (state + 1, 1 + action, state == 1, False))
    assert bm.learn(env, bm.TD(policy={0: 1, 1: 0}, learning_rate=1), episodes=3, gamma=0.5).values.tolist() == [
        2.5,
        1,
        0,
    ]
    with pytest.raises(bm.BellmarkError, match="no action for state 1"):
        bm.learn(env, bm.TD(policy={0: 1}), episodes=3)


def test_blackjack(tmp_path):
    agent = bm.QLearning("harmonic(1, 0, 1, visit)", epsilon=0.5)
    run = bm.learn(gymnasium.make("Blackjack-v1"), agent, steps=15_000, gamma=1, rng=0)
    assert [run.policy[20, dealer, 0] for dealer in range(2, 11)] == [0] * 9
    assert run.predict((20, 10, 0))[0] == 0
    assert run.predict((np.array([20, 9]), np.array([10, 10]), np.array([0, 0])))[0].tolist() == [0, 1]
    random = bm.evaluate(run.problem(), "uniform", episodes=1000, rng=0)
    assert bm.evaluate(run.problem(), run, episodes=1000, rng=0).interval[0] > random.interval[1]

    bm.save(run, tmp_path / "run.npz")
    loaded = bm.load(tmp_path / "run.npz")
    assert loaded.policy == run.policy
    same_memory(bm.resume(loaded, steps=200), bm.resume(run, gymnasium.make("Blackjack-v1"), steps=200))


def test_watching_an_environment_changes_nothing():
    learner = bm.Learner(gymnasium.make("Blackjack-v1"), AGENT, rng=0, record=True)
    states = [(learner.state, learner.step().state) for _ in range(40)]
    assert all(before == reported for before, reported in states)
    run = learner.run(300)
    assert run.log["state"].tolist()[:40] == [state for state, _ in states]
    same_memory(run, bm.learn(gymnasium.make("Blackjack-v1"), AGENT, steps=340, rng=0))


@pytest.mark.parametrize("agent", [bm.QLearning(1, epsilon=1), bm.ModelBased(epsilon=1)], ids=lambda agent: agent.name)
def test_a_vast_tuple_space_grows_as_it_is_seen(agent, tmp_path):
    def respond(state, action):
        return (state[0] + 1, int(action)), action, state[0] == 149, False

    env = Scripted(respond, spaces.Tuple([spaces.Discrete(10**6)] * 2), start=(0, 0))
    bm.save(bm.learn(env, agent, steps=100, gamma=0.5, rng=0), tmp_path / "run.npz")
    run = bm.resume(bm.load(tmp_path / "run.npz"), env, steps=6000)
    assert (len(run.states), run.visits.sum()) == (301, 6100)
    assert run.value((0, 0)) == pytest.approx(2, abs=0.01)
    assert run.predict((70, 1))[0] == 1
    assert run.predict((999, 999), action_masks=[0, 1])[0] == 1


def test_after_a_replay_the_environment_starts_afresh():
    env = Scripted(lambda state, _: (state + 1, 0, state == 1, False))
    learner = bm.Learner(env, AGENT, rng=0)
    learner.step()
    learner.observe(1, 0, 5, 2)
    assert learner.step().state == env.taken[-1][0] == 0


def test_an_interrupted_environment_keeps_its_log():
    clock = itertools.count()

    def respond(*_):
        if next(clock) == 30:
            raise KeyboardInterrupt
        return 0, 1, False, False

    with pytest.warns(UserWarning, match="after 30 steps"):
        assert len(bm.learn(Scripted(respond), AGENT, record=True).log) == 30


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Scripted(lambda *_: (0, np.nan, False, False)), "not a finite number"),
        (Scripted(lambda *_: (0, np.inf, True, False)), "not a finite number"),
        (Scripted(lambda *_: (0, None, True, False)), "reward None"),
        (Scripted(lambda *_: (3, 0, False, False)), "observation 3 is not in"),
        (Scripted(None, mask=lambda _: [0, 0]), "allow at least one action"),
        (Scripted(None, spaces.Box(0, 1)), "needs discrete observations"),
        (Scripted(None, actions=spaces.Box(0, 1)), "Discrete set of actions"),
        (Scripted(None, spaces.Discrete(10**9)), "over the limit"),
        ("cliff", "Give bm.world"),
    ],
)
def test_a_faulty_environment_is_refused(env, message):
    with pytest.raises(bm.BellmarkError, match=message):
        bm.learn(env, AGENT, steps=10)


def test_learning_from_transitions_alone(tmp_path):
    agent, rows = bm.QLearning(learning_rate=1), [("b", "go", 10, "c", True), ("a", "go", 1, "b"), ("a", "no", 2, "c")]
    run = bm.learn(rows, agent, gamma=0.5)
    assert (run.value("a"), run.policy["a"], run.gap) == (6, "go", None)
    frame = pd.DataFrame([row[:4] for row in rows[1:]], columns=["state", "action", "cost", "next_state"])
    bm.save(bm.learn(frame, agent, gamma=0.5, final="none"), tmp_path / "run.npz")
    assert bm.load(tmp_path / "run.npz").value("a") == 1
    assert bm.resume(bm.load(tmp_path / "run.npz"), frame).steps == 4
    learner = bm.Learner(bm.world("cliff"))
    learner.replay(pd.DataFrame({"state": [(3, 0)], "action": "north", "reward": -1, "next_state": [(2, 0)]}))
    assert learner.steps == 1
    with pytest.raises(bm.BellmarkError, match="cannot act"):
        bm.Learner(rows, agent, gamma=0.5).step()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no transitions"),
        ([("a", "go", 1)], "Transition 1 is"),
        ([("a", "go", 1, "b"), ("a", "go", np.nan, "b")], "Transition 2 is"),
        ([(["a"], "go", 1, "b")], "Transition 1 is"),
        (pd.DataFrame({"state": [1], "action": [1], "reward": [1]}), "Add a next_state column"),
    ],
)
def test_faulty_transitions_are_refused(rows, message):
    with pytest.raises(bm.BellmarkError, match=message):
        bm.learn(rows, AGENT, gamma=0.5)


def test_predict():
    mdp = tangle(amount="cost")
    run = bm.learn(mdp, AGENT, steps=2000, rng=0)
    cheapest, dearest = (pick(run.q[:6], axis=1) for pick in (np.nanargmin, np.nanargmax))
    assert run.predict(2) == (cheapest[2], None)
    assert run.predict(np.arange(6))[0].tolist() == cheapest.tolist()
    assert run.predict(np.arange(6), action_masks=np.eye(3)[dearest])[0].tolist() == dearest.tolist()
    tried = run.predict(np.zeros(4000, int), deterministic=False)[0]
    assert 0 < np.mean(tried != cheapest[0]) < 0.07
    assert mdp.available[0, tried].all()
    for observation, masks in ((99, None), (0, [0, 0, 0]), (0, [1, 1])):
        with pytest.raises(bm.BellmarkError):
            run.predict(observation, action_masks=masks)


def test_predict_takes_a_cell_as_well_as_its_position():
    mdp = bm.world("lecture")
    run = bm.learn(mdp, AGENT, steps=2000, rng=0)
    assert run.predict((2, 1))[0] == run.predict(mdp.states.index((2, 1)))[0] == mdp.actions.index(run.policy[2, 1])


def test_sampled_returns_agree_with_the_exact_value():
    mdp = tangle(amount="cost")
    sampled = bm.evaluate(mdp, "uniform", episodes=1500, gamma=0.9, rng=0)
    low, high = sampled.interval
    assert (low, high) == pytest.approx(stats.ttest_1samp(sampled.returns, 0).confidence_interval())
    assert abs(sampled.mean - bm.evaluate(mdp, "uniform").start_value) < high - low < 0.5
    short = bm.evaluate(bm.world("cliff"), lambda _: "north", episodes=3, max_episode_steps=4)
    assert (short.mean, short.truncated) == (-4, 3)
