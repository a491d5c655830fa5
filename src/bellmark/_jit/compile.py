"""The one place that configures Numba: caching, flags and threads."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
import scipy.linalg  # noqa: F401 - Numba would start with a submodule, which can deadlock with another thread's import
from numba.core import event
from numba.extending import register_jitable

from bellmark._jit.internals import HOOKS, find, refcounts
from bellmark._util import forks  # noqa: F401 - it must see every fork
from bellmark.errors import BellmarkError

# Casts for kernels. An unsigned index spares each access a test for a negative one; mixing the two kinds gives a float.
unsigned = cast("Callable[[Any], int]", np.uint64)
signed = cast("Callable[[Any], int]", np.int64)

# Sums may be regrouped and fused, but infinities and NaN keep their meaning.
_REGROUP = {"reassoc", "contract"}
# Without reference counting a kernel cannot allocate, so callers pass every array.
_OURS = {"error_model": "numpy", **refcounts(False)}
INLINED = {"forceinline": True, **_OURS}


@cache
def library_digest() -> str:
    """Of our own source, but for the interfaces, which decide no result. It changes oftener than the version."""
    root = Path(__file__).parents[1]
    paths = sorted(root.rglob("*.py"), key=Path.as_posix)
    deciding = (path for path in paths if path.relative_to(root).parts[0] not in ("cli", "lab", "views"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, deciding)).replace(b"\r\n", b"\n")).hexdigest()


class _CheckedCacheFile(find("numba.core.caching:IndexDataCacheFile") or object):  # type: ignore[misc]
    """Each entry says what it is. Two processes that compile at once can leave Numba's index pointing at another."""

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next process its time
            super().save(key, (self._version, key, data))

    def _load_index(self) -> Any:
        with suppress(Exception):  # a damaged file is compiled afresh, and replaced
            return super()._load_index()
        return {}

    def load(self, key: Any) -> Any:
        with suppress(Exception):
            if (entry := super().load(key)) and entry[:2] == (self._version, key):
                return entry[2]
        return None


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    if numba.config.DISABLE_JIT:
        raise BellmarkError("NUMBA_DISABLE_JIT is set, but Bellmark's kernels must be compiled. Unset it.")
    return numba.njit(nogil=True, no_cfunc_wrapper=True, **_OURS, **options)(function)


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # If no folder can be written, or the cache cannot be checked, each process compiles for itself.
    with suppress(RuntimeError, AttributeError):
        if "disk_cache" in HOOKS:
            dispatcher = _jit(function, cache=True, **options)
            # Numba watches only the kernel's own file, and would run stale code after a helper in another changed.
            index = dispatcher._cache._cache_file
            # The version is compared first, before an old index could name a class that no longer exists.
            index.__class__, index._version = _CheckedCacheFile, (index._version, library_digest())
            return cast("Function", dispatcher)
    return cast("Function", _jit(function, **options))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, with strict floating point, and keep it on disk."""
    return _compile(function)


def fast_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """As `kernel`, but sums may be regrouped. Never part of a proof."""
    return _compile(function, fastmath=_REGROUP)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A plain Python function that kernels can also call, at no cost."""
    return cast("Function", register_jitable(**INLINED)(function))


@cache
def uncached(function: Any) -> Any:
    """A kernel's twin that is never kept on disk, for users' code, whose changes cannot be watched."""
    return _jit(function.py_func)


@contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` whenever a kernel is not in the cache and has to be compiled."""
    methods = {"on_start": lambda *_: callback(), "on_end": lambda *_: None}
    with event.install_listener("numba:compile", type("Listener", (event.Listener,), methods)()):
        yield


def thread_count() -> int:
    """The cores that this process may use; the variable NUMBA_NUM_THREADS sets fewer."""
    return int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(thread_count() - 1, 1), "bellmark")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool but not its threads
    if "compiler_lock" in HOOKS:  # wait for a thread that is compiling: it would never release the lock in the child
        _lock = find("numba.core.compiler_lock:global_compiler_lock")
        os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def in_parallel[Result](
    function: Callable[..., Result], parts: Sequence[tuple[int, int]], *arguments: Any
) -> list[Result]:
    """Call `function(*arguments, begin, end)` for each part, in no set order: each thread takes the next one."""
    if len(parts) == 1:
        return [function(*arguments, *parts[0])]
    left = iter(parts)

    def work() -> list[Result]:
        return [function(*arguments, *part) for part in left]

    others = [_pool().submit(work) for _ in range(min(thread_count(), len(parts)) - 1)]
    results = work()
    # A thread that has not even started, as on a busy machine, is not waited for.
    return results + [result for other in others if not other.cancel() for result in other.result()]
