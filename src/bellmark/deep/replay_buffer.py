"""The replay: a ring of frames, each stored once, from which n-step transitions are put together when they are drawn.

Frames are numbered as they arrive, and frame n lies in slot n mod capacity. A slot links to the frame before it in its
stack and to the observation that followed, so the episodes of several environments can share the ring.
"""

import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bellmark._jit.compile import inline, kernel, unsigned
from bellmark._jit.rng import SplitMix64, new_splitmix64
from bellmark._jit.tuple_methods import bind
from bellmark._util.arrays import Floats, Indices
from bellmark.deep.observations import ObservationSpec
from bellmark.errors import BellmarkError
from bellmark.kernels.state import NONE
from bellmark.training.validation import check_shapes

ACTION, RETURN, DISCOUNT, IMPORTANCE, LEARNING_RATE, HUBER_THRESHOLD, NEXT_MASK = range(7)
"""The columns of `PackedBatches.columns`. The last goes on, with one for each action."""

SLOT = np.dtype(
    [("earlier", np.int64), ("later", np.int64), ("reward", np.float32), ("action", np.int32), ("ends", np.bool_)]
)
"""`action`, `reward` and `ends` tell of the step from this frame to `later`, if there was one."""

_LEAST_ERROR = 1e-6
_MOST_DRAWS = 100_000


class Minibatch(NamedTuple):
    """What one update learns from, with a row for each transition. From `action` on, the fields are the columns."""

    obs: Any
    next_obs: Any
    action: Any
    n_step_return: Any  # the discounted sum of up to n rewards
    discount: Any  # γⁿ, or 0 after a terminal step
    importance_weight: Any
    learning_rate: Any  # the same in each row, as is the threshold
    huber_threshold: Any
    next_mask: Any

    @classmethod
    def unpack(cls, observations: Any, columns: Any) -> Minibatch:
        """From one of `PackedBatches`. Within a jitted call this costs nothing."""
        scalars = [columns[:, column] for column in range(NEXT_MASK)]
        return cls._make([observations[0], observations[1], *scalars, columns[:, NEXT_MASK:] > 0])


class PackedBatches(NamedTuple):
    """Minibatches in two arrays only, as each array costs microseconds to pass to JAX."""

    observations: NDArray[Any]  # batches × (obs, next_obs) × transitions × the observation's shape
    columns: NDArray[np.float32]  # batches × transitions × columns


class _Ring(NamedTuple):
    written: Indices  # one number: how many frames there have been
    slots: NDArray[np.void]
    frames: NDArray[np.uint8]  # a frame's bytes, whatever its dtype
    masks: NDArray[np.uint8]
    priorities: Floats  # a sum tree, with the slots in its second half and the highest so far at 0; or empty
    stack: int


class ReplayBuffer:
    def __init__(self, spec: ObservationSpec, actions: int, capacity: int, prioritized: bool, rng: Generator) -> None:
        self._obs_spec, self._random, self._all_actions = spec, new_splitmix64(rng), b"\1" * actions
        frames, masks = (np.zeros((capacity, width), np.uint8) for width in (spec.nbytes // spec.stack, actions))
        priorities = np.zeros(2 * capacity * prioritized)
        priorities[:1] = 1.0
        self._ring = _Ring(np.zeros(1, np.int64), np.zeros(capacity, SLOT), frames, masks, priorities, spec.stack)
        self._shared_frames: list[weakref.ref[Any]] = []
        self._add = bind(_add, self._ring, b"", b"", 0, 0, 0.0, False)

    @staticmethod
    def slot_bytes(obs_spec: ObservationSpec, actions: int, prioritized: bool) -> int:
        """A result copies all but the frame."""
        return obs_spec.nbytes // obs_spec.stack + 2 * (actions + SLOT.itemsize + 16 * prioritized)

    def add(
        self, obs: Any, mask: Any, after: int = NONE, action: int = 0, reward: float = 0.0, terminated: bool = False
    ) -> int:
        """Keep an observation and return its number. Unless it begins an episode, `action` led to it from `after`."""
        if self._shared_frames:
            self._copy_if_shared()
        available = self._all_actions if mask is None else mask.tobytes()
        return self._add(self._ring, obs.tobytes(), available, after, action, reward, terminated)

    def state_dict(self) -> dict[str, NDArray[Any]]:
        """The slots in use. The frames, which may fill most of the memory, are copied only when that is needed."""
        ring, used = self._ring, int(self._ring.written[0])
        frames = ring.frames[:used]
        frames.flags.writeable = False
        self._shared_frames.append(weakref.ref(frames))
        small: dict[str, Any] = {"written": ring.written, "slots": ring.slots[:used], "masks": ring.masks[:used]}
        small |= {"priorities": ring.priorities, "random": self._random.state}
        return {name: array.copy() for name, array in small.items()} | {"frames": frames}

    def _copy_if_shared(self) -> None:
        if any(frames() is not None for frames in self._shared_frames):
            frames, used = np.zeros(self._ring.frames.shape, np.uint8), self._ring.written[0]
            frames[:used] = self._ring.frames[:used]
            self._ring = self._ring._replace(frames=frames)
        self._shared_frames.clear()

    def restore(self, state_dict: Mapping[str, NDArray[Any]]) -> None:
        """A link in a damaged file can lead to a wrong slot, but never outside the ring."""
        ring = self._ring
        ring.written[0] = min(max(int(state_dict.get("written", [0])[0]), 0), 2**62)
        check_shapes(state_dict, self.state_dict())
        for name in ("slots", "frames", "masks", "priorities"):
            getattr(ring, name)[: len(state_dict[name])] = state_dict[name]
        self._random.state[:] = state_dict["random"]


class BatchSampler:
    """Draws into the same arrays each time."""

    def __init__(self, replay: ReplayBuffer, batches: int, size: int, n_steps: int, gamma: float) -> None:
        obs_spec, width = replay._obs_spec, NEXT_MASK + len(replay._all_actions)
        raw = np.zeros((batches, 2, size, obs_spec.nbytes), np.uint8)
        observations = raw.view(obs_spec.dtype).reshape(batches, 2, size, *obs_spec.shape)
        self.batches = PackedBatches(observations, np.zeros((batches, size, width), np.float32))
        self._replay, self._drawn = replay, np.zeros((batches, size), np.int64)
        self._fixed = (replay._random, raw, self.batches.columns, self._drawn, n_steps, gamma)
        self._sample = bind(_sample, replay._ring, *self._fixed, 0.0, 0.0, 0.0)

    def draw(self, correction: float, learning_rate: float, huber_threshold: float) -> PackedBatches:
        if not self._sample(self._replay._ring, *self._fixed, correction, learning_rate, huber_threshold):
            raise BellmarkError("This run is damaged: its replay holds no transition. Learn it again.")
        return self.batches

    def prioritise(self, errors: NDArray[np.float32], exponent: float) -> None:
        """Give the last draw the priorities |error|^exponent (Schaul and others, 2016)."""
        _prioritise(self._replay._ring.priorities, self._drawn.ravel(), errors.ravel(), exponent)


@kernel
def _add(ring: _Ring, obs: Any, mask: Any, after: int, action: int, reward: float, terminated: bool) -> int:
    capacity, width = ring.frames.shape
    shifted = after != NONE and _continues(ring, obs, after)
    number = after if shifted else NONE
    for part in range(ring.stack - 1 if shifted else 0, ring.stack):
        index = ring.written[0] % capacity
        ring.slots[index]["earlier"], ring.slots[index]["later"], number = number, NONE, ring.written[0]
        ring.written[0] += 1
        _set_priority(ring.priorities, index, 0.0)
        for byte in range(unsigned(width)):
            ring.frames[index, byte] = obs[unsigned(part * width) + byte]
    for column in range(len(mask)):
        ring.masks[number % capacity, column] = mask[column]
    if after != NONE:
        slot = ring.slots[after % capacity]
        slot["later"], slot["action"], slot["reward"], slot["ends"] = number, action, reward, terminated
        if len(ring.priorities):
            _set_priority(ring.priorities, after % capacity, ring.priorities[0])
    return number


@inline
def _continues(ring: _Ring, obs: Any, number: int) -> bool:
    """Whether all but the last frame of `obs` are kept already. A wrapper outside the stack may have changed them."""
    (capacity, width), differences = ring.frames.shape, 0
    for part in range(ring.stack - 2, -1, -1):
        frame = ring.frames[number % capacity]
        for byte in range(unsigned(width)):
            differences |= frame[byte] ^ obs[unsigned(part * width) + byte]
        number = ring.slots[number % capacity]["earlier"]
    return differences == 0


@kernel
def _sample(
    ring: _Ring,
    random: SplitMix64,
    raw: NDArray[np.uint8],
    columns: NDArray[np.float32],
    drawn: Indices,
    n_steps: int,
    gamma: float,
    correction: float,
    learning_rate: float,
    huber_threshold: float,
) -> bool:
    capacity = len(ring.slots)
    for batch in range(len(drawn)):
        for row in range(drawn.shape[1]):
            first = drawn[batch, row] = _draw(ring, random)
            if first == NONE:
                return False
            # An episode that was cut short, or is still going on, gives fewer rewards and bootstraps sooner.
            index, total, discount = first, 0.0, 1.0
            for _ in range(n_steps):
                slot = ring.slots[index]
                if slot["later"] == NONE:
                    break
                total += discount * slot["reward"]
                index, discount = slot["later"] % capacity, 0.0 if slot["ends"] else discount * gamma
            _gather(ring, first, raw[batch, 0, row])
            _gather(ring, index, raw[batch, 1, row])
            fields = columns[batch, row]
            fields[ACTION], fields[RETURN], fields[DISCOUNT] = ring.slots[first]["action"], total, discount
            fields[IMPORTANCE], fields[LEARNING_RATE], fields[HUBER_THRESHOLD] = 1.0, learning_rate, huber_threshold
            for action in range(ring.masks.shape[1]):
                fields[NEXT_MASK + action] = ring.masks[index, action]
        if len(ring.priorities):
            _importance_weights(ring.priorities[capacity:], drawn[batch], columns[batch], correction)
    return True


@inline
def _draw(ring: _Ring, random: SplitMix64) -> int:
    """A slot from which a step was taken, and whose stack has not been overwritten."""
    capacity, written = len(ring.slots), ring.written[0]
    for _ in range(_MOST_DRAWS):
        index = _descend(ring.priorities, random) if len(ring.priorities) else random.integers(min(written, capacity))
        oldest, whole = index, ring.slots[index]["later"] != NONE
        for _ in range(ring.stack - 1):
            earlier = ring.slots[oldest]["earlier"]
            oldest, whole = earlier % capacity, whole and earlier >= written - capacity
        if whole:
            return index
        _set_priority(ring.priorities, index, 0.0)
    return NONE


@inline
def _gather(ring: _Ring, index: int, out: NDArray[np.uint8]) -> None:
    capacity, width = ring.frames.shape
    for part in range(ring.stack - 1, -1, -1):
        frame, into = ring.frames[index], out[part * width :]
        for byte in range(unsigned(width)):
            into[byte] = frame[byte]
        if part:
            index = ring.slots[index]["earlier"] % capacity


@inline
def _importance_weights(priorities: Floats, drawn: Indices, columns: NDArray[np.float32], correction: float) -> None:
    """Importance weights, of which the batch's largest is 1."""
    least = np.inf
    for index in drawn:
        least = min(least, priorities[index])
    for row in range(len(drawn)):
        columns[row, IMPORTANCE] = (least / priorities[drawn[row]]) ** correction


@inline
def _descend(tree: Floats, random: SplitMix64) -> int:
    node, left = 1, random.random() * tree[1]
    while 2 * node < len(tree):
        node *= 2
        if left >= tree[node] and tree[node + 1] > 0:
            left -= tree[node]
            node += 1
    return node - len(tree) // 2


@inline
def _set_priority(tree: Floats, index: int, priority: float) -> None:
    if len(tree):
        node = len(tree) // 2 + index
        tree[node] = priority
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]  # summed afresh, so that no rounding builds up


@kernel
def _prioritise(tree: Floats, drawn: Indices, errors: NDArray[np.float32], exponent: float) -> None:
    for row in range(len(drawn)):
        priority = (abs(errors[row]) + _LEAST_ERROR) ** exponent
        _set_priority(tree, drawn[row], priority)
        tree[0] = max(tree[0], priority)
