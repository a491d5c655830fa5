"""The shape of a model's graph, judged by the surroundings of a few states."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import kernel
from bellmark._util.arrays import Indices
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range

_DEEP = 8  # steps
_MOST_STATES = 4000


class Shape(NamedTuple):
    is_deep: bool  # values have far to travel, as in a grid, a chain or a protocol, and unlike in a random graph
    is_map: bool  # it is deep, and most moves can be taken back


def shape_of(problem: SparseMDP) -> Shape:
    level, queue = np.zeros(problem.size, np.uint8), np.empty(_MOST_STATES, np.uint32)
    roots = np.linspace(0, problem.size - 1, 7)[1:-1].astype(np.int64)
    deep = [returns for depth, returns in (_explore(problem, root, level, queue) for root in roots) if depth > _DEEP]
    return Shape(len(deep) >= 2, sum(deep) >= 2)


@kernel
def _explore(problem: SparseMDP, root: int, level: Indices, queue: Indices) -> tuple[int, bool]:
    """Search breadth first until `queue` is full, or ten times as many outcomes are read.

    Returns the level that was reached, from 1, and whether most states could step back to the level before their own.
    """
    queue[0], level[root] = root, 1
    head, tail, returning, budget = 0, 1, 0, 10 * len(queue)
    while head < tail < len(queue) and level[queue[head]] <= _DEEP and budget > 0:
        own, returns = level[queue[head]], False
        for pair in row_range(problem.first_pair, queue[head]):
            for outcome in row_range(problem.first_outcome, pair):
                successor = problem.successor[outcome]
                budget -= 1
                if successor < len(level):
                    returns |= 0 < level[successor] == own - 1
                    if level[successor] == 0 and tail < len(queue):
                        queue[tail], level[successor] = successor, own + 1
                        tail += 1
        head, returning = head + 1, returning + returns
    depth = level[queue[min(head, tail - 1)]]
    for position in range(tail):
        level[queue[position]] = 0
    return depth, 2 * returning > head
