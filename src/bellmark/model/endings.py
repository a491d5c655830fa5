"""States with no rows: those that the user declares final, and those that look like typos rather than endings."""

import re
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np

from bellmark._util.arrays import SINGLE_EPS, Flags, Floats, Indices, flags_at
from bellmark.errors import BellmarkError
from bellmark.labels import MAX_NUMBER, Labels, label_text, plain_number
from bellmark.tabledata.lookalikes import Stems

_NUMBERED = re.compile(r"(\D*?)((?:(?<!\w)-)?\d+(?:\.\d+)?)(\D*)")
_CELL = re.compile(r"[(\[]?(-?\d+(?:, ?-?\d+)+)[)\]]?")


def final_keyword(final: Any) -> str | None:
    """`all`, `none` or `last`, where `final` is one of those and not the names of states."""
    if isinstance(final, bool):
        return "all" if final else "none"
    return final if isinstance(final, str) and final in ("all", "none", "last") else None


def declared_final(states: Labels, final: Any, rowless: Flags) -> Flags:
    """The states that `final` names. `all` is all that are `rowless`."""
    if final is None or final_keyword(final):
        return rowless & (final_keyword(final) == "all")
    is_label = isinstance(final, str) or (isinstance(final, tuple) and states.match(final) is not None)
    chosen = np.zeros(len(states), np.bool_)
    for name in final if isinstance(final, Iterable) and not is_label else [final]:
        # On the command line, one text may list several states.
        listed = isinstance(name, str) and states.match(name) is None
        for part in map(str.strip, name.split(",")) if listed else [name]:
            try:
                chosen[states.index(part)] = True
            except BellmarkError as error:
                raise BellmarkError(f"final must be all, none or the names of states. {error}") from None
    return chosen


def dead_ends(acting: Flags, next_state: Indices, goes_on: Flags) -> Flags:
    """The states that are not `acting`, though a row that `goes_on` leads to them."""
    return ~acting if acting.all() else flags_at(next_state[goes_on], len(acting)) & ~acting


def near_miss(states: Labels, acting: Flags, doubtful: Flags) -> tuple[int, int] | None:
    """A `doubtful` state that is nearly an `acting` one, and that one."""
    suspects = (states[at] for at in np.flatnonzero(doubtful))
    if any(isinstance(label, str) or any(map(str.isalpha, label_text(label))) for label in suspects):
        stems = Stems(states.texts())
        sound = stems.having(acting)
        for typo in stems.typos(stems.having(doubtful) & ~sound, sound):
            if doubtful[typo.written] and acting[typo.meant]:
                return typo.written, typo.meant
    return near_number(states, acting, doubtful)


def near_number(states: Labels, acting: Flags, doubtful: Flags) -> tuple[int, int] | None:
    """As `near_miss`, for numbers: arithmetic leaves 0.30000000000000004 for 0.3. Whole numbers are exact."""
    if isinstance(states.sequence, range) or all(plain_number(states[at]) is None for at in np.flatnonzero(doubtful)):
        return None
    values = _values(states)
    known = np.flatnonzero(acting & np.isfinite(values))
    if not len(known) or not (values % 1 > 0).any():
        return None
    known, written = known[np.argsort(values[known])], np.flatnonzero(doubtful)
    meant = known[np.searchsorted((values[known[1:]] + values[known[:-1]]) / 2, values[written])]
    close = np.abs(values[written] - values[meant]) <= SINGLE_EPS * np.abs(values[meant]).clip(1e-6)
    close &= (values[written] % 1 > 0) | (values[meant] % 1 > 0)
    return (int(written[close][0]), int(meant[close][0])) if close.any() else None


def past_the_edge(states: Labels, acting: Flags, doubtful: Flags) -> tuple[int, ...]:
    """The `doubtful` states that carry on the numbering of the `acting` ones: 11 after 0 to 10, or s0 before s1."""
    suspects = [states[at] for at in np.flatnonzero(doubtful)]
    if any(plain_number(label) is not None for label in suspects):
        values = _values(states)
    elif forms := {_form(label) for label in suspects} - {None}:
        forms = _in_use(forms, compress(states, acting))
        doubtful = doubtful.copy()
        doubtful[doubtful] = [_form(label) in forms for label in suspects]
        # Numbers count whatever their prefix: on a board from A1 to C3, A3 shows that C3 is within the edge.
        parts = map(_NUMBERED.fullmatch, states.texts())
        values = np.fromiter((float(found[2]) if found else np.nan for found in parts), np.float64)
    else:
        return _off_the_grid(states, acting, doubtful)
    beyond: list[int] = []
    for signed in values, -values:
        if len(inside := np.unique(signed[acting & np.isfinite(signed)])):
            edge, step = inside[-1], inside[-1] - inside[-2] if len(inside) > 1 else 1
            outside = np.flatnonzero(doubtful & (signed > edge))
            outside = outside[np.argsort(signed[outside])]
            beyond += outside[np.logical_and.accumulate(np.diff(signed[outside], prepend=edge) < 1.5 * step)].tolist()
    return tuple(sorted(beyond))


def _off_the_grid(states: Labels, acting: Flags, doubtful: Flags) -> tuple[int, ...]:
    """The `doubtful` cells in a row or column that has no `acting` cell, and is next to one that has."""
    cells = {at: _lines(states[at]) for at in np.flatnonzero(doubtful).tolist()}
    unseen, seen = set().union(*cells.values()), set()
    # In a random order, a few of a large grid's cells show all its rows and columns.
    for at in np.random.default_rng(0).permutation(np.flatnonzero(acting)) if unseen else ():
        seen |= (lines := _lines(states[at]))
        unseen -= lines
        if not unseen:
            break
    edges = {(axis, line) for axis, line in unseen if {(axis, line - 1), (axis, line + 1)} & seen}
    return tuple(at for at, lines in cells.items() if lines & edges)


def _lines(label: object) -> set[tuple[int, int]]:
    """Each axis of a cell such as (3, 0), with the number on it."""
    return set(enumerate(map(int, found[1].split(",")))) if (found := _CELL.fullmatch(label_text(label))) else set()


def _form(label: object) -> tuple[str, ...] | None:
    """What stands before and after the number in a label that has just one."""
    return found.group(1, 3) if (found := _NUMBERED.fullmatch(label_text(label))) else None


def _in_use(forms: set[Any], labels: Iterable[Any]) -> set[Any]:
    unseen = set(forms)
    for form in map(_form, labels):
        unseen.discard(form)
        if not unseen:
            break
    return forms - unseen


def _values(states: Labels) -> Floats:
    """NaN for a label that is no number."""
    if isinstance(items := states.sequence, range):
        return np.arange(items.start, items.stop, items.step, dtype=np.float64)
    numbers = map(plain_number, items)
    return np.array([np.nan if each is None or abs(each) > MAX_NUMBER else each for each in numbers], np.float64)
