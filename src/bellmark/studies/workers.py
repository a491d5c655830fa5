"""Where tasks run on this machine. Each kind of workers is a `concurrent.futures` executor that knows the plan."""

import io
import os
import pickle
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from multiprocessing import current_process
from threading import Event, Thread
from typing import Any, NamedTuple

from bellmark._util.env_copies import reduced
from bellmark.errors import BellmarkError
from bellmark.studies.batches import SeedBatch, Task, run_batch
from bellmark.studies.plans import StudyPlan

_STEPS_WORTH_A_PROCESS = 100_000


class Workers(NamedTuple):
    submit: Callable[[Task], Future[SeedBatch]]
    slots: Callable[[], int]
    """How many tasks can run at once, as of now."""
    task_seconds: float
    """How long a task should take, to outweigh the cost of handing it out and storing it."""


def local_workers(plan: StudyPlan, count: int) -> AbstractContextManager[Workers]:
    """Compiled loops let other threads run. A loop in Python does not, so it needs processes."""
    in_python = sum(plan.problems[name].stepped or not config.agent.is_compiled for name, config in plan.conditions)
    if not in_python:
        return _threads(plan, count)
    # The workers of a multiprocessing pool, and Dask's, are daemons, which may start no processes.
    if count > 1 and not current_process().daemon and in_python * plan.seeds * plan.steps >= _STEPS_WORTH_A_PROCESS:
        return _processes(plan, count)
    return _threads(plan, 1)


@contextmanager
def _threads(plan: StudyPlan, count: int) -> Iterator[Workers]:
    over = Event()
    with ThreadPoolExecutor(count, "bellmark-study") as pool:
        try:
            yield Workers(lambda task: pool.submit(run_batch, plan, task, over.is_set), lambda: count, 0.25)
        finally:
            over.set()


@contextmanager
def _processes(plan: StudyPlan, count: int) -> Iterator[Workers]:
    # Unlike the standard pool, loky's does not run the user's script again, and can send a notebook's classes.
    from loky import BrokenProcessPool, ProcessPoolExecutor

    payload = packed(plan)

    def start() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(count, initializer=_serve, initargs=(payload,))

    pool = start()

    def submit(task: Task) -> Future[SeedBatch]:
        nonlocal pool
        try:
            return pool.submit(run_received, "", task)  # type: ignore[no-any-return]
        except BrokenProcessPool:
            pool = start()
            return submit(task)

    try:
        yield Workers(submit, lambda: count, 0.25)
    finally:
        pool.shutdown(kill_workers=True)


def packed(plan: StudyPlan) -> bytes:
    """The plan for another process. Protocol 5 keeps read-only arrays so, which the compiled kernels rely on."""
    import cloudpickle

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, thing: Any) -> Any:
            return super().reducer_override(thing) if (way := reduced(thing)) is NotImplemented else way

    try:
        Packer(stream := io.BytesIO(), protocol=5).dump(plan)
        return stream.getvalue()
    except Exception as error:
        fault = f"This study cannot be sent to another process ({error!s:.200})."
        raise BellmarkError(f"{fault} Run it here, with workers=1.") from error


received: dict[str, StudyPlan | str] = {}
"""In a worker's process: the plans that its driver sent, by name; or why one is of no use here."""


def receive(name: str, payload: bytes) -> None:
    try:
        received[name] = pickle.loads(payload)
    except Exception as error:
        received[name] = f"A worker cannot load the study ({error!s:.200}). Install your code where the workers run."


def _serve(payload: bytes) -> None:
    """Ctrl-C is the driver's business. A driver that is killed cannot end its pool, so each process watches for it."""

    def watch(driver: int) -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, args=[os.getppid()], daemon=True).start()
    receive("", payload)


def run_received(name: str, task: Task) -> SeedBatch:
    if isinstance(plan := received[name], str):
        raise BellmarkError(plan)
    return run_batch(plan, task)
