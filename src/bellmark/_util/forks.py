"""Whether this process was forked from one in which JAX was running. It then lacks the threads that JAX waits for."""

import os
import sys

from bellmark.errors import BellmarkError

_jax_owner: int | None = None
"""The process in which JAX started, as of the last fork."""


def _note_jax() -> None:
    global _jax_owner
    # JAX has no public way to tell that it has started. Without the private one, to have imported it counts.
    has_started = getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", "jax" in sys.modules)
    if _jax_owner is None and has_started:
        _jax_owner = os.getpid()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_note_jax)


def check_jax_runs() -> None:
    if _jax_owner is not None and _jax_owner != os.getpid():
        raise BellmarkError(
            "dqn cannot run here: this process was forked from one that had used JAX, which does not survive a fork. "
            "Start workers with multiprocessing.get_context('spawn')."
        )
