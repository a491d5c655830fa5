"""`plot`: choose a result's panels, lay them out, and save them."""

import io
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from bellmark._util.calls import signature_of
from bellmark.errors import BellmarkError, suggestion
from bellmark.files.byte_input import FilePath
from bellmark.files.figure_files import figure_format, write_figure
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.offline.advice import Advice
from bellmark.planning.results import Values
from bellmark.planning.sensitivity import Sensitivity
from bellmark.rollouts.runner import SampledEvaluation
from bellmark.rollouts.trajectories import Trajectories
from bellmark.runs.run import Run
from bellmark.studies.study import Study
from bellmark.views.figures.advised import advice_panels, sensitivity_panels
from bellmark.views.figures.compared import study_panels
from bellmark.views.figures.learned import run_panels, sample_panels, trajectory_panels
from bellmark.views.figures.planned import game_panels, model_panels, result_panels
from bellmark.views.figures.style import STYLE, Panel, Panels, plain

# A new kind of result needs a function that names its panels, and a line here. A subclass may have its own line.
PANELS: dict[type, Callable[..., Panels]] = {
    MDP: model_panels,
    Simulator: game_panels,
    Values: result_panels,
    Run: run_panels,
    SampledEvaluation: sample_panels,
    Trajectories: trajectory_panels,
    Advice: advice_panels,
    Sensitivity: sensitivity_panels,
    Study: study_panels,
}
_ROW_INCHES = 14
_STYLING = Lock()
"""Matplotlib's settings are global: threads would restore each other's, and leave ours in place."""


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=90)
        return stream.getvalue()


def plot(
    result: Any,
    path: FilePath | None = None,
    *,
    kind: str | Sequence[str] | None = None,
    title: str | None = None,
    figure: Figure | None = None,
    **options: Any,
) -> Figure:
    """Draw a model or any result, and save the figure if a `path` is given.

    Parameters
    ----------
    result
        A model, or what `solve`, `evaluate`, `learn`, `compare`, `estimate`, `regrets` or `break_even` returns.
    path
        A file to save the figure in. Its name must end in .png, .svg or .pdf.
    kind
        The name of a panel, or a list of names, such as "values", "q", "convergence", "returns" or "gap".
        By default every panel that the result has is drawn.
    title
        A heading.
    figure
        An empty figure to draw on. pyplot is not used, so for a window pass `plt.figure()` and call `plt.show()`.
    **options
        A solution or an exact evaluation takes a `policy` to draw in place of its own. A study takes the `problem`
        and the `metric` to draw, and `heat`, the two settings along the axes of its heat maps.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it at once.

    Examples
    --------
    >>> figure = bm.plot(bm.solve(bm.world("lecture")), kind="values")
    >>> figure.axes[0].get_title("left")
    'Values V and policy'
    """
    if path is not None:
        figure_format(path)
    figure = draw(_chosen(_panels(result, options), kind), title, figure)
    if path is not None:
        write_figure(figure, path)
    return figure


def draw(panels: list[Panel], title: str | None = None, figure: Figure | None = None) -> Figure:
    with _STYLING, rc_context(STYLE):
        figure = Picture() if figure is None else figure
        _lay_out(figure, panels, title)
    return figure


def _panels(result: Any, options: dict[str, Any]) -> Panels:
    panels_of = next((PANELS[kind] for kind in type(result).__mro__ if kind in PANELS), None)
    if panels_of is None:
        raise BellmarkError(f"A {type(result).__name__} cannot be plotted. Give a model or a result.")
    known = ["kind", "title", "figure", *list(signature_of(panels_of).parameters)[1:]]
    for name in options:
        if name not in known:
            raise BellmarkError(f"The plot of a {type(result).__name__} has no {name!r}. {suggestion(name, known)}")
    return panels_of(result, **options)


def _chosen(panels: Panels, kind: str | Sequence[str] | None) -> list[Panel]:
    """The name "gap" also stands for all such as "gap: cliff"."""
    asked = list(panels) if not kind else list(kind) if isinstance(kind, list | tuple) else [str(kind)]
    asked = ["values" if each == "policy" and each not in panels else each for each in asked]  # its arrows or names
    names = [name for each in asked for name in [it for it in panels if it.split(":")[0] == each] or [each]]
    for name in names:
        if name not in panels:
            remedy = "Solve or evaluate with sweeps=, such as 50." if name == "convergence" else None
            raise BellmarkError(f"This result has no picture {name!r}. {remedy or suggestion(name, panels)}")
    return [panels[name] for name in names]


def _lay_out(figure: Figure, panels: list[Panel], title: str | None) -> None:
    """Two panels to a row, except that a wide one has a row to itself."""
    rows: list[list[Panel]] = []
    for panel in panels:
        if rows and len(rows[-1]) == 1 and rows[-1][0].width + panel.width <= _ROW_INCHES:
            rows[-1].append(panel)
        else:
            rows.append([panel])
    heights = [max(panel.height for panel in row) for row in rows]
    figure.set_size_inches(max(sum(panel.width for panel in row) for row in rows), sum(heights) + 0.35 * bool(title))
    figure.set_layout_engine("constrained")
    strips = figure.subfigures(len(rows), height_ratios=heights, squeeze=False)
    for row, strip in zip(rows, strips.flat, strict=True):
        places = strip.subplots(1, len(row), width_ratios=[panel.width for panel in row], squeeze=False)
        for panel, axes in zip(row, places.flat, strict=True):
            panel.draw(axes)
    if title:
        figure.suptitle(plain(title, 90), weight="bold")
