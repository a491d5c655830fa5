"""The answer to a request about learning: each agent beside the optimum, its last update, and its curves."""

from typing import Any

import numpy as np

from bellmark.errors import BellmarkError
from bellmark.lab.charts import gap_chart, return_chart
from bellmark.lab.comparison import Comparison, LabLearner
from bellmark.lab.lab_problem import LabProblem
from bellmark.lab.packing import written
from bellmark.lab.page_layout import ChaseLayout
from bellmark.lab.requests import AgentSetup, LearnRequest
from bellmark.planning.results import near_best
from bellmark.runs.run import Run
from bellmark.views.explanations import typeset


def apply_command(comparison: Comparison, problem: LabProblem, request: LearnRequest) -> None:
    actions = problem.layout.ordered(problem.source.actions)
    if request.command == "steps" and request.action is not None:
        if request.action >= len(actions):
            raise BellmarkError(f"The action is number {request.action}. Give one below {len(actions)}.")
        comparison.steer(actions[request.action])
    elif request.command == "steps":
        comparison.steps(request.steps)
    elif request.command == "episode":
        comparison.episode()
    elif request.command == "burst":
        comparison.burst()


def answer(comparison: Comparison, problem: LabProblem, request: LearnRequest) -> dict[str, Any]:
    layout, optimum, members = problem.layout, problem.optimum, comparison.members
    runs, notes = [member.result() for member in members], _differences(request.agents)
    foci = [member.learner.state if layout.follows_agent else problem.focus(request.focus) for member in members]
    frame: dict[str, Any] = problem.describe(foci[0]) | {
        "step": runs[0].steps,
        "boards": [_board(problem, *each) for each in zip(members, runs, foci, notes, strict=True)],
        "charts": [return_chart(runs)],
    }
    if optimum:
        best = layout.at_places(layout.states(foci[0]), values=optimum.values, q=optimum.q, policy=optimum.best)
        best |= {"title": "The optimum", "facts": {"Value of the start": written(optimum.start_value)}}
        frame["optimum"] = best | {"token": f"{problem.token} {foci[0]}"}  # while it stays, so does the picture
        frame["charts"].append(gap_chart(runs, [member.interim_gaps for member in members]))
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


def _board(problem: LabProblem, member: LabLearner, run: Run, focus: Any, note: str) -> dict[str, Any]:
    layout = problem.layout
    trail = [update.state for update in member.trail] + [update.next_state for update in member.trail[-1:]]
    facts = {"Steps": f"{run.steps:,}", "Episodes": f"{run.episodes:,}"}
    facts |= {name: written(score, 4) for name, score in (("Gap", run.gap), ("Error", run.error)) if score is not None}
    board = {
        "agent": run.agent.name,
        "title": run.agent.name,
        "note": note,
        "facts": facts,
        "scene": layout.describe(focus) if layout.follows_agent else None,
        "position": layout.place(member.learner.state, focus),
        "trail": [layout.place(state, focus) for state in trail],
        "story": typeset(member.trail[-1]) if member.trail else None,
    }
    if isinstance(run.features, tuple):
        board["weights"] = {"names": list(run.weights), "values": np.array(list(run.weights.values()))}
        if isinstance(layout, ChaseLayout) and problem.optimum is None:
            board |= _unlisted(layout, run, focus)
    if problem.optimum is None:
        return board
    q, wrong, visits = None, None, run.visits.sum(axis=1)
    if not run.agent.learns_v:
        q, wrong = run.q, problem.optimum.mistakes(run)
        facts["Not optimal"] = f"{np.count_nonzero(wrong):,}"
    states = layout.states(focus)
    return board | layout.at_places(states, values=run.values, q=q, policy=run.best, wrong=wrong, visits=visits)


def _unlisted(layout: ChaseLayout, run: Run, focus: Any) -> dict[str, Any]:
    """Where states cannot be listed, weights still give a value to each that is in view."""
    rows, situations = layout.situations(focus)
    q, _ = run.preferences(situations)
    return layout.at_places(rows, values=q.max(axis=1), q=q, policy=near_best(q, 0.0))
