"""What all panels share: their description, colours that any eye can tell apart, and users' text kept as text."""

from collections.abc import Callable
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from bellmark._util.arrays import Floats
from bellmark.views.formats import label

# Okabe and Ito's colours. Markers differ too, so that colour is never the only sign.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
COLOURS = (BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9", "#F0E442", "#000000")
MARKERS = "osD^vP*X"
GREY = "#777777"
UNCLIPPED: dict[str, Any] = {"clip_on": False, "in_layout": False}
"""For marks that may stand on the edge of their axes."""

STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e4e4e4",
    "legend.edgecolor": "none",
    "legend.fontsize": 9,
    "text.usetex": False,
    "text.parse_math": True,  # for the powers of ten on an axis; `plain` keeps users' text out of it
}


class Panel(NamedTuple):
    """One picture: how to draw it, and the inches that it would like."""

    draw: Callable[[Axes], None]
    width: float = 5.6
    height: float = 3.8


Panels = dict[str, Panel]


def plain(name: object, longest: int = 32) -> str:
    """A label that Matplotlib shows as it is, and never as a formula."""
    text = label(name)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"
    return text.replace("$", r"\$")


def looks(count: int) -> list[tuple[str, str]]:
    """A colour and a marker for each of `count` series."""
    return list(islice(zip(cycle(COLOURS), cycle(MARKERS[:-1])), count))


def shading(values: Floats, costs: bool) -> ScalarMappable:
    """Blue for good and red for bad where values have both signs; otherwise light for good and dark for bad."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    name = "viridis"
    if low < 0 < high and min(-low, high) > 0.05 * max(-low, high):
        name, low, high = "RdBu", min(low, -high), max(high, -low)
    elif low == high:
        name, low, high = "RdBu", low - max(abs(low), 1), high + max(abs(low), 1)
    return ScalarMappable(Normalize(low, high), colormaps[name + "_r" * costs].with_extremes(bad="#bbbbbb"))


def paint(shades: ScalarMappable, values: Floats) -> Floats:
    """A colour for each value. One that is missing or infinite is grey."""
    return np.asarray(shades.to_rgba(np.ma.masked_invalid(values.ravel()))).reshape(*values.shape, 4)


def ink(colours: Floats) -> Any:
    """Black or white, whichever can be read on each of `colours`."""
    return np.where(colours[..., :3] @ [0.299, 0.587, 0.114] > 0.5, "black", "white")


def colour_bar(axes: Axes, shades: ScalarMappable, extend: str = "neither") -> None:
    axes.figure.colorbar(shades, cax=axes.inset_axes((1.03, 0, 0.035, 1)), extend=extend)


def short(value: float) -> str:
    """A number in the few characters that fit in a cell."""
    if np.isinf(value):
        return "∞" if value > 0 else "−∞"
    text = f"{value:.0f}" if 1e4 <= abs(value) < 1e6 else f"{value:z.{4 if 1 <= abs(value) < 1e4 else 3}g}"
    return (f"{value:.0e}" if 0 < abs(value) < 1e-3 else text).replace("-", "−")
