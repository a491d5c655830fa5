"""Signs that a log would be misread: a stray spelling, several machines taken for one, or outcomes left out."""

from collections.abc import Sequence

import numpy as np
from scipy.special import pdtrc

from bellmark.model.arrays import Flags, Floats, Indices
from bellmark.model.columns import Table
from bellmark.model.labels import Labels
from bellmark.model.lookalikes import Stems

_RARER = 5  # a stray spelling is at least this many times rarer than the usual one
_ENOUGH_ROWS = 20  # to know the range of one action's rewards


def refuse_strays(table: Table, labels: Labels, columns: Sequence[Indices], named: Flags | None = None) -> None:
    """Refuse a rare label that is nearly a common one, unless the user has `named` it. `columns` are in rows' order."""
    if str not in set(map(type, labels)):
        return
    stems = Stems(labels.texts())

    def uses(column: Indices) -> Indices:
        return np.bincount(stems.of_label, np.bincount(column + 1, minlength=len(labels) + 1)[1:])

    if len(stems.stems) == 1:
        return
    own = uses(columns[0])
    seen = np.maximum(own, uses(columns[-1])) if len(columns) > 1 else own
    for slip in stems.slips((seen * _RARER <= seen.max()) | (own == 0), own > 0):
        stem, usual = stems.of_label[slip.written], own[stems.of_label[slip.meant]]
        stray = seen[stem] * _RARER <= usual
        # Another letter, or the case of a mere initial, may well be meant, so those have to be rarer still.
        if not slip.same_letters or len(stems.stems[stem]) < 3:
            stray &= seen[stem] ** 2 <= usual
        if (stray or (slip.same_letters and not own[stem])) and not (named is not None and named[slip.written]):
            table.refuse(
                int(np.argmax(np.any([column == slip.written for column in columns], axis=0))),
                f"the {labels.kind} {labels[slip.written]!r:.60} looks like a slip for {labels[slip.meant]!r:.60}, "
                "which is the usual spelling. Write them alike, or rename one.",
            )


def refuse_unread_units(table: Table, order: slice | Indices, last: Flags, breaks: Flags | None) -> None:
    """Refuse a column that seems to tell machines or people apart, where it changes within an episode.

    In `order`, `last` marks the rows known to end one, and `breaks` those whose next_state is not the next row's state.
    """
    for title in table.resembling("episode"):
        codes, distinct = table.coded(title)
        if 2 * len(distinct) > len(codes):  # it numbers the rows
            continue
        codes = codes[order]
        changes = codes != np.roll(codes, -1)
        within = changes & ~last
        if breaks is not None:
            # Next states may show that each row goes on from the last, or that one unit follows another.
            in_turn = "episode" not in table and changes.sum() <= len(distinct) and breaks[within].all()
            within &= breaks[within].any() and not in_turn
        if within.any():
            titles = f"{title},{table.titles['episode']}" if "episode" in table else title
            otherwise = table.titles.get("episode", "none")
            table.refuse(
                int(np.arange(len(codes))[order][within.argmax() + 1]),
                f"the column {title!r:.40} changes, and looks like a unit's id. If each unit has episodes of its own, "
                f"give --columns episode={titles} (columns=); if not, episode={otherwise}.",
            )


def unlike_the_rest(reward: Floats, action: Indices, kept: Flags, lost: Flags) -> int | None:
    """A `lost` row whose reward is far outside the range of the `kept` ones, or one of too many well outside it."""
    group, amounts = action[kept], reward[kept]
    sizes = np.bincount(group, minlength=action.max() + 1)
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
