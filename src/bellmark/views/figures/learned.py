"""The panels of a run, a sampled evaluation and episodes that were played."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from bellmark._util.arrays import Floats
from bellmark.rollouts.runner import SampledEvaluation
from bellmark.rollouts.trajectories import Trajectories
from bellmark.runs.run import Run
from bellmark.views.board_layout import board_layout
from bellmark.views.figures.board_panels import map_panel
from bellmark.views.figures.planned import value_panels
from bellmark.views.figures.style import BLUE, GREEN, ORANGE, RED, UNCLIPPED, Panel, Panels, plain, short
from bellmark.views.formats import counted

_MOST_DOTS, _MOST_PATHS, _MOST_WEIGHTS = 3000, 50, 12
_SCORES = {"gap": "Gap: what the greedy policy loses, exactly", "error": "Error of the values (root mean square)"}


def run_panels(run: Run) -> Panels:
    panels = {"returns": Panel(partial(_returns, run=run), height=3.2)}
    curve = run.curve()
    for name, title in _SCORES.items():
        if name in curve:
            draw = partial(_score, steps=curve["step"].to_numpy(), scores=curve[name].to_numpy(), title=title)
            panels[name] = Panel(draw, height=3.2)
    if "greedy_return" in curve:
        panels["evaluations"] = Panel(partial(_evaluations, run=run), height=3.2)
    if isinstance(run.features, tuple) or run.features == "given" or callable(run.features):
        panels["weights"] = Panel(partial(_weights, weights=run.weights), height=3.2)
    if run.is_enumerated and len(run.states):
        q = None if run.agent.learns_v else run.pair_values
        panels |= value_panels(run.space, run.values, run.best_sets, run.policy, q)
    return panels


def _evaluations(axes: Axes, *, run: Run) -> None:
    steps, means = run.evaluations.T
    axes.plot(steps, means, ".-", color=BLUE, markersize=3, clip_on=False)
    axes.plot(run.best_step, means[steps == run.best_step], "o", color=RED, clip_on=False, label="the network kept")
    axes.legend(loc="best")
    along_steps(axes, f"Mean {'cost' if run.space.costs else 'return'} of the greedy policy", run.steps)


def _weights(axes: Axes, *, weights: dict[str, float]) -> None:
    names = sorted(weights, key=lambda name: -abs(weights[name]))[:_MOST_WEIGHTS][::-1]
    sizes = [weights[name] for name in names]
    bars = axes.barh(range(len(names)), sizes, color=[BLUE if size >= 0 else RED for size in sizes])
    axes.bar_label(bars, list(map(short, sizes)), padding=3)
    axes.set_yticks(range(len(names)), [plain(name, 30) for name in names])
    axes.use_sticky_edges = False
    axes.margins(x=0.2)
    axes.set_title("Weights" if len(names) == len(weights) else f"The largest of {len(weights):,} weights")


def along_steps(axes: Axes, title: str, last: float) -> None:
    axes.set(title=title, xlabel="step", xlim=(0, max(last, 1)))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid()


def _returns(axes: Axes, *, run: Run) -> None:
    steps, returns = run.return_steps, run.returns
    along_steps(axes, f"{'Cost' if run.space.costs else 'Return'} of an episode, exploration included", run.steps)
    if not len(returns):
        axes.text(0.5, 0.5, "No episode has ended yet.", ha="center", transform=axes.transAxes)
        return
    each, window, every = run.episodes_per_return, len(returns) // 40, -(-len(returns) // _MOST_DOTS)
    name = "one episode" if each == 1 else f"mean of {each:,}"
    axes.plot(steps[::every], returns[::every], ".", color=BLUE, alpha=0.25 if window > 1 else 1, ms=3, label=name)
    if window > 1:
        # Early windows are shorter, so that the line begins where learning does.
        ends = np.arange(1, len(returns) + 1)
        spans = np.minimum(window, (ends + 1) // 2)
        totals = np.append(0, returns.cumsum())
        means = (totals[ends] - totals[ends - spans]) / spans
        shown = (ends % every == 0) & (ends >= min(window, 10))
        axes.plot(steps[shown], means[shown], color=RED, label=f"running mean of up to {window * each:,}")
        axes.legend(loc="best")
        # A few wild first episodes would otherwise flatten all the rest.
        low, high = np.quantile(returns, [0.02, 0.98])
        if np.ptp(returns) > 4 * (high - low) > 0:
            room = 0.25 * (high - low)
            axes.set_ylim(max(low - room, returns.min() - room / 5), min(high + room, returns.max() + room / 5))
            axes.set_ylabel("extremes are off the scale", size=8)


def _score(axes: Axes, *, steps: Floats, scores: Floats, title: str) -> None:
    endless = np.isinf(scores)
    axes.plot(steps, np.where(endless, np.nan, scores), ".-", color=BLUE, markersize=3, **UNCLIPPED)
    if endless.any():
        top, place = np.ones(np.count_nonzero(endless)), axes.get_xaxis_transform()
        axes.plot(steps[endless], top, "^", c=RED, ms=4, transform=place, label="infinite (at the top)", **UNCLIPPED)
        axes.legend(loc="best")
    else:
        axes.annotate(short(scores[-1]), (steps[-1], scores[-1]), (-4, 4), textcoords="offset points", ha="right")
    axes.set_ylim(0, 1.15 * scores[~endless].max(initial=0) or 1)
    along_steps(axes, title, steps[-1])


def sample_panels(sample: SampledEvaluation, costs: bool = False) -> Panels:
    word = "cost" if costs else "return"

    def draw(axes: Axes) -> None:
        axes.hist(sample.returns, min(40, 4 * len(np.unique(sample.returns)) + 5), color=BLUE)
        axes.axvline(sample.mean, color=RED, label=f"mean {short(sample.mean)}")
        low, high = sample.interval
        if np.isfinite(low):
            axes.axvspan(low, high, color=ORANGE, alpha=0.35, lw=0, label=f"95%: {short(low)} to {short(high)}")
        title = f"{word.capitalize()}s of {counted(len(sample.returns), 'episode')}"
        axes.set(title=title, xlabel=word, ylabel="episodes")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()

    return {"returns": Panel(draw)}


def trajectory_panels(played: Trajectories) -> Panels:
    episodes = played.episodes[:_MOST_PATHS]
    opacity = float(np.clip(4 / len(episodes), 0.3, 1))

    def totals(axes: Axes) -> None:
        for episode in episodes:
            axes.plot(np.cumsum([0, *(frame.reward for frame in episode)]), color=BLUE, alpha=opacity)
        title = f"{'Cost' if played.costs else 'Return'} so far, in {counted(len(episodes), 'episode')}"
        along_steps(axes, title, max(map(len, episodes)))

    if (layout := board_layout(played.mdp)) is None:
        return {"returns": Panel(totals)}
    board = map_panel(layout)

    def paths(axes: Axes) -> None:
        board.draw(axes)
        for episode, shift in zip(episodes, np.linspace(-0.15, 0.15, len(episodes) + 2)[1:], strict=False):
            states = [episode[0].state, *(frame.next_state for frame in episode)]
            rows, columns = np.array(list(map(layout.cell, states))).T + shift
            axes.plot(columns, rows, "o-", color=GREEN, alpha=opacity, markevery=[-1], scalex=False, scaley=False)
        axes.set_title("Paths")

    return {"paths": board._replace(draw=paths), "returns": Panel(totals, height=3.2)}
