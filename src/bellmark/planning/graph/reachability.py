"""Almost-sure reachability: the states from which some policy reaches a goal with probability 1."""

from itertools import count

import numpy as np

from bellmark._jit.compile import inline, kernel, signed
from bellmark._util.arrays import Flags, Indices, flags_at
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range
from bellmark.planning.graph.end_components import end_components
from bellmark.planning.graph.incoming import Incoming, incoming, prune, steps_to
from bellmark.planning.graph.quotient import collapse
from bellmark.planning.graph.scc import Components, is_inside

_ROUNDS_BEFORE_MERGING = 8


def almost_sure_reach(problem: SparseMDP, graph: Incoming, allowed: Flags, endings: Indices, goals: Flags) -> Indices:
    """Find the states from which `allowed` pairs can make sure of ending, by the pairs `endings`, or of the `goals`.

    Only the pairs that keep to those states stay `allowed`. Returns the `steps_to` an end, which are 0 for all others.
    """
    allowed &= graph.moves
    for rounds in count(1):
        steps = steps_to(graph, allowed, goals | problem.owners_of(endings, allowed))
        if steps[problem.acting()].all():
            break
        lost, before = steps == 0, np.count_nonzero(allowed)
        if rounds == _ROUNDS_BEFORE_MERGING:
            lost |= _lost_once_merged(problem, allowed, goals)
        prune(problem, graph, allowed, lost, goals)
        if np.count_nonzero(allowed) == before:
            break
    return steps


def _lost_once_merged(problem: SparseMDP, allowed: Flags, goals: Flags) -> Flags:
    """Each round loses only one of a chain of end components. With each merged into a state, one pruning loses all."""
    merged, representative, origin, _ = collapse(problem, *end_components(problem, allowed), stops=False)
    graph, spared = incoming(merged, allowed[origin]), flags_at(representative[goals], problem.size)
    return ~prune(merged, graph, graph.moves.copy(), np.zeros_like(spared), spared)[representative]


def sure_to_end(problem: SparseMDP, goals: Flags | bool = False) -> tuple[Flags, Flags]:
    """The states from which some policy is sure to end or to reach `goals`, and the pairs that keep to them."""
    allowed, goals = problem.reward > -np.inf, np.zeros(problem.size, np.bool_) | goals
    return almost_sure_reach(problem, incoming(problem, allowed), allowed, problem.endings()[0], goals) > 0, allowed


@kernel
def has_closed_component(problem: SparseMDP, found: Components) -> bool:
    """Whether some states that have pairs can never leave their component. If none, all are sure to reach an end."""
    first = signed(0)
    while first < len(found.order):
        if not _has_way_out(problem, found, first):
            return True
        first = signed(found.end[first])
    return False


@inline
def _has_way_out(problem: SparseMDP, found: Components, first: int) -> bool:
    is_terminal = True
    for position in range(first, found.end[first]):
        for pair in row_range(problem.first_pair, found.order[position]):
            is_terminal = False
            for outcome in row_range(problem.first_outcome, pair):
                if problem.reward[pair] > -np.inf and not is_inside(found, problem.successor[outcome], first):
                    return True
    return is_terminal
