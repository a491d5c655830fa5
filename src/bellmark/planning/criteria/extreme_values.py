"""The states whose value the graph alone decides, where only endings pay: a goal's chance is then 0 or 1.

These are the precomputations of probabilistic model checking (Baier and Katoen, 2008, section 10.6.1).
"""

from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import EPS, Flags, Floats, Indices, flags_at
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.core.structure import Structure
from bellmark.planning.graph.attractor import descend
from bellmark.planning.graph.incoming import incoming, prune, steps_to
from bellmark.planning.graph.reachability import almost_sure_reach


class Extremes(NamedTuple):
    known: Flags
    values: Floats  # padded
    choice: Indices
    error: float


def extreme_values(structure: Structure) -> Extremes | None:
    """The states that can make sure of the best ending, and those that can do no better than the worst, if any."""
    problem, endings = structure.problem, structure.endings[0]
    with np.errstate(over="ignore"):
        worth, error = _ending_worths(problem, structure.endings)
    if not error <= 1e-10 * np.abs(worth).max(initial=0.0) < np.inf:
        return None
    size, every_pair = problem.size, np.ones(len(problem.reward), np.bool_)
    graph, values, choice = incoming(problem, every_pair), problem.padded(), np.full(size, NONE)
    best, worst = float(worth.max(initial=0.0)), float(worth.min(initial=0.0))  # never to end is worth 0
    none, acting = np.zeros(size, np.bool_), problem.acting()
    free = problem.reward == 0
    idle = prune(problem, graph, free, none, none) if worst < 0 else none

    if best > 0:
        allowed = ~flags_at(endings[worth < best - error], len(free))
        steps = almost_sure_reach(problem, graph, allowed, endings, none)
        top = steps > 0
    else:
        top, allowed = idle, free & (worst < 0)
        steps = steps_to(graph, allowed, problem.owners_of(endings, allowed))
    descend(problem, allowed, steps, choice)
    values[:size][top] = best

    hopeful = top | idle | flags_at(problem.owners(endings[worth > worst + error]), size)
    hopeless = acting & (steps_to(graph, every_pair, hopeful) == 0)
    if hopeless.any():
        allowed = problem.pairs_of(hopeless)
        descend(problem, allowed, steps_to(graph, allowed, problem.owners_of(endings, allowed)), choice)
        values[:size][hopeless] = worst
    return Extremes(known, values, choice, 2 * error) if (known := top | hopeless).any() else None


def _ending_worths(problem: SparseMDP, endings: tuple[Indices, Floats]) -> tuple[Floats, float]:
    """What each pair that can end earns per ending, and a bound on the error: infinite if others pay or cost too."""
    (pairs, chances), noise = endings, problem.reward_error
    if any(np.count_nonzero(each) > np.count_nonzero(each[pairs]) for each in (problem.reward, noise) if len(each)):
        return np.empty(0), np.inf
    worth = problem.reward[pairs] / chances
    rounding = (problem.first_outcome[pairs + 1] - problem.first_outcome[pairs] + 8.0) * EPS * np.abs(worth)
    return worth, float(np.max(rounding + (1.01 * noise[pairs] / chances if len(noise) else 0.0), initial=0.0))
