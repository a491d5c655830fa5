"""Checking that a saved run fits a learner. Kernels check no bounds, so no index in a file is taken on trust."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.learning.kernels.mind import Masked, Mind
from bellmark.learning.results.runs import Run
from bellmark.learning.sources.base import Source
from bellmark.model.errors import BellmarkError

Arrays = Mapping[str, NDArray[Any]]


def check_problem(run: Run, source: Source) -> None:
    before, now = run.mdp, source.mdp
    same = (
        (before is None) == (now is None) and run.actions == source.space.actions and run.states == source.space.states
    )
    if same and before is not None and now is not None and before is not now:
        parts: Any = zip(
            (*before.dynamics, before.start_probabilities), (*now.dynamics, now.start_probabilities), strict=True
        )
        same = all(np.array_equal(*pair) for pair in parts if isinstance(pair[0], np.ndarray))
    if not same:
        raise BellmarkError(
            f"This run learned on another problem ({before or 'an environment or a log'}). Resume it on that, "
            "or start a new run with initial_q=run."
        )


def check_shapes(saved: Arrays, fresh: Arrays) -> None:
    for name in saved.keys() | fresh.keys():
        if (
            name not in saved
            or name not in fresh
            or (saved[name].shape, saved[name].dtype) != (fresh[name].shape, fresh[name].dtype)
        ):
            raise BellmarkError(f"The run's {name!r} does not fit this agent. Resume with the agent that made the run.")


def check_indices(mind: Mind) -> None:
    clock, rule, layout = mind.clock, mind.rule, mind.layout
    states, keys, weights = len(mind.state_visits), len(mind.visits), len(mind.store.weights)
    if isinstance(layout, Masked):
        widths = layout.available[:, 0]
        within(widths - 1, layout.action_count)
        within(layout.available[:, 1:], layout.action_count)
    else:
        widths = np.diff(layout.first)
    within(clock["state"] + 1, states + 1)
    within(
        clock["pending"] + 1, 1 if clock["state"] < 0 else widths[clock["state"]] and int(widths[clock["state"]]) + 1
    )
    within(clock["returns_kept"], len(mind.returns) + 1)
    within([clock["steps"], clock["episodes"], clock["episodes_per_return"] - 1], 2**62)
    if (traces := getattr(rule, "traces", None)) is not None:
        live = traces.weight[: within(traces.live, len(traces.weight) + 1)]
        within(live, weights)
        _require(
            np.array_equal(traces.place[live], np.arange(len(live)) + 1) and np.count_nonzero(traces.place) == len(live)
        )
    if hasattr(rule, "entries"):
        within(rule.entries[: within(rule.length, len(rule.entries) + 1)] + 1, weights + 1)
    if hasattr(rule, "waiting"):
        waiting = rule.waiting[: within(rule.length, states + 1)]
        _require(np.array_equal(np.sort(waiting), np.flatnonzero(rule.counts)))
    elif hasattr(counts := getattr(rule, "counts", rule), "outcomes"):
        seen = counts.outcomes[: within(counts.used[:1], len(counts.outcomes) + 1)]
        tried = counts.tried[: within(counts.used[1:], keys + 1)]
        within(seen["key"], keys)
        within(seen["next_state"], states)
        within(seen["terminated"], 2)
        within(counts.head, len(seen) + 1)
        _require(np.all((seen["link"] >= 0) & (seen["link"] <= np.arange(len(seen)))))
        _require(np.array_equal(np.sort(tried), np.flatnonzero(counts.head)))
        _require(np.all(widths[seen["next_state"]] + seen["terminated"] > 0))
        _require(np.array_equal(np.bincount(seen["key"], seen["count"], keys), mind.visits))


def within(indices: Any, end: int) -> int:
    """Require 0 ≤ index < end of all, and return the first."""
    flat = np.ravel(indices)
    _require(np.all((flat >= 0) & (flat < end)))
    return int(flat[0]) if len(flat) else 0


def _require(holds: object) -> None:
    if not holds:
        raise BellmarkError("This run is damaged: its parts do not fit together. Learn it again.")
