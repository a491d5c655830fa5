"""A short cut for policies that change one state a round, as they do along a corridor."""

import numpy as np

from bellmark._jit.compile import fast_kernel
from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.planning.core.bellman import gauss_seidel_backup
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.graph.reachability import Predecessors, queue_predecessors


class BackwardPropagation:
    """Passes a rise in value from state to predecessor, once rounds have shown that it would otherwise crawl."""

    def __init__(self, search: Iterate) -> None:
        self.search = search
        self._crawling_rounds = 0
        self._patience = 2 + len(search.problem.successor) // search.problem.size // 40  # many outcomes, a dear graph
        self._graph: Predecessors | None = None

    def residual_radius(self) -> None:
        search, size = self.search, self.search.problem.size
        self._crawling_rounds += 0 < search.changed <= max(2, size // 2000)
        if self._crawling_rounds < self._patience or not search.changed or search.done or not search.iterations:
            return
        self._graph = self._graph or search.predecessors()
        toll = 0.0 if search.ends else search.residual_midpoint - search.residual_radius
        queued = search.acting & (search.residual > toll + search.residual_radius / 2)
        ring, values = np.empty(size, np.uint32), search.values.copy()
        threshold = max(search.target(search.scale), 1e-9 * search.residual_radius)
        _pass_on(search.problem, self._graph, values, toll, threshold, ring, queued)
        search.set_values(values, iterations=0)


@fast_kernel
def _pass_on(
    problem: SparseMDP, graph: Predecessors, values: Floats, toll: float, threshold: float, ring: Indices, queued: Flags
) -> None:
    size, tail = len(ring), 0
    for state in range(size):
        if queued[state]:
            ring[tail] = state
            tail += 1
    for head in range(2 * size + 1000):
        if head == tail:
            break
        state = ring[head % size]
        queued[state] = False
        value = gauss_seidel_backup(problem, values, state, toll)
        if value > values[state] + threshold:
            values[state] = value
            # A state that half the model leads to is no corridor, and is left to the full rounds.
            if graph.first[state + 1] - graph.first[state] < 100:
                tail = queue_predecessors(graph, state, ring, queued, tail)
