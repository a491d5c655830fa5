"""The text of a map, read into a board: drawn by hand, or in the MovingAI format."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._util.arrays import Indices
from bellmark.errors import BellmarkError
from bellmark.model.dynamics import MAX_REWARD
from bellmark.model.mdp import Board
from bellmark.tabledata.numbering import new_numbering
from bellmark.worlds.grid import Cell
from bellmark.worlds.map_spacing import FLOOR, WALL, spaces_as_floor

MAX_CELLS = 10_000_000
MAX_LINES, MAX_CHARACTERS = 1_000_000, 100_000_000

_START = frozenset("Ss")
_LETTER_EXITS = {"G": 1.0, "g": 1.0, "H": 0.0, "h": 0.0}
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,\d+)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DASHES = str.maketrans("−–—‐‑", "-----")
_OTHER_LETTER = re.compile(r"[^\W\d_FXSGHfxsgh]")
_COMMENT_MARKS = ("#", "//", ";", "%")
_LEGEND = "Use . for floor, # for a wall, S for the start and a number for an exit"
_PIECES = frozenset("MC*")
_CHASE_LEGEND = "Use M for the mouse, C for a cat, * for cheese, . for floor and # for a wall"

_MOVING_AI = re.compile(r"\s*type\s+\w+\s+((?:(?:height|width)\s+\d{1,9}\s+){2})map[ \t]*(?=[\r\n]|$)", re.IGNORECASE)
_MOVING_AI_OPEN, _MOVING_AI_BLOCKED = frozenset(".GS"), frozenset("@OTW")


class Drawing(NamedTuple):
    board: Board
    start: Cell | None = None
    notes: tuple[str, ...] = ()


class _MapCells(NamedTuple):
    """A map's cells as positions among its few distinct texts, so that each text is judged only once."""

    texts: list[str]
    codes: Indices  # in reading order
    widths: list[int]
    lines: list[int]  # each row's line in the file

    def where(self, flat_position: int) -> str:
        ends = np.cumsum(self.widths)
        row = int(np.searchsorted(ends, flat_position, side="right"))
        return f"line {self.lines[row]}, cell {row},{flat_position - ends[row] + self.widths[row]}"

    def refusal(self, text: str, complaint: str) -> BellmarkError:
        place = self.where(int(np.argmax(self.codes == self.texts.index(text))))
        return BellmarkError(f"{place.capitalize()}: {text[:30]!r} {complaint}")

    def rectangle(self, width: int | None = None) -> Indices:
        """By default, of the commonest width."""
        width = Counter(self.widths).most_common(1)[0][0] if width is None else width
        for line, found in zip(self.lines, self.widths, strict=True):
            if found != width:
                raise BellmarkError(
                    f"Line {line} has {found} cell(s) where the map has {width} to a row. "
                    "Make all rows the same length; fill gaps with walls."
                )
        return self.codes.reshape(-1, width)


def is_moving_ai(text: str) -> bool:
    return bool(_MOVING_AI.match(text))


def read_moving_ai(text: str) -> Drawing:
    """Ground and swamp are floor; trees, water and what is out of bounds are walls."""
    header, body = _MOVING_AI.split(text, maxsplit=1)[1:]
    sizes = {name: int(size) for name, size in re.findall(r"(\w+)\s+(\d+)", header.lower())}
    lines = _lines(body, first=len(text[: len(text) - len(body)].splitlines()))
    if len(lines) != sizes.get("height") or not lines or "width" not in sizes:
        raise BellmarkError(
            f"The header says {' '.join(header.split())}, and {len(lines)} rows follow. "
            "Correct the height and width, or restore the missing rows."
        )
    cells = _split(lines, spaced=False)
    for symbol in cells.texts:
        if symbol not in _MOVING_AI_OPEN | _MOVING_AI_BLOCKED:
            raise cells.refusal(symbol, "is not MovingAI terrain. Use . G or S for floor, and @ O T or W for walls.")
    walls = np.array([symbol in _MOVING_AI_BLOCKED for symbol in cells.texts])[cells.rectangle(sizes["width"])]
    return Drawing(Board(walls, np.full(walls.shape, np.nan)))


def read_drawing(text: str) -> Drawing:
    """Cells are separated by white space, or else each character is one, and a space is floor."""
    lines = _lines(text)
    words = _take_prose(lines)
    if not lines:
        raise BellmarkError(f"The map has no cells. {_LEGEND}, one row to a line.")
    lines = spaces_as_floor(text, lines, _is_cell)
    spaced_line = next((number for number, line in lines.items() if len(line.split(maxsplit=1)) > 1), None)
    cells = _split(lines, spaced=spaced_line is not None or _is_one_column(list(lines.values())))
    pays = np.array([_pay(cells, symbol, spaced_line) for symbol in cells.texts])
    codes = cells.rectangle()

    drawn = set(cells.texts)
    if {"0", "1"} <= drawn and not drawn & (FLOOR | WALL):
        raise BellmarkError(
            "This map has 0s and 1s but no floor or wall, and a number is an exit. If they mean floor and wall, "
            "write . for floor and # for a wall. If they are exits, write G or +1 in place of 1."
        )
    starts = np.flatnonzero(np.array([symbol in _START for symbol in cells.texts])[codes]).tolist()
    if len(starts) > 1:
        raise BellmarkError(
            f"The map has {len(starts)} starts, the first two at {cells.where(starts[0])} and "
            f"{cells.where(starts[1])}. Keep one S and make the others floor."
        )
    walls = np.array([symbol in WALL for symbol in cells.texts])[codes]
    notes = tuple(f"Line {number} is not part of the map: {line[:60]!r}." for number, line in words.items())
    return Drawing(Board(walls, pays[codes]), divmod(starts[0], walls.shape[1]) if starts else None, notes)


def is_chase(text: str) -> bool:
    """Whether the map has at least two of a mouse, a cat and cheese."""
    may_be = sum(piece in text for piece in _PIECES) > 1
    return may_be and len(_PIECES.intersection("".join(_chase_lines(text).values()))) > 1


def read_chase(text: str) -> NDArray[np.str_]:
    """A board of cat and mouse, as rows × columns of `#`, `.`, `M`, `C` and `*`."""
    lines = spaces_as_floor(text, _chase_lines(text), lambda cell: cell in _PIECES | FLOOR | WALL)
    cells = _split({number: "".join(line.split()) for number, line in lines.items()}, spaced=False)
    for symbol in cells.texts:
        if symbol not in _PIECES | FLOOR | WALL:
            raise cells.refusal(symbol, f"is not a cell of cat and mouse. {_CHASE_LEGEND}.")
    symbols = np.array(["#" if symbol in WALL else "." if symbol in FLOOR else symbol for symbol in cells.texts])
    mice = np.count_nonzero(symbols[cells.codes] == "M") if lines else 0
    if mice != 1 or "*" not in cells.texts:
        raise BellmarkError(f"The map has {mice} mice, and needs one mouse and some cheese. {_CHASE_LEGEND}.")
    return symbols[cells.rectangle()]


def _chase_lines(text: str) -> dict[int, str]:
    lines = _lines(text)
    prose = _take_prose({number: re.sub(r"[MC*](?![a-z]{2})", ".", line) for number, line in lines.items()})
    return {number: line for number, line in lines.items() if number not in prose}


def _lines(text: str, first: int = 1) -> dict[int, str]:
    if len(text) > MAX_CHARACTERS or max(map(text.count, "\r\n")) > MAX_LINES:
        raise BellmarkError(
            f"The map is past the limit of {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters. Make it smaller."
        )
    return {number: row for number, line in enumerate(text.splitlines(), first) if (row := line.strip())}


def _split(lines: dict[int, str], spaced: bool) -> _MapCells:
    code_of, rows, total = new_numbering(), [], 0
    for number, line in lines.items():
        row: Sequence[str] = line.split() if spaced else line
        if (total := total + len(row)) > MAX_CELLS:
            raise BellmarkError(f"Line {number} takes the map past the limit of {MAX_CELLS:,} cells. Make it smaller.")
        rows.append(list(map(code_of.__getitem__, row)))
    codes = np.fromiter(chain.from_iterable(rows), np.int32, total)
    return _MapCells(list(code_of), codes, list(map(len, rows)), list(lines))


def _is_cell(text: str) -> bool:
    known = text in FLOOR or text in WALL or text in _START or text in _LETTER_EXITS
    return known or bool(_NUMBER.fullmatch(text.translate(_DASHES)))


def _is_one_column(lines: list[str]) -> bool:
    """Whether lines without spaces, such as `S`, `.` and `+10`, can only be one cell each."""
    return all(map(_is_cell, lines)) and any(len(line) == 1 and not line.isdigit() for line in lines)


def _pay(cells: _MapCells, text: str, spaced_line: int | None) -> float:
    """What a cell pays as an exit, or NaN for any other. Refuses what is no cell."""
    if not _is_cell(text):
        hint = ""
        if spaced_line is None and text.translate(_DASHES) in "+-,;":
            hint = " Separate the cells with spaces to write numbers such as -10."
        elif spaced_line is not None and all(map(_is_cell, text)):
            hint = f" Line {spaced_line} has spaces in it: put them between all cells, or use them for all floor."
        raise cells.refusal(text, f"is not a cell. {_LEGEND}.{hint}")
    number = text.translate(_DASHES)
    if not _NUMBER.fullmatch(number):
        return _LETTER_EXITS.get(text, np.nan)
    pay = float(number.replace(",", "."))
    if _THOUSANDS.fullmatch(number):
        raise cells.refusal(text, f"could be {number.replace(',', '')} or {pay:g}. Write the one that you mean.")
    if abs(pay) > MAX_REWARD:
        raise cells.refusal(text, f"is too large. Give a number of at most {MAX_REWARD:g} in size.")
    return pay + 0.0


def _take_prose(lines: dict[int, str]) -> dict[int, str]:
    """Remove the titles, legends and comments from `lines`, and return them. A row with a slip in it stays."""
    worded = {number for number, line in lines.items() if _OTHER_LETTER.search(line) and _is_prose(line)}
    rows = [number for number in lines if number not in worded]
    if not rows:
        return {}
    # Between the rows, only a marked comment is surely not a row.
    prose = [at for at in sorted(worded) if not rows[0] < at < rows[-1] or lines[at].startswith(_COMMENT_MARKS)]
    return {number: lines.pop(number) for number in prose}


def _is_prose(line: str) -> bool:
    """Whether the line has a word in it, and too few cells to be a mistyped row."""
    parts = line.split()
    if not any(len(set(_OTHER_LETTER.findall(part))) > 1 for part in parts):
        return False
    if len(parts) == 1:
        return 2 * sum(map(_is_cell, line)) < len(line) and ".." not in line
    parts = parts[1:] if parts[0] in _COMMENT_MARKS else parts
    cells = [part for part in parts if _is_cell(part)]
    return 2 * len(cells) <= len(parts) and ("=" in line or ":" in line or FLOOR.isdisjoint(cells))
