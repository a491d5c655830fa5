"""Tables with one row per state, abridged when long."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from bellmark.model.arrays import Flags, Floats, Indices
from bellmark.model.mdp import MDP
from bellmark.views.formats import abridged, label, line, listing, numbers, open_table

if TYPE_CHECKING:
    from bellmark.learning.sources.spaces import Space

HEAD_ROWS, TAIL_ROWS = 30, 10
WHOLE_ROWS = 110


def policy_view(
    mdp: MDP | Space, values: Floats, best: Flags | None, *, choices: Indices | None = None, error: float = 0.0
) -> RenderableType:
    """Each state's action and value. `best` marks the actions to list; the one in `choices` comes first."""
    states = shown_states(mdp)
    actions = {} if best is None else {"action": action_texts(mdp, states, best, choices)}
    return state_table(mdp, states, actions, {value_word(mdp): numbers(values[states].tolist(), error=error)})


def value_word(mdp: MDP | Space) -> str:
    return "cost" if mdp.costs else "value"


def shown_states(mdp: MDP | Space) -> list[int]:
    """All states, or else the first and the last ones and the likeliest start."""
    states = range(len(mdp.states))
    if len(states) <= WHOLE_ROWS:
        return list(states)
    ends = (state for state in abridged(states, HEAD_ROWS, TAIL_ROWS) if state is not None)
    return sorted({*ends, int(np.argmax(mdp.start_probabilities)) if isinstance(mdp, MDP) else 0})


def action_texts(mdp: MDP | Space, states: Sequence[int], best: Flags, choices: Indices | None = None) -> list[str]:
    def text(state: int) -> str:
        marked = np.flatnonzero(best[state]).tolist()
        if not marked:
            return "(terminal)"
        first = marked[0] if choices is None else int(choices[state])
        others = [label(mdp.actions[action]) for action in marked if action != first]
        if choices is None or not others:
            return listing([label(mdp.actions[first]), *others], len(others) + 1)
        return f"{label(mdp.actions[first])} (tied: {listing(others, len(others))})"

    return list(map(text, states))


def state_table(
    mdp: MDP | Space, states: Sequence[int], words: Mapping[str, Sequence[str]], figures: Mapping[str, Sequence[str]]
) -> RenderableType:
    """A row for each of `states`: its label, the columns of `words`, then those of `figures`."""
    table = open_table("state", *words)
    for header in figures:
        table.add_column(header, justify="right")
    for row, state in enumerate(states):
        if row and state > states[row - 1] + 1:
            table.add_row("…")
        cells = (column[row] for column in (*words.values(), *figures.values()))
        table.add_row(Text(label(mdp.states[state])), *map(Text, cells))
    if len(states) == len(mdp.states):
        return table
    return Group(table, line(f"{len(states)} of {len(mdp.states):,} states. --out FILE or --json gives all.", "dim"))
