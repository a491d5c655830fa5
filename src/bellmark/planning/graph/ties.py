"""Finding states so far from a goal that their values no longer point the way."""

import numpy as np

from bellmark._jit.compile import in_parallel, kernel, signed
from bellmark._util.arrays import EPS, Flags, Floats, Indices
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.residuals import compute_advantage
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range


def has_plateau(iterate: Iterate) -> bool:
    """Whether actions tie in a flat state: one that is worth just its reward repeated, as if there were no goal."""
    problem, one_minus_gamma = iterate.problem, 1 - iterate.problem.gamma
    error = 4 * iterate.residual_radius + 32 * EPS * iterate.scale
    flat = np.zeros(problem.size, np.bool_)
    margins = (iterate.residual_midpoint, error + one_minus_gamma * iterate.tol, error / (one_minus_gamma or 1))
    tied = _mark_flat(problem, iterate.values, iterate.choice, iterate.advantage_upper, margins, flat)
    # An enclosed pocket is flat too, but has no goal to be led to.
    return tied and _has_way_out(problem, flat)


def near_best_pairs(iterate: Iterate, slack: float) -> Flags:
    """The chosen pairs, and those that are surely within `slack` of them."""
    problem, tied = iterate.problem, np.empty(len(iterate.problem.reward), np.bool_)
    least = np.maximum(iterate.residual, iterate.residual_midpoint - iterate.residual_radius) - slack
    in_parallel(_mark_tied, problem.parts(), problem, iterate.values, iterate.choice, least, tied)
    return tied


@kernel
def _mark_tied(
    problem: SparseMDP, values: Floats, choice: Indices, least: Floats, tied: Flags, begin: int, end: int
) -> None:
    for state in range(begin, end):
        for pair in row_range(problem.first_pair, state):
            tied[pair] = signed(pair) == choice[state]
            if not tied[pair] and problem.reward[pair] > -np.inf:
                advantage, error = compute_advantage(problem, values, pair, values[state])
                tied[pair] = advantage - error >= least[state]


@kernel
def _mark_flat(
    problem: SparseMDP, values: Floats, choice: Indices, upper: Floats, margins: tuple[float, ...], flat: Flags
) -> bool:
    tied, (midpoint, margin, tie_width) = False, margins
    for state in range(len(flat)):
        chosen = choice[state]
        if chosen != NONE and abs((1 - problem.gamma) * values[state] + midpoint - problem.reward[chosen]) <= margin:
            flat[state] = True
            for pair in row_range(problem.first_pair, state):
                tied |= signed(pair) != chosen and upper[pair] >= upper[chosen] - tie_width
    return tied


@kernel
def _has_way_out(problem: SparseMDP, members: Flags) -> bool:
    for state in range(len(members)):
        if members[state]:
            for pair in row_range(problem.first_pair, state):
                for outcome in row_range(problem.first_outcome, pair):
                    if problem.successor[outcome] >= len(members) or not members[problem.successor[outcome]]:
                        return True
    return False
