"""Experience that is given, not sampled: a log, or a list of transitions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark._jit.tuple_methods import bind, call_bound
from bellmark._util.arrays import Floats, Indices, frozen
from bellmark.agents.maximisation_bias import bias_persists_in_log
from bellmark.errors import BellmarkError
from bellmark.kernels import loop
from bellmark.kernels.indexing import RaggedActions
from bellmark.kernels.state import UNLIMITED, LearnerState
from bellmark.kernels.update_record import UpdateRecord
from bellmark.model.action_sets import ActionSets, positions_in
from bellmark.model.mdp import MDP
from bellmark.model.spaces import LogSpace, Space
from bellmark.sources.source import Source

if TYPE_CHECKING:
    from bellmark.data.log_steps import Steps
    from bellmark.runs.run import Run


class LogSource(Source):
    """It has the states and actions of a log, and cannot be stepped."""

    def __init__(self, steps: Steps, gamma: float | None, limit: int | None) -> None:
        import pandas as pd

        if gamma is None:
            raise BellmarkError("Transitions have no discount. Give gamma, from 0 to 1.")
        shape = len(steps.states), len(steps.actions)
        tried, _ = ActionSets.of_pairs(
            *np.divmod(pd.unique(steps.state * np.int64(shape[1]) + steps.action), shape[1]), shape
        )
        notes, unknown = list(steps.notes), tried.sizes == 0
        if unknown.any() and (count := len(np.unique(steps.next_state[unknown[steps.next_state] & ~steps.ended]))):
            notes.append(f"{count:,} state(s) are only ever arrived at, with no ending, and keep their initial value.")
        space = LogSpace(steps.states, steps.actions, costs=steps.costs, notes=tuple(notes), tried=tried)
        super().__init__(space, gamma, limit or UNLIMITED)
        self._steps = steps

    def bias_persists(self) -> bool:
        return bias_persists_in_log(self._steps, self.gamma)

    def restore(self, run: Run) -> None:
        """The run's states and actions stay, so that it can go on with any log of those."""
        if isinstance(run.space, Space) and run.environment is None and run.simulator is None:
            self._space = run.space

    def indexing(self, states: int) -> tuple[Any, int]:
        if not isinstance(self._space, LogSpace):
            return super().indexing(states)
        sets = self._space.stored_pairs
        return RaggedActions(frozen(sets.first, np.uint32), frozen(sets.action, np.uint32)), len(sets.action)


class LogReplay:
    """A log's steps in the numbers of one learner. None is learned from unless all of them fit."""

    def __init__(self, steps: Steps, space: Space | MDP, learner: LearnerState) -> None:
        from bellmark.data.log_steps import END

        states, actions = positions_in(space.states, steps.states), positions_in(space.actions, steps.actions)
        state, next_state, action = states[steps.state], states[steps.next_state], actions[steps.action]
        if steps.states[-1] == END:  # where a step led is not needed once the episode has ended
            next_state = np.where(steps.ended & (steps.next_state == len(states) - 1), state, next_state)
        for own, found, given in (
            (space.states, state, (steps.states, steps.state)),
            (space.states, next_state, (steps.states, steps.next_state)),
            (space.actions, action, (steps.actions, steps.action)),
        ):
            if found.min() < 0:
                own.index(given[0][given[1][found.argmin()]])
        local = np.empty(len(state), np.int32)
        if (row := call_bound(loop.find_local_actions, learner, state, action, local)) < len(state):
            raise unavailable(space, int(state[row]), space.actions[action[row]])
        if isinstance(space, LogSpace) and (untried := space.tried.sizes[state] == 0).any():
            raise unavailable(space, int(state[untried.argmax()]), space.actions[action[untried.argmax()]])
        ended = steps.ended | space.terminal[next_state] if isinstance(space, MDP) else steps.ended
        cut = steps.last & ~ended
        cut[-1] &= not steps.unfinished
        self.rows = loop.IndexedTransitions(
            state, local, frozen(steps.reward, np.float64), next_state, frozen(ended, np.bool_), cut
        )
        self._steps_before = int(learner.counters["steps"])
        self.end = self._steps_before + len(state)

    def advance(
        self, learner: LearnerState, record: UpdateRecord | None, stops: Indices, episodes: int, copies: Floats
    ) -> int:
        """As `loop.advance`."""
        replay = bind(loop.replay, learner, self.rows, record, 0, 0)
        for reached, stop in enumerate(stops.tolist()):
            done = int(learner.counters["steps"]) - self._steps_before
            replay(learner, self.rows, record, done, stop - self._steps_before)
            if learner.counters["diverged"]:
                return reached
            if reached < len(copies):
                copies[reached] = learner.value_function.weights
        return len(stops)


def unavailable(space: Space | MDP, state: int, action: Any) -> BellmarkError:
    names = ", ".join(repr(space.actions[other]) for other in space.action_sets[state][:12])
    whose = "The actions that the first log tried there" if isinstance(space, LogSpace) else "Its actions"
    return BellmarkError(
        f"State {space.states[state]!r} has no action {action!r}. {whose} are {names or 'none, as it is terminal'}."
    )
