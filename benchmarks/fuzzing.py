"""Spoilt files of every kind, each of which must end in a result or a refusal within a cap on time and memory.

A fault is listed with its kind and seed; `tests.mangling.is_accepted(kind, Random(seed), folder)` repeats it.
"""

import multiprocessing
import resource
import signal
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.timing import header, row, target
from tests.mangling import KINDS, is_accepted

CPU_SECONDS = 30  # for one file, which may be the first to need a kernel compiled
MEMORY = 8 * 2**30  # of address space, of which the libraries and their threads reserve about half


def _try_each(kind, seeds, folder, sender):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    for seed in seeds:
        # With no handlers, these end the process even inside compiled code. The second is for one that only waits.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        signal.alarm(10 * CPU_SECONDS)
        try:
            sender.send("result" if is_accepted(kind, Random(seed), folder) else "refusal")
        except BaseException as error:  # a Rust library's panic is no Exception
            ours = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "bellmark" in Path(frame.filename).parts
            ]
            place = f" at {Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else ""
            sender.send(f"{type(error).__name__}{place}: {error!s:.100}")


def endings(kind, seeds):
    """How each seed's file ended. When one kills its process, another process goes on with the rest."""
    context, found = multiprocessing.get_context("spawn"), []
    with TemporaryDirectory() as folder:
        while len(found) < len(seeds):
            receiver, sender = context.Pipe(duplex=False)
            child = context.Process(target=_try_each, args=(kind, seeds[len(found) :], folder, sender))
            child.start()
            sender.close()
            with suppress(EOFError):
                while True:
                    found.append(receiver.recv())
            child.join()
            if len(found) < len(seeds):
                found.append(f"the process ended with status {child.exitcode}")
    return found


def readers(files=1000, kinds=KINDS, first_seed=0):
    header(f"{files:,} spoilt files of each kind", "Kind", "Results", "Refusals", "Faults")
    faults, seeds = {}, range(first_seed, first_seed + files)
    for kind in kinds:
        found = endings(kind, seeds)
        counts = Counter(found)
        row(kind, counts["result"], counts["refusal"], files - counts["result"] - counts["refusal"])
        for seed, ending in zip(seeds, found, strict=True):
            if ending not in ("result", "refusal"):
                faults.setdefault((kind, ending.partition(": ")[0]), (seed, ending))
    for (kind, _), (seed, ending) in faults.items():
        print(f"{kind}, seed {seed}: {ending!a}")
    return target(
        f"every file ends in a result or a refusal, within {CPU_SECONDS} s and {MEMORY >> 30} GiB", not faults
    )
