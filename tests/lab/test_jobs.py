"""Time and memory: work that is called off, and tabs that make room."""

import asyncio
from contextvars import Context
from threading import Event, Thread

import pytest

import bellmark as bm
from bellmark.lab import comparison, jobs, tabs
from bellmark.lab.lab_problem import StartupProblem, opening
from bellmark.lab.limits import MAX_JOBS, MAX_TABS
from bellmark.lab.requests import LearnRequest, PlanRequest


class Page:
    """Stands in for a request whose sender hangs up after so many seconds."""

    def __init__(self, patience=60):
        self.receive = lambda: asyncio.sleep(patience)


def until_cancelled(ended):
    try:
        while not ended.wait(0.005):
            jobs.check_cancelled()
    finally:
        ended.set()


@pytest.mark.parametrize(("seconds", "page"), [(0.2, Page()), (60, Page(0.2))], ids=["time is up", "it hung up"])
def test_work_that_nobody_waits_for_ends(monkeypatch, seconds, page):
    monkeypatch.setattr(jobs, "MAX_SECONDS", seconds)
    ended = Event()

    async def ask():
        with pytest.raises(bm.BellmarkError, match="takes longer"):
            await jobs.finished(lambda: until_cancelled(ended), page)
        return await asyncio.to_thread(ended.wait, 10)

    assert asyncio.run(ask())


def test_work_that_never_looks_up_is_answered_for_and_keeps_its_room(monkeypatch):
    monkeypatch.setattr(jobs, "MAX_SECONDS", 0.5)
    begun, over = [], Event()

    async def ask():
        asked = (jobs.finished(lambda: begun.append(1) or over.wait(), Page()) for _ in range(MAX_JOBS + 3))
        answers = await asyncio.gather(*asked, return_exceptions=True)
        over.set()
        monkeypatch.setattr(jobs, "MAX_SECONDS", 60)
        return answers, await jobs.finished(lambda: "served", Page())

    answers, later = asyncio.run(ask())
    assert all("takes longer" in str(answer) for answer in answers)
    assert (len(begun), later) == (MAX_JOBS, "served")


@pytest.mark.parametrize("gives_way", [True, False])
def test_a_tabs_latest_request_wins(gives_way):
    kept, earlier, opened, ended = tabs.Tabs(None), [], Event(), Event()

    def work():
        jobs.cancelled.set(Event())
        try:
            with kept.open("tab") as tab:
                earlier.append(tab)
                opened.set()
                until_cancelled(ended) if gives_way else ended.wait()
        except bm.BellmarkError as error:
            earlier.append(str(error))

    (thread := Thread(target=Context().run, args=[work])).start()
    opened.wait()
    with kept.open("tab") as later:
        ended.set()
        thread.join()
    assert (later is earlier[0], "took the place" in str(earlier[-1])) == (gives_way, gives_way)
    with kept.open("tab") as again:
        assert again is later


@pytest.mark.parametrize(("count", "lectures"), [(MAX_TABS, 100), (3, 3)])
def test_the_tab_used_longest_ago_makes_room(monkeypatch, count, lectures):
    monkeypatch.setattr(
        tabs, "MAX_KEPT_BYTES", lectures * sum(part.nbytes for part in bm.world("lecture").dynamics[:-1])
    )
    kept, seen = tabs.Tabs(None), {}
    for name in [*range(count), 0, count]:
        with kept.open(name) as seen[name]:
            seen[name].plan(PlanRequest(tab="any name"))
    with kept.open(0) as first, kept.open(1) as second:
        assert (first is seen[0], second is seen[1]) == (True, False)


def test_a_learner_that_outgrows_the_lab_stops_and_can_still_be_looked_at(monkeypatch):
    monkeypatch.setattr(comparison, "MAX_LEARNER_BYTES", 100)
    tab, request = tabs.Tab(None), LearnRequest(tab="any name", agents=[{"name": "sarsa"}], command="steps", steps=9)
    tab.learn(request)
    with pytest.raises(bm.BellmarkError, match="outgrown"):
        tab.learn(request)
    assert tab.learn(request.replace(command="look"))["step"] == 9


def test_a_table_with_a_vast_q_is_refused_at_the_start():
    ring = bm.MDP.from_function(0, lambda state: [state], lambda state, _: [(1, (state + 1) % 5000, 1)], gamma=0.5)
    with pytest.raises(bm.BellmarkError, match="states × actions are 25,000,000"):
        opening(StartupProblem(ring, "ring"))
