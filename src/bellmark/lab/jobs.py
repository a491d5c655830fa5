"""The work for a request. It runs on a thread, and is cancelled once its time is spent or nobody waits for it."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from threading import Event, Semaphore

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from bellmark.errors import BellmarkError
from bellmark.lab.limits import MAX_JOBS, MAX_SECONDS

cancelled = ContextVar[Event]("called_off")
"""Set for the job that this thread works on, if any."""
_slots = Semaphore(MAX_JOBS)


def check_cancelled(*_: object) -> None:
    """The `progress` of long work, which ends it once it has been cancelled."""
    if (signal := cancelled.get(None)) and signal.is_set():
        raise BellmarkError("A later request from this tab took the place of this one.")


async def finished[Answer](work: Callable[[], Answer], http: Request) -> Answer:
    """Returns in time even if `work` never checks. It then keeps its slot until it ends, which bounds the memory."""

    def in_turn() -> Answer:
        while not _slots.acquire(timeout=0.05):
            check_cancelled()
        try:
            check_cancelled()
            return work()
        finally:
            _slots.release()

    cancelled.set(signal := Event())
    # The body has been read, so all that can still be received is that the page has hung up.
    working, hung_up = asyncio.ensure_future(run_in_threadpool(in_turn)), asyncio.ensure_future(http.receive())
    try:
        await asyncio.wait([working, hung_up], timeout=MAX_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    finally:
        signal.set()
        hung_up.cancel()
    if working.done():
        return working.result()
    working.add_done_callback(lambda task: task.cancelled() or task.exception())  # or asyncio would log it
    raise BellmarkError(f"This takes longer than the lab's {MAX_SECONDS:g} s. Ask for less, or use the command line.")
