"""The command line: arguments in, one library call, a view out. Heavy imports wait inside the commands."""

import gc
import os
import sys

INTERRUPTED = 130


def main() -> None:
    # Importing Numba makes many lasting objects, and searching them for cycles would be a fifth of a small run.
    gc.set_threshold(1_000_000)
    try:
        from bellmark.cli.app import run
        from bellmark.cli.terminal import prepare_streams

        prepare_streams()
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        # An ordinary exit would wait for the kernels that other threads are still running.
        print("Interrupted.", file=sys.stderr, flush=True)
        os._exit(status)
    gc.freeze()
    sys.exit(status)
