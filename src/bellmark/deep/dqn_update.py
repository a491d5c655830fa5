"""The DQN update: a gradient step on the Huber loss of the action that was taken."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from bellmark._util.forks import check_jax_runs
from bellmark.deep.cpu_tuning import compiler_options, device_for
from bellmark.deep.networks import CONVOLUTIONS, Network, Weights, flattened, unflattened
from bellmark.deep.replay_buffer import ACTION, DISCOUNT, IMPORTANCE, NEXT_MASK, RATE, RETURN, THRESHOLD, Batches

_MOST_BYTES_A_CALL = 2**22
_MOST_PACKED, _MOST_PACKED_IN_LOOP = 100_000, 20_000
"""Up to this many weights, passing and updating many arrays costs more than copying them in and out of one."""


def dqn_targets(network: Network, double: bool, weights: Weights, values: Any, ahead: Any, facts: Any) -> Any:
    """r + γ Q⁻(s′, a′), where a′ is the best available action by Q⁻, or by Q in Double Q (van Hasselt, 2016).

    `values` are those of the target network Q⁻ at the observations `ahead`.
    """
    judged = network(weights, ahead) if double else values
    best = jnp.where(facts[:, NEXT_MASK:] > 0, judged, -jnp.inf).argmax(axis=1)
    return facts[:, RETURN] + facts[:, DISCOUNT] * _picked(values, best)


def dqn_loss(weights: Weights, network: Network, observations: Any, aims: Any, facts: Any) -> tuple[Any, Any]:
    """The mean Huber loss, scaled to a slope of at most 1, and each error."""
    errors, threshold = aims - _picked(network(weights, observations), facts[:, ACTION]), facts[:, THRESHOLD]
    return jnp.mean(facts[:, IMPORTANCE] * threshold * optax.huber_loss(errors / threshold)), errors


def _picked(values: Any, actions: Any) -> Any:
    return jnp.where(actions[:, None] == jnp.arange(values.shape[1]), values, 0).sum(axis=1)


@lru_cache(maxsize=16)
def _compiled(network: Network, double: bool, max_grad_norm: float, packed: bool) -> Callable[..., Any]:
    """From what has been learned, the target and some batches, to what has been learned then, and the errors."""
    optimiser = optax.chain(optax.clip_by_global_norm(max_grad_norm), optax.scale_by_adam())
    shapes: list[tuple[int, ...]] = [(network.size,)] if packed else network.shapes

    def layers(weights: Weights) -> Weights:
        return unflattened(weights[0], network.shapes) if packed else weights

    def joined(arrays: Weights) -> Weights:
        return [jnp.concatenate([array.ravel() for array in arrays])] if packed else arrays

    def update(carried: Any, batch: Any) -> Any:
        (weights, moments), (observations, values, facts) = carried, batch
        aims = dqn_targets(network, double, layers(weights), values, observations[1], facts)
        gradient, errors = jax.grad(dqn_loss, has_aux=True)(layers(weights), network, observations[0], aims, facts)
        direction, moments = optimiser.update(joined(gradient), moments)
        return (jax.tree.map(lambda old, way: old - facts[0, RATE] * way, weights, direction), moments), errors

    def train(learned: Any, target: Any, observations: Any, facts: Any) -> Any:
        learned, count = unflattened(learned[0], _layout(shapes)) if packed else learned, len(shapes)
        adam = optax.ScaleByAdamState(learned[count].astype(jnp.int32), learned[count + 1 : -count], learned[-count:])
        carried = (learned[:count], (optax.EmptyState(), adam))
        # The target stands still meanwhile, so it values all batches in one product.
        values = network(layers(target), observations[:, 1].reshape(-1, *network.sight.shape))
        if len(facts) == 1:
            carried, errors = update(carried, (observations[0], values, facts[0]))
        else:
            carried, errors = jax.lax.scan(update, carried, (observations, values.reshape(*facts.shape[:2], -1), facts))
        return joined([array.astype(jnp.float32) for array in jax.tree.leaves(carried)]), errors

    return jax.jit(train, donate_argnums=0, compiler_options=compiler_options(network, packed))


def batches_at_once(network: Network, batch_size: int, updates: int) -> int:
    """How many of a round's updates one compiled call makes. XLA runs a convolution far slower within a loop."""
    if network.sight.kind in CONVOLUTIONS:
        return 1
    widest = max(network.hidden, default=math.isqrt(network.size))
    most = max(_MOST_BYTES_A_CALL // (batch_size * (2 * network.sight.nbytes + 8 * network.actions + 4 * widest)), 1)
    return max(count for count in range(1, min(most, updates) + 1) if updates % count == 0)


def _layout(shapes: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """What is learned: the weights, then Adam's count of updates and its two moments."""
    return [*shapes, (), *shapes, *shapes]


class Trainer:
    """Holds a network's weights, its target and its optimiser on a device."""

    _learned: list[Any]
    _target: list[Any]
    weights: Weights
    """The present ones, where the network acts on them. Good until the next update."""

    def __init__(
        self, network: Network, initial: Weights, double: bool, max_grad_norm: float, shape: tuple[int, int] = (1, 1)
    ) -> None:
        """`shape` is how many batches a call will usually bring, and their size."""
        self.network, self._device = network, device_for(network, shape[1])
        self._packed = network.acts_in_numpy and network.size <= (
            _MOST_PACKED_IN_LOOP if shape[0] > 1 else _MOST_PACKED
        )
        self._train = _compiled(network, double, max_grad_norm, self._packed)
        if self._packed:
            self._flat = np.empty(network.size, np.float32)
            self.weights = unflattened(self._flat, network.shapes)
        self.restore(np.pad(flattened(initial), (0, 2 * network.size + 1)), flattened(initial))

    def train(self, batches: Batches) -> Any:
        """One update for each batch. Returns the errors that they had, as a JAX array."""
        check_jax_runs()
        if not self._packed:
            self.weights = ()  # while NumPy holds a view of an array, it cannot be updated in place
        self._learned, errors = self._train(self._learned, self._target, *batches)
        self._publish()
        self._target_lags = True
        return errors

    def update_target(self) -> None:
        if self._target_lags:
            self._target, self._target_lags = self._on_device(flattened(self.weights), self.network.shapes), False

    def state_dict(self) -> dict[str, NDArray[np.float32]]:
        return {"learned": flattened(self._learned), "target": flattened(self._target)}

    def restore(self, learned: NDArray[np.float32], target: NDArray[np.float32]) -> None:
        self._learned = self._on_device(learned, _layout(self.network.shapes))
        self._target, self._target_lags = self._on_device(target, self.network.shapes), True
        self._publish()

    def _on_device(self, flat: NDArray[np.float32], shapes: list[tuple[int, ...]]) -> list[Any]:
        return [
            jax.device_put(array.copy(), self._device)
            for array in ([flat] if self._packed else unflattened(flat, shapes))
        ]

    def _publish(self) -> None:
        """This waits for the update, after which its batches may be overwritten."""
        if self._packed:
            self._flat[:] = np.asarray(self._learned[0])[: len(self._flat)]
        else:
            weights = self._learned[: len(self.network.shapes)]
            weights[0].block_until_ready()
            self.weights = list(map(np.asarray, weights)) if self.network.acts_in_numpy else weights
