"""The panels of a model, a solution and an exact evaluation."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bellmark._util.arrays import Floats
from bellmark.envs.scenes import scene
from bellmark.errors import BellmarkError
from bellmark.model.action_sets import ActionSets
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy
from bellmark.model.policy_forms import as_policy
from bellmark.model.simulator import Simulator
from bellmark.planning.results import Solution, Values
from bellmark.views.board_layout import board_layout
from bellmark.views.figures.board_panels import SIDE_WITH_TRIANGLES, board_panels, map_panel, move_panel, value_panel
from bellmark.views.figures.states import MOST_ROWS, action_dots, action_map, label_axis, row_panel, rows, state_panels
from bellmark.views.figures.style import BLUE, COLOURS, Panel, Panels, colour_bar, paint, shading
from bellmark.views.stages import shown_actions
from bellmark.views.state_tables import value_word

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_STEPS, _MOST_STATES = 200, 400  # of a horizon's picture; beyond them it is drawn from an even sample


def value_panels(
    space: Any, values: Floats, shown: ActionSets | None, policy: Policy, q: Floats | None, stage: str = ""
) -> Panels:
    """Values, the `shown` actions of a policy, and Q-values per pair, on the board if there is one."""
    shows_q = q is not None and len(space.actions) <= len(COLOURS)
    table = space.action_sets.table(space.to_user_sign(q), np.nan) if shows_q else None
    if layout := board_layout(space):
        return board_panels(layout, values, None if shown is None else _arrows(shown, policy), table, stage)
    return state_panels(space, values, shown, policy, table, stage)


def _arrows(shown: ActionSets, policy: Policy) -> Floats:
    """Each action's probability beside that of its state's likeliest. Ties are all alike."""
    weights = policy.probability if policy.is_stochastic else np.ones(len(shown.action))
    return shown.table(weights / shown.greatest(weights)[shown.state], 0.0)  # type: ignore[no-any-return]


def model_panels(mdp: MDP) -> Panels:
    layout = board_layout(mdp)
    if layout and mdp.board:
        return {"map": map_panel(layout)}
    shown = np.array(_spread(len(mdp.states), len(mdp.states) if layout else _MOST_STATES))
    amounts = mdp.action_sets.table(mdp.to_user_sign(mdp.dynamics.reward), np.nan, shown)
    title = f"Expected {'cost' if mdp.costs else 'reward'} of each action"
    if layout and max(layout.board.walls.shape) <= SIDE_WITH_TRIANGLES:
        return {"map": map_panel(layout), "rewards": move_panel(layout, amounts, None, title)}
    if len(mdp.states) <= MOST_ROWS and len(mdp.actions) <= len(COLOURS):
        dots = partial(action_dots, states=mdp.states, actions=mdp.actions, q=amounts, title=title)
        return {"rewards": row_panel(dots, len(mdp.states))}

    def draw(axes: Axes) -> None:
        shades = shading(amounts, mdp.costs)
        down, across = _spread(len(shown), _MOST_STATES), _spread(len(mdp.actions), _MOST_STATES)
        axes.imshow(paint(shades, amounts[np.ix_(down, across)]), aspect="auto", interpolation="nearest")
        rows(axes, [mdp.states[state] for state in shown[down]], title)
        label_axis(axes.xaxis, [mdp.actions[action] for action in across], 8)
        axes.set(xlabel="action", ylabel="state")
        axes.grid(False)
        colour_bar(axes, shades)

    return (game_panels(mdp.simulator) if mdp.simulator and scene(mdp) else {}) | {"rewards": Panel(draw, 6, 5)}


def game_panels(game: Simulator) -> Panels:
    if (drawn := scene(game)) is None:
        raise BellmarkError("This simulator has no picture. Plot its to_mdp(), or a run on it.")

    def draw(axes: Axes) -> None:
        axes.imshow(drawn.picture(game.rules.opening.tolist()))  # type: ignore[attr-defined]
        axes.set_title("The mouse (disc), cats (triangles) and cheese")
        axes.set_axis_off()

    return {"map": Panel(draw, 6, 5)}


def result_panels(result: Values, policy: Any = None) -> Panels:
    """`policy` is drawn in place of the result's own."""
    mdp, drawn = result.mdp, result.policy if policy is None else as_policy(result.mdp, policy)
    shown = shown_actions(result) if policy is None else drawn.support
    unswept = policy is None and isinstance(result, Solution) and result.sweeps == 0
    stage = "" if result.history is None else str(result.iterations).translate(_RAISED)
    panels = value_panels(mdp, result.values, None if unswept else shown, drawn, result.pair_values, stage)
    if result.horizon:
        return panels | (_horizon_panels(result) if result.policy.horizon else {})
    if result.history is not None and len(result.history) > 1:
        panels["start"] = Panel(partial(_start_by_sweep, mdp=mdp, history=result.history), height=3)
        panels["convergence"] = Panel(partial(_changes, history=result.history), height=3)
    return panels


def _spread(count: int, most: int) -> list[int]:
    """All of range(count), or `most` of them, evenly spaced."""
    return list(map(int, np.unique(np.linspace(0, count - 1, min(count, most)).round())))


def _horizon_panels(result: Values) -> Panels:
    mdp, horizon, policy = result.mdp, result.iterations, result.policy
    if mdp.board and (layout := board_layout(mdp)):
        panels = Panels()
        for step in _spread(horizon, 3)[1:]:
            stage, title = result.at_step(step), f"Step {step} ({horizon - step} left)"
            arrows = _arrows(shown_actions(stage), stage.policy)
            panels[f"step {step}"] = value_panel(layout, stage.values, arrows, title)
        return panels

    def draw(axes: Axes) -> None:
        states = _spread(len(mdp.states), _MOST_STATES)
        rules = map(policy.at_step, _spread(horizon, _MOST_STEPS))
        columns, draws = zip(*((rule.choices[states], rule.is_stochastic) for rule in rules), strict=True)
        choices, what = np.array(columns).T, "Likeliest action" if any(draws) else "Policy"
        action_map(axes, choices, mdp.actions, extent=(-0.5, horizon - 0.5, len(states) - 0.5, -0.5))
        rows(axes, [mdp.states[state] for state in states], f"{what} at each step")
        _whole_steps(axes, "step")
        axes.grid(False)

    return {"steps": row_panel(draw, min(len(mdp.states), MOST_ROWS if len(mdp.states) <= MOST_ROWS else 10))}


def _whole_steps(axes: Axes, name: str) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.set_xlabel(name)
    axes.grid()


def _start_by_sweep(axes: Axes, *, mdp: MDP, history: Floats) -> None:
    axes.plot(history @ mdp.start_probabilities, ".-" if len(history) < 60 else "-", color=BLUE)
    axes.set_title(f"{value_word(mdp).capitalize()} of the start")
    _whole_steps(axes, "sweep")


def _changes(axes: Axes, *, history: Floats) -> None:
    changes = np.abs(np.diff(history, axis=0)).max(axis=1)
    axes.plot(np.arange(1, len(history)), changes, ".-" if len(history) < 60 else "-", color=BLUE)
    if changes.any() and changes.max() > 20 * changes[changes > 0].min():
        axes.set_yscale("log")
    else:
        axes.set_ylim(bottom=0)
    axes.set_title("Convergence: the largest change in any state")
    _whole_steps(axes, "sweep")
