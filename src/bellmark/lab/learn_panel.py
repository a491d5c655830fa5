"""The answer to a question about learning: each agent beside the optimum, its last update, and its curves."""

from typing import Any

import numpy as np

from bellmark.errors import BellmarkError
from bellmark.lab.charts import gap_chart, return_chart
from bellmark.lab.comparison import Comparison, Runner
from bellmark.lab.lab_problem import LabProblem
from bellmark.lab.packing import written
from bellmark.lab.page_layout import ChaseLayout
from bellmark.lab.requests import AgentSetup, LearnRequest
from bellmark.planning.results import near_best
from bellmark.runs.run import Run
from bellmark.views.explanations import typeset


def apply_command(race: Comparison, subject: LabProblem, question: LearnRequest) -> None:
    actions = subject.scene.ordered(subject.problem.actions)
    if question.command == "steps" and question.action is not None:
        if question.action >= len(actions):
            raise BellmarkError(f"The action is number {question.action}. Give one below {len(actions)}.")
        race.steer(actions[question.action])
    elif question.command == "steps":
        race.steps(question.steps)
    elif question.command == "episode":
        race.episode()
    elif question.command == "burst":
        race.burst()


def answer(race: Comparison, subject: LabProblem, question: LearnRequest) -> dict[str, Any]:
    scene, optimum = subject.scene, subject.optimum
    runs = [runner.result() for runner in race.runners]
    foci = [runner.learner.state if scene.follows_agent else subject.focus(question.focus) for runner in race.runners]
    frame: dict[str, Any] = subject.describe(foci[0]) | {
        "step": runs[0].steps,
        "boards": [_board(subject, *each) for each in zip(race.runners, runs, foci, strict=True)],
        "charts": [return_chart(runs)],
    }
    for board, note in zip(frame["boards"], _differences(question.agents), strict=True):
        board["note"] = note
    if optimum:
        best = scene.at_places(scene.states(foci[0]), values=optimum.values, q=optimum.q, policy=optimum.best)
        frame["optimum"] = best | {
            "title": "The optimum",
            "facts": {"Value of the start": written(optimum.start_value)},
        }
        frame["optimum"]["token"] = f"{subject.token} {foci[0]}"  # while it stays the same, so does the picture
        frame["charts"].append(gap_chart(runs, [runner.glimpses for runner in race.runners]))
    elif learned := [np.nanmax(np.abs(board["values"])) for board in frame["boards"] if "values" in board]:
        frame["scale"] = np.ceil(max(*learned, 1.0))
    return frame


def _differences(agents: list[AgentSetup]) -> list[str]:
    """What sets two agents of one name apart."""
    if len(agents) == 1 or agents[0].name != agents[1].name:
        return [""] * len(agents)
    first, second = (agent.settings | (agent.settings.get("exploration") or {}) for agent in agents)
    names = [name for name in first | second if name != "exploration" and first.get(name) != second.get(name)]
    return [", ".join(f"{name} {own[name]!s:.30}" for name in names if name in own) for own in (first, second)]


def _board(subject: LabProblem, runner: Runner, run: Run, focus: Any) -> dict[str, Any]:
    scene = subject.scene
    trail = [update.state for update in runner.trail] + [update.next_state for update in runner.trail[-1:]]
    facts = {"Steps": f"{run.steps:,}", "Episodes": f"{run.episodes:,}"}
    facts |= {name: written(score, 4) for name, score in (("Gap", run.gap), ("Error", run.error)) if score is not None}
    board = {
        "agent": run.agent.name,
        "title": run.agent.name,
        "facts": facts,
        "scene": scene.describe(focus) if scene.follows_agent else None,
        "position": scene.place(runner.learner.state, focus),
        "trail": [scene.place(state, focus) for state in trail],
        "story": typeset(runner.trail[-1]) if runner.trail else None,
    }
    if isinstance(run.features, tuple):
        board["weights"] = {"names": list(run.weights), "values": np.array(list(run.weights.values()))}
        if isinstance(scene, ChaseLayout) and subject.optimum is None:
            board |= _unlisted(scene, run, focus)
    if subject.optimum is None:
        return board
    q, wrong, visits = None, None, run.visits.sum(axis=1)
    if not run.agent.learns_v:
        q, wrong = run.q, subject.optimum.mistakes(run)
        facts["Not optimal"] = f"{np.count_nonzero(wrong):,}"
    return board | scene.at_places(
        scene.states(focus), values=run.values, q=q, policy=run.best, wrong=wrong, visits=visits
    )


def _unlisted(scene: ChaseLayout, run: Run, focus: Any) -> dict[str, Any]:
    """Where states cannot be listed, weights still give a value to each that is in view."""
    rows, situations = scene.situations(focus)
    q, _ = run.preferences(situations)
    return scene.at_places(rows, values=q.max(axis=1), q=q, policy=near_best(q, 0.0))
