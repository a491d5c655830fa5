"""What a problem's graph and rewards allow a solver to assume. Each part is worked out when it is first needed."""

from functools import cached_property

import numpy as np

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.graph.incoming import Incoming, steps_to
from bellmark.planning.graph.predecessors import Predecessors, predecessors
from bellmark.planning.graph.reachability import has_closed_component
from bellmark.planning.graph.scc import Components, small_components, strong_components
from bellmark.planning.graph.surroundings import Shape, shape_of
from bellmark.planning.linalg.gth import DENSE_SIZE


class Structure:
    """It is shared by the steps that prepare a problem, the methods and the proof."""

    def __init__(self, problem: SparseMDP) -> None:
        self.problem = problem
        self._graph: Predecessors | None = None

    def predecessors(self) -> Predecessors:
        """The graph that an earlier search left, which is then let go to save memory, or else a new one."""
        graph, self._graph = self._graph, None
        return graph or predecessors(self.problem)

    @cached_property
    def endings(self) -> tuple[Indices, Floats]:
        return self.problem.endings()

    @cached_property
    def small_components(self) -> Components | None:
        """None if one holds a good part of the states, which the search finds out early."""
        return small_components(self.problem, max(self.problem.size // 16, DENSE_SIZE))

    @cached_property
    def components(self) -> Components | None:
        """None if the model had better be solved as a whole.

        Sweeps need a known horizon to tell when to stop, and elimination is cheap where most moves are certain.
        """
        if self.small_components or (self.shape.is_map and self.has_distances):
            return self.small_components
        problem = self.problem
        if self.shape.is_deep:
            wanted = self.is_mostly_certain or (problem.gamma == 1 and self.ssp_constants is None)
        else:
            wanted = self.is_mostly_certain and problem.gamma == 1
        return strong_components(problem) if wanted else None

    @property
    def is_mostly_certain(self) -> bool:
        """Whether pairs have fewer than two outcomes on average, though not all just one."""
        return len(self.problem.reward) < len(self.problem.successor) < 1.9 * len(self.problem.reward)

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.problem)

    @cached_property
    def has_distances(self) -> bool:
        """Whether values fall with the distance from a goal: by the discount, or as most states have no free step."""
        problem = self.problem
        if problem.gamma < 1:
            return True
        best = np.maximum.reduceat(problem.reward, problem.first_pair[:-1][problem.acting()])
        return bool(2 * np.count_nonzero(best < 0) > len(best))

    @cached_property
    def is_alone(self) -> Flags:
        """The states that are known to be a component by themselves."""
        found = self.components
        return found.alone()[found.place] if found else ~self.problem.acting()

    @cached_property
    def on_cycle(self) -> Flags:
        """The pairs of all other states."""
        return self.problem.pairs_of(~self.is_alone)

    def can_all_end(self) -> bool:
        """Whether every state may end the episode. A policy that tries all pairs is then sure to."""
        if self.components:
            return not has_closed_component(self.problem, self.components)
        self._graph = graph = predecessors(self.problem)
        on = self.problem.reward > -np.inf
        last = self.problem.owners_of(self.endings[0], on)
        steps = steps_to(Incoming(graph.first, graph.state, graph.state[:0], on), on, last)
        return bool(steps[self.problem.acting()].all())

    @cached_property
    def ssp_constants(self) -> tuple[float, float] | None:
        """(c, C) such that every pair has r ≤ C × its chance of ending − c with c > 0, if there are such.

        The problem is then a stochastic shortest path (SSP): every step costs something, so no cycle breaks even and an
        episode worth V takes at most (C − V) / c steps.
        """
        problem, (pairs, chances) = self.problem, self.endings
        reward = problem.reward + problem.reward_error if len(problem.reward_error) else problem.reward
        carries_on = np.ones(len(problem.reward), np.bool_)
        carries_on[pairs] = False
        highest = float(np.max(reward, where=carries_on, initial=-np.inf))
        least_cost = -(highest if highest > -np.inf else -1.0) * (1 - 1e-6)
        if least_cost <= 0:
            return None
        with np.errstate(over="ignore"):
            needed = (reward[pairs] + 1e-6 * np.abs(reward[pairs]) + least_cost) / chances
        return least_cost, float(np.max(needed, initial=0.0)) * (1 + 1e-6)
