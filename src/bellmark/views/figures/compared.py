"""The panels of a study: curves with bands, the ranking, and heat maps over two settings."""

from collections.abc import Sequence
from functools import partial
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import PercentFormatter

from bellmark._util.settings import setting_text
from bellmark.errors import BellmarkError, suggestion
from bellmark.studies.scores import Scores
from bellmark.studies.study import Study
from bellmark.views.figures.learned import along_steps
from bellmark.views.figures.style import COLOURS, GREY, Panel, Panels, colour_bar, ink, looks, paint, plain, short
from bellmark.views.studies import metric_title

_MOST_CURVES, _MOST_RANKED, _MOST_HEAT_MAPS, _MOST_WRITTEN = len(COLOURS) - 2, 12, 8, 150
_WIDTH = 6.4
Looks = dict[str, tuple[str, str]]


def study_panels(
    study: Study, problem: str | None = None, metric: str | None = None, heat: Sequence[str] | None = None
) -> Panels:
    """`metric` is that of the ranking and the heat maps, and `heat` names the settings along their two axes."""
    if problem is not None and problem not in study.scores:
        raise BellmarkError(f"This study has no problem {problem!r}. {suggestion(problem, study.scores)}")
    if heat is not None and not (len(heat) == len(set(heat) & set(study.varied)) == 2):
        raise BellmarkError(f"heat is {heat!r:.60}. Give two of the settings that have a grid: {study.varied}.")
    if not study.metrics:
        raise BellmarkError("No episode of this study ended, so there is nothing to draw. Use more steps.")
    ranking, curves, panels = study.ranking(metric), study.curves(), Panels()
    names = list(study.scores) if problem is None else [problem]
    for name in names:
        if len(ranked := ranking[ranking["problem"] == name]):
            leading = "area" if "area" in set(ranked["metric"]) else ranked["metric"].iloc[0]
            ranked, scores = ranked[ranked["metric"] == leading], study.scores[name]
            own = _problem_panels(study, scores, ranked, curves[curves["problem"] == name], heat)
            panels |= {f"{kind}: {name}": _titled(panel, name) for kind, panel in own.items()} if names[1:] else own
    return panels


def _titled(panel: Panel, problem: str) -> Panel:
    def draw(axes: Axes) -> None:
        panel.draw(axes)
        axes.set_title(f"{plain(problem)}\n{axes.get_title('left')}", loc="left")

    return panel._replace(draw=draw)


def _problem_panels(
    study: Study, scores: Scores, ranked: pd.DataFrame, curves: pd.DataFrame, heat: Sequence[str] | None
) -> Panels:
    labels, aside = list(dict.fromkeys(curves["label"])), ""
    if len(labels) > _MOST_CURVES:
        best = ranked.drop_duplicates("agent") if ranked["agent"].nunique() > 1 else ranked
        labels = list(best["label"][:_MOST_CURVES])
        aside = f"the best {len(labels)} of {len(ranked):,}" if best is ranked else "each agent at its best"
    shown = dict(zip(labels, looks(len(labels)), strict=True))
    parts = dict(list(curves[curves["label"].isin(labels)].groupby("measure")))
    titles = {
        "gap": ("gap", "Gap of the greedy policy: mean and 95% band"),
        "returns": ("return", f"{'Cost' if scores.costs else 'Return'} of an episode, exploration included"),
        "error": ("error", "Error of the values (root mean square)"),
    }
    panels = {
        kind: Panel(partial(_curves, part=parts[measure], shown=shown, title=title, scores=scores, aside=aside), _WIDTH)
        for kind, (measure, title) in titles.items()
        if measure in parts
    }
    panels |= _heat_panels(study, scores, ranked, heat)
    if "gap" in parts and parts["gap"]["infinite"].any():
        draw = partial(_infinite, part=parts["gap"], shown=shown, seeds=study.plan.seeds)
        panels["infinite"] = Panel(draw, _WIDTH, 3)
    draw = partial(_ranking, ranked=ranked, shown=shown, title=metric_title(ranked["metric"].iloc[0], scores))
    return panels | {"ranking": Panel(draw, _WIDTH, 1.4 + 0.3 * min(len(ranked), _MOST_RANKED))}


def _heat_panels(study: Study, scores: Scores, ranked: pd.DataFrame, heat: Sequence[str] | None) -> Panels:
    """One for each agent with a grid of two settings or more. Light is good, on one scale for all."""
    metric, best, panels = ranked["metric"].iloc[0], ranked.iloc[0], Panels()
    leads = ranked["label"].isin([best["label"], *best["tied_with"]])
    ranked = ranked.assign(leads=leads, lost=ranked["diverged"] + ranked["failed"])
    ranked = ranked[ranked["label"].isin([config.label for config in study.plan.configs if len(config.point) > 1])]
    if ranked.empty:
        return panels
    low, high = ranked["mean"].min(), ranked["mean"].max()
    colours = colormaps["viridis" + "_r" * (scores.sign(metric) > 0)]
    shades = ScalarMappable(Normalize(low, high if high > low else low + 1), colours)
    for name, own in ranked.groupby("agent", sort=False):
        points = pd.DataFrame([it.point | {"label": it.label} for it in study.plan.configs if it.name == name])
        varied = [setting for setting in points.columns[:-1] if points[setting].nunique() > 1]
        if len(pair := list(heat or varied[:2])) == 2 and set(pair) <= set(varied) and len(panels) < _MOST_HEAT_MAPS:
            cells = points.merge(own[["label", "mean", "leads", "lost"]], on="label", how="left")
            title = f"{plain(name)}: {metric_title(metric, scores).lower()}"
            draw = partial(_heat, cells=cells, pair=pair, shades=shades, title=title)
            panels[f"heat: {name}"] = Panel(draw, _WIDTH, 4.2)
    return panels


def _name(label: str) -> str:
    return fill(plain(label, 110), 48, break_long_words=False, break_on_hyphens=False)


def _legend(axes: Axes, labels: Sequence[str], aside: str = "") -> None:
    # Named explicitly, as Matplotlib leaves out a label that begins with an underscore.
    axes.legend(axes.lines, list(map(_name, labels)), loc="best", title=aside or None, title_fontsize=9)


def _curves(axes: Axes, *, part: pd.DataFrame, shown: Looks, title: str, scores: Scores, aside: str) -> None:
    groups = dict(list(part.groupby("label", sort=False)))
    for position, (label, own) in enumerate(groups.items()):
        (colour, marker), every = shown[str(label)], max(len(own) // 8, 1)
        axes.fill_between(own["step"], own["low"], own["high"], color=colour, alpha=0.2, lw=0)
        axes.plot(own["step"], own["mean"], color=colour, marker=marker, ms=4, markevery=(position % every, every))
    along_steps(axes, title, part["step"].max())
    _legend(axes, list(map(str, groups)), aside)
    if part["measure"].iloc[0] == "return":
        # The wild first episodes would otherwise flatten all the rest.
        later = part["mean"][part["step"] > 0.15 * part["step"].max()]
        low, high, room = later.min(), later.max(), max(np.ptp(later), 0.1 * later.abs().max())
        if np.ptp(part["mean"]) > 3 * room > 0:
            least, most = part["mean"].min(), part["mean"].max()
            axes.set_ylim(max(low - room, least - room / 10), min(high + room, most + room / 10))
            axes.set_ylabel("the beginning is off the scale", size=8)
        return
    axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    if part["infinite"].any() and part["measure"].iloc[0] == "gap":
        axes.set_ylabel(f"an infinite gap counts as {short(scores.ceiling)}", size=8)


def _infinite(axes: Axes, *, part: pd.DataFrame, shown: Looks, seeds: int) -> None:
    groups = dict(list(part.groupby("label", sort=False)))
    for label, own in groups.items():
        colour, marker = shown[str(label)]
        axes.plot(own["step"], own["infinite"] / seeds, color=colour, marker=marker, ms=4, markevery=-(-len(own) // 8))
    along_steps(axes, "Runs whose gap is infinite, or that diverged", part["step"].max())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(-0.02, 1.02)
    _legend(axes, list(map(str, groups)))


def _ranking(axes: Axes, *, ranked: pd.DataFrame, shown: Looks, title: str) -> None:
    rows = ranked[:_MOST_RANKED].to_dict("records")
    for position, row in enumerate(rows):
        colour, marker = shown.get(row["label"], (GREY, "o"))
        axes.plot([row["low"], row["high"]], [position] * 2, "|-", color=colour, ms=9)
        axes.plot(row["mean"], position, marker, color=colour, ms=5)
    axes.set_yticks(range(len(rows)), [f"{row['rank']}. {_name(row['label'])}" for row in rows], size=8.5)
    left_out = f"; the best {len(rows)} of {len(ranked):,}" * (len(rows) < len(ranked))
    axes.set(title=title, ylim=(len(rows) - 0.5, -0.5), xlabel=f"mean and 95% interval{left_out}")
    axes.locator_params("x", nbins=5)
    axes.grid(axis="x")


def _heat(axes: Axes, *, cells: pd.DataFrame, pair: list[str], shades: ScalarMappable, title: str) -> None:
    """Where a third setting varies too, a cell is the mean over it."""
    (across, columns), (up, rows) = (pd.factorize(cells[setting]) for setting in pair)
    joined = cells.groupby([up, across]).agg({"mean": "mean", "leads": "any", "lost": "sum"})
    means, leads, losses = (joined[name].to_numpy().reshape(len(rows), len(columns)) for name in joined.columns)
    colours = paint(shades, means)
    axes.imshow(colours, origin="lower", aspect="auto")
    if means.size <= _MOST_WRITTEN:
        for (row, column), colour in np.ndenumerate(ink(colours)):
            text = short(float(f"{means[row, column]:.3g}")) + "*" * int(leads[row, column])
            text += f"\n{losses[row, column]:,.0f} lost" * int(losses[row, column] > 0)
            axes.text(column, row, text, color=colour, ha="center", va="center", size=9 if len(columns) < 9 else 6.5)
    for axis, setting, values in zip((axes.xaxis, axes.yaxis), pair, (columns, rows), strict=True):
        every = -(-len(values) // 12)
        texts = [f"{value:.3g}" if isinstance(value, float) else setting_text(value) for value in values[::every]]
        texts = [fill(plain(text), 14, break_long_words=False) for text in texts]
        axis.set_ticks(range(0, len(values), every), texts, size=9)
        axis.set_label_text(plain(setting))
    averaged = "; a mean over the other settings" * (len(cells) > means.size)
    axes.set(title=title, xlabel=f"{plain(pair[0])}\n* the best, or tied with it{averaged}")
    colour_bar(axes, shades)
