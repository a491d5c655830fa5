import pickle
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest

import bellmark as bm

SAME = {"learning_rate": 0.25, "epsilon": 0.2}


def indicator(state, action):
    return {f"{state} {action}": 1.0}


@pytest.mark.parametrize(
    ("linear", "table", "trace_decay"), [(bm.LinearQ, bm.QLearning, 0), (bm.LinearSarsa, bm.Sarsa, 0.7)]
)
def test_one_hot_features_reproduce_the_tabular_run(linear, table, trace_decay):
    def q(agent):
        return bm.learn(bm.world("lecture"), agent, steps=3000, rng=1).q

    np.testing.assert_array_equal(q(linear(trace_decay=trace_decay)), q(table(trace_decay=trace_decay)))
    # The same through the general store, with features that only happen to be one-hot.
    own = linear(features=indicator, trace_decay=trace_decay, **SAME)
    np.testing.assert_array_equal(q(own), q(table(trace_decay=trace_decay, **SAME)))


def test_an_update_by_hand_and_its_explanation():
    agent = bm.LinearQ(
        features=lambda state, action: {"bias": 1, "far": 2 * (state == "a")},
        initial_weights={"bias": 4, "far": -1},
        learning_rate=0.1,
    )
    learner = bm.Learner([("a", "go", 0, "b")], agent, gamma=0.5)
    text = bm.explain(update := learner.observe("a", "go", 3, "b"))
    assert learner.result().weights == pytest.approx({"bias": 4.3, "far": -0.4})
    assert "Q(a, go) = 4 × 1 + (-1 × 2) = 2\ndelta = 3 + 0.5 × 4 - 2 = 3\n" in text
    assert "w(far) = -1 + 0.1 × 3 × 2 = -0.4" in text
    assert r"w(\text{far}) = -1 + 0.1 \times 3 \times 2 = -0.4" in bm.explain(update, "latex")


def test_bairds_example_is_reported():
    """Acting at random, six of the seven actions lead to an upper state, and the last to the lower one."""

    def outcomes(state, action):
        return [(1, 6, 0)] if action == 6 else [(1 / 6, upper, 0) for upper in range(6)]

    def features(state, action):
        if action < 6:
            return {f"dashed {state}": 1}
        return {"shared": 2, "lower": 1} if state == 6 else {"shared": 1, f"upper {state}": 2}

    mdp = bm.MDP.from_function(0, range(7), outcomes, gamma=0.99)
    agent = bm.LinearQ(features=features, initial_weights={"lower": 10, "shared": 1}, learning_rate=0.01, epsilon=1)
    with pytest.raises(bm.DivergenceError, match="LinearQ diverged"):
        bm.learn(mdp, agent, steps=50_000, rng=0)


@pytest.fixture(scope="module")
def mouse():
    return bm.learn(bm.world("cat-and-mouse"), "linear-q", steps=5000, rng=0)


def test_features_come_near_the_optimum_where_a_table_does_not(mouse):
    allowed = 0.1 * (bm.solve(mouse.mdp).start_value - bm.evaluate(mouse.mdp, "uniform").start_value)
    assert mouse.gap <= allowed < bm.learn(mouse.mdp, steps=20_000, rng=0).gap
    assert mouse.weights["cat one step away"] < 0
    assert mouse.weights["distance to cheese"] < 0


def test_saved_weights_win_on_boards_that_they_never_saw(mouse, tmp_path):
    bm.save(mouse, tmp_path / "run.npz")
    run = bm.load(tmp_path / "run.npz")
    assert (run.weights, run.gap) == (mouse.weights, mouse.gap)
    for layout in ("large", "large-dead-ends"):
        assert bm.evaluate(bm.world("cat-and-mouse", layout=layout), run, episodes=20, rng=0).wins >= 19
    other = bm.world("cat-and-mouse", layout="small-dead-ends")
    simulator = bm.world("cat-and-mouse", layout="small-dead-ends", listed=False)
    sampled = bm.evaluate(simulator, run, episodes=300, gamma=other.gamma, rng=0)
    assert sampled.mean == pytest.approx(bm.evaluate(other, run).start_value, abs=np.ptp(sampled.interval))


def by_place(state, action):
    return [1.0, state[0] / 10, state[1] / 10 * (action == "east")]


@pytest.mark.parametrize(
    ("world", "agent"),
    [
        ("cat-and-mouse", bm.LinearQ()),
        ("cat-and-mouse-large", bm.LinearQ()),
        ("cat-and-mouse-large", bm.LinearQ(features=by_place)),
        ("cat-and-mouse-large", bm.QLearning()),
    ],
)
def test_a_resumed_or_watched_run_equals_an_unbroken_one(world, agent, tmp_path):
    whole = bm.learn(bm.world(world), agent, steps=700, rng=3)
    learner = bm.Learner(bm.world(world), agent, rng=3)
    assert all("Step" in bm.explain(learner.step()) for _ in range(50))
    bm.save(learner.run(283), tmp_path / "run.npz")
    again = bm.resume(bm.load(tmp_path / "run.npz"), steps=367, agent=agent if agent.own_code else None)
    assert again.to_frame().equals(whole.to_frame())
    assert again.returns.tolist() == whole.returns.tolist()


def test_a_table_on_a_simulator_learns_what_the_model_proves():
    game = bm.world("cat-and-mouse", layout="M..\n.#.\n*.C\n..*", listed=False)
    run, best = bm.learn(game, steps=300_000, rng=0), bm.solve(game)
    assert run.value(best.mdp.states[0]) == pytest.approx(best.start_value, abs=0.3)


def test_tiles_learn_mountain_car(tmp_path):
    env = gymnasium.make("MountainCar-v0")
    run = bm.learn(env, "linear-sarsa", episodes=250, rng=0)
    assert bm.evaluate(env, run, episodes=10, rng=0).mean > -160
    bm.save(run, tmp_path / "run.npz")
    batch = np.array([[-0.5, speed] for speed in np.linspace(-0.05, 0.05, 20)], np.float32)
    assert {0, 2} <= set(run.predict(batch)[0].tolist())
    assert bm.load(tmp_path / "run.npz").predict(batch)[0].tolist() == [run.predict(x)[0] for x in batch]
    assert pickle.loads(pickle.dumps(run)).weights == run.weights
    assert bm.resume(bm.load(tmp_path / "run.npz"), steps=10).steps == run.steps + 10


def test_tiles_share_in_proportion_to_nearness():
    tiles = bm.TileCoding(tilings=4, tiles=1, low=[0], high=[8])
    log = [(state, "go", 1.0, state, True) for state in range(9)]
    learner = bm.Learner(log, bm.LinearQ(features=tiles, learning_rate=0.25, trace_decay=0), gamma=1)
    learner.observe(*log[0])
    assert learner.q[:, 0].tolist() == [1, 1, 0.75, 0.75, 0.5, 0.5, 0.25, 0.25, 0]


def test_names_may_turn_up_later_on_an_environment():
    def side(observation, action):
        return {f"{action} while moving {'right' if observation[1] > 0 else 'left'}": 1}

    run = bm.learn(gymnasium.make("MountainCar-v0"), bm.LinearQ(features=side), steps=500, rng=0)
    assert len(run.weights) == 6
    assert run.predict([0.0, 0.01])[0] == np.argmax(
        [run.weights[f"{action} while moving right"] for action in range(3)]
    )


@pytest.mark.parametrize(
    ("world", "settings", "message"),
    [
        ("cat-and-mouse", {"features": "bias, distance to chese"}, "Did you mean 'distance to cheese'"),
        ("lecture", {"features": "named"}, "no named features"),
        ("six-rooms", {"features": "tiles"}, "needs states of numbers"),
        ("lecture", {"features": lambda state, action: [np.nan]}, "finite numbers"),
        ("lecture", {"features": lambda state, action: [1] * (1 + state[0])}, "one length"),
        ("lecture", {"features": indicator, "initial_weights": [1, 2]}, "56 of them"),
        ("lecture", {"features": indicator, "initial_q": 1}, "Give initial_weights"),
        ("cat-and-mouse-large", {"bonus": 1}, "cannot be counted"),
    ],
)
def test_refusals(world, settings, message):
    with pytest.raises(bm.BellmarkError, match=message):
        bm.learn(bm.world(world), bm.LinearQ(**settings), steps=10)


def test_a_damaged_run_never_reaches_a_kernel():
    for name, value in (("world.state", 0), ("value_function.indices", 99)):
        run = bm.learn(bm.world("cat-and-mouse-large"), "linear-q", steps=3, rng=0)
        run.state_dict[name][0] = value
        with pytest.raises(bm.BellmarkError):
            bm.resume(run, steps=1)


def test_the_mouse_sees_a_dead_end():
    """The cat is four steps from the crossing at 2,2. That is too late unless the mouse goes on down to 3,4."""
    board = bm.world("cat-and-mouse", layout="C...#\n*#.##\n....M\n.#.#.\n...#*")
    ones = bm.LinearQ(features=["no way out"], initial_weights=1)
    assert bm.Learner(board, ones).q[0].tolist() == [0, 0, 1, 0]


def test_a_simulator_of_ones_own_offers_named_features():
    class Stall(NamedTuple):
        price: float

        def reset(self, state, rng):
            state[0] = rng.integers(5)

        def allows(self, state, action):
            return action <= state[0]

        def step(self, state, action, rng):
            return self.price * action - state[0], True

        def features(self, state, action, out):
            out[0], out[1] = action, state[0]

    stall = bm.Simulator(Stall(3.0), sizes=[5], actions=3, feature_names=["sold", "stock"])
    assert bm.learn(stall, "linear-q", steps=20_000, rng=0).weights == pytest.approx({"sold": 3, "stock": -1}, abs=1e-3)
