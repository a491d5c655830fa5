"""What the server remembers for each browser tab."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock
from typing import Any

from bellmark.lab import bands_panel, learn_panel
from bellmark.lab.comparison import Comparison
from bellmark.lab.jobs import cancelled, check_cancelled
from bellmark.lab.lab_problem import LabProblem, StartupProblem
from bellmark.lab.limits import MAX_KEPT_BYTES, MAX_TABS
from bellmark.lab.plan_panel import PlanPanel
from bellmark.lab.requests import BandsRequest, LabRequest, LearnRequest, PlanRequest

_SECONDS_TO_GIVE_WAY = 1.0


class Tab:
    """Each request brings its whole set-up, so only a learner's experience is lost with a tab."""

    def __init__(self, startup: StartupProblem | None) -> None:
        self.startup, self.lock = startup, Lock()
        self.latest = Event()
        """Cancels the job that asked last."""
        self._plan_panel: PlanPanel | None = None
        self._comparison: Comparison | None = None
        self._setup: object = None

    @property
    def size(self) -> int:
        """The bytes of its model and its learners. What is worked out from them takes a few times as many."""
        panel, comparison = self._plan_panel, self._comparison
        model = panel.problem.mdp.dynamics if panel and panel.problem.mdp else ()
        learners = sum(member.size for member in comparison.members) if comparison else 0
        return learners + sum(getattr(part, "nbytes", 0) for part in model)

    def plan(self, request: PlanRequest) -> dict[str, Any]:
        return self._panel_for(request).answer(request)

    def learn(self, request: LearnRequest) -> dict[str, Any]:
        problem = self._panel_for(request).problem
        setup = (request.agents, request.seed, request.run)
        fresh = self._comparison is None or self._setup != setup
        if fresh or self._comparison is None:
            self._comparison, self._setup = Comparison(problem.source, request.agents, request.seed), setup
        learn_panel.apply_command(self._comparison, problem, request)
        begun = time.thread_time()
        answer = learn_panel.answer(self._comparison, problem, request) | {"fresh": fresh}
        self._comparison.seconds_to_show = time.thread_time() - begun
        return answer

    def compare(self, request: BandsRequest) -> dict[str, Any]:
        return bands_panel.answer(self._panel_for(request).problem, request)

    def _panel_for(self, request: LabRequest) -> PlanPanel:
        if self._plan_panel is None or self._plan_panel.problem.setup != request.world:
            self._plan_panel, self._comparison = PlanPanel(LabProblem(request.world, self.startup)), None
        return self._plan_panel


class Tabs:
    """The tabs that were used last."""

    def __init__(self, startup: StartupProblem | None) -> None:
        self._startup, self._lock = startup, Lock()
        self._tabs: dict[str, Tab] = {}

    @contextmanager
    def open(self, name: str) -> Iterator[Tab]:
        """A tab's latest request is the one that counts. If an earlier one does not give way, it is left behind."""
        with self._lock:
            tab = self._tabs[name] = self._tabs.pop(name) if name in self._tabs else Tab(self._startup)
            tab.latest.set()
            tab.latest = signal = cancelled.get(Event())
        if not tab.lock.acquire(timeout=_SECONDS_TO_GIVE_WAY):
            check_cancelled()
            tab = Tab(self._startup)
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
