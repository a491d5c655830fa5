"""Prioritized sweeping (Moore and Atkeson, 1993), with a first-in first-out queue in place of the priorities.

It speeds up policy iteration where the policy changes in one state a round, as it does along a corridor.
"""

import numpy as np

from bellmark._jit.compile import fast_kernel
from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.planning.core.bellman import gauss_seidel_backup
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.graph.predecessors import Predecessors, queue_predecessors

_Queue = tuple[Indices, Flags, int]  # a ring buffer, the states that are in it, and their number


class BackwardPropagation:
    """Passes a rise in value from state to predecessor, once rounds have shown that they would be slow to."""

    def __init__(self, iterate: Iterate) -> None:
        self.iterate = iterate
        self._slow_rounds = 0
        # The more outcomes a state has, the more the graph costs to build.
        self._patience = 2 + len(iterate.problem.successor) // iterate.problem.size // 40
        self._graph: Predecessors | None = None

    def propagate(self) -> None:
        iterate, size = self.iterate, self.iterate.problem.size
        self._slow_rounds += 0 < iterate.changed <= max(2, size // 2000)
        if self._slow_rounds < self._patience or not iterate.changed or iterate.done or not iterate.iterations:
            return
        self._graph = self._graph or iterate.structure.predecessors()
        gain_offset = 0.0 if iterate.ends else iterate.residual_midpoint - iterate.residual_radius
        queued = iterate.acting & (iterate.residual > gain_offset + iterate.residual_radius / 2)
        ring, values = np.empty(size, np.uint32), iterate.values.copy()
        threshold = max(iterate.target(iterate.scale), 1e-9 * iterate.residual_radius)
        ring[: (tail := np.count_nonzero(queued))] = np.flatnonzero(queued)
        _propagate(iterate.problem, self._graph, values, gain_offset, threshold, (ring, queued, int(tail)))
        iterate.improve_from(values, iterations=0)


@fast_kernel
def _propagate(
    problem: SparseMDP, graph: Predecessors, values: Floats, gain_offset: float, threshold: float, queue: _Queue
) -> None:
    size, (ring, queued, tail) = len(queue[0]), queue
    for head in range(2 * size + 1000):
        if head == tail:
            break
        state = ring[head % size]
        queued[state] = False
        value = gauss_seidel_backup(problem, values, state, gain_offset)
        if value > values[state] + threshold:
            values[state] = value
            # A state that half the model leads to is no corridor, and is left to the full rounds.
            if graph.first[state + 1] - graph.first[state] < 100:
                tail = queue_predecessors(graph, state, ring, queued, tail)
