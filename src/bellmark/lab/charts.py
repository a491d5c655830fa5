"""The library's curves, thinned to what a small chart can show."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmark.runs.run import Run

TITLES = {
    "return": "Return per episode",
    "cost": "Cost per episode",
    "gap": "Exact gap to the optimum",
    "error": "Error of the values",
}
MOST_POINTS = 150
LONG_RUN = 20_000
"""Past this many steps, a linear axis would squeeze all the learning into its left edge."""


def return_chart(runs: Sequence[Run]) -> dict[str, Any]:
    """Neighbouring episodes are averaged, in blocks of one size for all agents."""
    block = max(-(-max(run.episodes for run in runs) // MOST_POINTS), 1)
    series = []
    for run in runs:
        size = -(-block // run.episodes_per_return)
        means = run.returns[: len(run.returns) // size * size].reshape(-1, size).mean(axis=1)
        series.append({"x": np.arange(1, len(means) + 1) * size * run.episodes_per_return, "y": means})
    title = TITLES["cost" if runs[0].mdp and runs[0].mdp.costs else "return"] + ", averaged" * (block > 1)
    return {"title": title, "x": "episode", "outliers": True, "series": series}


def gap_chart(runs: Sequence[Run], interim_gaps: Sequence[dict[int, float]]) -> dict[str, Any]:
    """Agents that only predict have no gap, and show their error."""
    series, names = [], dict[str, None]()
    for run, interim in zip(runs, interim_gaps, strict=True):
        curve = run.curve()
        name = next((name for name in ("gap", "error") if name in curve), None)
        checkpoints = dict(zip(curve["step"].tolist(), curve[name].tolist(), strict=True)) if name else {}
        scores = sorted((interim | checkpoints).items())
        steps, values = np.reshape(scores, (-1, 2))[:: -(len(scores) // (4 * MOST_POINTS) + 1)][::-1].T
        series.append({"x": steps, "y": values})
        names[TITLES.get(name or "", "No exact score")] = None
    return {"title": "; ".join(names), "x": "step", "logX": runs[0].steps > LONG_RUN, "zero": True, "series": series}
