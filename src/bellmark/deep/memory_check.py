"""Whether a run will fit in memory. Pages are claimed only as the replay fills, so it would else fail hours in."""

import math
from contextlib import suppress
from pathlib import Path

import psutil

from bellmark.deep.networks import Network
from bellmark.errors import BellmarkError

_COPIES_OF_WEIGHTS = 16
"""The network, its target, the best one, a gradient and Adam's moments; and all that again in a result."""
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free = min(free, int(Path(path).read_text()) - psutil.Process().memory_info().rss)
    return free


def check_memory(network: Network, batch_size: int, capacity: int, slot_bytes: int) -> None:
    # Patches and activations come to some dozens of floats for each number in an observation.
    batch = 4 * batch_size * (32 * math.prod(network.obs_spec.shape) + 8 * sum(network.hidden))
    free, learning = free_memory(), 4 * _COPIES_OF_WEIGHTS * network.size + batch
    if learning > free:
        raise BellmarkError(
            f"A network of {network.size:,} weights with batches of {batch_size:,} needs {_size(learning)}, and "
            f"{_size(free)} of memory is free. Use a smaller hidden or batch_size, or smaller observations."
        )
    if capacity * slot_bytes > free - learning:
        raise BellmarkError(
            f"buffer_size is {capacity:,}, which needs {_size(capacity * slot_bytes)}, and {_size(free - learning)} "
            f"of memory is free. Give a buffer_size of at most {(free - learning) // slot_bytes:,}."
        )


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB"
