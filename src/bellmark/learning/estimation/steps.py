"""From the rows of a log to steps: where each one led, whether that ended the episode, and where episodes began."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bellmark.learning.estimation.dates import chains_backwards, newest_first
from bellmark.learning.estimation.logs import ENDINGS, LOG, WEIGHTS
from bellmark.model.arrays import Flags, Floats, Indices
from bellmark.model.columns import Table
from bellmark.model.dynamics import MAX_REWARD
from bellmark.model.errors import BellmarkError
from bellmark.model.frames import twins
from bellmark.model.labels import Labels

END = "(end)"
"""Where a step led, if the log says only that it ended the episode."""
MISSING = -1


class Steps(NamedTuple):
    """One entry per step. States and actions are positions among their labels, and costs are negated."""

    states: Labels
    actions: Labels
    state: Indices
    action: Indices
    next_state: Indices
    reward: Floats
    ended: Flags
    starts: Indices  # per state: how many episodes began in it
    costs: bool
    notes: list[str]


def read_steps(log: pd.DataFrame, final: Any) -> Steps:
    table = Table(log, LOG)
    chained = "next_state" not in table
    names = ("state",) if chained else ("state", "next_state")
    states, (state, *given) = table.labels("state", *names, gaps=("next_state",))
    actions, (action,) = table.labels("action", "action", gaps=("action",))
    acts = action != MISSING
    if not acts.any():
        table.refuse(0, "the action is empty, as in every row. Fill them in.")
    reward = _rewards(table, acts)
    ended, cut = _flags(table)
    notes = [*log.attrs.get("notes", ()), *twins(table, states, None), *twins(table, actions, None)]
    notes += [f"The column {name!r} was ignored: each row counts as one step." for name in WEIGHTS if name in table]

    order, last = _episodes(table)
    stops = ended | cut | ~acts
    if chained:
        whose = "its episode" if "episode" in table else "the log, unless it is marked as an episode's last"
        notes.append(f"There is no next_state column, so each row leads to the next one of {whose}.")
        if (backwards := newest_first(table, order, last, stops) if "date" in table else None) is None:
            notes[-1] += " No dates were read, so the oldest row must be first; --columns date=TITLE has that checked."
    else:
        backwards = chains_backwards(state[order], given[0][order], last, stops[order])
    if backwards:
        notes.append("The log runs backwards, so it was read from its last row to its first.")
        order, last = np.arange(len(last))[order][::-1], np.roll(last[::-1], -1)
    state, action, reward = state[order], action[order], reward[order]
    acts, ended, cut = acts[order], ended[order], cut[order]
    last |= ended | cut | ~acts & ("episode" not in table)
    next_state = np.where(last, MISSING, np.roll(state, -1)) if chained else given[0][order]
    if (gap := ~last & (~acts | (next_state == MISSING))).any():
        name = "next_state" if acts[at := gap.argmax()] else "action"
        row = int(np.arange(len(state))[order][at])
        table.refuse(row, f"the {name} is empty before the episode's end. Fill it in, or delete the row.")
    # A row without an action only shows where the step before it led, and whether that was an ending.
    ended[:-1] |= (ended & ~acts)[1:] & ~last[:-1]

    usable = acts & (ended | (next_state != MISSING))
    unknown = np.zeros(len(states), np.bool_)
    acted = np.zeros(len(states), np.bool_)
    acted[state if usable.all() else state[usable]] = True
    if not acted.all():
        unknown[next_state[usable & ~ended]] = True
        unknown[acted] = False
    finals = _finals(states, unknown, final, marked=any(name in table for name in ENDINGS))
    if finals.any():
        # A last row may still act in such a state, and what it pays must not be lost.
        exits = acts & ~usable & finals[state]
        if isinstance(final, bool | str) and final in ("all", True) and not usable.all():
            pair = state.astype(np.int64) * len(actions) + action
            exits |= acts & ~usable & ~np.isin(pair, pair[usable])  # nor may an action never seen to lead on
        finals[state[exits]] = False
        ended |= exits | np.append(finals, False)[next_state]
        usable |= exits
    if not usable.any():
        raise BellmarkError("No row shows where its action led. Add a next_state column, or more rows per episode.")
    if lost := np.count_nonzero(acts & ~usable):
        notes.append(
            f"{lost:,} row(s) at the end of an episode do not show where they led, and were left out. "
            "If they were real endings, add a terminated column."
        )

    if "episode" not in table:
        last |= ended & ~np.append(~acts[1:], False)
        breaks = ~last & (next_state != np.roll(state, -1))
        last |= breaks
        if count := np.count_nonzero(breaks):
            notes.append(
                f"{count:,} row(s) do not go on from the row before, and count as the start of an episode. "
                "If the rows are not in order of time, give the start."
            )
    starts = np.bincount(state[np.roll(last, 1) & usable], minlength=len(states))
    if not usable.all():
        state, action, next_state = state[usable], action[usable], next_state[usable]
        reward, ended = reward[usable], ended[usable]
    if next_state.min() == MISSING:
        states = states if END in states else Labels("state", [*states, END])
        next_state = np.where(next_state == MISSING, states.index(END), next_state)
    starts = np.pad(starts, (0, len(states) - len(starts)))
    return Steps(states, actions, state, action, next_state, reward, ended, starts, "cost" in table, notes)


def _rewards(table: Table, acts: Flags) -> Floats:
    acting = table if acts.all() else Table(table.frame[acts], LOG)
    ((name, amounts),) = acting.numbers().items()
    if max(amounts.max(), -amounts.min()) > MAX_REWARD:
        acting.refuse(int(np.abs(amounts).argmax()), f"the {name} is too large. Give at most {MAX_REWARD:g}.")
    if acting is not table:
        amounts, given = np.zeros(len(acts)), amounts
        amounts[acts] = given
    return 0.0 - amounts if name == "cost" else amounts


def _flags(table: Table) -> tuple[Flags, Flags]:
    """Which rows ended their episode, and which were cut short. `done` means either, unless another column tells."""
    terminated, done, terminal, cut = (
        table.flags(name) if name in table else np.zeros(len(table.frame), np.bool_) for name in (*ENDINGS, "truncated")
    )
    if "terminated" in table or "terminal" in table:
        return terminated | terminal, cut | done
    return done & ~cut, cut


def _episodes(table: Table) -> tuple[slice | Indices, Flags]:
    """The order that brings each episode's rows together, and which rows are the last of theirs in that order."""
    order: slice | Indices = slice(None)
    last = np.zeros(len(table.frame), np.bool_)
    if "episode" in table:
        episode, _ = table.coded("episode")
        if episode.min() == MISSING:
            table.refuse(int(episode.argmin()), "the episode is empty. Fill it in, or delete the row.")
        if (episode[1:] < episode[:-1]).any():
            order = np.argsort(episode, kind="stable")
            episode = episode[order]
        last[:-1] = episode[1:] != episode[:-1]
    last[-1] = True
    return order, last


def _finals(states: Labels, unknown: Flags, final: Any, *, marked: bool) -> Flags:
    """Which states end the episode on arrival, beyond what the log's own column says."""
    if final is None and unknown.any() and not marked:
        names = np.flatnonzero(unknown)
        shown = ", ".join(f"{states[state]!r:.40}" for state in names[:8]) + ", …" * (len(names) > 8)
        raise BellmarkError(
            f"The log has no terminated column, and {len(names):,} state(s) are only ever arrived at: {shown}. "
            "Say which of them end an episode with --final (final=): all, none, or their names."
        )
    chosen = np.zeros(len(states), np.bool_)
    if final is None or isinstance(final, bool) or (isinstance(final, str) and final in ("all", "none")):
        return unknown & (final in ("all", True))
    for name in final if pd.api.types.is_list_like(final) and final not in states else [final]:
        # On the command line, one text may list several states.
        listed = isinstance(name, str) and "," in name and name not in states.texts()
        for part in map(str.strip, name.split(",")) if listed else [name]:
            try:
                chosen[states.index(part)] = True
            except BellmarkError as error:
                raise BellmarkError(f"final must be all, none or states of the log. {error}") from None
    return chosen
