"""The commands, and the one place where a refusal becomes a message and an exit status."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from bellmark import __version__
from bellmark.cli.commands import Command, flattened
from bellmark.cli.compare import compare
from bellmark.cli.estimate import estimate
from bellmark.cli.evaluate import evaluate
from bellmark.cli.lab import lab
from bellmark.cli.learn import learn
from bellmark.cli.list_worlds import worlds
from bellmark.cli.play import play
from bellmark.cli.solve import solve
from bellmark.cli.terminal import say
from bellmark.errors import BellmarkError

COMMANDS: tuple[Callable[..., None], ...] = (solve, evaluate, learn, play, compare, estimate, lab, worlds)


def _app(arguments: Sequence[str]) -> typer.Typer:
    settings: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 120}
    settings["token_normalize_func"] = lambda name: name.replace("_", "-")
    app = typer.Typer(
        callback=_bellmark, add_completion=False, no_args_is_help=True, rich_markup_mode=None, context_settings=settings
    )
    named = next((argument for argument in arguments if not argument.startswith("-")), None)
    for command in COMMANDS:
        # The agents' flags are slow to import, so a command that is only listed goes without its options.
        if command.__name__ == named:
            app.command(cls=Command)(flattened(command))
        else:
            app.command(command.__name__, help=command.__doc__)(lambda: None)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bellmark {__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")


def _bellmark(version: Annotated[bool, _VERSION] = False) -> None:
    """Solve Markov decision processes exactly, or learn them by trial and error. Try: bellmark solve lecture"""


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        typer.main.get_command(_app(arguments)).main(list(arguments), prog_name="bellmark", obj=arguments)
    except SystemExit as ending:
        return int(ending.code or 0)
    except BellmarkError as error:
        say(f"Error: {error}")
    except OSError as error:
        say(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
    except MemoryError:
        say("Error: The memory ran out. Close other programs, or use a smaller model.")
    return 1
