"""Workers on a Dask cluster. Dask places the tasks, and runs those of a lost worker again."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import Any
from uuid import uuid4

from distributed import Client, SchedulerPlugin, WorkerPlugin

from bellmark._jit.compile import library_digest
from bellmark.errors import BellmarkError
from bellmark.studies.batches import SeedBatch, Task
from bellmark.studies.plans import StudyPlan
from bellmark.studies.workers import Workers, packed, receive, received, run_received

TASK_SECONDS = 1.0
_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_COUNTS = 2


class PlanPlugin(WorkerPlugin):
    """Brings the plan, and so its models, once to each worker: also to one that joins or restarts later."""

    def __init__(self, name: str, payload: bytes) -> None:
        self.name, self.payload, self.library = name, payload, library_digest()

    def setup(self, worker: Any) -> None:
        if self.library == library_digest():
            receive(self.name, self.payload)
        else:
            received[self.name] = f"The worker {worker.address} has another Bellmark. Install this one there."

    def teardown(self, worker: Any) -> None:
        received.pop(self.name, None)


class CleanupPlugin(SchedulerPlugin):
    """Takes the plan off the cluster if its driver dies."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
            scheduler.loop.add_callback(scheduler.remove_plugin, self.name)


@contextmanager
def cluster_workers(plan: StudyPlan, given: Any) -> Iterator[Workers]:
    """`given` is a client, which stays open, or a cluster or its scheduler's address."""
    name, in_flight = f"bellmark-{uuid4().hex}", set[Future[SeedBatch]]()
    with ExitStack() as stack:
        client: Any = given if isinstance(given, Client) else stack.enter_context(_connect(given))
        if client.status != "running":
            raise BellmarkError(f"The Dask client is {client.status}. Give one that is running.")
        if client.asynchronous:
            raise BellmarkError("The Dask client is asynchronous. Give an ordinary one, or its scheduler's address.")
        executor = client.get_executor(pure=False)

        def submit(task: Task) -> Future[SeedBatch]:
            future: Future[SeedBatch] = executor.submit(run_received, name, task)
            in_flight.add(future)
            future.add_done_callback(in_flight.discard)
            return future

        @lru_cache(maxsize=1)
        def threads(_period: float) -> int:
            return max(sum(client.nthreads().values()), 1)

        try:
            _register(client, CleanupPlugin(name, client.id), PlanPlugin(name, packed(plan)))
            yield Workers(submit, lambda: threads(time.monotonic() // _SECONDS_BETWEEN_COUNTS), TASK_SECONDS)
        except OSError as error:
            raise BellmarkError(f"The cluster was lost ({error!s:.200}). Check its scheduler, and rerun.") from error
        finally:
            for future in list(in_flight):
                future.cancel()
            with suppress(Exception):  # the scheduler may be gone
                if client.status == "running":
                    client.unregister_scheduler_plugin(name)
                    client.unregister_worker_plugin(name)


def _register(client: Any, *plugins: Any) -> None:
    try:
        for plugin in plugins:
            client.register_plugin(plugin)
    except OSError:
        raise
    except Exception as error:  # a worker's error comes as a plain Exception
        fault = f"The cluster cannot load Bellmark ({error!s:.200})."
        raise BellmarkError(f"{fault} Install this one for its scheduler and every worker.") from error


def _connect(address: Any) -> Client:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        remedy = "Start one with `dask scheduler`, and give the address that it prints, such as tcp://127.0.0.1:8786."
        raise BellmarkError(f"No Dask scheduler answers at {address!s:.80}. {remedy}") from error
