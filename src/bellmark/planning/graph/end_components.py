"""Maximal end components: the sets of states in which an episode can go on for ever."""

import numpy as np

from bellmark._jit.compile import inline, kernel, signed
from bellmark._util.arrays import Flags, Indices
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range
from bellmark.planning.graph.incoming import Incoming, incoming, prune, prune_members
from bellmark.planning.graph.scc import Components, Search, is_inside, new_search, split_component, strong_components

_Pruning = tuple[Flags, Flags, Indices, Indices]


def end_components(
    problem: SparseMDP, allowed: Flags | bool = True, on_cycle: Flags | bool = True
) -> tuple[Indices, Flags]:
    """The largest sets of states in which `allowed` pairs can stay for ever and reach every member.

    Returns each state's component, named by its first member or NONE, and the pairs that stay inside. De Alfaro, 1997.
    Pairs that are known not to be `on_cycle` are spared the search.
    """
    size, allowed = problem.size, (problem.reward > -np.inf) & ~problem.is_ending() & allowed
    stays = np.zeros_like(allowed)
    _mark_staying(problem, allowed, stays)
    graph, component, none = incoming(problem, allowed & on_cycle), np.full(size, NONE), np.zeros(size, np.bool_)
    # A pair that stays put is always inside, and joins its state to no other.
    inside = graph.moves.copy()
    alone = problem.owners(np.flatnonzero(stays))
    component[alone] = alone
    if prune(problem, graph, inside, none, none).any():
        pruning = (none, none, np.empty(size, np.uint32), np.empty(size, np.uint32))
        _narrow(problem, graph, inside, (new_search(problem), strong_components(problem, inside)), pruning, component)
    return component, inside | stays


@kernel
def _mark_staying(problem: SparseMDP, allowed: Flags, stays: Flags) -> None:
    for state in range(len(problem.first_pair) - 1):
        for pair in row_range(problem.first_pair, state):
            if problem.successor[problem.first_outcome[pair]] == state:
                stays[pair] = allowed[pair]
                for outcome in row_range(problem.first_outcome, pair):
                    stays[pair] &= problem.successor[outcome] == state


@kernel
def _narrow(
    problem: SparseMDP,
    graph: Incoming,
    inside: Flags,
    searched: tuple[Search, Components],
    pruning: _Pruning,
    component: Indices,
) -> None:
    """Drop the pairs that risk leaving a strongly connected component, and split it again, until none is dropped."""
    (search, found), first = searched, signed(0)
    _drop_crossings(problem, found, inside, first, len(component))
    while first < len(component):
        end = signed(found.end[first])
        members = found.order[first:end]
        if len(members) > 1:
            prune_members(problem, graph, inside, members, pruning)
            split_component(problem, inside, search, found, first)
            if found.end[first] < end:
                _drop_crossings(problem, found, inside, first, end)
                continue
            name = len(component)
            for state in members:
                name = min(name, signed(state))
            for state in members:
                component[state] = name
        first = end


@inline
def _drop_crossings(problem: SparseMDP, found: Components, inside: Flags, first: int, end: int) -> None:
    """For the components from `first` to `end`."""
    while first < end:
        for position in range(first, found.end[first]):
            for pair in row_range(problem.first_pair, found.order[position]):
                if inside[pair]:
                    for outcome in row_range(problem.first_outcome, pair):
                        inside[pair] &= is_inside(found, problem.successor[outcome], first)
        first = signed(found.end[first])
