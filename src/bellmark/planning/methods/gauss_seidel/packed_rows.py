"""A problem in sweep order, as rows that each add three weighted values to a constant, with no loop to mispredict.

Values are numbered by their state's place in the order. After them come a zero, for endings, and a spare, through
which a pair with more than three successors hands its sum from one of its rows to the next.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import in_parallel, inline, kernel, signed, unsigned
from bellmark._jit.intrinsics import prefetch, select
from bellmark._util.arrays import Floats, Indices, offsets
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range
from bellmark.planning.graph.predecessors import Predecessors

ROW = np.dtype([("source", np.uint32, 3), ("target", np.uint32), ("pattern", np.uint32)])
PATTERN = np.dtype([("weight", np.float64, 3), ("constant", np.float64)])
"""Rows with the same numbers share them, which on a grid saves over half the memory."""

_RECENT = 256


class Rows(NamedTuple):
    first: Indices
    rows: NDArray[np.void]
    patterns: NDArray[np.void]
    first_group: Indices
    predecessors: Indices  # in groups of four, of which a state's last is filled up with repeats
    longest_policy: int  # in rows


def lay_out(problem: SparseMDP, graph: Predecessors, order: Indices, place: Indices) -> Rows:
    counts, parts = np.empty(problem.size, np.uint32), problem.parts()
    longest_policy = sum(in_parallel(_count_rows, parts, problem, place, counts))
    first, first_group = offsets(counts), offsets((np.diff(graph.first)[order] + 3) // 4)
    # There is room for a pattern per outcome, but only the pages that are written take up memory.
    rows, patterns = np.empty(first[-1], ROW), np.empty(len(problem.successor) + problem.size, PATTERN)
    table = Rows(first, rows, patterns, first_group, np.empty(4 * first_group[-1], np.uint32), longest_policy)
    in_parallel(lambda *part: _write_rows(problem, graph, place, table, np.zeros(_RECENT + 1, np.uint32), *part), parts)
    return table


@inline
def evaluate(table: Rows, row: np.void, values: Floats) -> float:
    pattern, source = table.patterns[row["pattern"]], row["source"]
    weight, constant = pattern["weight"], pattern["constant"]
    total = constant + weight[0] * values[source[0]] + weight[1] * values[source[1]]
    return float(total + weight[2] * values[source[2]])


@kernel
def _count_rows(problem: SparseMDP, place: Indices, counts: Indices, begin: int, end: int) -> int:
    longest_policy = 0
    for state in range(begin, end):
        total = most = 0
        for pair in row_range(problem.first_pair, state):
            # The first row takes three outcomes, and each further one two.
            rows = max(len(row_range(problem.first_outcome, pair)) // 2, 1) if problem.reward[pair] > -np.inf else 0
            total, most = total + rows, max(most, rows)
        counts[place[state]] = total
        longest_policy += most
    return longest_policy


@kernel
def _write_rows(
    problem: SparseMDP, graph: Predecessors, place: Indices, table: Rows, recent: Indices, begin: int, end: int
) -> None:
    """`recent` holds a pattern for each hash, and last the next free one, within this thread's own stretch."""
    recent[:] = problem.first_outcome[problem.first_pair[begin]] + begin
    for state in range(begin, end):
        later, soon = place[min(state + 16, end - 1)], place[min(state + 8, end - 1)]
        prefetch(table.first, later)
        prefetch(table.first_group, later)
        prefetch(table.predecessors, 4 * table.first_group[soon])
        prefetch(table.rows, table.first[soon])
        prefetch(table.rows, table.first[soon] + 3)
        at = unsigned(table.first[place[state]])
        for pair in row_range(problem.first_pair, state):
            if problem.reward[pair] > -np.inf:
                at = _write_pair(problem, place, state, pair, table, recent, at)
        edge, last = unsigned(graph.first[state]), unsigned(graph.first[state + 1] - 1)
        for group in row_range(table.first_group, place[state]):
            for member in range(unsigned(4)):
                table.predecessors[unsigned(4) * group + member] = place[graph.state[min(edge + member, last)]]
            edge += unsigned(4)


@inline
def _write_pair(
    problem: SparseMDP, place: Indices, state: int, pair: int, table: Rows, recent: Indices, at: int
) -> int:
    spare, away = len(place) + 1, 0.0
    for outcome in row_range(problem.first_outcome, pair):
        away += select(problem.successor[outcome] != state, problem.probability[outcome], 0.0)
    scale = 1.0 / (1.0 - problem.gamma + problem.gamma * away)  # solves for the state's loop to itself
    outcome, end = unsigned(problem.first_outcome[pair]), unsigned(problem.first_outcome[pair + unsigned(1)])
    constant = problem.reward[pair] * scale
    source, first = _term(problem, place, state, outcome, end, scale)
    while True:
        row = table.rows[at]
        row["source"][0] = source
        row["source"][1], second = _term(problem, place, state, outcome + unsigned(1), end, scale)
        row["source"][2], third = _term(problem, place, state, outcome + unsigned(2), end, scale)
        row["pattern"], row["target"] = _pattern(table.patterns, recent, first, second, third, constant), spare
        at, outcome = at + unsigned(1), outcome + unsigned(2)
        if outcome + unsigned(1) >= end:
            row["target"] = place[state]
            return at
        source, first, constant = spare, 1.0, 0.0


@inline
def _term(problem: SparseMDP, place: Indices, state: int, outcome: int, end: int, scale: float) -> tuple[int, float]:
    """Where an outcome's value is, and its weight. An ending, a loop, or one past the `end` counts for nothing."""
    at = min(outcome, end - unsigned(1))
    successor = signed(problem.successor[at])
    moves = (outcome < end) & (successor != state) & (successor < len(place))
    source = select(moves, signed(place[unsigned(select(moves, successor, state))]), len(place))
    return source, select(moves, problem.gamma * problem.probability[at] * scale, 0.0)


@inline
def _pattern(
    patterns: NDArray[np.void], recent: Indices, first: float, second: float, third: float, constant: float
) -> int:
    mixed = np.float64(first + 0.618 * second + 0.382 * third + 0.123 * constant).view(np.uint64)
    slot = (mixed * unsigned(0x9E3779B97F4A7C15)) >> unsigned(56)
    known, free = recent[slot], recent[_RECENT]
    weight = patterns[known]["weight"]
    same_weights = (weight[0] == first) & (weight[1] == second) & (weight[2] == third)
    if (known < free) & same_weights & (patterns[known]["constant"] == constant):
        return signed(known)
    weight = patterns[free]["weight"]
    weight[0], weight[1], weight[2], patterns[free]["constant"] = first, second, third, constant
    recent[slot], recent[_RECENT] = free, free + 1
    return signed(free)
