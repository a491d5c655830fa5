"""Strongly connected components, in an order in which each comes after all that it leads to."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import no_unroll
from bellmark._util.arrays import Flags, Indices, frozen
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range

UNSEEN, CLOSED = 0, 2**32 - 1


class Components(NamedTuple):
    """Within a component, a state comes after its successors, except along the moves that close a cycle."""

    order: Indices  # the states
    place: Indices  # per state: its position in `order`
    end: Indices  # at the position where a component begins: where it ends

    def alone(self) -> Flags:
        """Per position, whether the state there is a component by itself."""
        return np.asarray(self.end == np.arange(1, len(self.end) + 1, dtype=np.uint32))

    def copy(self) -> Components:
        return Components(*(part.copy() for part in self))


class Search(NamedTuple):
    """The graph to search, and the stacks of the search. Kernels cannot allocate."""

    first_edge: Indices
    end_edge: Indices
    edges: Indices  # room for a graph that leaves some pairs out
    read_only_edges: Indices  # the same, so that one compiled search serves these and a problem's successors
    rank: Indices  # per state, and one for all endings: UNSEEN, CLOSED, or its rank among the open states
    starts: Indices
    path: Indices
    cursor: Indices  # per step of the `path`: the edge to go on from
    roots: Indices  # the first rank of each component on the path, as far as cycles have joined them
    finished: Indices


def new_components(size: int) -> Components:
    return Components(*np.zeros((3, size), np.uint32))


def new_search(problem: SparseMDP) -> Search:
    """Only the pages that are written take up memory."""
    first_edge, end_edge, *stacks = np.empty((7, problem.size + 1), np.uint32)
    edges, rank = np.empty(len(problem.successor), np.uint32), np.full(problem.size + 1, CLOSED, np.uint32)
    return Search(first_edge, end_edge, edges, frozen(edges, np.uint32), rank, *stacks)


def strong_components(problem: SparseMDP, allowed: Flags | None = None) -> Components:
    """Under the `allowed` pairs, or else all that are on."""
    return _searched(problem, allowed, problem.size)[0]


def small_components(problem: SparseMDP, largest: int) -> Components | None:
    """As `strong_components`, but None as soon as one is seen to have more than `largest` states."""
    found, listed = _searched(problem, None, largest)
    return None if listed == NONE else found


def _searched(problem: SparseMDP, allowed: Flags | None, largest: int) -> tuple[Components, int]:
    size, found, search = problem.size, new_components(problem.size), new_search(problem)
    # Models are mostly numbered from the start onwards, so from the last state back the search stays in the cache.
    states, edges = np.arange(size - 1, -1, -1, dtype=np.uint32), problem.successor
    if allowed is not None or problem.reward.min(initial=0.0) == -np.inf:
        _list_edges(problem, problem.reward > -np.inf if allowed is None else allowed, states, search)
        edges = search.read_only_edges
    else:
        starts = problem.first_outcome[problem.first_pair]
        search = search._replace(first_edge=starts[:-1], end_edge=starts[1:])
    search.rank[:size] = UNSEEN
    return found, depth_first(edges, states, search, found, 0, largest)


@kernel
def split_component(problem: SparseMDP, allowed: Flags, search: Search, found: Components, first: int) -> None:
    """Replace the component that begins at `first` by those into which it falls under the `allowed` pairs."""
    members = search.starts[: found.end[first] - first]
    for position in range(len(members)):
        members[position] = state = found.order[first + position]
        search.rank[state] = UNSEEN
    _list_edges(problem, allowed, members, search)
    depth_first(search.read_only_edges, members, search, found, first, len(members))


@kernel
def _list_edges(problem: SparseMDP, allowed: Flags, states: Indices, search: Search) -> None:
    at = unsigned(0)
    for state in states:
        search.first_edge[state] = at
        for pair in row_range(problem.first_pair, state):
            if allowed[pair]:
                for outcome in row_range(problem.first_outcome, pair):
                    no_unroll()
                    search.edges[at] = problem.successor[outcome]
                    at += unsigned(1)
        search.end_edge[state] = at


@inline
def follow(problem: SparseMDP, search: Search, state: int, pair: int) -> None:
    """Open a state to a search of `problem.successor` in which it takes only this pair, if any."""
    search.rank[state], search.first_edge[state] = UNSEEN, problem.first_outcome[unsigned(max(pair, 0))]
    search.end_edge[state] = problem.first_outcome[unsigned(pair + 1)]


@kernel
def depth_first(edges: Indices, starts: Indices, search: Search, found: Components, first: int, largest: int) -> int:
    """List the UNSEEN states that `starts` lead to, from the position `first` on. Returns the position after them.

    This is the path-based search (Gabow, 2000), which knows early that a component will have more than `largest`
    states. It then returns NONE.
    """
    rank, ending, one = search.rank, unsigned(len(search.rank) - 1), unsigned(1)
    opened = held = depth = joined = unsigned(0)
    for start in starts:
        if rank[start] != UNSEEN:
            continue
        state, at, root = unsigned(start), unsigned(search.first_edge[start]), one
        rank[state] = opened = one
        while True:
            end = unsigned(search.end_edge[state])
            while at < end and rank[min(unsigned(edges[at]), ending)] >= root:  # closed, or already joined
                at += one
            if at < end:
                successor = min(unsigned(edges[at]), ending)
                at += one
                if rank[successor] == UNSEEN:
                    search.path[depth], search.cursor[depth], search.roots[joined] = state, at, root
                    depth, joined, opened = depth + one, joined + one, opened + one
                    state, at, root = successor, unsigned(search.first_edge[successor]), opened
                    rank[state] = opened
                while rank[successor] < root:  # a cycle, which joins the components on the path since there
                    joined -= one
                    root = unsigned(search.roots[joined])
                    if signed(opened - root) >= largest:
                        return NONE
                continue
            search.finished[held], held = state, held + one
            if rank[state] == root:
                count = opened - root + one
                held, opened = held - count, opened - count
                first = _close(search, found, held, count, first)
                if depth == 0:
                    break
                joined -= one
                root = unsigned(search.roots[joined])
            depth -= one
            state, at = unsigned(search.path[depth]), unsigned(search.cursor[depth])
    return first


@inline
def _close(search: Search, found: Components, held: int, count: int, first: int) -> int:
    for member in range(count):
        no_unroll()
        state, position = search.finished[held + member], unsigned(first) + member
        search.rank[state], found.place[state], found.order[position] = CLOSED, position, state
    found.end[unsigned(first)] = first + signed(count)
    return first + signed(count)


@kernel
def largest_size(found: Components) -> int:
    first = largest = 0
    while first < len(found.end):
        first, largest = signed(found.end[first]), max(largest, found.end[first] - first)
    return largest


@inline
def is_inside(found: Components, successor: int, first: int) -> bool:
    """Whether a move from the component that begins at `first` stays in it. It can lead to no later one."""
    return bool(successor < len(found.place) and found.place[successor] >= first)


def batch(found: Components, first: int) -> Indices:
    """The states of the component at `first`, and of enough after it that there are never many such batches."""
    return np.sort(found.order[first : _batch_end(found, first)])


@kernel
def _batch_end(found: Components, first: int) -> int:
    end = signed(found.end[first])
    while end < min(first + len(found.order) // 16, len(found.order)):
        end = signed(found.end[end])
    return end
