"""Tables with one row per state, abridged when long."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from bellmark._util.arrays import Floats
from bellmark.model.action_sets import ActionSets
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy
from bellmark.model.spaces import Space
from bellmark.views.formats import abridged, label, line, listing, numbers, open_table

HEAD_ROWS, TAIL_ROWS = 30, 10
WHOLE_ROWS = 110


def policy_view(
    mdp: MDP | Space,
    values: Floats,
    shown: ActionSets | None,
    *,
    policy: Policy | None = None,
    error: float = 0.0,
    among: Sequence[int] | None = None,
) -> RenderableType:
    """The action and value of each state, or of those `among` them. The policy's own is the first `shown`."""
    states = shown_states(mdp, among)
    actions = {} if shown is None else {"action": action_texts(mdp, states, shown, policy)}
    figures = {value_word(mdp): numbers(values[states].tolist(), error=error)}
    return state_table(mdp, states, actions, figures, among)


def value_word(mdp: MDP | Space) -> str:
    return "cost" if mdp.costs else "value"


def shown_states(mdp: MDP | Space, among: Sequence[int] | None = None) -> list[int]:
    """All states, or else the first and the last ones and the likeliest start."""
    states = range(len(mdp.states)) if among is None else among
    if len(states) <= WHOLE_ROWS:
        return list(states)
    ends = (state for state in abridged(states, HEAD_ROWS, TAIL_ROWS) if state is not None)
    return sorted({*ends, int(np.argmax(mdp.start_probabilities)) if isinstance(mdp, MDP) else states[0]})


def action_texts(mdp: MDP | Space, states: Sequence[int], shown: ActionSets, policy: Policy | None = None) -> list[str]:
    def text(state: int) -> str:
        marked = shown[state].tolist()
        if not marked:
            return "(terminal)" if isinstance(mdp, MDP) else "(none)"
        if policy is not None and policy.is_stochastic:
            return mixture(policy, state)
        first = marked[0] if policy is None else int(policy.choices[state])
        others = [label(mdp.actions[action]) for action in marked if action != first]
        if policy is None or not others:
            return listing([label(mdp.actions[first]), *others], len(others) + 1)
        return f"{label(mdp.actions[first])} (tied: {listing(others, len(others))})"

    return list(map(text, states))


def mixture(policy: Policy, state: int, most: int = 10, name: Callable[[Any], str] = label) -> str:
    """A state's actions, the likeliest first, with the probability of each if there are several."""
    actions, chances = policy.support[state], policy.probability[policy.support.pairs(state)]
    texts = (
        name(policy.actions[actions[at]]) + f" ({100 * chances[at]:.3g}%)" * (len(actions) > 1)
        for at in np.argsort(-chances, kind="stable")
    )
    return listing(texts, len(actions), most)


def state_table(
    mdp: MDP | Space,
    states: Sequence[int],
    words: Mapping[str, Sequence[str]],
    figures: Mapping[str, Sequence[str]],
    among: Sequence[int] | None = None,
) -> RenderableType:
    """A row for each of `states`: its label, the columns of `words`, then those of `figures`."""
    table = open_table("state", *words)
    for header in figures:
        table.add_column(header, justify="right")
    every = range(len(mdp.states)) if among is None else among
    for row, state in enumerate(states):
        if row and bisect_left(every, state) > bisect_left(every, states[row - 1]) + 1:
            table.add_row("…")
        cells = (column[row] for column in (*words.values(), *figures.values()))
        table.add_row(Text(label(mdp.states[state])), *map(Text, cells))
    if len(states) == len(every):
        return table
    return Group(table, line(f"{len(states)} of {len(every):,} states. --out FILE or --json gives all.", "dim"))
