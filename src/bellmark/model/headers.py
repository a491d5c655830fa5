"""Which column of a table is which, whatever the case, order or spacing of its header."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import product
from typing import NamedTuple

from bellmark.model.errors import BellmarkError, suggestion

_ALIASES = {
    "state": ("currentstate", "fromstate"),
    "next_state": ("tostate",),
    "probability": ("prob", "transitionprobability"),
    "date": ("timestamp", "datetime"),
}
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]\s*$")


class Layout(NamedTuple):
    """The columns of one kind of table. A required entry such as `reward or cost` asks for exactly one of the two."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()  # the rest hold labels or flags
    titles: tuple[tuple[str, str], ...] = ()  # (name, title) for each column that the user has pointed to
    foreign: tuple[str, ...] = ()  # optional columns that suggest a table of another kind
    needless: tuple[tuple[str, str], ...] = ()  # (name, other) for a mere hint: not read beside the other, nor twice
    remedy: str = "Rename a column."

    @property
    def names(self) -> list[str]:
        return [name for entry in self.required + self.optional for name in entry.split(" or ")]

    def mapped(self, columns: Mapping[str, object] | None) -> "Layout":
        """With the user's own titles for some columns, which then have to be there."""
        if not isinstance(columns, Mapping | None):
            raise BellmarkError(f"columns is {columns!r:.60}. Give a mapping such as {{'state': 'Condition'}}.")
        titles = {name: str(title) for name, title in (columns or {}).items()}
        for name in titles:
            if name not in self.names:
                raise BellmarkError(f"There is no {name!r:.60} to map a title to. {suggestion(name, self.names)}")
        entries = {entry: [name for name in entry.split(" or ") if name in titles] for entry in self.required}
        return self._replace(
            required=(
                *(" or ".join(names) or entry for entry, names in entries.items()),
                *(name for name in self.optional if name in titles),
            ),
            optional=tuple(name for name in self.optional if name not in titles),
            titles=tuple(titles.items()),
        )


def known_columns(header: Iterable[object], layout: Layout) -> dict[str, list[int]]:
    """Where each of the layout's columns occurs. A plain title comes before one with a unit, and then aliases."""
    titles = [unicodedata.normalize("NFKC", str(title)).casefold() for title in header]
    mapped = {name: _titled(titles, title) for name, title in layout.titles}
    for position in {position for positions in mapped.values() for position in positions}:
        titles[position] = ""
    plain, bare = list(map(_letters, titles)), [_letters(_UNIT.sub("", title)) for title in titles]
    found: dict[str, list[int]] = {}
    for name in layout.names:
        for key, keys in product((_letters(name), *_ALIASES.get(name, ())), (plain, bare)):
            if name not in found and name not in mapped and key in keys:
                found[name] = [at for at, other in enumerate(keys) if other == key]
    return found | {name: positions for name, positions in mapped.items() if positions}


def _titled(titles: list[str], title: str) -> list[int]:
    """An exact match comes first, since s and s' have the same letters."""
    wanted = unicodedata.normalize("NFKC", title).casefold().strip()
    exact = [at for at, other in enumerate(titles) if other.strip() == wanted]
    return exact or [at for at, other in enumerate(titles) if _words(other) == _words(wanted)]


def _words(title: str) -> str:
    return re.sub(r"[\s_-]", "", title)


def find_columns(header: Iterable[object], layout: Layout) -> dict[str, int]:
    """The position of each of the layout's columns that is there, from left to right. Other columns are ignored."""
    titles = list(header)
    found = known_columns(titles, layout)
    for name, other in layout.needless:
        if other in found and name not in layout.required:
            found.pop(name, None)
        elif name in found:
            del found[name][1:]
    for entry in layout.required:
        present = [name for name in entry.split(" or ") if name in found]
        if not present:
            seen = ", ".join(f"{title!r:.30}" for title in titles[:12] if title != "") or "empty"
            if title := dict(layout.titles).get(entry):
                raise BellmarkError(f"There is no column {title!r}; the header is {seen}. Map one of those.")
            raise BellmarkError(f"There is no {entry} column; the header is {seen}. {layout.remedy}")
        if len(present) > 1:
            raise BellmarkError(f"There are columns for both {' and '.join(present)}. Keep one, or combine them.")
    for name, positions in found.items():
        if len(positions) > 1:
            raise BellmarkError(f"Columns {positions[0] + 1} and {positions[1] + 1} are both {name}. Rename one.")
    return {name: found[name][0] for name in sorted(found, key=found.__getitem__)}


def _letters(title: str) -> str:
    return "".join(filter(str.isalnum, title))
