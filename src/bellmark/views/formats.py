"""How single numbers and labels are written."""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context
from itertools import islice

from rich import box
from rich.table import Column, Table
from rich.text import Text

from bellmark.labels import label_text


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that no label or file name can drive a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def label(name: object) -> str:
    return printable(label_text(name))


def line(text: str, style: str = "") -> Text:
    """One line that is shown as it is: a plain string would be read as Rich markup."""
    return Text(printable(text), style)


def open_table(*columns: str | Column) -> Table:
    """With a rule under its head, and no frame."""
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def listing(names: Iterable[str], total: int, most: int = 10) -> str:
    """The first few of `total` names, and how many are left out."""
    shown = ", ".join(islice(names, most))
    return shown if total <= most else f"{shown} and {total - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def abridged[Item](items: Sequence[Item], head: int, tail: int) -> list[Item | None]:
    """The first and last of `items`, with None in place of any gap."""
    return list(items) if len(items) <= head + tail + 1 else [*items[:head], None, *items[-tail:]]


def numbers(values: Iterable[float], most: int = 6, error: float = 0.0) -> list[str]:
    """Values with the same decimals: at most `most`, none that is 0 in all, and none far finer than `error`."""
    values = list(values)
    if 0 < error < math.inf:
        most = max(min(most, math.ceil(-math.log10(error))), 0)
    plain = [value for value in values if abs(value) < 1e15]
    decimals = max((len(f"{value:.{most}f}".partition(".")[2].rstrip("0")) for value in plain), default=0)

    def written(value: float) -> str:
        # A value that is known not to be 0 must not look like it.
        if not abs(value) < 1e15 or (round(value, decimals) == 0 and abs(value) > max(error, 1e-12 * scale)):
            return f"{value:.2g}" if abs(value) < 1 else f"{value:.6g}"
        return f"{value:z.{decimals}f}"

    scale = max(map(abs, plain), default=0.0)
    return list(map(written, values))


def number(value: float, error: float = 0.0) -> str:
    return numbers([value], error=error)[0]


def bound(error: float) -> str:
    """An error bound to two digits, rounded up so that it stays true."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(repr(float(error)))):g}"
