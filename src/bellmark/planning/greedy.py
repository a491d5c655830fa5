"""The greedy policy of action values, and what it loses. Compiled, as a learning curve asks for it again and again."""

from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np

from bellmark._jit.compile import inline, kernel, signed
from bellmark._util.arrays import Floats, Indices
from bellmark.errors import UnprovenError
from bellmark.model.mdp import MDP
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range
from bellmark.planning.graph.reachability import Predecessors, predecessors
from bellmark.planning.linalg.gth import Workspace, eliminate, new_workspace, tarjan_scc
from bellmark.planning.solve import solve_expected_return
from bellmark.planning.solve_certified import RawSolution, SolveOptions

SMALL = 600
"""Where no more states than this lead to each other, a policy is evaluated without calling back into Python."""

_WORK_A_STATE = 10_000  # in elimination; beyond it, the solver is quicker
_SLACKS = (-1.0, 1e-9, *(2.0**power for power in range(-12, -1)))  # shares of a value; the first allows no switch


class _Mark(NamedTuple):
    """What the optimum earns from each start, to within `error`."""

    starts: Indices
    chances: Floats
    best: Floats
    error: float


class GapEvaluator:
    """Reads policies from one model's action values, one per pair and in rewards, and scores them."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp: MDP = proxy(mdp)
        self.problem = SparseMDP.of(mdp, mdp.gamma or 0.0)
        self.starts = np.flatnonzero(mdp.start_probabilities)
        nothing: Any = (np.empty(0, kind) for kind in (np.uint32, np.uint32, np.float32, np.float32))
        self.graph = predecessors(self.problem) if mdp.gamma == 1 else Predecessors(*nothing)

    @cached_property
    def optimum(self) -> RawSolution:
        return solve_expected_return(self.problem, self.mdp.states, SolveOptions(tol=None))

    def choice(self, q: Floats, preferred: Floats, *, exact: bool = False) -> Indices:
        """A best pair per state. Among ties: one with weight in `preferred`, if any, and not an idle one.

        Unless the values are `exact`, they are taken for estimates, in which noise may hide a tie with an idle pair.
        """
        bench = new_workspace(self.problem.size, 0)
        _choose(self.problem, self.graph, q, preferred, bench, _SLACKS[1 if exact else -1])
        return bench.choice

    def gaps(self, tables: Floats, preferred: Floats) -> Floats:
        """What the greedy policy of each row loses against the optimum, averaged over the start."""
        bench, gaps, row = new_workspace(self.problem.size, min(self.problem.size, SMALL)), np.empty(len(tables)), 0
        arguments = (self.problem, self.graph, tables, preferred, self._mark, bench, gaps)
        while (row := _score(*arguments, row)) < len(tables):
            bench.values[self.starts], bound = self._evaluate(np.where(bench.low == NONE, NONE, bench.choice))
            gaps[row] = _loss(self._mark._replace(error=self._mark.error + bound), bench.values)
            row += 1
        return gaps

    @cached_property
    def _mark(self) -> _Mark:
        best, chances = self.optimum.values[self.starts], self.mdp.start_probabilities[self.starts]
        return _Mark(self.starts, chances, best, float(self.optimum.bound))

    def _evaluate(self, choice: Indices) -> tuple[Floats | float, float]:
        chain, request = self.problem.policy_chain(choice), SolveOptions()
        while True:
            try:
                answer = solve_expected_return(chain, self.mdp.states, request)
            except UnprovenError as error:
                if request.tol or error.error_bound == np.inf:  # its episodes are longer than floats can count
                    return -np.inf, 0.0
                request = SolveOptions(tol=4 * error.error_bound)
            else:
                return answer.values[self.starts], answer.bound


_judges: WeakKeyDictionary[MDP, GapEvaluator] = WeakKeyDictionary()


def gap_evaluator(mdp: MDP) -> GapEvaluator:
    """The model's judge, so that it is solved only once."""
    return _judges.get(mdp) or _judges.setdefault(mdp, GapEvaluator(mdp))


@kernel
def _choose(
    problem: SparseMDP, graph: Predecessors, q: Floats, preferred: Floats, bench: Workspace, slack: float
) -> bool:
    """Returns whether that changed any choice on the bench."""
    for state in range(len(bench.choice)):
        bench.earlier[state] = bench.choice[state]
        best, rank, chosen = -np.inf, -1.0, NONE
        for pair in row_range(problem.first_pair, state):
            if q[pair] >= best:
                idles = problem.reward[pair] == 0 and _leads_only_to(problem, pair, state)
                own = (2 + preferred[pair] if len(preferred) and preferred[pair] > 0 else 0.0) + (not idles)
                if q[pair] > best or own > rank:
                    best, rank, chosen = q[pair], own, signed(pair)
        bench.choice[state] = chosen
    if problem.gamma == 1:
        _leave_idle_loops(problem, graph, q, bench, slack)
    changed = False
    for state in range(len(bench.choice)):
        changed |= bench.choice[state] != bench.earlier[state]
    return changed


@inline
def _leads_only_to(problem: SparseMDP, pair: int, state: int) -> bool:
    return len(row_range(problem.first_outcome, pair)) == 1 and problem.successor[problem.first_outcome[pair]] == state


@inline
def _leave_idle_loops(problem: SparseMDP, graph: Predecessors, q: Floats, bench: Workspace, most_slack: float) -> None:
    """Where a policy would idle for ever in a state that promises a gain, switch to a close rival that makes headway.

    An idle pair's estimate keeps the highest that its rivals' ever were, so noise alone puts it ahead of them.
    No other tie is broken with the model's help, or a table of zeros could pass for a finished learner.
    """
    choice, busy, queue = bench.choice, bench.marked, bench.queue
    busy[:], tail = False, 0
    for slack in _SLACKS:
        head = tail
        for state in range(len(choice)):
            if not busy[state] and _makes_headway(problem, q, bench, state, slack):
                busy[state], queue[tail] = True, state
                tail += 1
        while head < tail < len(choice):
            for edge in row_range(graph.first, queue[head]):
                state = signed(graph.state[edge])
                if not busy[state] and _makes_headway(problem, q, bench, state, slack):
                    busy[state], queue[tail] = True, state
                    tail += 1
            head += 1
        if tail == len(choice) or slack >= most_slack:
            break


@inline
def _makes_headway(problem: SparseMDP, q: Floats, bench: Workspace, state: int, slack: float) -> bool:
    chosen = bench.choice[state]
    for pair in row_range(problem.first_pair, state):
        if signed(pair) == chosen or (q[chosen] > 0 and q[pair] >= q[chosen] * (1 - slack)):
            for outcome in row_range(problem.first_outcome, pair):
                successor = problem.successor[outcome]
                if problem.reward[pair] != 0 or successor >= len(bench.marked) or bench.marked[successor]:
                    bench.choice[state] = pair
                    return True
    return False


@kernel
def _score(
    problem: SparseMDP,
    graph: Predecessors,
    tables: Floats,
    preferred: Floats,
    mark: _Mark,
    bench: Workspace,
    gaps: Floats,
    first: int,
) -> int:
    """Fill in `gaps` from row `first` on. Stops at a row whose policy is too tangled for the bench, and returns it."""
    for row in range(first, len(tables)):
        if not _choose(problem, graph, tables[row], preferred, bench, _SLACKS[-1]) and row > first:
            gaps[row] = gaps[row - 1]
            continue
        count, work = tarjan_scc(problem, mark.starts, bench)
        if work > max(SMALL**3, _WORK_A_STATE * count) or eliminate(problem, bench, 0, count) < count:
            return row
        gaps[row] = _loss(mark, bench.values)
    return len(tables)


@kernel
def _loss(mark: _Mark, values: Floats) -> float:
    total = 0.0
    for position in range(len(mark.starts)):
        loss = mark.best[position] - values[mark.starts[position]]
        if loss > mark.error + 1e-12 * abs(mark.best[position]):  # not where both are −∞
            total += mark.chances[position] * loss
    return total
