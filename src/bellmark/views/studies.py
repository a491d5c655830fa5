"""A study in words and tables: for the terminal, as JSON, and for its page."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress, groupby
from typing import Any, NamedTuple

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Column

from bellmark.studies.scores import METRICS, Scores
from bellmark.studies.statistics import fewest_seeds
from bellmark.studies.study import Study
from bellmark.studies.study_problems import StudyProblem
from bellmark.views.as_json import object_pieces
from bellmark.views.formats import counted, line, numbers, open_table

_COLUMNS = ("rank", "agent", "mean", "95% interval", "tied with", "runs")
_NO_SCORE = "A run with no return or error (it failed, diverged or ended no episode) counts as the worst seen."
_MOST_ROWS, _MOST_FAULTS = 12, 5


class RankingTable(NamedTuple):
    """The ranking of one problem by one metric, as text."""

    title: str
    verdict: str
    columns: list[str]
    rows: list[list[str]]


def metric_title(metric: str, scores: Scores) -> str:
    if metric == "steps_to_near_optimal":
        return f"Steps to a gap of at most {scores.near:.3g}"
    return {
        "gap": "Final gap",
        "area": "Area under the gap curve, per step",
        "error": "Final error of the values",
        "greedy_return": "Return of the final greedy policy",
        "return": f"{'Cost' if scores.costs else 'Return'} of an episode in the last tenth, exploring",
    }[metric]


def ranking_tables(study: Study, problem: str) -> Iterator[RankingTable]:
    scores, ranking = study.scores[problem], study.ranking()
    for metric, part in ranking[ranking["problem"] == problem].groupby("metric", sort=False):
        figures, ranks = part[["mean", "low", "high"]].to_numpy(), dict(zip(part["label"], part["rank"], strict=True))
        error = 1.0 if metric == "steps_to_near_optimal" else float(np.median(np.abs(part["mean"]))) / 1000
        texts = iter(numbers(figures.ravel().tolist(), error=error))
        beyond = "≥ " if scores.sign(str(metric)) > 0 else "≤ "
        rows = []
        for row, mean, low, high in zip(part.to_dict("records"), texts, texts, texts, strict=True):
            interval = f"{low} to {high}" if study.plan.seeds > 1 else ""
            tied = _stretches([ranks[label] for label in row["tied_with"]])
            bounded = beyond * (row["capped"] > 0) + mean
            rows.append((str(row["rank"]), row["label"], bounded, interval, tied, _trouble(row)))
        used = list(map(any, zip(*rows, strict=True)))
        columns, *cells = (list(compress(row, used)) for row in [_COLUMNS, *rows])
        yield RankingTable(metric_title(str(metric), scores), _verdict(part.iloc[0], len(part)), columns, cells)


def _stretches(ranks: list[int]) -> str:
    """As in 1-3, 7."""
    runs = [[rank for _, rank in run] for _, run in groupby(enumerate(ranks), lambda pair: pair[1] - pair[0])]
    texts = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return ", ".join(texts if len(texts) <= 4 else [*texts[:3], "…"])


def _trouble(row: dict[Any, Any]) -> str:
    word = "never" if row["metric"] == "steps_to_near_optimal" else "infinite"
    counts = {word: row["infinite"] - row["diverged"], "diverged": row["diverged"], "failed": row["failed"]}
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count > 0)


def _verdict(best: Any, configs: int) -> str:
    if configs == 1:
        return ""
    if tied := best["tied_with"]:
        others = " or ".join(tied) if len(tied) <= 2 else f"{len(tied):,} others"
        return f"{best['label']} cannot be told apart from {others}."
    return f"{best['label']} is clearly ahead."


def size_line(study: Study) -> str:
    plan = study.plan
    sizes = [counted(len(plan.problems), "problem")] * (len(plan.problems) > 1)
    sizes += [counted(len(plan.configs), "agent"), counted(plan.seeds, "seed"), counted(plan.steps, "step")]
    return f"{' × '.join(sizes)}, seed {plan.rng}."


def problem_line(problem: StudyProblem) -> str:
    source = problem.source
    if problem.mdp:
        facts = [f"{counted(len(source.states), 'state')} and {counted(len(source.actions), 'action')}, compiled"]
    else:
        facts = [f"{'stepped' if problem.stepped else 'simulated'}, with no model and so no exact gap"]
    facts += [f"gamma {problem.gamma:.15g}"] if problem.gamma is not None else []
    facts += [f"at most {counted(limit, 'step')} an episode"] if (limit := problem.max_episode_steps) else []
    return ", ".join(facts)


def problem_notes(study: Study, problem: str) -> list[str]:
    """What stood in for the runs that had no finite score."""
    scores, notes = study.scores[problem], []
    capped = {metric for metric in scores.metrics if scores.capped(metric)[scores.has[METRICS[metric]]].any()}
    if "area" in capped:
        most = scores.ceiling
        notes.append(f"In a mean, a gap counts as at most {most:.4g}, and an infinite or missing one as that.")
    if "steps_to_near_optimal" in capped:
        notes.append(f"A run that never gets near the optimum counts as {counted(study.plan.steps, 'step')}.")
    if capped & {"greedy_return", "return", "error"}:
        notes.append(_NO_SCORE)
    return notes + [f"Note: {note}" for note in getattr(scores.problem.mdp, "notes", ())]


def study_notes(study: Study) -> list[str]:
    plan, notes = study.plan, []
    if len(plan.configs) > 1 and plan.seeds < (fewest := fewest_seeds(len(plan.configs))):
        notes.append(f"With fewer than {fewest} seeds, no agents can be told apart.")
    if not study.metrics:
        notes.append("No episode ended, so there is nothing to rank. Use more steps.")
    if diverged := study.count("diverged"):
        notes.append(f"{counted(diverged, 'run')} of {plan.runs:,} diverged. A smaller learning_rate may help.")
    if study.faults:
        notes.append(f"{counted(len(study.faults), 'run')} of {plan.runs:,} failed:")
        firsts = {(condition, fault): seed for (condition, seed), fault in reversed(study.faults.items())}
        for (condition, fault), count in Counter((c, f) for (c, _), f in study.faults.items()).most_common(
            _MOST_FAULTS
        ):
            (problem, config), seed = plan.conditions[condition], plan.first_seed + firsts[condition, fault]
            notes.append(f"{config.label} on {problem}, {counted(count, 'run')}, first from seed {seed}: {fault}")
    return notes


def study_report(study: Study) -> RenderableType:
    parts: list[RenderableType] = [line(f"{study.title}: {size_line(study)}", "bold")]
    for name, problem in study.plan.problems.items():
        parts += [line(""), line(f"{name}: {problem_line(problem)}", "bold")]
        for title, verdict, heads, rows in ranking_tables(study, name):
            columns = (Column(text, justify="right" if text in ("rank", "mean") else "left") for text in heads)
            table = open_table(*columns)
            for row in rows[:_MOST_ROWS]:
                table.add_row(*map(line, row))
            parts += [line(""), line(f"{title}{': ' * bool(verdict)}{verdict}"), table]
            if rest := rows[_MOST_ROWS:]:
                parts.append(line(f"{len(rest):,} more. --out report.html or --json gives all.", "dim"))
        parts += _paragraph(problem_notes(study, name))
    return Group(*parts, *_paragraph(study_notes(study)))


def _paragraph(texts: list[str]) -> list[RenderableType]:
    return [line(text) for text in ["", *texts]] if texts else []


def study_json(study: Study) -> Iterator[str]:
    plan = study.plan
    facts: dict[str, Any] = {"title": study.title, "steps": plan.steps, "seeds": plan.seeds, "seed": plan.rng}
    facts |= {"points": plan.points, "versions": study.versions}
    facts["problems"] = {
        name: {"gamma": it.problem.gamma, "max_episode_steps": it.problem.max_episode_steps, "costs": it.costs}
        | ({"near": it.near, "ceiling": it.ceiling} if it.has["gap"].any() else {})
        for name, it in study.scores.items()
    }
    facts["agents"] = {config.label: {"agent": config.agent.name, **config.agent.settings()} for config in plan.configs}
    tables = {"ranking": study.ranking(), "curves": study.curves(), "runs": study.to_frame()}
    return object_pieces(facts | {name: table.to_dict("records") for name, table in tables.items()})
