"""The order in which one pass of backups solves a model that has no cycles."""

import numpy as np

from bellmark._jit.compile import kernel, unsigned
from bellmark._util.arrays import Indices
from bellmark.planning.core.sparse_mdp import SparseMDP


def backward_order(problem: SparseMDP) -> Indices | None:
    """The states with each after all its successors, or None if there is a cycle longer than one step."""
    order, stack, cursor = (np.empty(problem.size, np.uint32) for _ in range(3))
    return order if _depth_first(problem, order, stack, cursor, np.zeros(2 * problem.size, np.uint8)) else None


@kernel
def _depth_first(problem: SparseMDP, order: Indices, stack: Indices, cursor: Indices, mark: Indices) -> bool:
    unseen, on_path, finished = 0, 1, 2
    count = 0
    for root in range(len(order) - 1, -1, -1):
        if mark[root] != unseen:
            continue
        depth, stack[0], cursor[0], mark[root] = 0, root, problem.first_outcome[problem.first_pair[root]], on_path
        while depth >= 0:
            state = stack[depth]
            end = problem.first_outcome[problem.first_pair[state + 1]]
            for outcome in range(unsigned(cursor[depth]), unsigned(end)):
                successor = problem.successor[outcome]
                if mark[successor] == finished or successor == state or successor >= len(order):
                    continue
                if mark[successor] == on_path:
                    return False
                cursor[depth] = outcome
                depth += 1
                stack[depth], mark[successor] = successor, on_path
                cursor[depth] = problem.first_outcome[problem.first_pair[successor]]
                break
            else:
                mark[state], order[count] = finished, state
                count += 1
                depth -= 1
    return True
