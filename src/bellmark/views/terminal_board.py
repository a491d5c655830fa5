"""One moment on a board, in colour, for a terminal."""

from collections.abc import Sequence

from rich.text import Text

from bellmark.envs.scenes import Scene

_LOOKS = {
    "#": ("██", "bright_black"),
    ".": ("  ", ""),
    "*": ("* ", "bold yellow"),
    "G": ("G ", "bold yellow"),
    "M": ("M ", "bold reverse cyan"),
    "A": ("A ", "bold reverse cyan"),
    "C": ("C ", "bold reverse red"),
    "H": ("H ", "bold red"),
    "X": ("X ", "bold reverse magenta"),
}


def board_view(scene: Scene, state: Sequence[int], width: int, height: int) -> Text:
    """Of a board that does not fit in so many characters, the part around the agent."""
    codes = scene.codes(state)
    rows, columns = _around(state[0], height, codes.shape[0]), _around(state[1], width // 2, codes.shape[1])
    lines = (Text.assemble(*(_LOOKS[scene.letters[code]] for code in row)) for row in codes[rows, columns].tolist())
    return Text("\n").join(lines)


def _around(middle: int, room: int, size: int) -> slice:
    first = max(min(middle - room // 2, size - room), 0)
    return slice(first, first + max(room, 1))
