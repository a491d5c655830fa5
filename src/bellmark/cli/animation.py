"""Episodes on a board as they happen, and a person at the keys."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import typer
from rich.console import Console, Group
from rich.live import Live

from bellmark.data.transitions import Transition
from bellmark.envs.scenes import Scene
from bellmark.rollouts.runner import RolloutRunner
from bellmark.views.formats import line, number
from bellmark.views.terminal_board import board_view

HELP = "Steer with the arrow keys, or w a s d. q stops."
_KEYS = ("w k \x1b[A \x1bOA àH", "d l \x1b[C \x1bOC àM", "s j \x1b[B \x1bOB àP", "a h \x1b[D \x1bOD àK")
_ACTIONS = {key: action for action, keys in enumerate(_KEYS) for key in keys.split()}


class Stopped(Exception):
    """The person has had enough."""


@contextmanager
def keys_at_once() -> Iterator[None]:
    """Have a terminal hand over each key unechoed, and keep those that come while the board is being drawn."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield
        return
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def _typed() -> str:
    if sys.platform == "win32" and sys.stdin.isatty():
        return typer.getchar()
    return os.read(sys.stdin.fileno(), 4096).decode(errors="ignore")


def steered_actions() -> Iterator[int]:
    """An action for each key that means one. Keys may also be piped in."""
    with suppress(EOFError):
        while typed := _typed():
            for key in re.findall(r"\x1b[\[O].|à.|.", typed):
                if key in ("q", "Q", "\x1b", "\x04"):
                    raise Stopped
                if (action := _ACTIONS.get(key, _ACTIONS.get(key.lower()))) is not None:
                    yield action
    raise Stopped


def animate(
    runner: RolloutRunner, scene: Scene, episodes: int, pause: float, hint: str
) -> Iterator[tuple[int, Transition]]:
    """Each step with its episode's position, while the board is drawn in place, `pause` seconds a step."""
    console = Console()
    with Live(console=console, auto_refresh=False, transient=True) as live:

        def draw(status: str, seconds: float) -> None:
            board = board_view(scene, runner.env.unwrapped.label, console.width, console.height - 3)
            live.update(Group(board, line(status), line(hint, "dim")), refresh=True)
            time.sleep(seconds)

        for episode in range(episodes):
            total, heading = 0.0, f"Episode {episode + 1} of {episodes}"
            steps = runner.episode(on_start=lambda heading=heading: draw(heading, pause))  # type: ignore[misc]
            for step, transition in enumerate(steps, 1):
                yield episode, transition
                total, over = total + transition.reward, transition.terminated or transition.truncated
                draw(f"{heading}, step {step}, return {number(total)}", max(4 * pause, 0.5) if over else pause)
