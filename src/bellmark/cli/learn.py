"""`bellmark learn`."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Exit, Option

import bellmark as bm
from bellmark.agents.registry import agent_class
from bellmark.cli import INTERRUPTED, agent_options, options
from bellmark.cli.messages import flag_of
from bellmark.cli.output import A_TABLE, OR_JSON, TABLES, Output, check_file, failing_if_unsaved, file_option
from bellmark.cli.progress import Progress, StopFlag, watched
from bellmark.cli.terminal import say
from bellmark.errors import BellmarkError
from bellmark.files.byte_input import as_path
from bellmark.files.resolve import open_run

COMPILED_STEPS, STEPPED_STEPS = 1_000_000, 100_000
_PROBLEM = f"{options.PROBLEM} Or give --log or --resume."
_STEPS = f"Stop after N steps. Default {COMPILED_STEPS:,}; {STEPPED_STEPS:,} on a stepped environment, or for dqn."


class Budget(NamedTuple):
    steps: int | None = None
    episodes: int | None = None
    until_stable: int | None = None


@dataclass(frozen=True)
class RunOutput(Output):
    endings = Output.endings | {"out": (*TABLES, ".npz", ".json"), "record": (*TABLES, ".json")}

    out: Annotated[Path | None, file_option(f"the run (.npz), its policy as {A_TABLE}, {OR_JSON}")] = None
    record: Annotated[Path | None, file_option(f"every transition, as {A_TABLE}")] = None


@failing_if_unsaved()
def learn(
    problem: Annotated[str | None, Argument(metavar="[PROBLEM]", help=_PROBLEM)] = None,
    *,
    log: Annotated[str | None, Option("--log", metavar="LOG", help="Learn from a log, and not on a problem.")] = None,
    agent: Annotated[str | None, Option(metavar="NAME", help=f"{agent_options.NAMES}. Default q-learning.")] = None,
    steps: Annotated[int | None, options.count(_STEPS)] = None,
    episodes: Annotated[int | None, options.count("Stop after N episodes.")] = None,
    until_stable: Annotated[int | None, options.count("Stop once the greedy policy has stood for N episodes.")] = None,
    seed: options.Seed = None,
    max_episode_steps: options.MaxEpisodeSteps = None,
    score_every: Annotated[int | None, options.count("Steps between the points of the gap's curve.")] = None,
    resume: Annotated[str | None, Option(metavar="RUN", help="Go on from a saved run.")] = None,
    checkpoint: Annotated[Path | None, Option(metavar="FILE", help="Save the run (.npz) while it learns.")] = None,
    checkpoint_seconds: Annotated[float, options.number("The time between those saves. Default 60.")] = 60,
    explain: Annotated[int | None, options.count("Work out the first N updates.")] = None,
    latex: Annotated[bool, Option("--latex", help="Write the worked updates as LaTeX.")] = False,
    spec: options.ProblemOptions,
    output: RunOutput,
    **agent_flags: Any,
) -> None:
    """Learn by trial and error, and see the gap to the optimum."""
    if problem is None and resume is None and log is None:
        raise BellmarkError("Give a problem, as in: bellmark learn cliff --agent sarsa. Or give --resume RUN.")
    budget = Budget(steps, episodes, until_stable)
    if log and (problem or explain or budget != Budget()):
        raise BellmarkError("A log is replayed once, whole. Leave out the problem, --explain and when to stop.")
    if latex and not explain:
        raise BellmarkError("--latex is a format for worked updates. Give --explain N too.")
    # A resumed run is not among them, as it may be replaced.
    inputs = [name for name in (problem, log, *agent_options.input_files(agent_flags)) if name]
    output.check(*inputs)
    output.check_rows("record", math.inf if steps is None else steps)
    if output.record:
        from bellmark.training.recording import check_recordable

        check_recordable(steps, episodes)
    if checkpoint:
        check_file("--checkpoint", checkpoint, (".npz",), {as_path(name): "the input" for name in inputs})
    saver = bm.Checkpoint(checkpoint, checkpoint_seconds) if checkpoint else None
    if resume and seed is not None:
        say("A resumed run goes on with its own random numbers, so --seed is not used.")
    seed, stop, record = None if resume else options.chosen_seed(seed), StopFlag(), bool(output.record)
    limits = {"max_episode_steps": max_episode_steps, "score_every": score_every}

    def work(progress: Progress) -> tuple[str, bm.Run, list[str]]:
        if resume is None:
            (learning,) = agent_options.make_agents([agent or "q-learning"], agent_flags)
            opened = spec.log(log) if log else spec.open(str(problem), max_episode_steps)
            learner = bm.Learner(opened.problem, learning, rng=seed, gamma=opened.gamma, record=record, **limits)
        else:
            earlier = open_run(resume)
            _check_unchanged(earlier, agent, gamma=spec.gamma, **limits)
            if log or problem:
                opened = spec.log(log) if log else spec.open(str(problem), earlier.max_episode_steps)
            else:
                opened = replace(spec, gamma=None).of_run(earlier, resume, None)
            (changes,) = agent_options.read_settings(agent_flags, [type(earlier.agent)])
            changed = earlier.agent.replace(**changes) if changes else None
            learner = bm.Learner.from_run(earlier, opened.problem, changed, record=record)
        output.check_states(opened.problem)
        is_compiled = learner.agent.is_compiled
        is_fast = is_compiled and isinstance(opened.problem, bm.MDP | bm.Simulator)
        until = Budget(COMPILED_STEPS if is_fast else STEPPED_STEPS) if budget == Budget() else budget
        with opened:
            run, updates = _train(learner, until, explain or 0, progress, stop, saver, log and opened.problem)
        worked = [bm.explain(update, "latex" if latex else "text") for update in updates]
        run = replace(run, environment=opened.description or run.environment, interrupted=stop.requested)
        run.gap  # noqa: B018 - scored here, where it can be watched and stopped
        return opened.title if is_compiled else opened.title.replace(" and compiled", ""), run, worked

    title, run, worked = watched(work, stop)
    from bellmark.views.runs import run_json, run_report

    if saver:
        saver.save(run)
    output.deliver(
        run,
        lambda width: run_report(run, title=title, seed=seed, explanations=worked, width=width),
        partial(run_json, run, seed=seed, **{"explanations": worked} if explain else {}),
        {"record": lambda path: bm.save(run.log, path)},
        title=f"{run.agent.name} on {title}",
    )
    if output.as_json and not run.saw_reward:
        say("No reward was ever seen.")
    if run.interrupted:
        raise Exit(INTERRUPTED)


def _check_unchanged(run: bm.Run, agent: str | None, **given: float | None) -> None:
    if agent and agent_class(agent).name != run.agent.name:
        raise BellmarkError(f"This run was learned by {run.agent.name}. Leave out --agent.")
    for name, value in given.items():
        if value not in (None, kept := getattr(run, name)):
            raise BellmarkError(f"A resumed run keeps its {flag_of(name)}, {kept}. Leave it out.")


def _train(
    learner: bm.Learner,
    budget: Budget,
    explain: int,
    progress: Progress,
    stop: StopFlag,
    saver: bm.Checkpoint | None,
    log: Any,
) -> tuple[bm.Run, list[bm.Update]]:
    """Take the first `explain` steps one by one, and the rest at full speed. A `log` is replayed whole."""
    steps_before, episodes_before, begun = learner.steps, learner.episodes, time.perf_counter()

    def left() -> tuple[int | None, int | None]:
        steps, episodes = learner.steps - steps_before, learner.episodes - episodes_before
        return budget.steps and budget.steps - steps, budget.episodes and budget.episodes - episodes

    def on_progress(_: bm.Learner) -> bool:
        stop.armed = True
        goal = "" if budget.steps is None or log else f" of {steps_before + budget.steps:,}"
        recent, speed = learner.recent_return, (learner.steps - steps_before) / (time.perf_counter() - begun)
        earned = "" if recent is None else f", recent return {recent:.4g}"
        progress(f"step {learner.steps:,}{goal}, {learner.episodes:,} episodes{earned}, {speed:,.0f} steps/s", math.inf)
        if saver:
            saver(learner)
        return stop.requested

    if log:
        learner.replay(log, progress=on_progress)
        return learner.result(), []
    updates: list[bm.Update] = []
    while len(updates) < explain and 0 not in left() and not stop.requested:
        updates.append(learner.step())
        on_progress(learner)
    steps, episodes = (0, None) if stop.requested else left()
    return learner.run(steps, episodes=episodes, until_stable=budget.until_stable, progress=on_progress), updates
