"""Transitions that are given one by one, or as a log."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._util.arrays import Indices
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.dynamics import MAX_REWARD
from bellmark.model.mdp import MDP
from bellmark.model.spaces import Space
from bellmark.tabledata.numbering import numbered

if TYPE_CHECKING:
    import pandas as pd

    from bellmark.data.log_steps import Steps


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
    from bellmark.data.log_steps import Steps, read_steps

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
    rewards, terminated = np.array(reward, np.float64), np.array(ended, np.bool_)
    rewards, unfinished = 0.0 - rewards if costs else rewards, not (ended[-1] or cut[-1])
    starts = np.bincount(state[np.roll(last, 1)], minlength=len(states))
    return Steps(states, actions, state, action, next_state, rewards, terminated, last, unfinished, starts, costs, [])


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


ROW = np.dtype({"names": ["episode", *Transition._fields], "formats": ["i8", "u4", "u4", "f8", "u4", "?", "?"]})


def log_frame(parts: tuple[NDArray[np.void], ...], space: Space | MDP) -> pd.DataFrame:
    import pandas as pd

    rows = np.concatenate([np.empty(0, ROW), *parts])
    frame = pd.DataFrame({name: rows[name] for name in ROW.names or ()})
    for name, labels in (("state", space.states), ("action", space.actions), ("next_state", space.states)):
        frame[name] = _labelled(rows[name], labels)
    frame["reward"] = space.to_user_sign(rows["reward"])
    return frame.rename(columns={"reward": "cost"}) if space.costs else frame


def _labelled(positions: Indices, labels: Labels) -> Any:
    import pandas as pd

    names = pd.Index(list(labels), tupleize_cols=False)
    return names[positions] if names.dtype.kind == "i" else pd.Categorical.from_codes(positions, names)
