"""Q-networks, as functions from a list of weights and a batch of observations to one value per action.

They are written once for both array libraries: JAX trains them, and NumPy, which costs far less a call, acts on them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from bellmark._util.forks import check_jax_runs
from bellmark.agents.dqn import DQN
from bellmark.deep.observations import ObservationSpec
from bellmark.errors import BellmarkError

Weights = Sequence[Any]

_ZERO = np.zeros((), np.float32)  # NumPy takes a microsecond to convert a plain 0
_MOST_IN_PATCH = 100

CONVOLUTIONS = {"image": ((16, 3, 1),), "screen": ((32, 8, 4), (64, 4, 2), (64, 3, 1))}
"""Filters, size and stride, as in MinAtar (Young and Tian, 2019) and in Mnih and others (2015)."""


@dataclass(frozen=True)
class Network:
    """The built-in networks: convolutions for a picture, then dense layers, with ReLU between."""

    obs_spec: ObservationSpec
    actions: int
    hidden: tuple[int, ...] = ()
    dueling: bool = False

    @cached_property
    def convolutions(self) -> tuple[tuple[int, int, int], ...]:
        return CONVOLUTIONS.get(self.obs_spec.kind, ())

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """A matrix and a bias for each layer. As a row, a bias is added to one observation with no broadcasting."""
        matrices, width = [], len(self.obs_spec.states) or math.prod(self.obs_spec.shape)
        if self.convolutions:
            rows, columns, channels = self.obs_spec.picture
            for filters, size, stride in self.convolutions:
                matrices.append((size * size * channels, filters))
                rows, columns, channels = (rows - size) // stride + 1, (columns - size) // stride + 1, filters
            width = rows * columns * channels
        matrices += pairwise((width, *self.hidden, self.actions + self.dueling))
        return [shape for matrix in matrices for shape in (matrix, (1, matrix[1]))]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def acts_in_numpy(self) -> bool:
        return self.obs_spec.kind != "screen"

    def initial(self, rng: np.random.Generator) -> Weights:
        """Uniform within ±1/√inputs. Pictures are mostly dark, so their hidden layers get He's √6 times that."""
        bounds = np.repeat([matrix[0] ** -0.5 for matrix in self.shapes[::2]], 2)
        bounds[:-2:2] *= 6**0.5 if self.convolutions else 1
        pairs = zip(bounds, self.shapes, strict=True)
        return [rng.uniform(-bound, bound, shape).astype(np.float32) for bound, shape in pairs]

    def __call__(self, weights: Weights, observations: Any, xp: Any = jnp) -> Any:
        first = 2 * len(self.convolutions)
        if self.obs_spec.kind == "state":  # the product with a one-hot vector is a row
            x = weights[0][observations] + weights[1]
        else:
            x = _scaled(self.obs_spec, observations)
            if first:
                x = self._convolved(weights, x, xp)
            x = x.reshape(len(x), -1).dot(weights[first]) + weights[first + 1]
        for layer in range(first + 2, len(weights), 2):
            x = xp.maximum(x, _ZERO).dot(weights[layer]) + weights[layer + 1]
        if self.dueling:
            return x[:, :1] + x[:, 1:] - x[:, 1:].mean(axis=1, keepdims=True)
        return x

    def _convolved(self, weights: Weights, x: Any, xp: Any) -> Any:
        rows, columns, channels = self.obs_spec.picture
        leading = math.prod(self.obs_spec.shape[: self.obs_spec.rows_axis])
        x = x.reshape(-1, leading, rows, columns, channels // leading).transpose(0, 2, 3, 1, 4)
        x = x.reshape(-1, rows, columns, channels)
        for layer, (_, size, stride) in enumerate(self.convolutions):
            product = _convolution(_space_to_depth(x, stride), weights[2 * layer], size // stride, xp)
            x = xp.maximum(product + weights[2 * layer + 1], _ZERO)
        return x

    def forward_fn(self) -> Callable[[Weights, NDArray[Any]], Any]:
        """The quickest way to the values of a few observations."""
        if self.acts_in_numpy:
            return lambda weights, observations: self(weights, observations, np)
        check_jax_runs()
        return partial(_jitted_forward, self)


def _scaled(obs_spec: ObservationSpec, observations: Any) -> Any:
    x = observations.astype(np.float32, copy=False)
    return x if obs_spec.scale == 1 else x * np.float32(obs_spec.scale)


def _space_to_depth(images: Any, stride: int) -> Any:
    """Each square of `stride` pixels as one pixel, which turns a strided convolution into a plain and faster one."""
    if stride == 1:
        return images
    count, rows, columns = len(images), images.shape[1] // stride, images.shape[2] // stride
    squares = images[:, : rows * stride, : columns * stride].reshape(count, rows, stride, columns, -1)
    return squares.transpose(0, 1, 3, 2, 4).reshape(count, rows, columns, -1)


def _convolution(images: Any, matrix: Any, size: int, xp: Any) -> Any:
    """A small one is fastest as a product with its patches, which NumPy best gathers and XLA best slices."""
    count, rows, columns, channels = images.shape
    if xp is np:
        patches = images.reshape(count, -1).take(_patches(rows, columns, channels, size), axis=1)
    elif len(matrix) <= _MOST_IN_PATCH:
        height, width = rows - size + 1, columns - size + 1
        patches = xp.concatenate([images[:, i : i + height, j : j + width] for i, j in np.ndindex(size, size)], 3)
    else:
        kernel, layout = matrix.reshape(size, size, channels, -1), ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(images, kernel, (1, 1), "VALID", dimension_numbers=layout)
    return patches.reshape(-1, len(matrix)).dot(matrix).reshape(*patches.shape[:3], -1)


@cache
def _patches(rows: int, columns: int, channels: int, size: int) -> NDArray[np.intp]:
    """For each place of a filter, where its inputs lie in the flat image."""
    places = np.arange(rows * columns * channels).reshape(rows, columns, channels)
    return np.lib.stride_tricks.sliding_window_view(places, (size, size, channels)).copy()


@dataclass(frozen=True, eq=False)
class CustomNetwork(Network):
    """A user's Equinox module, which reads one observation. Its weights are its arrays of floats."""

    module: Any = None
    __hash__, __eq__ = object.__hash__, object.__eq__

    @cached_property
    def _partition(self) -> tuple[Any, Any]:
        import equinox

        return equinox.partition(self.module, equinox.is_inexact_array)

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        return [array.shape for array in jax.tree.leaves(self._partition[0])]

    @property
    def acts_in_numpy(self) -> bool:
        return False

    def initial(self, rng: np.random.Generator) -> Weights:
        return [np.array(array, np.float32) for array in jax.tree.leaves(self._partition[0])]

    def with_weights(self, weights: Weights) -> Any:
        import equinox

        return equinox.combine(jax.tree.unflatten(jax.tree.structure(self._partition[0]), weights), self._partition[1])

    def __call__(self, weights: Weights, observations: Any, xp: Any = jnp) -> Any:
        states = len(self.obs_spec.states)
        x = jax.nn.one_hot(observations, states, dtype=np.float32) if states else _scaled(self.obs_spec, observations)
        return jax.vmap(self.with_weights(weights))(x)

    def check(self) -> None:
        shape = (len(self.obs_spec.states),) if self.obs_spec.states else self.obs_spec.shape
        remedy = f"Give an Equinox module that maps a float32 array of the shape {shape} to {self.actions} values."
        if not self.shapes:
            raise BellmarkError(f"network is {self.module!r:.60}, which has no weights. {remedy}")
        try:
            observations = np.zeros((1, *self.obs_spec.shape), self.obs_spec.dtype)
            given = jax.eval_shape(self, jax.tree.leaves(self._partition[0]), observations).shape[1:]
        except Exception as error:  # the user's code may fail in any way
            raise BellmarkError(f"network failed on an observation ({error!s:.200}). {remedy}") from error
        if given != (self.actions,):
            raise BellmarkError(f"network returns the shape {given}. {remedy}")


@partial(jax.jit, static_argnums=0)
def _jitted_forward(network: Network, weights: Weights, observations: Any) -> Any:
    return network(weights, observations)


def network_for(agent: DQN, obs_spec: ObservationSpec, actions: int) -> Network:
    if agent.network is None:
        return Network(obs_spec, actions, agent.hidden or (), bool(agent.dueling))
    network = CustomNetwork(obs_spec, actions, module=agent.network)
    network.check()
    return network


def flattened(arrays: Any) -> NDArray[np.float32]:
    return np.concatenate([np.asarray(array, np.float32).ravel() for array in jax.tree.leaves(arrays)])


def unflattened(flat: Any, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
    """Views of `flat`, from its beginning."""
    spans = pairwise(np.cumsum([0, *map(math.prod, shapes)]))
    return [flat[begin:end].reshape(shape) for (begin, end), shape in zip(spans, shapes, strict=True)]


def in_batches(network: Network, weights: Weights, observations: NDArray[Any]) -> NDArray[np.float64]:
    """The values of any number of observations, in bounded memory."""
    forward, most = network.forward_fn(), max(2**20 // max(network.obs_spec.nbytes, 256), 1)
    parts = [forward(weights, observations[begin : begin + most]) for begin in range(0, len(observations), most)]
    return np.concatenate([np.empty((0, network.actions)), *parts])
