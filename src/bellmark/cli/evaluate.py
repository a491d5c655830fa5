"""`bellmark evaluate`."""

from __future__ import annotations

from collections.abc import Callable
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


def evaluate(
    problem: Annotated[str, Argument(metavar="PROBLEM|RUN", help=f"{options.PROBLEM} Or a saved run, alone.")],
    policy: Annotated[str | None, Argument(metavar="[POLICY]", help=options.POLICY)] = None,
    *,
    named_policy: Annotated[str | None, Option("--policy", metavar="POLICY", help="POLICY, as an option.")] = None,
    tol: options.Tol = None,
    sweeps: options.Sweeps = None,
    horizon: options.Horizon = None,
    average: options.Average = False,
    episodes: Annotated[
        int | None, options.count("Sample N episodes, in place of the exact value. Default without a model: 100.")
    ] = None,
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

    def work(progress: Progress) -> Callable[[], None]:
        given, limit = open_policy(source), max_episode_steps
        opened = replace(spec, gamma=None).of_run(given, source, limit) if alone else spec.open(problem, limit)
        title = f"Policy {source} on {opened.title}"
        settings: dict[str, Any] = {
            "sweeps": sweeps,
            "horizon": horizon,
            "average": average,
            "tol": tol,
            "progress": progress,
        }
        if isinstance(opened.problem, bm.MDP) and episodes is None:
            output.check_states(opened.problem)
            return _exact(output, opened.problem.replace(gamma=spec.gamma), given, title, limit, **settings)
        output.check_rows("out", episodes or 0)
        settings |= {"episodes": episodes, "gamma": spec.gamma, "max_episode_steps": limit}
        with opened:
            return _sampled(output, opened.problem, given, title, options.chosen_seed(seed), **settings)

    deliver = watched(work)
    deliver()


def _exact(
    output: Output, mdp: bm.MDP, policy: Any, title: str, limit: int | None, **settings: Any
) -> Callable[[], None]:
    from bellmark.views.as_json import json_pieces
    from bellmark.views.reports import evaluation_report

    evaluation = bm.evaluate(mdp, policy, max_episode_steps=limit, **settings)
    facts = {"optimal_start_value": evaluation.optimal_start_value, "gap": evaluation.gap}
    if evaluation.gap is None:
        say(f"There is no optimum to compare with. {evaluation.optimum}")
    return partial(
        output.deliver,
        evaluation,
        lambda width: evaluation_report(evaluation, title=title, width=width),
        to_json=partial(json_pieces, evaluation, **facts),
        drawing={"title": title},
    )


def _sampled(output: Output, problem: Any, policy: Any, title: str, seed: int, **settings: Any) -> Callable[[], None]:
    from bellmark.views.runs import sampled_json, sampled_report

    result, costs = bm.evaluate(problem, policy, rng=seed, **settings), isinstance(problem, bm.MDP) and problem.costs
    return partial(
        output.deliver,
        result,
        lambda _: sampled_report(result, title=title, seed=seed, costs=costs),
        to_json=partial(sampled_json, result, seed=seed, costs=costs),
        drawing={"title": title, "costs": costs},
    )
