"""Maximal end components: the sets of states in which an episode can go on for ever."""

import numpy as np

from bellmark._util.arrays import Flags, Indices, offsets, row_ids
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.predecessors import predecessors
from bellmark.planning.graph.reachability import prune


def end_components(problem: SparseMDP, allowed: Flags | bool = True) -> tuple[Indices, Flags]:
    """The largest sets of states in which `allowed` pairs can stay for ever and reach every member.

    Returns each state's component, named by its first member or NONE, and the pairs that stay inside. De Alfaro, 1997.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    size, state_of = problem.size, row_ids(problem.first_pair)
    inside = allowed & (problem.reward > -np.inf) & ~problem.is_ending()
    while True:
        pairs = np.flatnonzero(inside)
        if len(pairs) == 0:
            return np.full(size, NONE), inside
        kept = problem.select(pairs, offsets(inside)[problem.first_pair])
        graph = predecessors(kept)
        edges = (np.ones(len(graph.state)), graph.state, graph.first)
        labels = connected_components(csr_array(edges, shape=(size, size)), connection="strong")[1]
        crosses = labels[kept.successor] != np.repeat(labels[state_of[pairs]], np.diff(kept.first_outcome))
        if not crosses.any():
            first_member = np.unique(labels, return_index=True)[1]
            return np.where(np.diff(kept.first_pair) > 0, first_member[labels], NONE), inside
        inside[pairs[np.logical_or.reduceat(crosses, kept.first_outcome[:-1])]] = False
        losing = np.bincount(state_of[inside], minlength=size) == 0
        prune(problem, graph, inside, losing, np.zeros_like(losing))
