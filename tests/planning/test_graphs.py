"""The graph searches and the sparse elimination, against SciPy, fixed points on plain sets, and fractions."""

from fractions import Fraction

import enumeration
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from bellmark._util.arrays import frozen
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.end_components import end_components
from bellmark.planning.graph.reachability import has_closed_component, sure_to_end
from bellmark.planning.graph.scc import largest_size, small_components, strong_components
from bellmark.planning.linalg.gth import eliminated_values

quick = settings(max_examples=200, derandomize=True, deadline=None)
seeds = st.integers(0, 2**32)


class Graph:
    """Pairs as (state, set of successors). A successor from `size` on is an ending. Most moves are short."""

    def __init__(self, seed, most_states=30, most_pairs=3):
        self.rng = rng = np.random.default_rng(seed)
        self.size = size = int(rng.integers(1, most_states + 1))
        reach, ending, names = rng.choice([1, 3, size]), rng.choice([0, 0.03, 0.2]), rng.permutation(size)
        self.pairs = []
        for state, place in enumerate(np.argsort(names)):
            for _ in range(rng.integers(1, most_pairs + 1)):
                near = np.clip(place + rng.integers(-reach, reach + 1, rng.integers(1, 4)), 0, size - 1)
                self.pairs.append((state, set((names[near] + size * (rng.random(len(near)) < ending)).tolist())))
        self.owner = np.array([state for state, _ in self.pairs])
        self.allowed = rng.random(len(self.pairs)) < 0.8

    def problem(self, chances=None, reward=None):
        counts = [len(successors) for _, successors in self.pairs]
        first_pair = np.searchsorted(self.owner, np.arange(self.size + 1))
        successor = np.concatenate([sorted(successors) for _, successors in self.pairs])
        indices = (frozen(each, np.uint32) for each in (first_pair, np.cumsum([0, *counts]), successor))
        chances = 1 / np.repeat(counts, counts) if chances is None else np.array(chances, float)
        reward = np.zeros(len(counts)) if reward is None else reward
        amounts = (frozen(each, np.float64) for each in (chances, reward))
        return SparseMDP(*indices, *amounts, 1.0, frozen(np.empty(0), np.float64), bool(successor.max() >= self.size))

    def edges(self, allowed):
        edges = np.zeros((self.size, 2 * self.size), bool)
        for pair in np.flatnonzero(allowed):
            edges[self.owner[pair], list(self.pairs[pair][1])] = True
        return edges[:, : self.size]

    def reaching(self, targets, pairs):
        """The targets, and the states from which these pairs may lead to one."""
        found = set(targets)
        while more := {self.pairs[pair][0] for pair in pairs if self.pairs[pair][1] & found} - found:
            found |= more
        return found

    def endings(self):
        return set(range(self.size, 2 * self.size))


def listed(found):
    groups, first = [], 0
    while first < len(found.order):
        groups.append(found.order[first : found.end[first]].tolist())
        first += len(groups[-1])
    return groups


@quick
@given(seeds, st.sampled_from(["all pairs", "allowed pairs", "pairs that are on"]))
def test_strong_components_are_scipys_and_each_comes_after_all_that_it_leads_to(seed, kind):
    graph = Graph(seed, most_pairs=2)
    problem = graph.problem().restricted(graph.allowed) if kind == "pairs that are on" else graph.problem()
    found = strong_components(problem, graph.allowed if kind == "allowed pairs" else None)
    edges = graph.edges(graph.allowed | (kind == "all pairs"))
    count, labels = connected_components(edges, connection="strong")
    groups = listed(found)
    assert sorted(map(sorted, groups)) == sorted(np.flatnonzero(labels == label).tolist() for label in range(count))
    assert found.place[found.order].tolist() == list(range(graph.size))
    assert all(labels[one] == labels[to] or found.place[to] < found.place[one] for one, to in np.argwhere(edges))
    assert largest_size(found) == np.bincount(labels).max()
    assert found.alone()[found.place].tolist() == (np.bincount(labels)[labels] == 1).tolist()


@quick
@given(seeds)
def test_the_search_gives_up_just_when_a_component_is_too_large(seed):
    graph = Graph(seed, most_pairs=2)
    problem, edges = graph.problem(), graph.edges(np.ones(len(graph.pairs)))
    largest = int(np.bincount(connected_components(edges, connection="strong")[1]).max())
    assert listed(small_components(problem, largest)) == listed(strong_components(problem))
    assert largest == 1 or small_components(problem, largest - 1) is None


@quick
@given(seeds)
def test_end_components_keep_the_pairs_that_can_always_be_returned_from(seed):
    graph = Graph(seed)
    kept, before = set(np.flatnonzero(graph.allowed).tolist()), None
    while kept != before:
        before, returning = kept, [graph.reaching({state}, kept) for state in range(graph.size)]
        kept = {pair for pair in kept if graph.pairs[pair][1] <= returning[graph.owner[pair]]}
    names = [
        min(other for other in returning[state] if state in returning[other]) if state in graph.owner[[*kept]] else NONE
        for state in range(graph.size)
    ]
    problem = graph.problem()
    for component, inside in end_components(problem, graph.allowed), end_components(problem.restricted(graph.allowed)):
        assert set(np.flatnonzero(inside)) == kept
        assert component.tolist() == names


@quick
@given(seeds, st.sampled_from([0, 0.1]))
def test_the_states_that_are_sure_to_end_never_risk_one_that_is_not(seed, share_of_goals):
    graph = Graph(seed)
    goals = graph.rng.random(graph.size) < share_of_goals
    targets = graph.endings() | set(np.flatnonzero(goals).tolist())
    sure, before = set(range(2 * graph.size)), None
    while sure != before:
        safe = {pair for pair in np.flatnonzero(graph.allowed) if graph.pairs[pair][1] <= sure}
        before, sure = sure, graph.reaching(targets, safe)
    found, pairs = sure_to_end(graph.problem().restricted(graph.allowed), goals)
    assert set(np.flatnonzero(found)) == sure - graph.endings()
    moving = {pair for pair in safe if graph.pairs[pair][1] != {graph.owner[pair]}}
    assert moving <= set(np.flatnonzero(pairs)) <= safe


@quick
@given(seeds)
def test_a_component_is_closed_just_when_some_state_cannot_end(seed):
    graph = Graph(seed)
    problem, can_end = graph.problem(), graph.reaching(graph.endings(), range(len(graph.pairs)))
    assert has_closed_component(problem, strong_components(problem)) == (len(can_end) < 2 * graph.size)


@pytest.mark.parametrize("weights", [(1, 2, 3), (1, 10**6, 10**12)], ids=["even chances", "rare moves"])
@settings(quick, max_examples=60)
@given(seed=seeds)
def test_elimination_keeps_nearly_every_digit_of_the_fractions(weights, seed):
    graph = Graph(seed, most_states=12)
    rng, size = graph.rng, graph.size
    choice = np.array([rng.choice(np.flatnonzero(graph.owner == state)) for state in range(size)])
    while stuck := set(range(size)) - graph.reaching(graph.endings(), choice):
        graph.pairs[choice[min(stuck)]][1].add(size)
    drawn = [rng.choice(weights, len(successors)).tolist() for _, successors in graph.pairs]
    chances, reward = [[Fraction(each, sum(row)) for each in row] for row in drawn], -rng.integers(1, 10, len(drawn))
    rows = [[Fraction(state == to) for to in range(size)] + [int(reward[choice[state]])] for state in range(size)]
    for row, pair in zip(rows, choice, strict=True):
        for to, chance in zip(sorted(graph.pairs[pair][1]), chances[pair], strict=True):
            if to < size:
                row[to] -= chance
    exact = enumeration.eliminate(rows)

    values, bound = eliminated_values(graph.problem([each for row in chances for each in row], reward), choice)
    assert values == pytest.approx([float(value) for value in exact], rel=1e-13)
    assert max(abs(Fraction(value) - true) for value, true in zip(values, exact, strict=True)) <= bound
    assert bound <= 1e-11 * -min(exact)
