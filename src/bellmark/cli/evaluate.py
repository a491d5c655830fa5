"""`bellmark evaluate`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

import bellmark as bm
from bellmark.cli import options
from bellmark.cli.output import Output
from bellmark.cli.progress import Progress, watched
from bellmark.cli.terminal import say
from bellmark.errors import BellmarkError
from bellmark.files.resolve import open_policy
from bellmark.problem_names import NamedProblem

_EPISODES = "Sample N episodes, in place of the exact value. Default without a model: 100."


def evaluate(
    problem: Annotated[str, Argument(metavar="PROBLEM|RUN", help=f"{options.PROBLEM} Or a saved run, alone.")],
    policy: Annotated[str | None, Argument(metavar="[POLICY]", help=options.POLICY)] = None,
    *,
    named_policy: Annotated[str | None, Option("--policy", metavar="POLICY", help="POLICY, as an option.")] = None,
    tol: options.Tol = None,
    sweeps: options.Sweeps = None,
    horizon: options.Horizon = None,
    average: options.Average = False,
    episodes: Annotated[int | None, options.count(_EPISODES)] = None,
    seed: options.Seed = None,
    max_episode_steps: options.MaxEpisodeSteps = None,
    spec: options.ProblemOptions,
    output: Output,
) -> None:
    """Find what a given policy is worth, beside the optimum."""
    alone = not (policy or named_policy) and problem.lower().endswith(".npz")
    source = problem if alone else policy or named_policy
    if not source or (policy and named_policy):
        raise BellmarkError(f"Give one policy after the problem. {options.POLICY}")
    output.check(problem, source)

    def work(progress: Progress) -> tuple[NamedProblem, bm.Evaluation | bm.SampledEvaluation]:
        given, limit = open_policy(source), max_episode_steps
        named = replace(spec, gamma=None).of_run(given, source, limit) if alone else spec.open(problem, limit)
        settings: dict[str, Any] = {"sweeps": sweeps, "horizon": horizon, "average": average, "tol": tol}
        settings |= {"max_episode_steps": limit, "progress": progress}
        if isinstance(named.problem, bm.MDP) and episodes is None:
            output.check_states(named.problem)
            evaluation = bm.evaluate(named.problem.replace(gamma=spec.gamma), given, **settings)
            evaluation.gap  # noqa: B018 - solved here, where it can be watched and stopped
            return named, evaluation
        output.check_rows("out", episodes or 0)
        with named:
            return named, bm.evaluate(named.problem, given, episodes=episodes, gamma=spec.gamma, rng=rng, **settings)

    rng = options.chosen_seed(seed)
    named, result = watched(work)
    title = f"Policy {source} on {named.title}"
    if isinstance(result, bm.Evaluation):
        from bellmark.views.as_json import json_pieces
        from bellmark.views.reports import evaluation_report

        if result.gap is None:
            say(f"There is no optimum to compare with. {result.optimum}")
        to_json = partial(json_pieces, result, optimal_start_value=result.optimal_start_value, gap=result.gap)
        output.deliver(result, lambda width: evaluation_report(result, title=title, width=width), to_json, title=title)
    else:
        from bellmark.views.runs import sampled_json, sampled_report

        costs = isinstance(named.problem, bm.MDP) and named.problem.costs
        report = sampled_report(result, title=title, seed=rng, costs=costs)
        to_json = partial(sampled_json, result, seed=rng, costs=costs)
        output.deliver(result, lambda _: report, to_json, title=title, costs=costs)
