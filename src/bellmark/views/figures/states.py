"""Values and policies of models without a board: a row per state, a plane for pairs of numbers, or else a line."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bellmark._util.arrays import Floats, Indices
from bellmark.labels import Labels
from bellmark.model.action_sets import ActionSets
from bellmark.model.policy import Policy
from bellmark.views.figures.style import BLUE, COLOURS, Panel, Panels, colour_bar, looks, paint, plain, shading, short
from bellmark.views.formats import listing
from bellmark.views.state_tables import mixture

MOST_ROWS, _MOST_IN_LINE = 40, 1000
_PIXELS: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest"}
_MOST_DOTS = 5000  # beyond this a vector file holds them as an image


def state_panels(
    space: Any, values: Floats, best: ActionSets | None, policy: Policy, q: Floats | None, stage: str = ""
) -> Panels:
    """`space` has `states`, `actions` and `costs`. `best` has the policy's actions, with any ties."""
    states, word = space.states, "cost" if space.costs else "value"
    title = f"{word.capitalize()}s V{stage}"
    if len(states) <= MOST_ROWS:
        bars = partial(_bars, space=space, values=values, best=best, policy=policy, title=title)
        panels = {"values": row_panel(bars, len(states))}
        if q is not None and 1 < len(space.actions) <= len(COLOURS):
            marks = partial(action_dots, states=states, actions=space.actions, q=q, title=f"Q{stage} of each action")
            panels["q"] = row_panel(marks, len(states))
        return panels
    cells = _cells(states)
    if cells is not None:
        panels = {"values": Panel(partial(_value_plane, cells=cells, values=values, costs=space.costs, title=title))}
    elif len(states) <= _MOST_IN_LINE or isinstance(states[0], int):
        panels = {"values": Panel(partial(_value_line, states=states, values=values, title=title))}
    else:  # their order means nothing
        return {"values": Panel(partial(_value_histogram, values=values, word=word, title=title), height=3.2)}
    if best is not None and cells is not None and not policy.is_stochastic:
        panels["policy"] = Panel(partial(_policy_plane, cells=cells, policy=policy))
    elif best is not None:
        panels["policy"] = Panel(partial(_policy_dots, space=space, best=best or policy.support, policy=policy))
    return panels


def row_panel(draw: Any, rows: int) -> Panel:
    return Panel(draw, 6, 1.5 + 0.28 * max(min(rows, MOST_ROWS), 3))


def label_axis(axis: Any, labels: Sequence[Any], most: int = MOST_ROWS) -> None:
    """Name the positions along an axis: all of them, or as many as there is room for."""
    if len(labels) <= most:
        axis.set_ticks(range(len(labels)), [plain(name) for name in labels])
        return
    axis.set_major_locator(MaxNLocator(min(most, 10), integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda at, _: plain(labels[int(at)], 16) if 0 <= at < len(labels) else ""))


def rows(axes: Axes, labels: Sequence[Any], title: str) -> None:
    """Make `axes` a list, read from the top."""
    label_axis(axes.yaxis, labels)
    axes.set(title=title, ylim=(max(len(labels), 1) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0, pad=6)
    axes.grid(axis="x")


def action_dots(axes: Axes, *, states: Sequence[Any], actions: Labels, q: Floats, title: str) -> None:
    lifts = np.linspace(-0.2, 0.2, len(actions))  # so that tied actions do not hide each other
    dots = [
        axes.plot(q[:, action], np.arange(len(states)) + lifts[action], marker, color=colour, markersize=5)[0]
        for action, (colour, marker) in enumerate(looks(len(actions)))
    ]
    rows(axes, states, title)
    axes.set_yticks(np.arange(len(states) + 1) - 0.5, minor=True)
    axes.tick_params(axis="y", which="minor", length=0)
    axes.grid(axis="y", which="minor")
    axes.legend(dots, map(plain, actions), loc="upper left", bbox_to_anchor=(1, 1))


def action_map(axes: Axes, choices: Indices, actions: Labels, **placing: Any) -> None:
    """Paint an array of positions in `actions`, with a key. −1 is left blank."""
    used = np.unique(choices[choices >= 0])
    few = 0 < len(used) <= len(COLOURS)
    codes = np.ma.masked_where(choices < 0, used.searchsorted(choices) if few else choices)
    colours = ListedColormap(COLOURS) if few else colormaps["cividis"].resampled(len(actions))
    image = axes.imshow(codes, colours, vmin=-0.5, vmax=len(COLOURS if few else actions) - 0.5, **placing, **_PIXELS)
    if few:
        patches = [Patch(color=colour) for colour in COLOURS[: len(used)]]
        axes.legend(patches, [plain(actions[action]) for action in used], loc="upper left", bbox_to_anchor=(1, 1))
    else:
        label_axis(axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.035, 1))).ax.yaxis, actions, 12)


def _bars(axes: Axes, *, space: Any, values: Floats, best: ActionSets | None, policy: Policy, title: str) -> None:
    bars = axes.barh(range(len(values)), np.where(np.isfinite(values), values, 0), 0.65, color=BLUE)
    axes.bar_label(bars, list(map(short, values)), padding=3, size=9)
    axes.margins(x=0.18)
    rows(axes, space.states, title + " and policy" * (best is not None))
    if best is not None:
        name = partial(plain, longest=20)

        def actions(state: int) -> str:
            if policy.is_stochastic:
                return mixture(policy, state, 2, name)
            return listing((name(space.actions[action]) for action in best[state]), len(best[state]), 2)

        axes.set_yticklabels([f"{plain(it)} → {actions(at) or '(terminal)'}" for at, it in enumerate(space.states)])


def _cells(states: Labels) -> Indices | None:
    """The states as points, if they are pairs of whole numbers that fill much of a rectangle."""
    if not all(isinstance(state, tuple) and len(state) == 2 for state in states):
        return None
    cells = np.array([[it if type(it) is int and abs(it) < 2**31 else np.nan for it in pair] for pair in states])
    return cells.astype(np.int64) if np.prod(np.ptp(cells, axis=0) + 1) <= 4 * len(cells) else None


def _plane(axes: Axes, cells: Indices, entries: Any, fill: float, title: str) -> tuple[Any, dict[str, Any]]:
    """`entries` laid out by `cells`, and the keywords that put that image in its place."""
    low, high = cells.min(axis=0), cells.max(axis=0)
    image = np.full((*(high - low + 1), *entries.shape[1:]), fill, entries.dtype)
    image[tuple((cells - low).T)] = entries
    axes.set(title=title, ylabel="first part of the state", xlabel="second part of the state")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return image, {"origin": "lower", "extent": (low[1] - 0.5, high[1] + 0.5, low[0] - 0.5, high[0] + 0.5)}


def _value_plane(axes: Axes, *, cells: Indices, values: Floats, costs: bool, title: str) -> None:
    shades = shading(values, costs)
    image, placing = _plane(axes, cells, paint(shades, values), 0, title)
    axes.imshow(image, **placing, **_PIXELS)
    colour_bar(axes, shades)


def _policy_plane(axes: Axes, *, cells: Indices, policy: Policy) -> None:
    image, placing = _plane(axes, cells, policy.choices, -1, "Policy")
    action_map(axes, image, policy.actions, **placing)


def _along_states(axes: Axes, states: Labels, title: str) -> None:
    label_axis(axes.xaxis, states, 8 if isinstance(states[0], int) else 4)
    axes.set(title=title, xlabel="state")
    axes.grid()


def _value_line(axes: Axes, *, states: Labels, values: Floats, title: str) -> None:
    axes.plot(values, ".", color=BLUE, markersize=4 if len(values) < 500 else 2, rasterized=len(values) > _MOST_DOTS)
    endless = np.count_nonzero(np.isinf(values))
    _along_states(axes, states, title + f" ({endless:,} infinite, not shown)" * bool(endless))


def _value_histogram(axes: Axes, *, values: Floats, word: str, title: str) -> None:
    finite = values[np.isfinite(values)]
    axes.hist(finite.astype(np.float32).astype(np.float64), 40, color=BLUE)  # rounding noise is too narrow to bin
    axes.set(title=f"{title} of {len(finite):,} states", xlabel=word, ylabel="states")


def _policy_dots(axes: Axes, *, space: Any, best: ActionSets, policy: Policy) -> None:
    areas = 20 * policy.probability if policy.is_stochastic else 6
    axes.scatter(best.state, best.action, areas, BLUE, linewidths=0, rasterized=len(best.action) > _MOST_DOTS)
    label_axis(axes.yaxis, space.actions, 15)
    axes.set_ylabel("action")
    title = "Policy: the area is the probability" if policy.is_stochastic else "Policy, with ties"
    _along_states(axes, space.states, title)
