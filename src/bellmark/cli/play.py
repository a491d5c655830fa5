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
from bellmark.files.resolve import open_run
from bellmark.problem_names import NamedProblem

if TYPE_CHECKING:
    from bellmark.data.transitions import Transition
    from bellmark.rollouts.runner import RolloutRunner

_SOURCE = f"{options.PROBLEM} Its optimal policy is played. Or a saved run, whose greedy policy is."


def play(
    source: Annotated[str, Argument(metavar="PROBLEM|RUN", help=_SOURCE)],
    *,
    on: Annotated[str | None, Option(metavar="PROBLEM", help="Play the run on another problem.")] = None,
    steer: Annotated[bool, Option("--steer", help="Steer yourself, with the arrow keys or w a s d.")] = False,
    fps: Annotated[float, options.number("Steps a second in a terminal; 0 skips the animation. Default 8.")] = 8,
    episodes: Annotated[int | None, options.count("Play N episodes. Default 1.")] = None,
    seed: options.Seed = None,
    max_episode_steps: options.MaxEpisodeSteps = None,
    spec: options.ProblemOptions,
    output: Output,
) -> None:
    """Watch a policy play, step by step, or steer yourself."""
    output.check(source, on)
    count, seed = whole_number("episodes", 1 if episodes is None else episodes, least=1), options.chosen_seed(seed)
    if not (fps == 0 or fps >= 0.01):
        raise BellmarkError(f"--fps is {fps:g}. Give steps a second, such as 8, or 0 for no animation.")

    def prepare(progress: Progress) -> tuple[NamedProblem, str, RolloutRunner]:
        from bellmark.rollouts.actors import Actor
        from bellmark.rollouts.runner import RolloutRunner

        saved = open_run(source) if on else bm.load(source) if source.lower().endswith(".npz") else None
        run, limit = saved if isinstance(saved, bm.Run) else None, max_episode_steps
        if run and not on:
            opened = spec.of_run(run, source, limit)
            limit = run.max_episode_steps if limit is None else limit
        else:
            opened = spec.open(on or source, limit)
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
            command = f"bellmark learn {source} --out run.npz"
            raise BellmarkError(f"{source} has no table to solve. Play a run of it, from: {command}")
        return opened, f"{who} on {opened.title}", RolloutRunner(opened.problem, policy, seed, limit)

    opened, title, runner = watched(prepare)
    from bellmark.rollouts.trajectories import Trajectories
    from bellmark.views.trajectories import trajectories_json, trajectories_report

    with opened:
        steps = _play(runner, count, fps, steer, shown=sys.stdout.isatty() and not output.as_json)
        played = Trajectories(steps, runner.mdp, runner.simulator if runner.is_builtin else None)
    if not played.episodes:
        say("No step was taken.")
        return
    report = partial(trajectories_report, played, title=title, seed=seed)
    to_json = partial(trajectories_json, played, seed=seed)
    output.deliver(played, lambda width: report(width=width), to_json, title=title)


def _play(runner: RolloutRunner, count: int, fps: float, steer: bool, shown: bool) -> list[list[Transition]]:
    from bellmark.cli.animation import HELP, Stopped, animate, keys_at_once

    scene, episodes = getattr(runner.env.unwrapped, "scene", None), dict[int, list["Transition"]]()
    if steer and scene is None:
        raise BellmarkError("--steer needs a board: a map, a maze or cat and mouse.")

    def quickly(progress: Progress) -> None:
        for episode in range(count):
            for transition in runner.episode():
                episodes.setdefault(episode, []).append(transition)
            progress(f"episode {episode + 1:,} of {count:,}", math.inf)

    with suppress(Stopped), keys_at_once() if steer else nullcontext():
        if scene and shown and (fps or steer):
            pause, hint = (0, HELP) if steer else (1 / fps, "Ctrl-C stops.")
            for episode, transition in animate(runner, scene, count, pause, hint):
                episodes.setdefault(episode, []).append(transition)
        elif steer:  # keys are awaited on this thread, where Ctrl-C can reach
            quickly(lambda *_: None)
        else:
            watched(quickly)
    return list(episodes.values())
