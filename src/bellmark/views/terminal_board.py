"""One moment on a board, in colour, for a terminal."""

from collections.abc import Sequence

from rich.text import Text

from bellmark.envs.scenes import Scene

_GLYPHS = {"#": "██", ".": "  "}
_STYLES = {"#": "bright_black", ".": "", "*": "bold yellow", "G": "bold yellow", "H": "bold red"}
_STYLES |= {"M": "bold reverse cyan", "A": "bold reverse cyan", "C": "bold reverse red", "X": "bold reverse magenta"}
_LOOKS = {letter: (_GLYPHS.get(letter, f"{letter} "), style) for letter, style in _STYLES.items()}


def board_view(scene: Scene, state: Sequence[int], width: int, height: int) -> Text:
    """Of a board that does not fit in so many characters, the part around the agent."""
    codes = scene.codes(state)
    rows, columns = _around(state[0], height, codes.shape[0]), _around(state[1], width // 2, codes.shape[1])
    lines = (Text.assemble(*(_LOOKS[scene.letters[code]] for code in row)) for row in codes[rows, columns].tolist())
    return Text("\n").join(lines)


def _around(middle: int, room: int, size: int) -> slice:
    first = max(min(middle - room // 2, size - room), 0)
    return slice(first, first + max(room, 1))
