"""From the rows of a log to steps: where each one led, whether that ended the episode, and where episodes began."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.data.dates import chains_backwards, newest_first
from bellmark.data.doubts import (
    refuse_idle_pay,
    refuse_near_numbers,
    refuse_strays,
    refuse_to_leave_out,
    refuse_unknown,
    refuse_unread_units,
    unlike_the_rest,
)
from bellmark.data.log_schema import CLOCKS, LOG, WEIGHTS, Columns, log_layout, standard_log
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.dynamics import MAX_REWARD
from bellmark.model.endings import declared, keyword
from bellmark.model.from_frame import twins
from bellmark.tabledata.columns import Table

END = "(end)"
"""Where a step led, if the log says only that it ended the episode."""
MISSING = -1


class Steps(NamedTuple):
    """One entry per step, episode by episode and in order of time.

    States and actions are positions among their labels, and costs are negated.
    """

    states: Labels
    actions: Labels
    state: Indices
    action: Indices
    next_state: Indices
    reward: Floats
    ended: Flags
    last: Flags  # the next step does not go on from this one: it ended, was cut short, or the record breaks off
    unfinished: bool  # the last step was neither an ending nor marked as cut short, so its episode may go on
    starts: Indices  # per state: how many episodes began in it
    costs: bool
    notes: list[str]


def read_steps(log: pd.DataFrame, final: Any, columns: Columns = None, *, allow_unknown: bool = False) -> Steps:
    """The one reader of logs, for `estimate` and `learn`. `final` and `columns` are as for those.

    With `allow_unknown`, states that are only ever arrived at need not be declared, as a learner already knows them.
    """
    log = log if columns is None else standard_log(log, log_layout(columns))
    table = Table(log, LOG)
    chained = "next_state" not in table
    names = ("state",) if chained else ("state", "next_state")
    states, (state, *given) = table.labels("state", *names, gaps=("next_state",))
    actions, (action,) = table.labels("action", "action", gaps=("action",))
    acts = action != MISSING
    if not acts.any():
        table.refuse(0, "the action is empty, as in every row. Fill them in.")
    ended, cut = table.endings()
    if not chained and given[0][-1] == MISSING and ("episode" in table or table.resembling("episode") or cut.any()):
        # A next_state that was made by shifting the whole column runs on from one episode into the next.
        chained = np.array_equal(given[0][:-1], state[1:])
    if chained and "is_last" in table:
        acts &= ~_mere_arrivals(table, state, ended)
    idle_pay = _pays(table, ~acts)
    reward = _rewards(table, acts | idle_pay)
    named = declared(states, final, np.zeros(len(states), np.bool_))
    refuse_strays(table, states, (state, *given), named)
    refuse_strays(table, actions, (action,))
    notes = [*log.attrs.get("notes", ()), *twins(states), *twins(actions)]
    notes += [f"The column {name!r} was ignored: each row counts as one step." for name in WEIGHTS if name in table]

    order, last = _episodes(table)
    marked = table.flags("is_last") | np.roll(table.flags("is_first"), -1)
    stops = ended | cut | ~acts
    if chained:
        whose = "its episode" if "episode" in table else "the log, unless it is marked as an episode's last"
        why = "The next_state only repeats the row below" if given else "There is no next_state column"
        notes.append(f"{why}, so each row leads to the next one of {whose}.")
        verdicts = {newest_first(table, name, order, last, stops | marked) for name in CLOCKS if name in table}
        backwards = True in verdicts
        if verdicts <= {None}:
            notes[-1] += " No dates were read, so the oldest row must be first; --columns date=TITLE has that checked."
    else:
        backwards = chains_backwards(state[order], given[0][order], last, stops[order])
    if backwards:
        notes.append("The log runs backwards, so it was read from its last row to its first.")
        order, last = np.arange(len(last))[order][::-1], np.roll(last[::-1], -1)
    elif not isinstance(order, slice):
        # A number that comes again after its episode has ended is another episode, and keeps its place in the log.
        closes = last | (ended | cut)[order] & np.roll(acts[order], -1)
        if (closes != last).any():
            opens = np.roll(closes, 1)
            again = np.argsort(order[opens][np.cumsum(opens) - 1], kind="stable")
            order, last = order[again], closes[again]
    state, action, reward = state[order], action[order], reward[order]
    acts, ended, cut = acts[order], ended[order], cut[order]
    last |= ended | cut | ~acts & ("episode" not in table)
    if "is_first" in table or "is_last" in table:
        last |= table.flags("is_last")[order] | np.roll(table.flags("is_first")[order], -1)
    next_state = np.where(last, MISSING, np.roll(state, -1)) if chained else given[0][order]
    if (gap := ~last & (~acts | (next_state == MISSING))).any():
        name = "next_state" if acts[at := gap.argmax()] else "action"
        row = int(np.arange(len(state))[order][at])
        table.refuse(row, f"the {name} is empty before the episode's end. Fill it in, or delete the row.")
    breaks = ~last
    breaks[:-1] &= next_state[:-1] != state[1:]
    refuse_unread_units(table, order, last, None if chained else breaks)
    if keyword(final) == "last":
        ended |= (last if "episode" in table else last | breaks) & ~cut
    # A row without an action only shows where the step before it led, and whether that was an ending.
    ended[:-1] |= (ended & ~acts)[1:] & ~last[:-1]

    usable = acts & (ended | (next_state != MISSING))
    unknown = np.zeros(len(states), np.bool_)
    acted = np.zeros(len(states), np.bool_)
    acted[state if usable.all() else state[usable]] = True
    if not acted.all():
        unknown[next_state[usable & ~ended]] = True
        unknown[acted] = False
        refuse_near_numbers(states, acted, unknown & ~named)
    finals = declared(states, final, unknown)
    if finals.any():
        # A last row may still act in such a state, and what it pays must not be lost.
        exits = acts & ~usable & finals[state]
        if keyword(final) == "all" and not usable.all():
            pair = state.astype(np.int64) * len(actions) + action
            exits |= acts & ~usable & ~np.isin(pair, pair[usable])  # nor may an action never seen to lead on
        finals[state[exits]] = False
        ended |= exits | np.append(finals, False)[next_state]
        usable |= exits
    if table.resembling("terminated"):
        table.refuse_unread_endings(ended | cut | ~acts & np.roll(ended, 1), order)
    if not usable.any():
        raise BellmarkError("No row shows where its action led. Add a next_state column, or more rows per episode.")
    if lost := np.count_nonzero(acts & ~usable):
        if keyword(final) != "none" and (odd := unlike_the_rest(reward, action, usable, acts & ~usable)) is not None:
            refuse_to_leave_out(table, int(np.arange(len(state))[order][odd]), reward[odd], bool(cut[odd]))
        notes.append(
            f"{lost:,} row(s) at the end of an episode do not show where they led, and were left out. "
            "If they were real endings, give --final (final=) last, or add a terminated column."
        )
    if idle_pay.any():
        refuse_idle_pay(table, order, reward, usable, idle_pay[order], ended | np.roll(ended, 1))
    if final is None and unknown.any() and not (table.marks_endings or allow_unknown):
        refuse_unknown(states, unknown)

    if "episode" not in table:
        last |= ended & ~np.append(~acts[1:], False)
        breaks &= ~last
        last |= breaks
        if count := np.count_nonzero(breaks):
            notes.append(
                f"{count:,} row(s) do not go on from the row before, and count as the start of an episode. "
                "If the rows are not in order of time, give the start."
            )
    starts = np.bincount(state[np.roll(last, 1) & usable], minlength=len(states))
    last |= ended | breaks
    if not usable.all():
        last = (last | ~np.roll(usable, -1))[usable]
        state, action, next_state = state[usable], action[usable], next_state[usable]
        reward, ended = reward[usable], ended[usable]
    if next_state.min() == MISSING:
        states = states if END in states else Labels("state", [*states, END])
        next_state = np.where(next_state == MISSING, states.index(END), next_state)
    starts = np.pad(starts, (0, len(states) - len(starts)))
    unfinished = bool(usable[-1] and not (ended[-1] or cut[-1]))
    return Steps(
        states, actions, state, action, next_state, reward, ended, last, unfinished, starts, "cost" in table, notes
    )


def _rewards(table: Table, acts: Flags) -> Floats:
    acting = table if acts.all() else Table(table.frame[acts], LOG)
    ((name, amounts),) = acting.numbers().items()
    if max(amounts.max(), -amounts.min()) > MAX_REWARD:
        acting.refuse(int(np.abs(amounts).argmax()), f"the {name} is too large. Give at most {MAX_REWARD:g}.")
    if acting is not table:
        amounts, given = np.zeros(len(acts)), amounts
        amounts[acts] = given
    return 0.0 - amounts if name == "cost" else amounts


def _mere_arrivals(table: Table, state: Indices, ended: Flags) -> Flags:
    """RLDS closes each episode with a row for its last observation, whose action and reward are only padding."""
    last = table.flags("is_last")
    padding = not (_pays(table, last).any() or last.all() or np.isin(state[last & ended], state[~last]).any())
    return last & padding


def _pays(table: Table, rows: Flags) -> Flags:
    """Which of these `rows` have a reward that is neither empty nor 0."""
    pays = np.zeros(len(rows), np.bool_)
    if rows.any():
        cells = table.frame["cost" if "cost" in table else "reward"][rows]
        pays[rows] = cells.astype("string").str.contains("[1-9]", na=False)
    return pays


def _episodes(table: Table) -> tuple[slice | Indices, Flags]:
    """The order that brings each episode's rows together, and which rows are the last of theirs in that order."""
    order: slice | Indices = slice(None)
    last = np.zeros(len(table.frame), np.bool_)
    if "episode" in table:
        episode, names = table.coded("episode")
        if isinstance(names.dtype, pd.StringDtype) and names.str.endswith(".0").any():
            episode, _ = pd.factorize(table.labels("episode", "episode")[1][0])
        if episode.min() == MISSING:
            table.refuse(int(episode.argmin()), "the episode is empty. Fill it in, or delete the row.")
        if (episode[1:] < episode[:-1]).any():
            order = np.argsort(episode, kind="stable")
            episode = episode[order]
        last[:-1] = episode[1:] != episode[:-1]
    last[-1] = True
    return order, last
