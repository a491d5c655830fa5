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
from bellmark.deep.replay_buffer import Minibatch, PackedBatches

_MOST_BYTES_A_CALL = 2**22
_MOST_PACKED, _MOST_PACKED_IN_LOOP = 100_000, 20_000
"""Up to this many weights, passing and updating many arrays costs more than copying them in and out of one."""


def dqn_loss(weights: Weights, network: Network, batch: Minibatch, td_targets: Any) -> tuple[Any, Any]:
    """L = mean w Huber(y − Q(s, a)), and each TD error. Mnih and others, 2015, with w from Schaul and others, 2016.

    y is `dqn_targets`. Within its threshold k the scaled Huber loss of δ is δ²/2k, and beyond it |δ| − k/2.
    """
    td_errors = td_targets - _take_action(network(weights, batch.obs), batch.action)
    threshold = batch.huber_threshold
    return jnp.mean(batch.importance_weight * threshold * optax.huber_loss(td_errors / threshold)), td_errors


def dqn_targets(weights: Weights, network: Network, batch: Minibatch, target_q: Any, double: bool) -> Any:
    """y = r + γ Q⁻(s′, a′), where a′ is the best available action by Q⁻, or by Q in Double DQN (van Hasselt, 2016).

    `target_q` is the target network's Q⁻(s′, ·). Over n steps, r is their discounted rewards and γ is γⁿ.
    """
    selector_q = network(weights, batch.next_obs) if double else target_q
    next_action = jnp.where(batch.next_mask, selector_q, -jnp.inf).argmax(axis=1)
    return batch.n_step_return + batch.discount * _take_action(target_q, next_action)


def _take_action(q: Any, actions: Any) -> Any:
    return jnp.where(actions[:, None] == jnp.arange(q.shape[1]), q, 0).sum(axis=1)


@lru_cache(maxsize=16)
def _compiled(network: Network, double: bool, max_grad_norm: float, packed: bool) -> Callable[..., Any]:
    """From the train state, the target's weights and some batches, to the next train state and the TD errors."""
    optimiser = optax.chain(optax.clip_by_global_norm(max_grad_norm), optax.scale_by_adam())
    shapes: list[tuple[int, ...]] = [(network.size,)] if packed else network.shapes

    def layers(weights: Weights) -> Weights:
        return unflattened(weights[0], network.shapes) if packed else weights

    def joined(arrays: Weights) -> Weights:
        return [jnp.concatenate([array.ravel() for array in arrays])] if packed else arrays

    def update(carry: Any, inputs: Any) -> Any:
        (weights, moments), (observations, columns, target_q) = carry, inputs
        batch = Minibatch.unpack(observations, columns)
        td_targets = dqn_targets(layers(weights), network, batch, target_q, double)
        gradient, td_errors = jax.grad(dqn_loss, has_aux=True)(layers(weights), network, batch, td_targets)
        direction, moments = optimiser.update(joined(gradient), moments)
        weights = jax.tree.map(lambda old, step: old - batch.learning_rate[0] * step, weights, direction)
        return (weights, moments), td_errors

    def train(state: Any, target: Any, observations: Any, columns: Any) -> Any:
        state, count = unflattened(state[0], _train_state_shapes(shapes)) if packed else state, len(shapes)
        adam = optax.ScaleByAdamState(state[count].astype(jnp.int32), state[count + 1 : -count], state[-count:])
        carry = (state[:count], (optax.EmptyState(), adam))
        # The target network is fixed meanwhile, so it values all batches in one product.
        target_q = network(layers(target), observations[:, 1].reshape(-1, *network.obs_spec.shape))
        if len(columns) == 1:
            carry, td_errors = update(carry, (observations[0], columns[0], target_q))
        else:
            target_q = target_q.reshape(*columns.shape[:2], -1)
            carry, td_errors = jax.lax.scan(update, carry, (observations, columns, target_q))
        return joined([array.astype(jnp.float32) for array in jax.tree.leaves(carry)]), td_errors

    return jax.jit(train, donate_argnums=0, compiler_options=compiler_options(network, packed))


def batches_at_once(network: Network, batch_size: int, updates: int) -> int:
    """How many of a round's updates one compiled call makes. XLA runs a convolution far slower within a loop."""
    if network.obs_spec.kind in CONVOLUTIONS:
        return 1
    widest = max(network.hidden, default=math.isqrt(network.size))
    row_bytes = 2 * network.obs_spec.nbytes + 8 * network.actions + 4 * widest
    most = max(_MOST_BYTES_A_CALL // (batch_size * row_bytes), 1)
    return max(count for count in range(1, min(most, updates) + 1) if updates % count == 0)


def _train_state_shapes(shapes: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """The weights, then Adam's count of updates and its two moments."""
    return [*shapes, (), *shapes, *shapes]


class Trainer:
    """Holds a network's weights, its target and its optimiser on a device."""

    _train_state: list[Any]
    _target: list[Any]
    weights: Weights
    """The present ones, where the network acts on them. Good until the next update."""

    def __init__(
        self, network: Network, initial: Weights, double: bool, max_grad_norm: float, shape: tuple[int, int] = (1, 1)
    ) -> None:
        """`shape` is how many batches a call will usually bring, and their size."""
        self.network, self._device = network, device_for(network, shape[1])
        most_packed = _MOST_PACKED_IN_LOOP if shape[0] > 1 else _MOST_PACKED
        self._packed = network.acts_in_numpy and network.size <= most_packed
        self._train = _compiled(network, double, max_grad_norm, self._packed)
        if self._packed:
            self._flat = np.empty(network.size, np.float32)
            self.weights = unflattened(self._flat, network.shapes)
        self.restore(np.pad(flattened(initial), (0, 2 * network.size + 1)), flattened(initial))

    def train(self, batches: PackedBatches) -> Any:
        """One update for each batch. Returns their TD errors, as a JAX array."""
        check_jax_runs()
        if not self._packed:
            self.weights = ()  # while NumPy holds a view of an array, it cannot be updated in place
        self._train_state, errors = self._train(self._train_state, self._target, *batches)
        self._refresh_weights()
        self._target_is_stale = True
        return errors

    def update_target(self) -> None:
        if self._target_is_stale:
            self._target = self._on_device(flattened(self.weights), self.network.shapes)
            self._target_is_stale = False

    def state_dict(self) -> dict[str, NDArray[np.float32]]:
        return {"train_state": flattened(self._train_state), "target": flattened(self._target)}

    def restore(self, train_state: NDArray[np.float32], target: NDArray[np.float32]) -> None:
        self._train_state = self._on_device(train_state, _train_state_shapes(self.network.shapes))
        self._target, self._target_is_stale = self._on_device(target, self.network.shapes), True
        self._refresh_weights()

    def _on_device(self, flat: NDArray[np.float32], shapes: list[tuple[int, ...]]) -> list[Any]:
        arrays = [flat] if self._packed else unflattened(flat, shapes)
        return [jax.device_put(array.copy(), self._device) for array in arrays]

    def _refresh_weights(self) -> None:
        """This waits for the update, after which its batches may be overwritten."""
        if self._packed:
            self._flat[:] = np.asarray(self._train_state[0])[: len(self._flat)]
        else:
            weights = self._train_state[: len(self.network.shapes)]
            weights[0].block_until_ready()
            self.weights = list(map(np.asarray, weights)) if self.network.acts_in_numpy else weights
