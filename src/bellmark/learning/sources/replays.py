"""Experience that is given, not sampled: a log, or a list of transitions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bellmark.learning.kernels import loop
from bellmark.learning.kernels.mind import Journal, Mind, Packed
from bellmark.learning.sources.base import UNLIMITED, Source
from bellmark.learning.sources.spaces import LogSpace, Space
from bellmark.model.action_sets import ActionSets, positions_in
from bellmark.model.arrays import Floats, Indices, frozen
from bellmark.model.dynamics import MAX_REWARD
from bellmark.model.errors import BellmarkError
from bellmark.model.mdp import MDP
from bellmark.model.methods import bind
from bellmark.model.numbering import numbered

if TYPE_CHECKING:
    from bellmark.learning.estimation.steps import Steps
    from bellmark.learning.results.runs import Run


class Transition(NamedTuple):
    state: Any
    action: Any
    reward: float
    next_state: Any
    terminated: bool = False
    truncated: bool = False


def is_log(problem: Any) -> bool:
    """Transitions, a frame, or the `Steps` that were read from either."""
    return isinstance(problem, list | tuple) or hasattr(problem, "columns")


def read_transitions(
    given: Any, final: Any = None, columns: Any = None, costs: bool = False, first: bool = False
) -> Steps:
    """A frame is read as `estimate` reads it. Tuples are taken in their order, and with `costs` they hold costs.

    A learner's `first` log gives it its states, and so has to say which of them end an episode.
    """
    from bellmark.learning.estimation.steps import Steps, read_steps

    if isinstance(given, Steps):
        return given
    if hasattr(given, "columns"):
        return read_steps(given, final, columns, allow_unknown=not first)
    if (final, columns) != (None, None):
        raise BellmarkError("final and columns are for a log that is a DataFrame. Leave them out.")
    if not isinstance(given, Iterable) or not (rows := [checked_transition(*row) for row in enumerate(given, 1)]):
        raise BellmarkError("There are no transitions. Give at least one.")
    state, action, reward, next_state, ended, cut = zip(*rows, strict=True)
    (states, places), (actions, action) = numbered("state", state + next_state), numbered("action", action)
    state, next_state = np.split(places, 2)
    last = np.logical_or(ended, cut) | np.append(next_state[:-1] != state[1:], True)
    rewards = np.array(reward, np.float64)
    return Steps(
        states=states,
        actions=actions,
        state=state,
        action=action,
        next_state=next_state,
        reward=0.0 - rewards if costs else rewards,
        ended=np.array(ended, np.bool_),
        last=last,
        unfinished=not (ended[-1] or cut[-1]),
        starts=np.bincount(state[np.roll(last, 1)], minlength=len(states)),
        costs=costs,
        notes=[],
    )


def checked_transition(number: int, row: Any) -> Transition:
    try:
        transition = Transition(*row)
        hash(transition)
        if abs(transition.reward) <= MAX_REWARD and {transition.terminated, transition.truncated} <= {0, 1}:
            return transition
    except TypeError:
        pass
    raise BellmarkError(
        f"Transition {number} is {row!r:.80}. Give (state, action, reward, next_state), with a finite reward, "
        "and optionally True or False for terminated and truncated."
    )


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

    def adopt(self, run: Run) -> None:
        """The run's states and actions stay, so that it can go on with any log of those."""
        if isinstance(run.space, Space) and run.environment is None and run.simulator is None:
            self._space = run.space

    def layout(self, states: int) -> tuple[Any, int]:
        if not isinstance(self._space, LogSpace):
            return super().layout(states)
        sets = self._space.keyed_sets
        return Packed(frozen(sets.first, np.uint32), frozen(sets.action, np.uint32)), len(sets.action)


class Replay:
    """A log's steps in the numbers of one learner. None is learned from unless all of them fit."""

    def __init__(self, steps: Steps, space: Space | MDP, mind: Mind) -> None:
        from bellmark.learning.estimation.steps import END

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
        choice = np.empty(len(state), np.int32)
        if (row := bind(loop.find_choices, mind, state, action, choice)(mind, state, action, choice)) < len(state):
            raise unavailable(space, int(state[row]), space.actions[action[row]])
        if isinstance(space, LogSpace) and (untried := space.tried.sizes[state] == 0).any():
            raise unavailable(space, int(state[untried.argmax()]), space.actions[action[untried.argmax()]])
        ended = steps.ended | space.terminal[next_state] if isinstance(space, MDP) else steps.ended
        cut = steps.last & ~ended
        cut[-1] &= not steps.unfinished
        self.rows = loop.Rows(state, choice, frozen(steps.reward, np.float64), next_state, frozen(ended, np.bool_), cut)
        self._steps_before = int(mind.clock["steps"])
        self.end = self._steps_before + len(state)

    def advance(self, mind: Mind, journal: Journal | None, stops: Indices, episodes: int, copies: Floats) -> int:
        """As `loop.advance`."""
        replay = bind(loop.replay, mind, self.rows, journal, 0, 0)
        for reached, stop in enumerate(stops.tolist()):
            replay(mind, self.rows, journal, int(mind.clock["steps"]) - self._steps_before, stop - self._steps_before)
            if mind.clock["diverged"]:
                return reached
            if reached < len(copies):
                copies[reached] = mind.store.weights
        return len(stops)


def unavailable(space: Space | MDP, state: int, action: Any) -> BellmarkError:
    names = ", ".join(repr(space.actions[other]) for other in space.action_sets[state][:12])
    whose = "The actions that the first log tried there" if isinstance(space, LogSpace) else "Its actions"
    return BellmarkError(
        f"State {space.states[state]!r} has no action {action!r}. {whose} are {names or 'none, as it is terminal'}."
    )
