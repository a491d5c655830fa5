"""`bellmark lab`."""

from threading import Thread
from typing import Annotated

from typer import Argument, Option

from bellmark.cli import options
from bellmark.cli.terminal import say


def lab(
    problem: Annotated[str, Argument(metavar="[PROBLEM]", help=f"{options.PROBLEM} Default lecture.")] = "lecture",
    *,
    port: Annotated[int | None, options.count("The port to serve on. Default 8765, or any if that is taken.")] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    spec: options.ProblemOptions,
) -> None:
    """Draw a world in the browser, and watch it being solved and learned."""
    import webbrowser

    from bellmark.lab.lab_problem import StartupProblem
    from bellmark.lab.server import serve

    named = spec.open(problem, needs_model=True)

    def announce(address: str) -> None:
        print(address, flush=True)
        say("The lab is running at that address. Ctrl-C stops it.")
        if not no_browser:
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    serve(StartupProblem(named.problem, named.title, spec.given), port, announce)
