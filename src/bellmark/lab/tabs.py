"""What the server remembers for each browser tab."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock
from typing import Any

from bellmark.lab import bands_panel, learn_panel
from bellmark.lab.comparison import Comparison
from bellmark.lab.jobs import called_off, check_cancelled
from bellmark.lab.lab_problem import LabProblem, StartupProblem
from bellmark.lab.limits import MAX_KEPT_BYTES, MAX_TABS
from bellmark.lab.plan_panel import Planner
from bellmark.lab.requests import BandsRequest, LabRequest, LearnRequest, PlanRequest

_SECONDS_TO_GIVE_WAY = 1.0


class Tab:
    """Each question brings its whole set-up, so only a learner's experience is lost with a tab."""

    def __init__(self, given: StartupProblem | None) -> None:
        self.given, self.lock = given, Lock()
        self.latest = Event()
        """Calls off the job that asked last."""
        self._planner: Planner | None = None
        self._race: Comparison | None = None
        self._entry: object = None

    @property
    def size(self) -> int:
        """The bytes of its model and its learners. What is worked out from them takes a few times as many."""
        planner, race = self._planner, self._race
        model = planner.subject.mdp.dynamics if planner and planner.subject.mdp else ()
        learners = sum(runner.size for runner in race.runners) if race else 0
        return learners + sum(getattr(part, "nbytes", 0) for part in model)

    def plan(self, question: PlanRequest) -> dict[str, Any]:
        return self._planner_for(question).answer(question)

    def learn(self, question: LearnRequest) -> dict[str, Any]:
        subject = self._planner_for(question).subject
        entry = (question.agents, question.seed, question.run)
        fresh = self._race is None or self._entry != entry
        if fresh or self._race is None:
            self._race, self._entry = Comparison(subject.problem, question.agents, question.seed), entry
        learn_panel.apply_command(self._race, subject, question)
        begun = time.thread_time()
        answer = learn_panel.answer(self._race, subject, question) | {"fresh": fresh}
        self._race.seconds_to_show = time.thread_time() - begun
        return answer

    def compare(self, question: BandsRequest) -> dict[str, Any]:
        return bands_panel.answer(self._planner_for(question).subject, question)

    def _planner_for(self, question: LabRequest) -> Planner:
        if self._planner is None or self._planner.subject.setup != question.world:
            self._planner, self._race = Planner(LabProblem(question.world, self.given)), None
        return self._planner


class Tabs:
    """The tabs that were used last."""

    def __init__(self, given: StartupProblem | None) -> None:
        self._given, self._lock = given, Lock()
        self._tabs: dict[str, Tab] = {}

    @contextmanager
    def open(self, name: str) -> Iterator[Tab]:
        """A tab's latest request is the one that counts. If an earlier one does not give way, it is left behind."""
        with self._lock:
            tab = self._tabs[name] = self._tabs.pop(name) if name in self._tabs else Tab(self._given)
            tab.latest.set()
            tab.latest = signal = called_off.get(Event())
        if not tab.lock.acquire(timeout=_SECONDS_TO_GIVE_WAY):
            check_cancelled()
            tab = Tab(self._given)
            tab.latest = signal
            tab.lock.acquire()
            with self._lock:
                self._tabs[name] = tab
        try:
            yield tab
        finally:
            tab.lock.release()
            self._make_room()

    def _make_room(self) -> None:
        with self._lock:
            for name in list(self._tabs)[:-1]:
                if len(self._tabs) > MAX_TABS or sum(tab.size for tab in self._tabs.values()) > MAX_KEPT_BYTES:
                    del self._tabs[name]
