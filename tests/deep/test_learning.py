"""DQN through the public interface."""

import json
import subprocess
import sys
import threading
from functools import partial

import equinox
import gymnasium
import jax
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import bellmark as bm
from bellmark.cli import main

QUICK = bm.DQN(hidden=16, learning_starts=50, target_update_interval=25, learning_rate=0.01, eval_episodes=0)


class Corridor(gymnasium.Env):
    """From 0 to 1 to 2, where it stays and earns 1 a step. Action 0 would pay 50, but is unavailable in 1 and 2."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)

    def __init__(self, ending="truncated", length=4):
        self.ending, self.length = ending, length

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return 0, {"action_mask": np.int8([1, 1])}

    def step(self, action):
        assert action == 1 or self.age == 0 or self.age >= self.length
        self.age += 1
        over, reward = self.age == self.length, float(self.age > 2) - 2 * (action == 1 and self.age == 1)
        ending = over and self.ending == "terminated", over and self.ending == "truncated"
        return min(self.age, 2), reward, *ending, {"action_mask": np.int8([0, 1])}


def vector(mode, **settings):
    return SyncVectorEnv([partial(Corridor, length=length, **settings) for length in (3, 4, 5)], autoreset_mode=mode)


def test_cartpole_is_learned():
    env = gymnasium.make("CartPole-v1")
    run = bm.learn(env, "dqn", steps=12_500, rng=0)
    assert bm.evaluate(env, run, episodes=10, rng=1).mean > 150  # at random it lasts 22 steps
    assert (run.gap, run.steps, run.curve()["step"].tolist()) == (None, 12_500, [2500, 5000, 7500, 10_000, 12_500])
    observations = np.float32([[0, 0, 0.1, 1], [0, 0, -0.1, -1]])
    assert run.predict(observations)[0].tolist() == run.action_values(observations).argmax(axis=1).tolist() == [1, 0]
    assert run.predict(observations[0], action_masks=[1, 0]) == (0, None)


@pytest.mark.parametrize("changes", [{}, {"dueling": True, "prioritized": True, "double": False}, {"temperature": 5}])
def test_a_model_with_unavailable_actions_is_solved(changes):
    mdp = bm.world("six-rooms")
    run = bm.learn(mdp, QUICK.replace(**changes), steps=2500, rng=0)
    assert run.gap == 0
    np.testing.assert_allclose(run.q, bm.solve(mdp).q, atol=0.3)


def test_costs_are_minimised_and_a_rare_large_one_counts():
    def outcomes(state, action):
        return [(0.9, "end", 0.0), (0.1, "end", -100.0)] if action == "risky" else [(1.0, "end", -3.0)]

    model = bm.MDP.from_function("start", lambda state: ["risky", "safe"] * (state == "start"), outcomes, gamma=0.9)
    frame = model.to_frame()
    mdp = bm.MDP.from_frame(frame.assign(cost=-frame.pop("reward")), gamma=0.9)
    run = bm.learn(mdp, QUICK.replace(learning_rate="linear(0.01, 0, 4000)"), steps=4000, rng=0)
    assert run.policy["start"] == "safe"
    assert run.q[0] == pytest.approx([10, 3], rel=0.25)


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (Corridor, None),
        (partial(Corridor, length=99), 4),
        *((partial(vector, mode), None) for mode in AutoresetMode),
        *((partial(vector, mode), 4) for mode in AutoresetMode),
    ],
)
def test_truncation_bootstraps_from_the_last_state_and_its_mask(make, limit):
    run = bm.learn(make(), QUICK.replace(n_steps=2), steps=1501, gamma=0.5, max_episode_steps=limit, rng=0)
    assert (run.steps, run.choices.tolist(), np.isnan(run.q[1:, 0]).all()) == (1501, [0, 1, 1], True)
    assert [*run.q[0], *run.action_values([1, 2])[:, 1]] == pytest.approx([0.5, -1.5, 1, 2], abs=0.1)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_termination_ends_the_return(mode):
    env = SyncVectorEnv([partial(Corridor, "terminated", 3)] * 2, autoreset_mode=mode)
    run = bm.learn(env, QUICK.replace(eval_episodes=3), steps=1500, gamma=0.5, rng=0, score_every=1500)
    assert run.action_values([1, 2])[:, 1] == pytest.approx([0.5, 1], abs=0.1)
    assert (run.episodes, set(run.returns), run.evaluations.tolist()) == (500, {1, -1}, [[1500, 1]])


def test_a_grid_is_learned_from_pixels(tmp_path):
    (tmp_path / "map.txt").write_text("S..\n.#.\n..G\n")
    mdp = bm.read_model(tmp_path / "map.txt")
    agent = QUICK.replace(pixels=True, learning_rate=0.003, n_steps=1, epsilon=1, train_freq=2)
    run = bm.learn(mdp, agent, steps=2000, rng=0)
    image, _ = bm.to_gymnasium(mdp, observation="image").reset()
    assert run.gap == 0
    assert run.action_values(image).max() == pytest.approx(0.9**4, abs=0.1)
    blind = bm.learn(
        bm.to_gymnasium(mdp, observation="image"), agent.replace(pixels=False), steps=2000, gamma=0.9, rng=0
    )
    assert blind.gap is None
    assert bm.evaluate(mdp, blind).start_value == pytest.approx(0.9**4)


def test_a_run_that_learned_from_images_is_shown_them_on_a_simulator():
    simulator = bm.world("cat-and-mouse", listed=False)
    run = bm.learn(simulator, QUICK.replace(pixels=True, eval_episodes=0), steps=5, rng=0)
    assert len(bm.evaluate(simulator, run, episodes=2, rng=0, max_episode_steps=5).returns) == 2


def test_stacked_screens_are_kept_frame_by_frame():
    env = bm.to_gymnasium(bm.world("lecture"), observation="image", scale=9)
    env = gymnasium.wrappers.FrameStackObservation(gymnasium.wrappers.GrayscaleObservation(env), 4)
    run = bm.learn(env, QUICK.replace(batch_size=4), steps=60, rng=0)
    frames = run.state_dict["replay.frames"]
    assert (run.obs_spec.kind, frames.dtype, frames.shape[1]) == ("screen", np.uint8, 36 * 36)
    assert len(frames) <= 60 + 4 * (run.episodes + 1)
    assert run.predict(env.reset()[0])[0] in range(4)


def test_the_best_network_is_kept_after_learning_is_ruined():
    mdp = bm.world("six-rooms")
    agent = QUICK.replace(eval_episodes=1)
    good = bm.learn(mdp, agent, steps=1000, rng=0, score_every=500)
    good.state_dict["train_state"][: len(good.state_dict["best_weights"])] *= np.random.default_rng(0).normal(
        size=len(good.state_dict["best_weights"])
    )
    ruined = bm.resume(good, steps=500, agent=agent.replace(learning_rate=0))
    assert ruined.checkpoints[-1, 1] > 0
    assert (ruined.gap, ruined.best_step) == (0, 1000)
    np.testing.assert_array_equal(ruined.q, good.q)


def test_evaluation_does_not_disturb_training():
    runs = [
        bm.learn(gymnasium.make("Blackjack-v1"), QUICK.replace(eval_episodes=count), steps=300, rng=0, score_every=100)
        for count in (0, 5)
    ]
    np.testing.assert_array_equal(*(run.state_dict["train_state"] for run in runs))
    assert [len(run.evaluations) for run in runs] == [0, 3]
    assert runs[0].predict((np.array([12, 20]), np.array([3, 3]), np.array([0, 1])))[0].shape == (2,)


def test_an_environment_that_cannot_be_copied_is_evaluated_in_place():
    env = Corridor()
    env.lock = threading.Lock()
    run = bm.learn(env, QUICK.replace(eval_episodes=2), steps=1000, gamma=0.5, rng=0, score_every=333)
    assert run.evaluations[-1].tolist() == [999, 2]


@pytest.mark.parametrize(
    ("world", "changes"), [("lecture", {"prioritized": True, "n_steps": 3}), ("cat-and-mouse-large", {})]
)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, world, changes):
    problem, agent = bm.world(world), QUICK.replace(buffer_size=200, eval_episodes=2, **changes)
    learn = partial(bm.learn, problem, agent, rng=3, score_every=150)
    bm.save(learn(steps=333), tmp_path / "run.npz")
    resumed, unbroken = bm.resume(bm.load(tmp_path / "run.npz"), steps=367), learn(steps=700)
    assert (
        bm.evaluate(problem, resumed, episodes=2, rng=0).mean == bm.evaluate(problem, unbroken, episodes=2, rng=0).mean
    )
    assert resumed.state_dict.keys() == unbroken.state_dict.keys()
    for name, array in unbroken.state_dict.items():
        assert resumed.state_dict[name].tobytes() == array.tobytes(), name


def test_a_killed_run_goes_on_from_its_checkpoint(tmp_path):
    checkpoint = bm.Checkpoint(tmp_path / "run.npz", seconds=0)

    def kill(learner):
        checkpoint(learner)
        if learner.steps > 100:
            raise SystemExit

    with pytest.raises(SystemExit):
        bm.learn(gymnasium.make("CartPole-v1"), QUICK, rng=0, progress=kill)
    saved = bm.load(tmp_path / "run.npz")
    resumed = bm.resume(saved, steps=10)
    frames, count = saved.state_dict["replay.frames"], len(saved.state_dict["best_weights"])
    assert resumed.steps == saved.steps + 10 > 110
    np.testing.assert_array_equal(resumed.state_dict["replay.frames"][: len(frames)], frames)
    assert (
        resumed.state_dict["train_state"][count] == saved.state_dict["train_state"][count] + 5
    )  # Adam's count of updates


def test_the_commands(tmp_path, monkeypatch, capsys):
    def command(line):
        monkeypatch.setattr("sys.argv", ["bellmark", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        assert not ending.value.code
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    learn = "learn CartPole-v1 --agent dqn --hidden 16 --steps 200 --score-every 100 --eval-episodes 2 --seed 0"
    assert "Kept the best of 2 networks" in command(f"{learn} --checkpoint run.npz --plot run.png")
    resumed = json.loads(command("learn --resume run.npz --steps 100 --json"))
    assert [row["step"] for row in resumed["evaluations"]] == [100, 200, 300]
    assert (resumed["settings"]["hidden"], resumed["compiled"]) == ([16], False)
    assert "Episode 1: return" in command("play run.npz")


def test_steps_can_be_watched_and_steered():
    learner = bm.Learner(bm.world("six-rooms"), QUICK, rng=0)
    with pytest.raises(bm.BellmarkError, match="not available"):
        learner.step("north")
    update = learner.step("east")
    assert (update.state, update.action, update.next_state, learner.state) == ("s1", "east", "s2", "s2")
    assert "replay" in bm.explain(update)


def test_an_equinox_module_learns_and_is_passed_again_after_loading(tmp_path):
    agent = QUICK.replace(hidden=None, network=equinox.nn.MLP(3, 2, 16, 1, key=jax.random.key(0)))
    run = bm.learn(Corridor(), agent, steps=1000, gamma=0.5, rng=0)
    assert np.asarray(run.network(np.float32([1, 0, 0]))) == pytest.approx([0.5, -1.5], abs=0.1)
    bm.save(run, tmp_path / "run.npz")
    loaded = bm.load(tmp_path / "run.npz")
    with pytest.raises(bm.BellmarkError, match="your own network"):
        loaded.action_values(0)
    assert np.array_equal(bm.resume(loaded, Corridor(), agent=agent, steps=0).action_values(0), run.action_values(0))
    with pytest.raises(bm.BellmarkError, match=r"shape \(4,\) to 2 values"):
        bm.learn(gymnasium.make("CartPole-v1"), agent)


def test_tensorboard_logs(tmp_path):
    from tensorboardX.proto.event_pb2 import Event

    run = bm.learn(bm.world("six-rooms"), QUICK.replace(tensorboard_log=tmp_path, eval_episodes=1), steps=2000, rng=0)
    records, logged = next(tmp_path.glob("events.out.tfevents.*")).read_bytes(), {}
    while records:  # each is a length, its checksum, an event and its checksum
        end = 12 + int.from_bytes(records[:8], "little")
        event, records = Event.FromString(records[12:end]), records[end + 4 :]
        logged |= {(value.tag, event.step): value.simple_value for value in event.summary.value}
    assert logged["rollout/exploration_rate", 2000] == pytest.approx(0.93)
    assert (logged["rollout/ep_rew_mean", 2000], logged["eval/gap", 2000]) == (10, run.checkpoints[-1, 1])
    assert logged["time/fps", 2000] > 0


def test_stable_baselines_evaluates_a_run():
    evaluation = pytest.importorskip("stable_baselines3.common.evaluation", reason="SB3 is only in the extra bench")
    run = bm.learn(Corridor(), QUICK, steps=500, gamma=0.5, rng=0)
    assert evaluation.evaluate_policy(run, Corridor(), 3, warn=False) == (2, 0)


def observing(change):
    return gymnasium.wrappers.TransformObservation(gymnasium.make("CartPole-v1"), change, None)


@pytest.mark.parametrize(
    ("make", "changes", "message"),
    [
        (lambda: gymnasium.make("Pendulum-v1"), {}, "Discrete set of actions"),
        (lambda: gymnasium.make_vec("Pendulum-v1", 2), {}, "Discrete set of actions"),
        (Corridor, {"buffer_size": 10**13}, "Give a buffer_size of at most"),
        (Corridor, {"hidden": [65_536] * 30}, "smaller hidden"),
        (Corridor, {"hidden": "64,0"}, "hidden is"),
        (Corridor, {"bonus": 1}, "no visits"),
        (Corridor, {"epsilon": "linear(1, 0, 5, visit)"}, "no visits"),
        (Corridor, {"pixels": True}, "seen as it is"),
        (Corridor, {"network": print, "hidden": None}, "no weights"),
        (lambda: gymnasium.make("CartPole-v1"), {"learning_rate": 1, "hidden": [64] * 8}, "diverged"),
        (lambda: [("a", "go", 0, "b")], {}, "Give dqn an MDP"),
        (lambda: observing(lambda obs: obs * np.nan), {}, "observation that is not finite"),
        (lambda: observing(lambda obs: obs[:2]), {}, r"shape \(4,\)"),
        (lambda: gymnasium.wrappers.TransformReward(Corridor(), lambda _: np.nan), {}, "paid nan"),
    ],
)
def test_refusals(make, changes, message):
    with pytest.raises(bm.BellmarkError, match=message):
        bm.learn(make(), QUICK.replace(**changes), steps=500, rng=0)


def test_a_run_resumes_only_where_it_fits():
    run = bm.learn(gymnasium.make("CartPole-v1"), QUICK, steps=10, rng=0)
    for problem, changes, message in [
        (gymnasium.make("Blackjack-v1"), {}, "other observations"),
        (gymnasium.make("Acrobot-v1"), {}, "another problem"),
        (None, {"hidden": 8}, "does not fit this agent"),
        (None, {"buffer_size": 50}, "keeps its buffer_size"),
    ]:
        with pytest.raises(bm.BellmarkError, match=message):
            bm.resume(run, problem, agent=QUICK.replace(**changes), steps=1)


@pytest.mark.parametrize(
    "name",
    [
        "best_weights",
        "action_masks",
        "observation_spec",
        "table",
        "evaluations",
        "train_state",
        "replay.slots",
        "positions",
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name):
    run = bm.learn(Corridor(), QUICK, steps=20, rng=0)
    run.state_dict[name] = run.state_dict[name].ravel()[1:]
    bm.save(run, tmp_path / "run.npz")
    with pytest.raises(bm.BellmarkError, match=r"damaged|does not fit"):
        bm.resume(bm.load(tmp_path / "run.npz"), Corridor(), steps=100)


def test_without_the_extra_the_settings_work_and_learning_says_what_to_install():
    script = "import sys; sys.modules['jax'] = None; import bellmark as bm; bm.learn(bm.world('cliff'), bm.DQN(1e-3))"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert ended.stderr.strip().endswith("bellmark[deep]. In Bellmark's folder, run: pip install '.[deep]'")
