"""The agents' curves over many seeds."""

from typing import Any

from bellmark.lab.charts import TITLES
from bellmark.lab.comparison import make_agent
from bellmark.lab.jobs import check_cancelled
from bellmark.lab.lab_problem import LabProblem
from bellmark.lab.requests import BandsRequest
from bellmark.studies.comparing import compare

SEEDS = 100
FEWEST_STEPS, MOST_STEPS = 20_000, 200_000


def answer(problem: LabProblem, request: BandsRequest) -> dict[str, Any]:
    """As many steps as the run on the page has taken, within limits."""
    steps = min(max(request.steps, FEWEST_STEPS), MOST_STEPS)
    agents = {str(number): make_agent(agent, problem.source) for number, agent in enumerate(request.agents)}
    study = compare(problem.source, agents, steps=steps, seeds=SEEDS, rng=request.seed, progress=check_cancelled)
    curves, charts = study.curves(), []
    for measure in ("return", "gap", "error"):
        if len(rows := curves[curves["measure"] == measure]):
            note = f"Mean of {SEEDS} seeds, with its 95% band."
            note += " An infinite gap counts as the worst possible loss." * bool(rows["infinite"].any())
            note += f" {len(study.faults)} runs failed." * bool(study.faults)
            title = TITLES["cost" if measure == "return" and problem.mdp and problem.mdp.costs else measure]
            scaling = "outliers" if measure == "return" else "zero"
            series = [_series(rows[rows["agent"] == name]) for name in agents]
            charts.append({"title": title, "note": note, "x": "step", scaling: True, "series": series})
    return {"charts": charts}


def _series(rows: Any) -> dict[str, Any]:
    columns = {"x": "step", "y": "mean", "low": "low", "high": "high"}
    return {name: rows[column].to_numpy() for name, column in columns.items()}
