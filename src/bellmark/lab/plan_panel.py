"""The answer to a request about planning: a stage of an iteration, or the optimum, and one state's backup."""

from dataclasses import replace
from typing import Any

import numpy as np

from bellmark._util.arrays import Indices
from bellmark.lab.jobs import check_cancelled
from bellmark.lab.lab_problem import LabProblem
from bellmark.lab.packing import written
from bellmark.lab.page_layout import NOWHERE
from bellmark.lab.requests import Method, PlanRequest
from bellmark.model.mdp import MDP
from bellmark.planning.walkthroughs import PolicyIteration, Stage, ValueIteration, distance
from bellmark.views.formats import bound, label
from bellmark.views.worked_backups import look_ahead

METHODS: dict[Method, type[ValueIteration | PolicyIteration]] = {
    "value-iteration": ValueIteration,
    "policy-iteration": PolicyIteration,
}
MOST_BRANCHES = 8
MOST_ACTIONS = 12


class PlanPanel:
    def __init__(self, problem: LabProblem) -> None:
        self.problem = problem
        self._methods = {name: method(problem.mdp) for name, method in METHODS.items()} if problem.mdp else {}

    def answer(self, request: PlanRequest) -> dict[str, Any]:
        problem, layout, method = self.problem, self.problem.layout, self._methods.get(request.method)
        optimum, focus = problem.optimum, problem.focus(request.focus)
        if optimum is None:
            board: dict[str, Any] = {"title": "Too large to solve"}
            board["note"] = "Go to Learn, and choose an agent with features"
            return problem.describe(focus) | {"step": 0, "last": True, "boards": [board], "charts": []}
        stage = Stage.of(optimum) if method is None else method.stage(request.step, check_cancelled)
        states, exits = layout.states(focus), layout.exits
        if stage.switched is not None:
            switched = stage.switched.copy()
            switched[exits] = False  # every action does the same there, so to settle on one is no change
            stage = replace(stage, switched=switched)
        board = layout.at_places(states, values=stage.values, q=stage.q, policy=stage.policy, switched=stage.switched)
        board["title"], board["note"] = _caption(stage, request.method)
        board["facts"] = {"Value of the start": written(optimum.mdp.at_start(stage.values))}
        frame = problem.describe(focus) | {"step": stage.step, "last": stage.last, "boards": [board], "charts": []}
        if method is None:
            board["facts"]["Proven error"] = f"≤ {bound(optimum.error_bound)}"
        else:
            board["facts"]["Furthest from V*"] = written(distance(stage.values, optimum.values), 4)
            frame["charts"] = [_progress_chart(method, stage.step, exits)]
        if request.place is not None and request.place < len(states) and states[request.place] != NOWHERE:
            frame["backup"] = _backup(optimum.mdp, stage, int(states[request.place]))
        return frame


def _caption(stage: Stage, method: str) -> tuple[str, str]:
    number = (stage.step + 1) // 2
    match stage.kind:
        case "optimum":
            return "The optimum", "V* and every best action"
        case "sweep":
            steps = f"{stage.step:,} step{'s' * (stage.step > 1)}"
            return f"Sweep {stage.step:,}", "Converged" if stage.last else f"The values with {steps} left"
        case "evaluation":
            return f"Round {number}: evaluate", "The policy's values"
        case "improvement":
            count = int(np.count_nonzero(np.asarray(stage.switched)))
            change = "1 action changes" if count == 1 else f"{count:,} actions change"
            return f"Round {number}: improve", "No change: converged" if stage.last else change
    if method == "value-iteration":
        return "Sweep 0", "Every value starts at 0"
    return "Round 0", "The first policy takes every action equally often"


def _progress_chart(method: ValueIteration | PolicyIteration, step: int, exits: Indices) -> dict[str, Any]:
    sweeps = isinstance(method, ValueIteration)
    changes = np.array(method.changes[: step if sweeps else step // 2], np.float64)
    if not sweeps:
        changes[:1] -= len(exits)
    return {
        "title": "Largest change in a sweep" if sweeps else "States that changed their action",
        "x": "sweep" if sweeps else "round",
        "logY": sweeps,
        "series": [{"x": np.arange(1, len(changes) + 1), "y": changes}],
    }


def _backup(mdp: MDP, stage: Stage, state: int) -> dict[str, Any]:
    """The best actions are the ones to keep where there are too many to list."""
    branches = {} if stage.ahead is None else look_ahead(mdp, state, stage.ahead)
    listed = sorted(sorted(branches, key=lambda action: -mdp.to_user_sign(stage.q[state, action]))[:MOST_ACTIONS])
    return {
        "kind": stage.kind,
        "step": stage.step,
        "state": label(mdp.states[state]),
        "terminal": mdp.terminal[state],
        "value": written(stage.values[state]),
        "chosen": [label(mdp.actions[action]) for action in np.flatnonzero(stage.policy[state])],
        "unlisted": len(branches) - len(listed),
        "actions": [
            {
                "name": label(mdp.actions[action]),
                "q": written(stage.q[state, action]),
                "chosen": stage.policy[state, action],
                "branches": [(each.next_state, each.share.text) for each in branches[action][:MOST_BRANCHES]],
                "unlisted": len(branches[action][MOST_BRANCHES:]),
            }
            for action in listed
        ],
    }
