"""`bellmark play`."""

from __future__ import annotations

import math
import sys
from contextlib import nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import bellmark as bm
from bellmark.cli import options
from bellmark.cli.output import Output
from bellmark.cli.progress import Progress, watched
from bellmark.cli.terminal import say
from bellmark.errors import BellmarkError, whole_number
from bellmark.files.resolve import Opened, open_run

if TYPE_CHECKING:
    from bellmark.data.transitions import Transition
    from bellmark.rollouts.runner import RolloutRunner

_SUBJECT = f"{options.PROBLEM} Its optimal policy is played. Or a saved run, whose greedy policy is."


def play(
    subject: Annotated[str, Argument(metavar="PROBLEM|RUN", help=_SUBJECT)],
    *,
    on: Annotated[str | None, Option(metavar="PROBLEM", help="Play the run on another problem.")] = None,
    steer: Annotated[bool, Option("--steer", help="Steer yourself, with the arrow keys or w a s d.")] = False,
    fps: Annotated[float, options.number("Steps a second in a terminal; 0 skips the animation. Default 8.")] = 8,
    episodes: Annotated[int | None, options.count("Play N episodes. Default 1.")] = None,
    seed: options.Seed = None,
    max_episode_steps: options.MaxEpisodeSteps = None,
    terms: options.ProblemOptions,
    output: Output,
) -> None:
    """Watch a policy play, step by step, or steer yourself."""
    output.check(subject, on)
    count, seed = whole_number("episodes", 1 if episodes is None else episodes, least=1), options.chosen_seed(seed)
    if not (fps == 0 or fps >= 0.01):
        raise BellmarkError(f"--fps is {fps:g}. Give steps a second, such as 8, or 0 for no animation.")

    def prepare(progress: Progress) -> tuple[Opened, str, RolloutRunner]:
        from bellmark.rollouts.actors import Actor
        from bellmark.rollouts.runner import RolloutRunner

        saved = open_run(subject) if on else bm.load(subject) if subject.lower().endswith(".npz") else None
        run, limit = saved if isinstance(saved, bm.Run) else None, max_episode_steps
        if run and not on:
            opened = terms.of_run(run, subject, limit)
            limit = run.max_episode_steps if limit is None else limit
        else:
            opened = terms.open(on or subject, limit)
        policy: Any
        if steer:
            from bellmark.cli.animation import steered_actions

            actions = steered_actions()
            who, policy = "You", Actor(lambda *_: next(actions))
        elif run:
            who, policy = f"{'Policy' if run.is_stochastic else 'Greedy policy'} of {run.agent.name}", run
        elif isinstance(opened.problem, bm.MDP | bm.Simulator):
            who, policy = "The optimal policy", bm.solve(opened.problem, progress=progress)
        else:
            raise BellmarkError(
                f"{subject} has no table to solve. Play a run of it, from: bellmark learn {subject} --out run.npz"
            )
        return opened, f"{who} on {opened.title}", RolloutRunner(opened.problem, policy, seed, limit)

    opened, title, walker = watched(prepare)
    from bellmark.rollouts.trajectories import Trajectories
    from bellmark.views.walks import walks_json, walks_report

    with opened:
        shown = sys.stdout.isatty() and not output.as_json
        walks = Trajectories(
            _walk(walker, count, fps, steer, shown), walker.mdp, walker.simulator if walker.is_builtin else None
        )
    if not walks.episodes:
        say("No step was taken.")
        return
    report, to_json = partial(walks_report, walks, title=title, seed=seed), partial(walks_json, walks, seed=seed)
    output.deliver(walks, lambda width: report(width=width), to_json=to_json, drawing={"title": title})


def _walk(walker: RolloutRunner, count: int, fps: float, steer: bool, shown: bool) -> list[list[Transition]]:
    from bellmark.cli.animation import HELP, Stopped, animate, keys_at_once

    scene, walked = getattr(walker.env.unwrapped, "scene", None), dict[int, list["Transition"]]()
    if steer and scene is None:
        raise BellmarkError("--steer needs a board: a map, a maze or cat and mouse.")

    def quickly(progress: Progress) -> None:
        for episode in range(count):
            for frame in walker.episode():
                walked.setdefault(episode, []).append(frame)
            progress(f"episode {episode + 1:,} of {count:,}", math.inf)

    with suppress(Stopped), keys_at_once() if steer else nullcontext():
        if scene and shown and (fps or steer):
            pause, hint = (0, HELP) if steer else (1 / fps, "Ctrl-C stops.")
            for episode, frame in animate(walker, scene, count, pause, hint):
                walked.setdefault(episode, []).append(frame)
        elif steer:  # keys are awaited on this thread, where Ctrl-C can reach
            quickly(lambda *_: None)
        else:
            watched(quickly)
    return list(walked.values())
