"""The lab in Chromium, from its start and from a key press to the painted answer; and the views of large results."""

import io
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from rich.console import Console

import bellmark as bm
from bellmark.views.as_json import json_pieces
from bellmark.views.reports import solution_report
from bellmark.views.runs import run_json, run_report
from bellmark.views.studies import study_json, study_report
from bellmark.worlds.maps import parse_map
from benchmarks.timing import best_time, duration, header, row, target
from tests.browsing import CHROMIUM, Visitor, chromium, running_lab

LIMITS = {30: 0.05, 200: 0.25}
RULES = {"gamma": 0.99, "slip": 0.2, "step_reward": -1.0}
TRIES = 30

# A message that is posted from an animation frame arrives once that frame has been painted.
_TIME_ONE = """async ([key, gamma]) => {
  const main = document.querySelector("main"), slider = document.querySelector("[aria-label='Discount γ slider']");
  const answered = new Promise((done) => new MutationObserver((_, watcher) => {
    if (main.getAttribute("aria-busy") === "false") done(watcher.disconnect());
  }).observe(main, { attributes: true }));
  const begun = performance.now();
  if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  else Object.assign(slider, { value: gamma }).dispatchEvent(new Event("input"));
  await answered;
  await new Promise((done) => requestAnimationFrame(() => {
    const channel = new MessageChannel();
    channel.port1.onmessage = done;
    channel.port2.postMessage(0);
  }));
  return (performance.now() - begun) / 1000;
}"""
_FRAME_GAPS = """async () => {
  const times = [];
  while (times.length < 2 || times.at(-1) - times[0] < 3000) times.push(await new Promise(requestAnimationFrame));
  return times.slice(1).map((time, at) => (time - times[at]) / 1000);
}"""


def _map(side):
    """15% walls and 0.2% pits, with the start and the goal in opposite corners."""
    cells = np.random.default_rng(0).choice([".", "X", "-100"], (side, side), p=[0.848, 0.15, 0.002])
    cells[:3, :3] = cells[-3:, -3:] = "."
    cells[0, 0], cells[-1, -1] = "S", "+100"
    return "\n".join(map(" ".join, cells))


def _times(visitor, keys):
    times = []
    for attempt in range(TRIES + 2):
        times.append(visitor.page.evaluate(_TIME_ONE, [keys, 0.98 + attempt % 2 / 100]))
        visitor.page.wait_for_timeout(60)
    assert visitor.page.locator("#error").is_hidden()
    return times[2:]


def _table(size):
    """Named states, with two actions of two random outcomes each."""
    random, names = np.random.default_rng(0), np.char.add("s", np.arange(size).astype(str)).astype(object)
    columns = {"state": names.repeat(4), "action": np.tile(["a", "a", "b", "b"], size), "probability": 0.5}
    columns |= {"next_state": random.choice(names, 4 * size), "reward": random.normal(size=4 * size)}
    return bm.MDP.from_frame(pd.DataFrame(columns), gamma=0.8)


def views():
    lecture, solved = bm.world("lecture"), (solution_report, json_pieces)
    cases = {
        "The lecture grid": (lambda: bm.solve(lecture), *solved),
        "A 100×100 grid": (lambda: bm.solve(parse_map(_map(100), **RULES)), *solved),
        "A 1000×1000 grid": (lambda: bm.solve(parse_map(_map(1000), **RULES)), *solved),
        "A table of 100,000 states": (lambda: bm.solve(_table(100_000)), *solved),
        "A table of 1,000,000 states": (lambda: bm.solve(_table(1_000_000)), *solved),
        "A run of 1,000,000 episodes": (lambda: bm.learn(lecture, episodes=10**6, rng=0), run_report, run_json),
        "A study of 10,000 runs": (
            lambda: bm.compare(lecture, steps=1000, seeds=5000, rng=0),
            study_report,
            study_json,
        ),
    }
    header("Showing a result, in CPU time", "Result", "Text", "JSON", "Figure", "Notebook")
    bm.plot(lecture).savefig(io.BytesIO())  # the imports and the fonts
    slowest = max(_show(name, make(), report, pieces) for name, (make, report, pieces) in cases.items())
    return target("no view takes over 3 s", slowest <= 3)


def _show(name, result, report, pieces):
    ways = (
        lambda: Console(file=io.StringIO(), width=120).print(report(result)),
        lambda: sum(map(len, pieces(result))),
        lambda: bm.plot(result).savefig(io.BytesIO()),
        result._repr_html_,
    )
    times = [best_time(way, most=1, clock=time.process_time)[0] for way in ways]  # a second call would find caches
    row(name, *map(duration, times))
    return max(times)


def opening():
    """With the kernels on disk, as `latency` leaves them."""
    if CHROMIUM is None:
        return target("the lab's benchmark needs chromium on PATH", False)
    header("The lab: from the command to the first picture", "Problem", "Opening", "A sweep", "A learning step")
    slowest = 0.0
    with TemporaryDirectory() as folder, chromium() as browser:
        bm.save(_table(1_000_000), large := Path(folder, "large.npz"))
        for name, problem in {"The lecture grid": "lecture", "A table of 1,000,000 states": large}.items():
            page, begun = browser.new_page(), time.perf_counter()
            with running_lab(problem) as address:
                visitor = Visitor(page, address).follow(address)
                times = [time.perf_counter() - begun]
                for mode in "23":
                    visitor.press(mode, "n")
                    times.append(np.median([page.evaluate(_TIME_ONE, ["n", 0]) for _ in range(5)]))
                assert visitor.fact("Steps") == 6
            row(name, *map(duration, times))
            slowest = max(slowest, times[0])
    return target("the lab opens within 10 s", slowest <= 10)


def latency():
    if CHROMIUM is None:
        return target("the lab's benchmark needs chromium on PATH", False)
    header("The lab: from the key press to the painted answer", "Grid", "Action", "Median", "Slowest", "Target")
    met, bursts = True, []
    with running_lab() as address, chromium() as browser:
        visitor = Visitor(browser.new_page(viewport={"width": 1920, "height": 1080}), address)
        while not visitor.page.request.get(f"{address}api/status").json()["warm"]:
            visitor.page.wait_for_timeout(500)
        for side, limit in LIMITS.items():
            world, place = {"name": "map", "map": _map(side), "dials": RULES}, side + 1
            optimum = bm.solve(parse_map(world["map"], **RULES))
            for action, key, setup in (
                ("paint a wall", "Enter", {"mode": "draw", "place": place}),
                ("slide γ", None, {"mode": "draw"}),
                ("next sweep", "n", {"place": place}),
                ("previous sweep", "b", {"place": place, "step": 100}),
                ("learning step", "n", {"mode": "learn"}),
            ):
                times = _times(visitor.open(world=world, **setup), key)
                if setup.get("mode") == "draw":  # an even number of changes leads back to the same world
                    assert np.isclose(visitor.fact("Value of the start"), optimum.start_value, rtol=1e-5)
                row(f"{side}×{side}", action, duration(np.median(times)), duration(max(times)), duration(limit))
                met &= np.median(times) <= limit
            visitor.page.keyboard.press("f")
            gaps = visitor.page.evaluate(_FRAME_GAPS)
            bursts.append((side, visitor.fact("Steps") / sum(gaps), len(gaps) / sum(gaps), max(gaps)))
            visitor.press("f")
    header(
        "The lab while Q-learning trains at full speed", "Grid", "Steps a second", "Frames a second", "Longest frame"
    )
    for side, speed, frames, longest in bursts:
        row(f"{side}×{side}", f"{speed / 1e6:.2g}M", f"{frames:.0f}", duration(longest))
    responsive = all(longest <= 0.1 for *_, longest in bursts)
    return target("an edit or a step shows within 50 ms at 30×30 and 250 ms at 200×200", met) & target(
        "no frame takes over 100 ms during training", responsive
    )
