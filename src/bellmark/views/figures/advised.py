"""The panels of advice from a log, and of regrets and break-even ranges."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bellmark.offline.advice import Advice
from bellmark.planning.sensitivity import Sensitivity
from bellmark.views.figures.states import MOST_ROWS, row_panel, rows
from bellmark.views.figures.style import BLUE, GREY, ORANGE, UNCLIPPED, Panel, Panels, short
from bellmark.views.formats import label
from bellmark.views.sensitivity import first_rows
from bellmark.views.state_tables import value_word

_MOST_STATES = 20


def advice_panels(advice: Advice) -> Panels:
    states = advice.ranking[:_MOST_STATES]

    def choices(axes: Axes) -> None:
        sure = advice.confidence[states]
        bars = axes.barh(range(len(states)), np.nan_to_num(sure), 0.65, color=BLUE)
        visits = zip(advice.visits[states], np.isnan(sure), strict=True)
        captions = [f"{count:,} visits" + ", one action" * bool(count and alone) for count, alone in visits]
        axes.bar_label(bars, captions, padding=3, size=9)
        actions = [*map(label, advice.actions), "(unknown)"]
        names = [f"{label(advice.mdp.states[state])} → {actions[advice.choices[state]]}" for state in states]
        rows(axes, names, "States where more data would help most")
        axes.set(xlim=(0, 1.3), xticks=np.linspace(0, 1, 5), xlabel="how sure the choice is")
        axes.xaxis.set_major_formatter(PercentFormatter(1))

    listed = row_panel(choices, len(states))._replace(width=8)
    return {"interval": Panel(partial(_worth, advice=advice), 8, 2.2), "choices": listed}


def _worth(axes: Axes, *, advice: Advice) -> None:
    points = [advice.start_value, advice.behaviour_value, advice.naive_value]
    for row, (point, colour) in enumerate(zip(points, (BLUE, ORANGE, GREY), strict=True)):
        axes.plot(point, row, "o", color=colour)
        place = "data" if np.isfinite(point) else axes.get_yaxis_transform()
        at = (point if np.isfinite(point) else 0.5, row)
        axes.annotate(short(point), at, (0, 7), xycoords=place, textcoords="offset points", ha="center", size=9)
    _spans(axes, np.array([advice.interval]), np.array(points))
    names = ["recommended, with 95% interval", "logged behaviour", "claimed by the counts alone"]
    rows(axes, names, f"{value_word(advice.mdp).capitalize()} at the start")


def _spans(axes: Axes, ranges: np.ndarray, points: np.ndarray) -> None:
    """A line in each row. An open end runs to the edge, and has an arrowhead."""
    finite = np.append(ranges[np.isfinite(ranges)], points[np.isfinite(points)])
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    room = 0.12 * (high - low or 1)
    axes.set_xlim(low - room, high + room)
    shown, places = np.clip(ranges, low - room, high + room), np.arange(len(ranges))
    axes.hlines(places, shown[:, 0], shown[:, 1], BLUE, linewidth=2)
    for side, head in enumerate("<>"):
        for marked, marker in ((np.isinf(ranges[:, side]), head), (np.isfinite(ranges[:, side]), "|")):
            axes.plot(shown[marked, side], places[marked], marker, color=BLUE, markersize=8, **UNCLIPPED)


def sensitivity_panels(result: Sensitivity) -> Panels:
    frame, word = first_rows(result, MOST_ROWS), "cost" if result.solution.mdp.costs else "reward"
    names = [f"{label(state)}, {label(action)}" for state, action in zip(frame["state"], frame["action"], strict=True)]
    part = f" (the first {len(frame)})" * (len(frame) < len(result.pairs))

    def regrets(axes: Axes) -> None:
        regret = frame["regret"].to_numpy()
        bars = axes.barh(range(len(frame)), np.where(np.isfinite(regret), regret, 0), 0.65, color=BLUE)
        texts = ["chosen" if chosen else short(loss) for chosen, loss in zip(frame["chosen"], regret, strict=True)]
        axes.bar_label(bars, texts, padding=3, size=9)
        axes.margins(x=0.18)
        rows(axes, names, f"Regret{part}")

    def ranges(axes: Axes) -> None:
        _spans(axes, frame[["low", "high"]].to_numpy(), frame[word].to_numpy())
        axes.plot(frame[word], range(len(frame)), "o", color=ORANGE)
        rows(axes, names, f"Each {word}, and the range that keeps the policy")

    draws = {"regret": regrets} | ({} if result.ranges is None else {"break-even": ranges})
    return {name: row_panel(draw, len(frame)) for name, draw in draws.items()}
