"""`bellmark compare`."""

from __future__ import annotations

import logging
import math
import re
import shlex
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

import bellmark as bm
from bellmark.agents.registry import AGENTS
from bellmark.cli import options
from bellmark.cli.agent_options import NAMES, input_files, make_agents
from bellmark.cli.output import A_TABLE, OR_JSON, TABLES, Output, failing_if_unsaved, file_option
from bellmark.cli.progress import Progress, StopFlag, watched
from bellmark.cli.terminal import say
from bellmark.errors import BellmarkError
from bellmark.files.byte_input import as_path, read_bytes
from bellmark.files.resolve import literal

_COMMA = re.compile(r",(?![^(\[]*[)\]])")  # one that is not inside brackets, as those of a schedule are
_PROBLEMS = f"{options.PROBLEM} Or several, or a study file (.toml)."
_AGENTS = f"{NAMES}. Default q-learning,sarsa."
_GRID = "Try each of these values of a setting. May be repeated."
_FOLDER = "Keep finished runs here. A rerun does only what is missing."


@dataclass(frozen=True)
class StudyOutput(Output):
    endings = Output.endings | {"out": (*TABLES, ".html", ".json")}

    out: Annotated[Path | None, file_option(f"a report (.html), the runs as {A_TABLE}, {OR_JSON}")] = None


@failing_if_unsaved()
def compare(
    context: Context,
    problems: Annotated[list[str], Argument(metavar="PROBLEM...|STUDY", help=_PROBLEMS)],
    *,
    agents: Annotated[list[str] | None, Option("--agents", "--agent", metavar="A,B", help=_AGENTS)] = None,
    grid: Annotated[list[str] | None, Option(metavar="NAME=A,B", help=_GRID)] = None,
    steps: Annotated[int | None, options.count("Stop each run after N steps. Default 100,000.")] = None,
    seeds: Annotated[int | None, options.count("Runs of each agent. Default 30.")] = None,
    seed: options.Seed = None,
    max_episode_steps: options.MaxEpisodeSteps = None,
    points: Annotated[int | None, options.count("Points on each curve. Default 100; fewer on a large model.")] = None,
    near: Annotated[float | None, options.number("The gap that is near-optimal. Default 5% of the optimum.")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The heading of the report.")] = None,
    folder: Annotated[Path | None, Option(metavar="FOLDER", help=_FOLDER)] = None,
    workers: Annotated[int | None, options.count("Cores to use. Default: all.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster of this scheduler.")] = None,
    spec: options.ProblemOptions,
    output: StudyOutput,
    **agent_flags: Any,
) -> None:
    """Compare agents and settings over many seeds, and say how sure the ranking is."""
    if strays := [name for name in problems if name in AGENTS and not Path(name).exists()]:
        raise BellmarkError(f"Join agents with commas, as in: --agents {','.join([*(agents or []), *strays])}")
    file = next((name for name in problems if name.lower().endswith(".toml")), None)
    if file and (len(problems) > 1 or agents or agent_flags or replace(spec, gamma=None).given):
        raise BellmarkError(f"{file} gives the problems and the agents. Change them there, and not by flags.")
    output.check(*problems, *input_files(agent_flags))
    given: dict[str, Any] = {"steps": steps, "seeds": seeds, "rng": seed, "points": points, "near": near}
    given |= {"title": title, "gamma": spec.gamma, "max_episode_steps": max_episode_steps}

    kept = f"The finished runs are in {folder}." if folder else "With --folder, finished runs would be kept."
    stop = StopFlag(message=f"Stopping. {kept}")
    if cluster:  # a lost scheduler gets our one line, and not Dask's traceback too
        logging.getLogger("distributed.client").addFilter(lambda record: not record.exc_info)

    def work(progress: Progress) -> bm.Study:
        from bellmark.studies.study_problems import StudyProblem

        def tell(done: int, total: int) -> None:
            stop.armed = True
            if stop.requested:  # raised in the study's own thread, so that it releases its workers
                raise KeyboardInterrupt
            progress(f"{done:,} of {total:,} runs" + " on the cluster" * bool(cluster), math.inf)

        if file:
            keywords = bm.read_study(file)
            output.check(*_named_files(file))
        else:
            keywords = {"agents": make_agents(",".join(agents or ["q-learning,sarsa"]).split(","), agent_flags)}
            opened = {name: spec.open(name, max_episode_steps) for name in problems}
            keywords["problems"] = {name: StudyProblem(each.problem, each.gamma) for name, each in opened.items()}
        if grid:
            keywords["grid"] = dict(keywords.get("grid", {})) | _grid(grid, agent_flags)
        keywords |= {name: value for name, value in given.items() if value is not None}
        return bm.compare(**keywords, folder=folder, workers=workers, client=cluster, progress=tell)

    study = watched(work, stop)
    from bellmark.views.studies import study_json, study_report

    def write_page(path: Path) -> None:
        command = shlex.join(["bellmark", *context.obj, *["--seed", str(study.plan.rng)] * (seed is None)])
        bm.report(study, path, f"{command}\n\n# {file}\n{_text(file)}" if file else command)

    if study.reused:
        say(f"{study.reused:,} of {study.plan.runs:,} runs were already in {folder}.")
    savers = {"out": write_page} if output.out and output.out.suffix.lower() == ".html" else {}
    output.deliver(study, lambda _: study_report(study), partial(study_json, study), savers)
    if study.faults:
        say(f"{len(study.faults):,} of {study.plan.runs:,} runs failed.")
        raise Exit(1)


def _text(study: str) -> str:
    return read_bytes(as_path(study)).decode("utf-8-sig")


def _named_files(study: str) -> list[Path]:
    """Each file that something in quotes in a study file could name."""
    names = re.findall(r"""["']([^"'\n\0]+\.\w+)(?=["'])""", _text(study))
    return [as_path(study).parent / as_path(name) for name in set(names)]


def _grid(texts: list[str], fixed: dict[str, Any]) -> dict[str, list[Any]]:
    axes = list(options.assigned("--grid", texts, "NAME=A,B", "learning-rate=0.1,0.5"))
    name, count = Counter([*fixed, *(name for name, _ in axes)]).most_common(1)[0]
    if count > 1:
        raise BellmarkError(f"{name} is given twice. Put all its values in one --grid.")
    return {name: [literal(value.strip()) for value in _COMMA.split(values)] for name, values in axes}
