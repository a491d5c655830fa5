"""A whole result as text: what was asked, the values and policy, and what is proved."""

import math

import numpy as np
from rich.console import Group, RenderableType

from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy
from bellmark.model.spaces import Space
from bellmark.planning.results import Evaluation, Solution, Values
from bellmark.views.formats import bound, counted, label, line, listing, number
from bellmark.views.grids import grid_view
from bellmark.views.stages import horizon_view, shown_actions, sweeps_view
from bellmark.views.state_tables import policy_view, value_word


def solution_report(solution: Solution, *, title: str = "Model", width: int = 120) -> RenderableType:
    """Plain text but for the tables. No line is wrapped, so `width` decides only how much of a grid is drawn."""
    mdp, facts = solution.mdp, _facts(solution, "the optimum")
    if mdp.board is not None and (solution.best_sets.sizes[np.isnan(mdp.board.exits[~mdp.board.walls])] > 1).any():
        facts.append("Where actions tie, the policy takes the first one shown.")
    return _report(solution, title, facts, width)


def evaluation_report(evaluation: Evaluation, *, title: str = "Model", width: int = 120) -> RenderableType:
    facts, optimum = _facts(evaluation, "the policy's true " + value_word(evaluation.mdp)), evaluation.optimum
    if isinstance(optimum, Solution):
        error = 0.0 if optimum.sweeps is not None else evaluation.error_bound + optimum.error_bound
        best = "The optimum" if optimum.sweeps is None else f"The best V^{optimum.sweeps}"
        best += "" if optimum.horizon is None else f" over {counted(optimum.horizon, 'step')}"
        best += " at the start" if optimum.gain is None else " per step"
        loses, loss = "costs {} more" if evaluation.mdp.costs else "loses {}", evaluation.gap or 0.0
        verdict = loses.format(number(loss, error)) if loss > error else "matches it"
        facts.insert(1, f"{best} is {number(evaluation.optimal_start_value or 0.0, error)}: the policy {verdict}.")
    facts += drawing_remarks(evaluation.mdp, evaluation.policy)
    return _report(evaluation, title, facts, width)


def drawing_remarks(space: MDP | Space, policy: Policy) -> list[str]:
    """Arrows have no room for probabilities."""
    remark = "The policy draws among a cell's arrows, of which the likeliest is first. --json gives the probabilities."
    return [remark] if policy.is_stochastic and space.board is not None else []


def start_name(mdp: MDP) -> str:
    """The start's label, or the first few with their chances."""
    states = np.flatnonzero(mdp.start_probabilities)
    if len(states) == 1:
        return label(mdp.states[states[0]])
    names = (f"{label(mdp.states[state])} ({mdp.start_probabilities[state]:.3g})" for state in states)
    return f"drawn from {listing(names, len(states), 3)}"


def sizes(space: MDP | Space) -> str:
    if not len(space.states):  # they were never listed
        return counted(len(space.actions), "action")
    grid = "" if space.board is None else "{}×{} grid, ".format(*space.board.walls.shape)
    return f"{grid}{counted(len(space.states), 'state')}, {counted(len(space.actions), 'action')}"


def _error(result: Values) -> float:
    """How far the numbers shown may be from what they claim to be. V^k is exact, and relative values have no bound."""
    return 0.0 if result.criterion in ("sweeps", "average") else result.error_bound


def _body(result: Values, width: int) -> RenderableType:
    if result.horizon is not None:
        return horizon_view(result, width=width)
    mdp, error, policy = result.mdp, _error(result), result.policy
    shown = None if result.sweeps == 0 and isinstance(result, Solution) else shown_actions(result)
    if result.history is not None:
        return sweeps_view(mdp, result.history, shown, policy=policy, width=width)
    grid = grid_view(mdp, result.values, shown, policy=policy, error=error, width=width)
    if grid is not None:
        return grid
    table = policy_view(mdp, result.values, shown, policy=policy, error=error)
    return table if mdp.board is None else Group(line("The grid is too large to draw.", "dim"), table)


def _report(result: Values, title: str, facts: list[str], width: int) -> RenderableType:
    heading = line(f"{title}: {sizes(result.mdp)}", "bold")
    return Group(heading, line(_settings(result)), line(""), _body(result, width), line(""), *map(line, facts))


def _settings(result: Values) -> str:
    mdp = result.mdp
    amount = "cost" if mdp.costs else "reward"
    criterion = {
        "discounted": f"Discounted {amount}",
        "total": f"Total {amount}",
        "horizon": f"Horizon of {counted(result.iterations, 'step')}",
        "average": f"Average {amount} per step",
        "sweeps": counted(result.iterations, "sweep"),
    }[result.criterion]
    settings = [criterion] if result.criterion == "average" else [criterion, f"gamma {mdp.gamma:.15g}"]
    if mdp.board is not None and mdp.board.moves.size:
        settings.append("slip {:.15g}, step reward {:.15g}".format(*mdp.board.moves))
        settings += ["exits pay on entry"] * bool(mdp.terminal.any())
    method = result.method
    if result.history is None:
        method += f" ({counted(result.iterations, 'iteration')})"
    return f"{', '.join(settings)}. Method: {method}."


def _facts(result: Values, limit: str) -> list[str]:
    mdp, word, proved = result.mdp, value_word(result.mdp), bound(result.error_bound)
    start, at_start = f"Start {start_name(mdp)}", number(result.start_value, _error(result))
    if result.gain is not None:
        varies = isinstance(result, Evaluation) and np.ptp(result.gains) > 2 * result.error_bound  # type: ignore[arg-type]
        facts = [
            f"Gain: an average {'cost' if mdp.costs else 'reward'} of {number(result.gain, result.error_bound)} "
            f"per step, from {f'the start {start_name(mdp)}; other states have others' if varies else 'any start'}.",
            f"Error bound: {proved} on the gain, proven. The {word}s are relative: only differences mean anything.",
        ]
    elif result.sweeps is not None:
        distance = f"within {proved} of it" if result.error_bound < math.inf else "at an unknown distance from it"
        name, meaning = f"V^{result.sweeps}", f"the {word} with {counted(result.sweeps, 'step')} left"
        facts = [f"{start}: {name} = {at_start}", f"This is {name}, {meaning}, and not {limit}; it is {distance}."]
    else:
        proof = f"Error bound: {proved}, proven. No {word} is further than that from {limit}."
        facts = [f"{start}: {word} {at_start}", proof]
    if endless := np.count_nonzero(np.isinf(result.values)):
        facts.append(f"An infinite {word} means losing without end ({counted(int(endless), 'state')}).")
    if len(terminal := np.flatnonzero(mdp.terminal)):
        names = (label(mdp.states[state]) for state in terminal)
        names = (f"({name})" if mdp.board is not None else name for name in names)
        facts.append(f"Terminal states (no actions): {listing(names, len(terminal), 20)}")
    return facts + [f"Note: {note}" for note in result.notes]
