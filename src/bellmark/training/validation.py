"""Checking that a saved run fits a learner. Kernels check no bounds, so no index in a file is taken on trust."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.errors import BellmarkError
from bellmark.kernels.index_checks import require, within
from bellmark.kernels.state import LearnerState, MaskedActions
from bellmark.runs.run import Run
from bellmark.sources.source import Source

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


def check_indices(learner: LearnerState) -> None:
    counters, rule, indexing = learner.counters, learner.rule, learner.indexing
    states, keys, weights = len(learner.state_visits), len(learner.visits), len(learner.value_function.weights)
    if isinstance(indexing, MaskedActions):
        widths = indexing.available[:, 0]
        within(widths - 1, indexing.action_count)
        within(indexing.available[:, 1:], indexing.action_count)
    else:
        widths = np.diff(indexing.first)
    within(counters["state"] + 1, states + 1)
    within(
        counters["next_action"] + 1,
        1 if counters["state"] < 0 else widths[counters["state"]] and int(widths[counters["state"]]) + 1,
    )
    within(counters["returns_kept"], len(learner.returns) + 1)
    within([counters["steps"], counters["episodes"], counters["episodes_per_return"] - 1], 2**62)
    if (traces := getattr(rule, "traces", None)) is not None:
        live = traces.weight[: within(traces.live, len(traces.weight) + 1)]
        within(live, weights)
        require(
            np.array_equal(traces.place[live], np.arange(len(live)) + 1) and np.count_nonzero(traces.place) == len(live)
        )
    if hasattr(rule, "entries"):
        within(rule.entries[: within(rule.length, len(rule.entries) + 1)] + 1, weights + 1)
    if hasattr(rule, "waiting"):
        waiting = rule.waiting[: within(rule.length, states + 1)]
        require(np.array_equal(np.sort(waiting), np.flatnonzero(rule.counts)))
    elif hasattr(counts := getattr(rule, "counts", rule), "outcomes"):
        seen = counts.outcomes[: within(counts.used[:1], len(counts.outcomes) + 1)]
        tried = counts.tried[: within(counts.used[1:], keys + 1)]
        within(seen["pair"], keys)
        within(seen["next_state"], states)
        within(seen["terminated"], 2)
        within(counts.head, len(seen) + 1)
        require(np.all((seen["link"] >= 0) & (seen["link"] <= np.arange(len(seen)))))
        require(np.array_equal(np.sort(tried), np.flatnonzero(counts.head)))
        require(np.all(widths[seen["next_state"]] + seen["terminated"] > 0))
        require(np.array_equal(np.bincount(seen["pair"], seen["count"], keys), learner.visits))
