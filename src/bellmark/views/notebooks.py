"""A model or a result as a notebook shows it: a summary, its figure and the first rows of its table."""

from base64 import b64encode
from contextlib import suppress
from html import escape
from typing import Any

from bellmark.errors import BellmarkError
from bellmark.model.mdp import MDP
from bellmark.planning.sensitivity import Sensitivity
from bellmark.views.figures.plotting import Picture, plot

_MOST_ROWS = 200_000  # a longer table of outcomes or of regrets is not worth building for a glance


def as_html(thing: Any) -> str:
    picture, summary = Picture(), escape(repr(thing))
    plot(thing, figure=picture)
    parts = [
        f"<p><code>{summary}</code></p>",
        *(f"<p>Note: {escape(note)}</p>" for note in getattr(thing, "notes", ())),
        f'<img alt="{summary}" style="max-width:100%" src="data:image/png;base64,'
        f'{b64encode(picture._repr_png_()).decode()}">',
    ]
    rows = thing.dynamics.successor if isinstance(thing, MDP) else thing.pairs if isinstance(thing, Sensitivity) else ()
    if len(rows) <= _MOST_ROWS:
        with suppress(BellmarkError):  # the states of some environments cannot be listed
            table = thing.to_frame().to_html(index=False, max_rows=20, na_rep="", show_dimensions="truncate", border=0)
            parts.append(f"<details><summary>Table</summary>{table}</details>")
    # These classes keep MathJax from reading a label such as $5 to $9 as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
