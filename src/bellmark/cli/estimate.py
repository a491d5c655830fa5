"""`bellmark estimate`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bellmark as bm
from bellmark.cli import options
from bellmark.cli.output import A_TABLE, TABLES, Output, file_option
from bellmark.cli.progress import Progress, watched
from bellmark.files.byte_input import about

_LOG = (
    "A table of state, action, reward or cost, and optionally next_state, terminated, truncated and episode. "
    "A state may span columns: --columns state=age,wear."
)
_FINAL = "Which of the states that are only ever arrived at end an episode; last for each last row. May be repeated."
_RANGE = "The least and the most that one step can pay or cost, if that is more than the log shows."
_START = f"{options.START} Default: the episodes' first states."


@dataclass(frozen=True)
class AdviceOutput(Output):
    endings = Output.endings | {"out_model": (*TABLES, ".npz")}

    out_model: Annotated[Path | None, file_option(f"the estimated model, for solve, as {A_TABLE} or .npz")] = None


def estimate(
    log: Annotated[str, Argument(metavar="LOG", help=_LOG)],
    *,
    gamma: Annotated[float | None, options.number(f"{options.GAMMA} A log needs it.")] = None,
    start: Annotated[str | None, Option(metavar="STATE", help=_START)] = None,
    final: Annotated[list[str] | None, Option(metavar="all|none|last|STATE", help=_FINAL)] = None,
    columns: options.ColumnTitles = None,
    sheet: options.SheetName = None,
    reward_range: Annotated[tuple[float, float] | None, Option(metavar="LOW HIGH", help=_RANGE)] = None,
    seed: Annotated[int | None, options.count(f"{options.SEED} The policy does not depend on it. Default 0.")] = None,
    output: AdviceOutput,
) -> None:
    """Recommend a policy from recorded steps, and say what it is really worth."""
    from bellmark.model.mdp import checked_gamma

    output.check(log)
    checked_gamma(gamma)

    def work(progress: Progress) -> bm.Advice:
        frame = options.read_log(log, columns, sheet)
        endings, rng = options.final_states(final), seed or 0
        with about(log):
            return bm.estimate(
                frame, gamma=gamma, final=endings, start=start, reward_range=reward_range, rng=rng, progress=progress
            )

    advice = watched(work)
    from bellmark.views.advice import advice_json, advice_report

    savers = {"out_model": lambda path: bm.save(advice.mdp, path)}
    output.deliver(advice, lambda _: advice_report(advice, title=log), lambda: advice_json(advice), savers, title=log)
