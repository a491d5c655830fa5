"""Results that have stages: V^k sweep by sweep, and a horizon's policy step by step."""

from rich.console import Group, RenderableType

from bellmark._util.arrays import Floats
from bellmark.model.action_sets import ActionSets
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy
from bellmark.planning.results import Solution, Values
from bellmark.views.formats import abridged, line, numbers
from bellmark.views.grids import grid_view
from bellmark.views.state_tables import action_texts, mixture, shown_states, state_table, value_word

_TIED = " *"


def shown_actions(result: Values) -> ActionSets:
    """All that tie for best, or those that a given policy may take."""
    return result.best_sets if isinstance(result, Solution) else result.policy.support


def sweeps_view(
    mdp: MDP, history: Floats, shown: ActionSets | None, *, policy: Policy | None = None, width: int = 120
) -> RenderableType:
    """A grid or a column for each V^k. `shown` and `policy` belong to the last."""
    last = len(history) - 1
    sweeps = abridged(range(last + 1), 8, 2)
    states = shown_states(mdp)
    grids, columns = {}, {}
    for sweep in sweeps:
        if sweep is None:
            columns["…"] = ["…"] * len(states)
            continue
        arrows = shown if sweep == last else None
        grids[f"V^{sweep}"] = grid_view(mdp, history[sweep], arrows, policy=policy, width=width)
        columns[f"V^{sweep}"] = numbers(history[sweep, states].tolist(), 4)
    if shown is not None:
        columns["action"] = action_texts(mdp, states, shown, policy)
    return _either(grids, state_table(mdp, states, {}, columns), "sweeps" if None in sweeps else None)


def horizon_view(result: Values, *, width: int = 120) -> RenderableType:
    """A grid or a column for each step's policy. The first step is 0."""
    mdp, horizon = result.mdp, result.iterations
    steps = abridged(range(horizon), 3, 4)
    states = shown_states(mdp)
    grids, columns = {}, {}
    for step in steps:
        if step is None:
            columns["…"] = ["…"] * len(states)
            continue
        stage = result.at_step(step)
        title = f"Step {step} ({horizon - step} left)"
        grids[title] = grid_view(mdp, stage.values, shown_actions(stage), policy=stage.policy, width=width)
        columns[f"step {step}"] = _actions(stage, states)
    values = {f"{value_word(mdp)} at step 0": numbers(result.values[states].tolist(), error=result.error_bound)}
    table = state_table(mdp, states, columns, values)
    if any(text.endswith(_TIED) for column in columns.values() for text in column):
        table = Group(table, line(f"{_TIED.strip()} Other actions tie with this one. --json lists them.", "dim"))
    return _either(grids, table, "steps" if None in steps else None)


def _actions(stage: Values, states: list[int]) -> list[str]:
    """With a column per step there is no room to list ties, so they are only marked."""
    policy, shown = stage.policy, shown_actions(stage)
    return [
        (mixture(policy, state, 3) or "(terminal)") + _TIED * (len(shown[state]) > len(policy.support[state]))
        for state in states
    ]


def _either(grids: dict[str, RenderableType | None], table: RenderableType, left_out: str | None) -> RenderableType:
    """The grids under their titles if all of them could be drawn, and otherwise the table."""
    drawn = [Group(line(title, "bold"), grid) for title, grid in grids.items() if grid is not None]
    remark = [line(f"Some {left_out} are left out. --json gives them all.", "dim")] if left_out else []
    return Group(*(drawn if len(drawn) == len(grids) else [table]), *remark)
