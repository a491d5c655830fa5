"""The target, the gradient and the step, against numbers worked out by hand."""

import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from gymnasium.spaces import Box

from bellmark.deep.dqn_update import Trainer, dqn_loss, dqn_targets
from bellmark.deep.networks import Network, flattened
from bellmark.deep.observations import observation_spec
from bellmark.deep.replay_buffer import Minibatch, PackedBatches

LINEAR = Network(observation_spec(Box(-9, 9, (2,))), actions=3)
ONLINE = [np.float32([[1, 0, 2], [0, 3, 1]]), np.float32([0, 0, 0])]
TARGET = [np.float32([[4, 1, 0], [0, 1, 2]]), np.float32([0, 0, 1])]
NEXT_OBS = np.float32([[1, 2]])  # the online network values it at 1, 6 and 4, and the target at 4, 3 and 5


def columns(action=0, reward=1.0, discount=0.5, importance=1.0, threshold=1.0, mask=(1, 1, 1)):
    return np.float32([[action, reward, discount, importance, 0.1, threshold, *mask]])


@pytest.mark.parametrize(
    ("double", "given", "expected"),
    [
        (False, columns(), 1 + 0.5 * 5),
        (True, columns(), 1 + 0.5 * 3),
        (False, columns(mask=(1, 1, 0)), 1 + 0.5 * 4),
        (True, columns(mask=(1, 0, 1)), 1 + 0.5 * 5),
        (True, columns(discount=0), 1),
    ],
)
def test_target(double, given, expected):
    batch = Minibatch.unpack([None, NEXT_OBS], given)
    assert dqn_targets(ONLINE, LINEAR, batch, LINEAR(TARGET, NEXT_OBS), double).tolist() == [expected]


@pytest.mark.parametrize(
    ("td_target", "given", "value", "slope"),
    [
        (3.5, columns(action=1), 0.125, -0.5),
        (0.0, columns(action=1), 2.5, 1.0),
        (0.0, columns(action=1, importance=0.5), 1.25, 0.5),
        (0.0, columns(action=1, threshold=10), 0.45, 0.3),
    ],
)
def test_only_the_action_taken_has_a_gradient(td_target, given, value, slope):
    """Q((2, 1), 1) is 3. The loss is e²/2δ within the threshold δ, and |e| − δ/2 beyond it."""
    arguments = ONLINE, LINEAR, Minibatch.unpack([jax.numpy.float32([[2, 1]]), None], given), np.float32([td_target])
    (found, errors), (matrix, bias) = jax.value_and_grad(dqn_loss, has_aux=True)(*arguments)
    assert (found, errors[0]) == pytest.approx((value, td_target - 3))
    np.testing.assert_allclose(matrix, [[0, 2 * slope, 0], [0, slope, 0]], rtol=1e-6)
    np.testing.assert_allclose(bias, [0, slope, 0], rtol=1e-6)


@pytest.mark.parametrize(("longest", "shrink"), [(10.0, 1.0), (0.5, 0.5 / 1.5**0.5)])
def test_a_step_is_clipped_and_leaves_the_target_alone(longest, shrink):
    """The target is 1 + 0.5 × 3, so the gradient is (1, 0.5, 0.5). Adam's first step is the rate times its sign."""
    trainer = Trainer(LINEAR, ONLINE, True, longest)
    trainer.restore(trainer.state_dict()["train_state"], flattened(TARGET))
    errors = trainer.train(PackedBatches(np.float32([[[[2, 1]], NEXT_OBS]]), columns(action=1)[None]))
    assert errors.ravel().tolist() == [-0.5]
    np.testing.assert_allclose(flattened(trainer.weights), [1, -0.1, 2, 0, 2.9, 1, 0, -0.1, 0], rtol=1e-4)
    first_moment = trainer.state_dict()["train_state"][10:19]
    np.testing.assert_allclose(first_moment, 0.1 * shrink * np.array([0, 1, 0, 0, 0.5, 0, 0, 0.5, 0]), rtol=1e-5)
    assert np.array_equal(trainer.state_dict()["target"], flattened(TARGET))
    trainer.update_target()
    assert np.array_equal(trainer.state_dict()["target"], flattened(trainer.weights))


def test_several_batches_in_one_call_are_as_one_after_another():
    observations = np.random.default_rng(0).normal(size=(3, 2, 1, 2)).astype(np.float32)
    given = np.stack([columns(action) for action in range(3)])
    together, apart = (Trainer(LINEAR, ONLINE, True, 10.0) for _ in range(2))
    together.train(PackedBatches(observations, given))
    for batch in range(3):
        apart.train(PackedBatches(observations[batch : batch + 1], given[batch : batch + 1]))
    np.testing.assert_allclose(together.state_dict()["train_state"], apart.state_dict()["train_state"], rtol=1e-5)


def test_the_result_does_not_depend_on_the_cores():
    """A sum over a batch this large is split among threads."""
    if len(getattr(os, "sched_getaffinity", lambda _: ())(0)) < 2:
        pytest.skip("it takes two cores, and a way to keep to one")
    script = """
import os, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
import bellmark as bm, gymnasium, hashlib
agent = bm.DQN(hidden=(512, 512), batch_size=512, learning_starts=50)
run = bm.learn(gymnasium.make("CartPole-v1"), agent, steps=60, rng=0)
print(hashlib.sha256(run.state_dict["train_state"]).hexdigest())
"""
    one, two = (subprocess.check_output([sys.executable, "-c", script, cores]) for cores in "12")
    assert one == two


def test_an_update_is_the_same_in_64_bit_mode():
    batches, learned = PackedBatches(np.float64([[[[2, 1]], NEXT_OBS]]), columns(action=1)[None]), []
    for wide in (False, True):
        with jax.enable_x64(wide):
            trainer = Trainer(LINEAR, ONLINE, True, 10.0)
            trainer.train(batches)
            learned.append(trainer.state_dict()["train_state"])
    np.testing.assert_allclose(*learned, rtol=1e-4)
