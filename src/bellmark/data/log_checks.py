"""Signs that a log would be misread: a stray spelling, several machines taken for one, or outcomes left out."""

from collections.abc import Sequence
from functools import cache
from typing import NoReturn

import numpy as np
from scipy.special import pdtrc

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.endings import near_number
from bellmark.tabledata.columns import Order, Table
from bellmark.tabledata.lookalikes import Stems

_RARER = 5  # a stray spelling is at least this many times rarer than the usual one
_FEW_WORDS = 100  # among more, some are a letter apart by chance
_ENOUGH_ROWS = 20  # to know the range of one action's rewards


def refuse_strays(table: Table, labels: Labels, columns: Sequence[Indices], named: Flags | None = None) -> None:
    """Refuse a rare label that is nearly a common one, unless the user has `named` it. `columns` are in rows' order."""
    if str not in set(map(type, labels)):
        return
    stems = Stems(labels.texts())

    @cache
    def uses() -> list[Floats]:
        """Per column, the rows that have each stem. Most logs never need to count them."""
        counts = (np.bincount(column + 1, minlength=len(labels) + 1)[1:] for column in columns)
        return [np.bincount(stems.of_label, count) for count in counts]

    every = np.ones(len(stems.stems), np.bool_)
    for typo in stems.typos(every, every, misspelt=len(every) <= _FEW_WORDS):
        stem = stems.of_label[typo.written]
        seen, usual = max(count[stem] for count in uses()), uses()[0][stems.of_label[typo.meant]]
        stray = seen * _RARER <= usual
        # Another letter, or the case of a mere initial, may well be meant, so those have to be rarer still.
        if not typo.same_letters or len(stems.stems[stem]) < 3:
            stray &= seen**2 <= usual
        only_arrived_at = typo.same_letters and usual and not uses()[0][stem]
        if (stray or only_arrived_at) and not (named is not None and named[typo.written]):
            table.refuse(
                np.argmax(np.any([column == typo.written for column in columns], axis=0)),
                f"the {labels.kind} {labels[typo.written]!r:.60} looks like a slip for {labels[typo.meant]!r:.60}, "
                "which is the usual spelling. Write them alike, or rename one.",
            )


def refuse_near_numbers(states: Labels, acted: Flags, unknown: Flags) -> None:
    if typo := near_number(states, acted, unknown):
        raise BellmarkError(
            f"The state {states[typo[0]]!r} is only ever arrived at, but it is nearly {states[typo[1]]!r}. "
            "Round them, or write them alike."
        )


def refuse_unread_units(table: Table, order: Order, last: Flags, breaks: Flags | None) -> None:
    """Refuse a column that seems to tell machines or people apart, where it changes within an episode.

    In `order`, `last` marks the rows known to end one, and `breaks` those whose next_state is not the next row's state.
    """
    for title in table.resembling("episode"):
        codes, distinct = table.coded(title)
        codes = codes[order]
        changes = codes != np.roll(codes, -1)
        if changes.all() and 2 * len(distinct) > len(codes):  # it numbers the rows
            continue
        within = changes & ~last
        if breaks is not None:
            # Next states may show that each row goes on from the last, or that one unit follows another.
            in_turn = "episode" not in table and changes.sum() <= len(distinct) and breaks[within].all()
            within &= breaks[within].any() and not in_turn
        if within.any():
            titles = f"{title},{table.titles['episode']}" if "episode" in table else title
            problem = (
                f"the column {title!r:.40} changes, and looks like a unit's id. If each unit has episodes of its own, "
                f"give --columns (columns=) episode={titles}; if not, episode={table.titles.get('episode', 'none')}."
            )
            table.refuse(within.argmax() + 1, problem, order)


def _unlike_the_rest(reward: Floats, action: Indices, kept: Flags, lost: Flags) -> int | None:
    """A `lost` row with an action that no `kept` one has, or a reward far, or too often, outside their range."""
    group, amounts = action[kept], reward[kept]
    sizes = np.bincount(group, minlength=action.max() + 1)
    if len(sizes) <= _FEW_WORDS and (novel := lost & (sizes == 0)[action]).any():
        return int(novel.argmax())
    least, most = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
    np.minimum.at(least, group, amounts)
    np.maximum.at(most, group, amounts)
    few = sizes < _ENOUGH_ROWS
    least[few], most[few], sizes[few] = least.min(), most.max(), len(amounts)

    rows = np.flatnonzero(lost)
    least, most, sizes = least[action[rows]], most[action[rows]], sizes[action[rows]]
    gap = np.maximum(least - reward[rows], reward[rows] - most)
    span = np.maximum(most - least, 1e-6 * np.abs(most))
    # One more draw falls outside the range of n others with chance 2 / (n + 1), whatever their distribution.
    outside = np.count_nonzero(gap > span / 2)
    too_many = outside and pdtrc(outside - 1, np.sum(2 / (sizes + 1))) < 1e-3
    far = gap > span * (3 + _ENOUGH_ROWS / sizes)
    return int(rows[np.argmax(gap - span / 2)]) if too_many or far.any() else None


def refuse_unusual_last_rows(
    table: Table, order: Order, reward: Floats, action: Indices, usable: Flags, lost: Flags, cut: Flags
) -> None:
    """The `lost` rows have no next state. Leaving them out is harmless only if they are like the `usable` ones."""
    if (odd := _unlike_the_rest(reward, action, usable, lost)) is not None:
        remedy = "mark them terminated and not truncated" if cut[odd] else "give --final (final=) last"
        problem = (
            f"an episode's last row, with the {_amount(table, reward[odd])}, is unlike the rows before, and would be "
            f"left out for want of a next state. If such rows are real endings, {remedy}"
        )
        table.refuse(odd, f"{problem}; to leave them out, give --final none.", order)


def refuse_idle_pay(table: Table, order: Order, reward: Floats, usable: Flags, idle: Flags, ends: Flags) -> None:
    """A row with no action is no step, so what it pays is lost. That matters at an ending, or if it is unusual."""
    at_end = idle & ends
    odd = at_end.argmax() if at_end.any() else _unlike_the_rest(reward, np.zeros(len(idle), np.int8), usable, idle)
    if odd is not None:
        problem = f"the row has no action, so its {_amount(table, reward[odd])} would be left out."
        table.refuse(odd, f"{problem} Add that to the row before, or give this row an action.", order)


def _amount(table: Table, reward: float) -> str:
    return f"cost {0.0 - reward:g}" if "cost" in table else f"reward {reward:g}"


def refuse_unknown(states: Labels, unknown: Flags) -> NoReturn:
    names = np.flatnonzero(unknown)
    shown = ", ".join(f"{states[state]!r:.40}" for state in names[:8]) + ", …" * (len(names) > 8)
    raise BellmarkError(
        f"The log has no terminated column, and {len(names):,} state(s) are only ever arrived at: {shown}. "
        "Say which of them end an episode with --final (final=): all, none, or their names."
    )
