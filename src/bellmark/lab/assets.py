"""The page's files. They are read once, so no request ever leads to the disk."""

import json
from base64 import b64encode
from functools import cache
from importlib.resources import files

TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_DATA = "data:text/javascript;base64,"


@cache
def page_files() -> dict[str, str]:
    folder = files("bellmark.lab") / "page"
    return {file.name: file.read_text("utf-8") for file in folder.iterdir() if file.name.rpartition(".")[2] in TYPES}


def replay_template() -> str:
    """The player with its styles and modules inside it. The page adds the recording."""
    sources = page_files()
    # A module at a data: address has no folder, so its neighbours get names of their own.
    scripts = {name: text.replace('from "./', 'from "lab/') for name, text in sources.items() if name.endswith(".js")}
    modules = {f"lab/{name}": _DATA + b64encode(text.encode()).decode() for name, text in scripts.items()}
    styles = "".join(text for name, text in sorted(sources.items()) if name.endswith(".css"))
    head = f'<style>{styles}</style><script type="importmap">{json.dumps({"imports": modules})}</script>'
    return sources["replay.html"].replace("<!-- styles and modules -->", head)
