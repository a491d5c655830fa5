"""Standard output and standard error, on any terminal or pipe."""

import codecs
import io
import os
import re
import shutil
import sys
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import RenderableType

_COLOURS = re.compile(r"\x1b\[[\d;]*m")  # Gymnasium colours its warnings, even in a pipe
_STAND_INS = dict(zip("↑→↓←−×′·█", "^>v<-x'*#", strict=True))
_STAND_INS |= {"…": "...", "∞": "inf", "±": "+/-", "≥": ">=", "≤": "<=", "√": "sqrt", "Σ": "sum"}
_STAND_INS |= {"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "epsilon", "λ": "lambda", "π": "pi"}


def prepare_streams() -> None:
    """Write what an encoding lacks as plain ASCII, and a library's warning as one line."""
    codecs.register_error("bellmark", _stand_in)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the shell, and `print` would mix the two up
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors="bellmark")
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {_COLOURS.sub('', str(message))}")


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    letters = error.object[error.start : error.end]
    return "".join(_STAND_INS.get(letter) or ascii(letter)[1:-1] for letter in letters), error.end


def output_width() -> int:
    """The columns of the terminal, or a generous number for a pipe."""
    return shutil.get_terminal_size((120, 24)).columns


def show(view: RenderableType) -> None:
    """Print a result. Nothing is cropped or wrapped, so no digit is lost and any line can be copied."""
    from rich.console import Console

    Console(width=100_000, height=25).print(view)


def say(message: str) -> None:
    """Print a message. It may quote users' text, which must not drive the terminal."""
    from bellmark.views.formats import printable

    print(printable(message), file=sys.stderr, flush=True)
