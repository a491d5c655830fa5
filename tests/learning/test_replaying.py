"""Learning from a log, which is read as `estimate` reads it."""

from typing import NamedTuple

import gymnasium
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learning_cases import STEADY, tangle

import bellmark as bm

AGENT = bm.QLearning(**STEADY)


def frame(text):
    header, *rows = (line.split(",") for line in text.split())
    return pd.DataFrame(rows, columns=header)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.sampled_from([".csv", ".parquet"]), st.sampled_from(["reward", "cost"]))
def test_a_saved_log_teaches_what_its_run_learned(tmp_path_factory, seed, suffix, amount):
    mdp, path = tangle(seed, amount=amount), tmp_path_factory.mktemp("log") / f"log{suffix}"
    run = bm.learn(mdp, AGENT, steps=300, max_episode_steps=7, rng=seed, record=True)
    bm.save(run.log, path)
    pupil = bm.Learner(mdp, AGENT, record=True)
    pupil.replay(bm.read_log(path))
    np.testing.assert_array_equal(pupil.q, run.q)
    pd.testing.assert_frame_equal(pupil.result().log, run.log)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.sampled_from("xyz"), st.integers(-3, 3), st.integers(0, 4), st.booleans()),
        min_size=1,
    )
)
def test_transitions_against_the_textbook_update_over_the_tried_actions(rows):
    q = {row[:2]: 2.0 for row in rows}
    for state, action, reward, after, ended in rows:
        ahead = 0 if ended else max((value for (own, _), value in q.items() if own == after), default=2.0)
        q[state, action] += 0.5 * (reward + 0.9 * ahead - q[state, action])
    run = bm.learn(rows, bm.QLearning(0.5, initial_q=2), gamma=0.9)
    learned = {
        (run.states[state], run.actions[action]): run.q[state, action]
        for state, action in np.argwhere(~np.isnan(run.q))
    }
    assert learned == pytest.approx(q)
    assert all(pair in q for pair in run.policy.items())


def test_learn_and_estimate_read_one_log_alike():
    log = frame("Obs,Action,Reward,done " + "0,push,0,no 1,cash,3,yes 0,stop,1,yes " * 50)
    run = bm.learn(log, bm.QLearning(1), gamma=0.9)
    assert (run.value(0), run.episodes, dict(run.policy)) == (2.7, 100, {0: "push", 1: "cash"})
    assert run.policy == bm.estimate(log, gamma=0.9).policy


def test_final_and_columns_mean_what_they_do_to_estimate():
    log = frame("pump,state,action,spent " + " ".join(f"{pump},new,run,1 {pump},old,run,200" for pump in range(20)))
    columns = {"episode": "pump", "cost": "spent"}
    assert bm.learn(log, bm.QLearning(1), gamma=0.5, columns=columns, final="last").value("new") == 101
    with pytest.raises(bm.BellmarkError, match="final"):
        bm.learn(log, gamma=0.5, columns=columns)


def test_a_prediction_from_a_log_is_of_the_logged_behaviour():
    run = bm.learn([("a", "x", 4, "end", True)] + [("a", "y", 0, "end", True)] * 3, bm.MonteCarloPrediction(), gamma=1)
    assert (run.value("a"), dict(run.policy)) == (1, {"a": {"x": 0.25, "y": 0.75}})


def test_a_run_of_a_log_is_saved_and_goes_on(tmp_path):
    rows = [(5, 2, 1, 7), (7, 0, 10, 9, True), (5, 0, 2, 8)]
    bm.save(bm.learn(rows, AGENT, gamma=0.5), tmp_path / "run.npz")
    run = bm.load(tmp_path / "run.npz")
    assert (dict(run.policy), run.predict(5)[0], "only ever arrived at" in run.notes[0]) == ({5: 0, 7: 0}, 0, True)
    resumed = bm.resume(run, rows[:2] * 20)
    assert (resumed.predict(5)[0], resumed.value(5)) == (2, pytest.approx(6, abs=0.1))
    with pytest.raises(bm.BellmarkError, match="State 7 has no action 2"):
        bm.resume(run, [(7, 2, 0, 9)])


def test_nothing_is_learned_from_a_log_that_does_not_fit():
    learner = bm.Learner(bm.world("six-rooms"), AGENT)
    with pytest.raises(bm.BellmarkError, match="State 's2' has no action 'north'"):
        learner.replay([("s1", "east", 0, "s2"), ("s2", "north", 0, "s2")])
    assert learner.steps == 0


def test_the_default_rate_suits_what_a_log_shows():
    gambler = bm.world("gambler")
    run = bm.learn(bm.learn(gambler, steps=100_000, rng=0, record=True).log, gamma=1)
    assert bm.evaluate(gambler, run).start_value == pytest.approx(0.4, rel=0.1)
    assert (run.value(50), run.predict(50)[0]) == (pytest.approx(0.4, rel=0.1), run.policy[50])
    lake = bm.MDP.from_gymnasium("FrozenLake-v1", gamma=1)
    for steps in (100, 10_000):
        run = bm.learn(bm.learn(lake, steps=steps, rng=0, record=True).log, gamma=1)
        assert run.agent.learning_rate == bm.QLearning.usual_rate


@pytest.mark.parametrize("agent", [bm.TD, bm.MonteCarloPrediction])
def test_a_log_must_follow_the_policy_whose_v_is_learned(agent):
    rows = [("s", "good", 1, "z", True), ("s", "bad", -1, "z", True)] * 50
    for policy in ("good", {"good": 0.95, "bad": 0.05}):
        with pytest.raises(bm.BellmarkError, match=r"takes 'bad' in 50 of 100.*SarsaPrediction"):
            bm.learn(rows, agent(policy={"s": policy}), gamma=1)
    assert abs(bm.learn(rows, agent(policy={"s": {"good": 0.5, "bad": 0.5}}), gamma=1).value("s")) < 0.1
    assert bm.learn(rows[::2], agent(policy={"s": "good"}), gamma=1).value("s") == 1
    assert bm.learn(rows, bm.SarsaPrediction(policy={"s": "good"}), gamma=1).value("s") == 1


def test_a_log_that_left_an_action_untried_drives_its_environment():
    run = bm.learn([(36, 1, -100, 36), (36, 3, -1, 36)], gamma=0)
    assert [run.predict(36, action_masks=mask)[0] for mask in (None, [1, 1, 1, 1], [1, 1, 1, 0])] == [3, 3, 1]
    assert bm.evaluate(gymnasium.make("CliffWalking-v1"), run, episodes=1, horizon=5, gamma=1).mean == -5
    with pytest.raises(bm.BellmarkError, match="another problem"):
        bm.evaluate(gymnasium.make("FrozenLake-v1"), run)


class Climb(NamedTuple):
    top: int

    def reset(self, state, rng):
        state[:] = 0

    def step(self, state, action, rng):
        right = action == 2 - state[0] % 2
        state[0] = (state[0] + 1) % self.top
        return 1.0 * right, False


@pytest.mark.parametrize(("sizes", "actions"), [([3], 3), ([3, 2], 3), ([3], ["z", "y", "x"]), ([3], [5, 10, 15])])
def test_a_simulators_saved_log_drives_its_environment(tmp_path, sizes, actions):
    climb = bm.Simulator(Climb(3), sizes=sizes, actions=actions, gamma=0.5)
    bm.save(bm.learn(climb, steps=500, rng=0, record=True).log, tmp_path / "log.csv")
    run = bm.learn(bm.read_log(tmp_path / "log.csv"), gamma=0.5)
    assert bm.evaluate(bm.to_gymnasium(climb), run, episodes=2, horizon=6, gamma=1).mean == 6
    if actions == 3:
        assert run.predict((1, 0)[: len(sizes)])[0] == 1
