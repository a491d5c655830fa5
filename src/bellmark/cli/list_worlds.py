"""`bellmark worlds`."""

import json
from textwrap import fill
from typing import Annotated

from typer import Option

from bellmark.cli.terminal import output_width


def worlds(as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False) -> None:
    """List the built-in worlds and their settings."""
    from bellmark.labels import label_text
    from bellmark.worlds.registry import WORLDS

    if as_json:
        facts = {name: {"description": world.description, "settings": world.settings} for name, world in WORLDS.items()}
        print(json.dumps(facts), flush=True)
        return
    width, indent = max(output_width(), 20), " " * 4
    for name, world in WORLDS.items():
        defaults = (f"{setting}={label_text(value)}" for setting, value in world.settings.items() if value is not None)
        print(fill(f"{name}: {world.description}", width, subsequent_indent=indent))
        print(fill(" ".join(defaults), width, initial_indent=indent, subsequent_indent=indent, break_long_words=False))
    hint = "Change a setting with its flag or with --set, as in: bellmark solve gambler --set heads=0.25"
    print(f"\n{fill(hint, width, break_on_hyphens=False)}", flush=True)
