"""Long work: say how it is going, and stay able to stop it."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Thread

from bellmark.cli.terminal import say

Progress = Callable[[str, float], None]

QUIET_SECONDS = 1.0
LOG_SECONDS = 10.0


@dataclass
class StopFlag:
    """Work that can stop early, and keep what it has, sets `armed`. A first Ctrl-C then only sets `requested`."""

    armed: bool = False
    requested: bool = False
    message: str = "Stopping, and keeping what there is. Press Ctrl-C again to lose it."


def watched[Result](work: Callable[[Progress], Result], stop: StopFlag | None = None) -> Result:
    """Return `work(progress)`, showing its progress once it has reported for a while.

    Python notices Ctrl-C only between compiled calls, so the work gets a thread and this one merely waits.
    """
    from bellmark._jit.compile import on_compile

    began, latest = math.inf, ("", math.inf)
    future: Future[Result] = Future()

    def progress(method: str, bound: float) -> None:
        nonlocal began, latest
        latest = method, bound
        began = min(began, time.monotonic())

    def run() -> None:
        try:
            future.set_result(work(progress))
        except BaseException as error:
            future.set_exception(error)

    def status() -> str:
        method, bound = latest
        return f"{time.monotonic() - began:.0f} s: {method}" + f", error about {bound:.1e}" * math.isfinite(bound)

    def follow() -> None:
        while not future.done() and time.monotonic() - began < QUIET_SECONDS:
            wait([future], 0.1)
        if not future.done():
            with _display() as (update, seconds):
                while not future.done():
                    update(status())
                    wait([future], seconds)

    with on_compile(cache(lambda: say("Compiling for this machine. Later runs reuse the result and start at once."))):
        try:
            Thread(target=run, daemon=True).start()
            follow()
        except KeyboardInterrupt:
            if stop is None or not stop.armed:
                raise
            stop.requested = True
            say(stop.message)
            follow()
    return future.result()


@contextmanager
def _display() -> Iterator[tuple[Callable[[str], None], float]]:
    """How to show a status, and how often: a line that erases itself on a terminal, and rare lines in a log."""
    if not sys.stderr.isatty():
        yield say, LOG_SECONDS
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield lambda text: live.update(Text(text), refresh=True), 0.2
