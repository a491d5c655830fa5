"""Finding states so far from a goal that their values no longer point the way."""

import numpy as np

from bellmark._jit.compile import kernel, signed
from bellmark._util.arrays import EPS, Flags, Floats, Indices
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range


def has_plateau(search: Iterate) -> bool:
    """Whether actions tie in a flat state: one that is worth just its reward repeated, as if there were no goal."""
    problem, leak = search.problem, 1 - search.problem.gamma
    noise = 4 * search.residual_radius + 32 * EPS * search.scale
    flat = np.zeros(problem.size, np.bool_)
    margins = (search.residual_midpoint, noise + leak * search.tol, noise / (leak or 1))
    tied = _mark_flat(problem, search.values, search.choice, search.ceiling, *margins, flat)
    # An enclosed pocket is flat too, but has no goal to be led to.
    return tied and _has_way_out(problem, flat)


@kernel
def _mark_flat(
    problem: SparseMDP,
    values: Floats,
    choice: Indices,
    ceiling: Floats,
    centre: float,
    margin: float,
    doubt: float,
    flat: Flags,
) -> bool:
    tied = False
    for state in range(len(flat)):
        chosen = choice[state]
        if chosen != NONE and abs((1 - problem.gamma) * values[state] + centre - problem.reward[chosen]) <= margin:
            flat[state] = True
            for pair in row_range(problem.first_pair, state):
                tied |= signed(pair) != chosen and ceiling[pair] >= ceiling[chosen] - doubt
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
