"""Which network reads which observations, and what it computes."""

import jax
import numpy as np
import pytest
from gymnasium import spaces
from scipy.signal import correlate

import bellmark as bm
from bellmark.deep.networks import Network
from bellmark.deep.observations import observation_spec


def pixels(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


@pytest.mark.parametrize(
    ("space", "stack", "kind", "picture"),
    [
        (spaces.Discrete(5, start=3), 1, "state", None),
        (spaces.Box(-1, 1, (4,)), 1, "vector", None),
        (spaces.Box(-1, 1, (5, 5)), 1, "vector", None),
        (pixels(6, 128), 6, "vector", None),
        (spaces.Box(0, 1, (10, 10, 4), np.bool_), 1, "image", (10, 10, 4)),
        (spaces.Box(0, 1, (8, 8, 12), np.bool_), 1, "image", (8, 8, 12)),
        (pixels(3, 7, 9), 1, "image", (7, 9, 3)),
        (pixels(7, 9), 1, "image", (7, 9, 1)),
        (pixels(2, 7, 9, 3), 2, "image", (7, 9, 6)),
        (pixels(4, 84, 84), 4, "screen", (84, 84, 4)),
        (pixels(210, 160, 3), 1, "screen", (210, 160, 3)),
    ],
)
def test_the_observation_space_chooses_the_network(space, stack, kind, picture):
    obs_spec = observation_spec(space, stack)
    assert obs_spec.kind == kind
    assert picture is None or obs_spec.picture == picture
    network, obs = Network(obs_spec, 3, (8,)), obs_spec.read(space.sample(), batched=False)
    assert network(network.initial(np.random.default_rng(0)), obs, np).shape == (1, 3)


def test_the_atari_network_has_its_published_size():
    layers = [8 * 8 * 4 * 32 + 32, 4 * 4 * 32 * 64 + 64, 3 * 3 * 64 * 64 + 64, 7 * 7 * 64 * 512 + 512, 512 * 6 + 6]
    assert Network(observation_spec(pixels(4, 84, 84), 4), 6, (512,)).size == sum(layers)


@pytest.mark.parametrize("shape", [(5, 7, 3), (38, 45, 2)])
def test_convolutions_agree_with_scipy_in_numpy_and_in_jax(shape):
    randomness = np.random.default_rng(1)
    network = Network(observation_spec(pixels(*shape)), 2)
    weights, image = network.initial(randomness), randomness.integers(256, size=shape, dtype=np.uint8)
    signal = image / 255
    for (filters, size, stride), matrix, bias in zip(network.convolutions, weights[::2], weights[1::2], strict=False):
        blocks = matrix.reshape(size // stride, size // stride, stride, stride, -1, filters)
        kernels = blocks.transpose(5, 0, 2, 1, 3, 4).reshape(filters, size, size, -1)
        maps = [correlate(signal, kernel, "valid")[::stride, ::stride] for kernel in kernels]
        signal = np.maximum(np.concatenate(maps, axis=2) + bias, 0)
    expected = signal.ravel() @ weights[-2] + weights[-1][0]
    np.testing.assert_allclose(network(weights, image[None], np)[0], expected, atol=1e-5)
    np.testing.assert_allclose(jax.jit(network)(weights, image[None])[0], expected, atol=1e-5)


def test_a_dueling_head_adds_the_value_to_centred_advantages():
    network = Network(observation_spec(spaces.Discrete(1)), 3, dueling=True)
    assert network([np.float32([[10, 1, 2, 6]]), np.zeros(4)], np.array([0]), np).tolist() == [[8, 9, 13]]


def test_compound_observations_are_flattened_as_gymnasium_does():
    pair = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 4])])
    space = spaces.Dict({"a": pair, "b": spaces.Box(0, 1, (2, 2)), "c": spaces.MultiBinary(2)}, seed=0)
    obs_spec = observation_spec(space)
    for observation in (space.sample() for _ in range(20)):
        assert not obs_spec.is_batch(observation)
        np.testing.assert_allclose(obs_spec.read(observation, batched=False)[0], spaces.flatten(space, observation))


def test_an_entry_with_very_many_values_is_shown_in_binary():
    obs = observation_spec(spaces.MultiDiscrete([2, 2**12])).read([1, 5], batched=False)
    assert obs.tolist() == [[0, 1, 1, 0, 1] + [0] * 9]


@pytest.mark.parametrize("observation", [3, -1, 0.5, "a", [[0]], None])
def test_an_observation_outside_the_space_is_refused(observation):
    with pytest.raises(bm.BellmarkError, match="a state from 0 to 2"):
        observation_spec(spaces.Discrete(3)).read(observation, batched=False)
