"""Cutting what is missing into tasks that are large enough to pay, and gathering their results."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait

import numpy as np

from bellmark._util.arrays import Flags
from bellmark.errors import BellmarkError
from bellmark.studies.batches import SeedBatch, Task, failed_batch
from bellmark.studies.plans import StudyPlan
from bellmark.studies.workers import Workers

_POLL_SECONDS = 0.2
_MOST_RUNS = 5_000


class Backlog:
    """The runs that have not been handed out. A task's size follows from the pace of those like it before."""

    def __init__(self, plan: StudyPlan, missing: Flags) -> None:
        edges = [np.flatnonzero(np.diff(row, prepend=False, append=False)).reshape(-1, 2).tolist() for row in missing]
        self._pending = deque(Task(condition, range(*ends)) for condition, row in enumerate(edges) for ends in row)
        self._kinds = [(name, config.name) for name, config in plan.conditions]
        self._pace: dict[tuple[str, str], float] = {}
        self.left = int(missing.sum())

    def take(self, seconds: float, slots: int) -> Task:
        condition, seeds = self._pending.popleft()
        pace = self._pace.get(self._kinds[condition], seconds)
        # The last tasks are smaller, so that all workers end together.
        count = max(min(int(seconds / pace), max(self.left // (2 * slots), int(seconds / pace / 50)), _MOST_RUNS), 1)
        if seeds[count:]:
            self._pending.appendleft(Task(condition, seeds[count:]))
        self.left -= len(seeds[:count])
        return Task(condition, seeds[:count])

    def record(self, task: Task, batch: SeedBatch) -> None:
        if batch.seconds:
            self._pace[self._kinds[task.condition]] = batch.seconds / len(task.seeds)


def arrivals(plan: StudyPlan, missing: Flags, workers: Workers) -> Iterator[list[tuple[Task, SeedBatch]]]:
    """The batches as they arrive, and an empty list several times a second while none does."""
    backlog, in_flight = Backlog(plan, missing), dict[Future[SeedBatch], Task]()
    suspects = deque[Task]()
    while backlog.left or in_flight or suspects:
        # A run that kills its process takes others along. So a lost task is tried alone, and halved until it is found.
        if alone := bool(suspects) and not in_flight:
            task = suspects.popleft()
            in_flight[workers.submit(task)] = task
        while backlog.left and not (suspects or alone) and len(in_flight) < 2 * (slots := workers.slots()):
            task = backlog.take(workers.task_seconds, slots)
            in_flight[workers.submit(task)] = task
        while not (done := wait(in_flight, _POLL_SECONDS, FIRST_COMPLETED).done) and alone:
            yield []
        arrived = []
        for future in done:
            task = in_flight.pop(future)
            try:
                arrived.append((task, future.result()))
                backlog.record(*arrived[-1])
            except CancelledError:
                raise BellmarkError("The cluster dropped the study's tasks. Check its scheduler, and rerun.") from None
            except BellmarkError:
                raise
            except Exception as error:
                if not alone:
                    suspects.append(task)
                elif half := len(task.seeds) // 2:
                    suspects += [Task(task.condition, task.seeds[:half]), Task(task.condition, task.seeds[half:])]
                else:
                    arrived.append((task, failed_batch(plan, task, error)))
        yield arrived
