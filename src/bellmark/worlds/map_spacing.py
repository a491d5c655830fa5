"""Whether the spaces of a drawn map separate its cells, or are its floor."""

import re
from collections.abc import Callable

from bellmark.errors import BellmarkError

FLOOR, WALL = frozenset("._Ff"), frozenset("#Xx")
_SOLID_WALL = re.compile(r"[#Xx]{3,}")
_ONLY_IF_SEPARATED = re.compile(r"\t|\d[.,]?\d|[-+−–]")


def spaces_as_floor(text: str, rows: dict[int, str], is_cell: Callable[[str], bool]) -> dict[int, str]:
    """`rows` are the map's lines of `text`, stripped, by their numbers. Where spaces are floor, they become dots."""
    is_framed = any(map(_SOLID_WALL.fullmatch, rows.values()))
    # A map with a sign for floor needs no spaces for it, unless a solid wall shows that they separate nothing.
    if any(not FLOOR.isdisjoint(row) for row in rows.values()) and not (is_framed and " " in "".join(rows.values())):
        return rows
    lines = dict(enumerate(text.replace("\xa0", " ").splitlines(), 1))
    drawn = {number: lines[number] for number in rows}
    if any(map(_ONLY_IF_SEPARATED.search, rows.values())) or not _are_floor(drawn, is_cell):
        return rows
    return _filled(lines, drawn, is_framed)


def _are_floor(drawn: dict[int, str], is_cell: Callable[[str], bool]) -> bool:
    if not any(" " in line for line in drawn.values()):
        return False
    columns = [tuple(sign.start() for sign in re.finditer(r"\S", line)) for line in drawn.values()]
    if not all(is_cell(word) for line in drawn.values() for word in line.split()):  # two signs touch
        is_block = len(set(columns)) == 1 and not any(" " in line.strip() for line in drawn.values())
        return not is_block
    wide = [number for number, line in drawn.items() if "  " in line.strip()]
    if len(set(columns)) == 1 and not wide:
        return False
    # As many signs in each row could be cells, and so could signs that keep to every second column.
    if len(set(map(len, columns))) == 1 or len({column % 2 for row in columns for column in row}) == 1:
        raise _unclear(min(wide or drawn))
    return True


def _filled(lines: dict[int, str], drawn: dict[int, str], is_framed: bool) -> dict[int, str]:
    width, lengths = max(len(line.rstrip()) for line in drawn.values()), set(map(len, drawn.values()))
    # Spaces that make the rows equally long were typed as floor, unless they lie beyond a wall.
    if len(lengths) == 1 < len(drawn) and not all(line.rstrip()[-1] in WALL for line in drawn.values()):
        width = min(lengths)
    indent = min(len(line) - len(line.lstrip()) for line in drawn.values())
    if not all(line.lstrip()[0] in WALL for line in drawn.values()):
        # With no wall on the left, a margin or a blank line is floor if it fits the rectangle, and else in doubt.
        between = range(min(drawn), max(drawn))
        blank = {at: line for at, line in lines.items() if not line.strip() and (at in between or len(line) == width)}
        if indent and lengths != {width}:
            raise _unclear(min(drawn))
        if short := [number for number, line in blank.items() if len(line) != width]:
            raise _unclear(short[0])
        drawn, indent = dict(sorted((drawn | blank).items())), 0
    # Editors strip the spaces from the end of a line. Within a frame, a short row has more likely lost a cell.
    return {at: line.ljust(0 if is_framed else width)[indent:width].replace(" ", ".") for at, line in drawn.items()}


def _unclear(line: int) -> BellmarkError:
    return BellmarkError(f"Line {line}: spaces could be floor here, or only spacing. Write . for each cell of floor.")
