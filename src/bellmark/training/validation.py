"""Checking that a saved run fits a learner. Kernels check no bounds, so no index in a file is taken on trust."""

from typing import Any

import numpy as np

from bellmark.errors import BellmarkError
from bellmark.kernels.index_checks import require, within
from bellmark.kernels.state import NONE, LearnerState
from bellmark.runs.run import Run
from bellmark.runs.stored_keys import Arrays
from bellmark.sources.source import Source


def check_problem(run: Run, source: Source) -> None:
    before, now = run.mdp, source.mdp
    same = (before is None, run.actions, run.states) == (now is None, source.space.actions, source.space.states)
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
        theirs, ours = saved.get(name), fresh.get(name)
        if theirs is None or ours is None or (theirs.shape, theirs.dtype) != (ours.shape, ours.dtype):
            raise BellmarkError(f"The run's {name!r} does not fit this agent. Resume with the agent that made the run.")


def check_indices(learner: LearnerState) -> None:
    counters, indexing = learner.counters, learner.indexing
    indexing.validate()
    state = within(counters["state"] + 1, len(learner.state_visits) + 1) - 1
    actions = 0 if state == NONE else len(indexing.offered(state))
    require(state == NONE or actions)
    within(counters["next_action"] + 1, actions + 1)
    within(counters["returns_kept"], len(learner.returns) + 1)
    within([counters["steps"], counters["episodes"], counters["episodes_per_return"] - 1], 2**62)
    learner.rule.validate(learner)
