"""Which column of a table is which, whatever the case, order or spacing of its header."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import product
from typing import NamedTuple

from bellmark.errors import BellmarkError, suggestion
from bellmark.tabledata.titles import ALIASES, CALENDAR, ENDINGS, resembles

NO_ROWS = "The table has a header but no rows. Add at least one."
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]\s*$")
_DATED = re.compile(r"[a-z][ _-]*(timestamp|datetime)$|[a-z][ _-]+date$|^date[ _-]+[a-z]")  # Inspection date


class TableSchema(NamedTuple):
    """The columns of one kind of table. A required entry such as `reward or cost` asks for exactly one of the two."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()  # the rest hold labels or flags
    titles: tuple[tuple[str, str], ...] = ()  # (name, title) for each column that the user has pointed to
    foreign: tuple[str, ...] = ()  # optional columns that suggest a table of another kind
    needless: tuple[tuple[str, str], ...] = ()  # (name, other) for a mere hint: not read beside the other, nor twice
    watched: tuple[str, ...] = ()  # a column that resembles one of these is kept, under its own title, to be checked
    remedy: str = "Rename a column."

    @property
    def names(self) -> list[str]:
        return [name for entry in self.required + self.optional for name in entry.split(" or ")]

    def mapped(self, columns: Mapping[str, object] | None) -> TableSchema:
        """With the user's own titles for some columns, which then have to be there. None says that there is none."""
        if not isinstance(columns, Mapping | None):
            raise BellmarkError(f"columns is {columns!r:.60}. Give a mapping such as {{'state': 'Condition'}}.")
        columns = columns or {}
        for name in columns:
            if name not in self.names:
                raise BellmarkError(f"There is no {name!r:.60} to map a title to. {suggestion(name, self.names)}")
        titles = {name: str(title) for name, title in columns.items() if title is not None}
        absent = columns.keys() - titles.keys()
        absent |= set(ENDINGS) if "terminated" in absent else set()
        required = []
        for entry in self.required:
            if not (names := [name for name in entry.split(" or ") if name not in absent]):
                raise BellmarkError(f"The table needs a {entry} column. Map it to a title, and not to none.")
            required.append(" or ".join([name for name in names if name in titles] or names))
        settled = {"terminated" if name in ENDINGS else name for name in columns}
        return self._replace(
            required=(*required, *(name for name in self.optional if name in titles)),
            optional=tuple(name for name in self.optional if name not in titles and name not in absent),
            watched=tuple(name for name in self.watched if name not in settled),
            titles=tuple(titles.items()),
        )


def known_columns(header: Iterable[object], schema: TableSchema) -> dict[str, list[int]]:
    """Where each of the schema's columns occurs. A plain title comes before one with a unit, and then aliases."""
    titles = [unicodedata.normalize("NFKC", str(title)).casefold() for title in header]
    mapped = {name: _titled(titles, title) for name, title in schema.titles}
    for position in {position for positions in mapped.values() for position in positions}:
        titles[position] = ""
    plain, bare = list(map(_letters, titles)), [_letters(_UNIT.sub("", title)) for title in titles]
    bare = ["dated" if _DATED.search(title) else key for title, key in zip(titles, bare, strict=True)]
    found: dict[str, list[int]] = {}
    for name in schema.names:
        for key, keys in product((_letters(name), *ALIASES.get(name, ())), (plain, bare)):
            if name not in found and name not in mapped and key in keys:
                found[name] = [at for at, other in enumerate(keys) if other == key]
    return found | {name: positions for name, positions in mapped.items() if positions}


def _titled(titles: list[str], title: str) -> list[int]:
    """An exact match comes first."""
    wanted = unicodedata.normalize("NFKC", title).casefold().strip()
    exact = [at for at, other in enumerate(titles) if other.strip() == wanted]
    return exact or [at for at, other in enumerate(titles) if _words(other) == _words(wanted)]


def _words(title: str) -> str:
    return re.sub(r"[\s_-]", "", title)


def find_columns(header: Iterable[object], schema: TableSchema) -> dict[str, int]:
    """Where the schema's columns are, and any that it watches for, from left to right. Others are ignored."""
    titles = list(header)
    found = known_columns(titles, schema)
    for name, other in schema.needless:
        if other in found and name not in schema.required:
            found.pop(name, None)
        elif name in found:
            del found[name][1:]
    _drop_coincidences(found, [_letters(str(title).casefold()) for title in titles], schema)
    present = {entry: [name for name in entry.split(" or ") if name in found] for entry in schema.required}
    if missing := [entry for entry, names in present.items() if not names]:
        seen = ", ".join(f"{title!r:.30}" for title in titles[:12] if title != "") or "empty"
        own = dict(schema.titles)
        *others, last = (f"no column {own[entry]!r}" if entry in own else f"no {entry} column" for entry in missing)
        remedy = "Map one of those." if own.keys() >= set(missing) else schema.remedy
        absent = f"{', '.join(others)} and {last}" if others else last
        raise BellmarkError(f"There is {absent}; the header is {seen}. {remedy}")
    for names in present.values():
        if len(names) > 1:
            raise BellmarkError(f"There are columns for both {' and '.join(names)}. Keep one, or combine them.")
    for name, positions in found.items():
        if len(positions) > 1:
            raise BellmarkError(f"Columns {positions[0] + 1} and {positions[1] + 1} are both {name}. Rename one.")
    read, marked = {at for (at,) in found.values()}, not found.keys().isdisjoint(ENDINGS)
    for at, title in enumerate(map(str, titles)):
        if at not in read and resembles(title, marked=marked) in schema.watched:
            found.setdefault(title, [at])
    return {name: found[name][0] for name in sorted(found, key=found.__getitem__)}


def _drop_coincidences(found: dict[str, list[int]], keys: list[str], schema: TableSchema) -> None:
    """An `r` beside a cost is no reward, and a `next_obs` follows `obs`, if that is there, and not the state."""
    guessed = {name: keys[at] for name, (at, *_) in found.items() if name not in dict(schema.titles)}
    if "cost" in found and len(guessed.get("reward", "reward")) <= 2:
        del found["reward"]
    if guessed.get("done") == "d" and guessed.get("action") != "a":
        del found["done"]
    if guessed.get("date") in CALENDAR and len(set(CALENDAR).intersection(keys)) > 1:  # only a part of the date
        del found["date"]
    if "next_state" in guessed and "state" in found:
        followed = re.sub("next|new", "", guessed["next_state"])
        if followed in keys and followed not in (guessed["next_state"], keys[found["state"][0]]):
            del found["next_state"]


def _letters(title: str) -> str:
    return "".join(filter(str.isalnum, re.sub(r"^(\s*\w+)['\u2019\u2032]\s*$", r"\1prime", title)))
