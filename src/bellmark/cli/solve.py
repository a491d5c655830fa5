"""`bellmark solve`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

import bellmark as bm
from bellmark.cli import options
from bellmark.cli.output import Output
from bellmark.cli.progress import Progress, watched
from bellmark.errors import BellmarkError

_METHODS = "auto, value-iteration, q-value-iteration, policy-iteration or modified-policy-iteration. Default auto."
_BREAK_EVEN = "Also show how far each reward or cost can move before the policy changes."
_STATE = "Limit --regret or --break-even to this state. May be repeated."


def solve(
    problem: Annotated[str, Argument(metavar="PROBLEM", help=options.PROBLEM)],
    *,
    tol: options.Tol = None,
    method: Annotated[str, Option(metavar="NAME", help=_METHODS)] = "auto",
    sweeps: options.Sweeps = None,
    horizon: options.Horizon = None,
    average: options.Average = False,
    regret: Annotated[bool, Option("--regret", help="Also show what each action loses against the best.")] = False,
    break_even: Annotated[bool, Option("--break-even", help=_BREAK_EVEN)] = False,
    state: Annotated[list[str] | None, Option("--state", metavar="STATE", help=_STATE)] = None,
    spec: options.ProblemOptions,
    output: Output,
) -> None:
    """Find the optimal values and policy, with a proven bound."""
    output.check(problem)
    if state and not (regret or break_even):
        raise BellmarkError("--state picks the states for --regret or --break-even. For the start, give --start.")

    def work(progress: Progress) -> tuple[str, bm.Solution, bm.Sensitivity | None]:
        named = spec.open(problem, needs_model=True)
        mdp, title = named.problem, named.title
        if not state:
            output.check_rows("out", len(getattr(mdp, "states", ())) * (1 if regret or break_even else horizon or 1))
        criterion: dict[str, Any] = {"sweeps": sweeps, "horizon": horizon, "average": average}
        solution = bm.solve(mdp, tol=tol, method=method, progress=progress, **criterion)
        if break_even:
            return title, solution, bm.break_even(solution, states=state or None, progress=progress)
        return title, solution, bm.regrets(solution, states=state or None) if regret else None

    title, solution, sensitivity = watched(work)
    from rich.console import Group

    from bellmark.views.as_json import json_pieces
    from bellmark.views.reports import solution_report
    from bellmark.views.sensitivity import sensitivity_facts, sensitivity_view

    def report(width: int) -> Group:
        more = [sensitivity_view(sensitivity)] if sensitivity else []
        return Group(solution_report(solution, title=title, width=width), *more)

    def to_json() -> Iterator[str]:
        return json_pieces(solution, **sensitivity_facts(sensitivity) if sensitivity else {})

    output.deliver(sensitivity or solution, report, to_json, title=title)
