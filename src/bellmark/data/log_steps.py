"""From the rows of a log to steps: where each one led, whether that ended the episode, and where episodes began."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bellmark._util.arrays import Flags, Floats, Indices, flags_at
from bellmark.data import log_checks
from bellmark.data.dates import chains_backwards, newest_first
from bellmark.data.log_schema import CLOCKS, LOG, WEIGHTS, Columns, log_schema, standard_log
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.dynamics import MAX_REWARD
from bellmark.model.endings import dead_ends, declared_final, final_keyword
from bellmark.tabledata.columns import AS_WRITTEN, Order, Table
from bellmark.tabledata.lookalikes import near_duplicate_labels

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
    log = log if columns is None else standard_log(log, log_schema(columns))
    table = Table(log, LOG)
    reader = _LogReader(table, final, list(log.attrs.get("notes", ())))
    reader.sort_rows()
    reader.link_rows()
    unknown = reader.mark_endings()
    reader.check_unusable_rows()
    if final is None and unknown.any() and not (table.marks_endings or allow_unknown):
        log_checks.refuse_unknown(reader.states, unknown)
    return reader.steps()


class _LogReader:
    """A log as arrays with an entry per row. `read_steps` runs the stages that complete them, in order."""

    order: Order  # of the table's rows, once they are sorted
    last: Flags  # the last row of an episode
    breaks: Flags  # its next state is not the state of the next row, though its episode goes on
    usable: Flags  # it is a step: it has an action, and is known to lead somewhere or to end the episode

    def __init__(self, table: Table, final: Any, notes: list[str]) -> None:
        """Read the cells, and refuse stray spellings."""
        self.table, self.final, self.notes = table, final, notes
        names = [name for name in ("state", "next_state") if name in table]
        self.states, columns = table.labels("state", *names, gaps=("next_state",))
        self.actions, (self.action,) = table.labels("action", "action", gaps=("action",))
        self.state, self.next_state, self.acts = columns[0], columns[-1], self.action != MISSING
        if not self.acts.any():
            table.refuse(0, "the action is empty, as in every row. Fill them in.")
        self.ended, self.cut = table.endings()
        self.chained = "next_state" not in table or self._is_shifted()  # each row then leads to the next
        if self.chained and "is_last" in table:
            self.acts &= ~_mere_arrivals(table, self.state, self.ended)
        self.idle_pay = _pays(table, ~self.acts)
        self.reward = _rewards(table, self.acts | self.idle_pay)
        self.named = declared_final(self.states, final, np.zeros(len(self.states), np.bool_))
        log_checks.refuse_strays(table, self.states, columns, self.named)
        log_checks.refuse_strays(table, self.actions, (self.action,))
        notes += near_duplicate_labels(self.states) + near_duplicate_labels(self.actions)
        notes += [f"The column {name!r} was ignored: each row counts as one step." for name in WEIGHTS if name in table]

    def _is_shifted(self) -> bool:
        """Whether next_state was made by shifting the whole column, so that it runs on from episode to episode."""
        has_episodes = "episode" in self.table or self.table.resembling("episode") or self.cut.any()
        ends_empty = self.next_state[-1] == MISSING
        return bool(has_episodes and ends_empty) and np.array_equal(self.next_state[:-1], self.state[1:])

    def sort_rows(self) -> None:
        """Episode by episode, and oldest first."""
        order, last = _episodes(self.table)
        if self._runs_backwards(order, last):
            self.notes.append("The log runs backwards, so it was read from its last row to its first.")
            order, last = np.arange(len(last))[order][::-1], np.roll(last[::-1], -1)
        elif not isinstance(order, slice):
            # A number that comes again after its episode has ended is another episode, and keeps its place in the log.
            closes = last | (self.ended | self.cut)[order] & np.roll(self.acts[order], -1)
            if (closes != last).any():
                opens = np.roll(closes, 1)
                again = np.argsort(order[opens][np.cumsum(opens) - 1], kind="stable")
                order, last = order[again], closes[again]
        self.order, self.last = order, last
        self.state, self.action, self.reward = self.state[order], self.action[order], self.reward[order]
        self.acts, self.ended, self.cut = self.acts[order], self.ended[order], self.cut[order]

    def _runs_backwards(self, order: Order, last: Flags) -> bool:
        table, stops = self.table, self.ended | self.cut | ~self.acts
        if not self.chained:
            return chains_backwards(self.state[order], self.next_state[order], last, stops[order])
        whose = "its episode" if "episode" in table else "the log, unless it is marked as an episode's last"
        why = "The next_state only repeats the row below" if "next_state" in table else "There is no next_state column"
        note = f"{why}, so each row leads to the next one of {whose}."
        stops |= _marked_last(table, AS_WRITTEN)
        verdicts = {newest_first(table, name, order, last, stops) for name in CLOCKS if name in table}
        if verdicts <= {None}:
            note += " No dates were read, so the oldest row must be first; --columns date=TITLE has that checked."
        self.notes.append(note)
        return True in verdicts

    def link_rows(self) -> None:
        """Find where each row led, and where the record breaks off."""
        table, order, last, acts = self.table, self.order, self.last, self.acts
        last |= self.ended | self.cut | ~acts & ("episode" not in table) | _marked_last(table, order)
        self.next_state = np.where(last, MISSING, np.roll(self.state, -1)) if self.chained else self.next_state[order]
        if (gap := ~last & (~acts | (self.next_state == MISSING))).any():
            name = "next_state" if acts[row := gap.argmax()] else "action"
            table.refuse(row, f"the {name} is empty before the episode's end. Fill it in, or delete the row.", order)
        self.breaks = ~last & np.append(self.next_state[:-1] != self.state[1:], True)
        log_checks.refuse_unread_units(table, order, last, None if self.chained else self.breaks)

    def mark_endings(self) -> Flags:
        """Add the endings that `final` declares. Returns the states that are only ever arrived at."""
        state, acts, ended, keyword = self.state, self.acts, self.ended, final_keyword(self.final)
        if keyword == "last":
            ended |= (self.last if "episode" in self.table else self.last | self.breaks) & ~self.cut
        # A row without an action only shows where the step before it led, and whether that was an ending.
        ended[:-1] |= (ended & ~acts)[1:] & ~self.last[:-1]
        usable = self.usable = acts & (ended | (self.next_state != MISSING))
        acted = flags_at(state if usable.all() else state[usable], len(self.states))
        if (unknown := dead_ends(acted, self.next_state, usable & ~ended)).any():
            log_checks.refuse_near_numbers(self.states, acted, unknown & ~self.named)
        if (finals := declared_final(self.states, self.final, unknown)).any():
            # A last row may still act in such a state, and what it pays must not be lost.
            exits = acts & ~usable & finals[state]
            if keyword == "all" and not usable.all():
                pair = state.astype(np.int64) * len(self.actions) + self.action
                exits |= acts & ~usable & ~np.isin(pair, pair[usable])  # nor may an action never seen to lead on
            finals[state[exits]] = False
            ended |= exits | np.append(finals, False)[self.next_state]
            usable |= exits
        self.table.refuse_unread_endings(ended | self.cut | ~acts & np.roll(ended, 1), self.order)
        return unknown

    def check_unusable_rows(self) -> None:
        """Rows that are no steps are left out with a note, or refused where that would change the answer."""
        table, order, usable, ended = self.table, self.order, self.usable, self.ended
        if not usable.any():
            raise BellmarkError("No row shows where its action led. Add a next_state column, or more rows per episode.")
        if (lost := self.acts & ~usable).any():
            if final_keyword(self.final) != "none":
                log_checks.refuse_unusual_last_rows(table, order, self.reward, self.action, usable, lost, self.cut)
            self.notes.append(
                f"{lost.sum():,} row(s) at the end of an episode do not show where they led, and were left out. "
                "If they were real endings, give --final (final=) last, or add a terminated column."
            )
        if self.idle_pay.any():
            log_checks.refuse_idle_pay(
                table, order, self.reward, usable, self.idle_pay[order], ended | np.roll(ended, 1)
            )

    def steps(self) -> Steps:
        """The usable rows, with the states in which their episodes began."""
        states, last, breaks, usable = self.states, self.last, self.breaks, self.usable
        if "episode" not in self.table:
            last |= self.ended & ~np.append(~self.acts[1:], False)
            if count := np.count_nonzero(breaks & ~last):
                self.notes.append(
                    f"{count:,} row(s) do not go on from the row before, and count as the start of an episode. "
                    "If the rows are not in order of time, give the start."
                )
            last |= breaks
        first_states = self.state[np.roll(last, 1) & usable]
        last |= self.ended | breaks | ~np.roll(usable, -1)
        unfinished = bool(usable[-1] and not (self.ended[-1] or self.cut[-1]))
        columns: Any = self.state, self.action, self.next_state, self.reward, self.ended, last
        state, action, next_state, reward, ended, last = columns if usable.all() else (each[usable] for each in columns)
        if next_state.min() == MISSING:
            states = states if END in states else Labels("state", [*states, END])
            next_state = np.where(next_state == MISSING, states.index(END), next_state)
        starts, costs = np.bincount(first_states, minlength=len(states)), "cost" in self.table
        rows = state, action, next_state, reward, ended, last
        return Steps(states, self.actions, *rows, unfinished, starts, costs, self.notes)


def _marked_last(table: Table, order: Order) -> Flags:
    return table.flags("is_last")[order] | np.roll(table.flags("is_first")[order], -1)


def _rewards(table: Table, acts: Flags) -> Floats:
    acting = table if acts.all() else Table(table.frame[acts], LOG)
    ((name, amounts),) = acting.numbers().items()
    if max(amounts.max(), -amounts.min()) > MAX_REWARD:
        acting.refuse(np.abs(amounts).argmax(), f"the {name} is too large. Give at most {MAX_REWARD:g}.")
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


def _episodes(table: Table) -> tuple[Order, Flags]:
    """The order that brings each episode's rows together, and which rows are the last of theirs in that order."""
    order: Order = AS_WRITTEN
    last = np.zeros(len(table.frame), np.bool_)
    if "episode" in table:
        episode, names = table.coded("episode")
        if isinstance(names.dtype, pd.StringDtype) and names.str.endswith(".0").any():
            episode, _ = pd.factorize(table.labels("episode", "episode")[1][0])
        if episode.min() == MISSING:
            table.refuse(episode.argmin(), "the episode is empty. Fill it in, or delete the row.")
        if (episode[1:] < episode[:-1]).any():
            order = np.argsort(episode, kind="stable")
            episode = episode[order]
        last[:-1] = episode[1:] != episode[:-1]
    last[-1] = True
    return order, last
