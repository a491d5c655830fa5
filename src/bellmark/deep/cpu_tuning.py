"""Where a network is trained, and how its update is compiled.

None of this is public in JAX. Where a part is missing, JAX's default serves: slower, and rounded in its own way.
"""

import os
from functools import cache
from threading import Lock
from typing import Any

import jax

from bellmark._util.forks import check_jax_runs
from bellmark.deep.networks import Network

_MOST_ON_ONE_THREAD = 2**23
"""Weights × batch size. Up to here, waking other threads for each operation costs more than they save."""
_THREADS = "4"
"""However many cores there are: XLA splits a long sum by its number of threads, which changes the rounding."""
# With fewer operations ready at once, XLA hands none to another thread, which would double a small update's time.
_SEQUENTIAL = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
_FOR_SCREENS = _SEQUENTIAL | {  # this leaves the convolutions to Eigen, which saves a quarter of an update
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"
}
_lock = Lock()


def device_for(network: Network, batch_size: int) -> Any:
    """None stands for JAX's default device, such as a GPU."""
    check_jax_runs()
    is_small = network.acts_in_numpy and network.size * batch_size <= _MOST_ON_ONE_THREAD
    with _lock:
        threads = "1" if is_small else os.environ.get("PJRT_NPROC", _THREADS)
        return _cpu(threads) if jax.default_backend() == "cpu" else None


@cache
def _cpu(threads: str) -> Any:
    """A client of our own, which starts work in the caller's thread. JAX's settings would affect the user's code."""
    given, os.environ["PJRT_NPROC"] = os.environ.get("PJRT_NPROC"), threads
    try:
        from jaxlib.xla_client import make_cpu_client

        client: Any = make_cpu_client(asynchronous=False)
        return client.devices()[0]
    except ImportError, AttributeError, TypeError:
        return None
    finally:
        del os.environ["PJRT_NPROC"]
        os.environ.update({} if given is None else {"PJRT_NPROC": given})


def compiler_options(network: Network, packed: bool) -> dict[str, Any]:
    if jax.default_backend() != "cpu":
        return {}
    wanted = _FOR_SCREENS if network.obs_spec.kind == "screen" else _SEQUENTIAL if packed else {}
    return wanted if wanted and _are_accepted(*wanted.items()) else {}


@cache
def _are_accepted(*options: tuple[str, Any]) -> bool:
    try:
        jax.jit(lambda: None, compiler_options=dict(options)).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True
