"""The gap: what a learner's greedy policy loses. It is compiled, as a learning curve asks for it again and again."""

from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np

from bellmark._jit.compile import inline, kernel, signed
from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.errors import UnprovenError
from bellmark.model.mdp import MDP
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range
from bellmark.planning.graph.predecessors import Predecessors, predecessors
from bellmark.planning.graph.scc import UNSEEN
from bellmark.planning.linalg.gth import Elimination, eliminate, new_elimination, search_policy
from bellmark.planning.solve import solve_expected_return
from bellmark.planning.solve_certified import RawSolution, SolveOptions

SMALL = 600
"""Where no more states than this lead to each other, a policy is evaluated without calling back into Python."""

_SLACKS = (-1.0, 1e-9, *(2.0**power for power in range(-12, -1)))  # shares of a value; the first allows no switch


class _OptimalStart(NamedTuple):
    """What the optimum earns from each start, to within `error`."""

    starts: Indices
    chances: Floats
    best: Floats
    error: float


class _Choosing(NamedTuple):
    choice: Indices
    earlier: Indices  # the choice before this one
    marked: Flags
    queue: Indices


def _new_choosing(size: int) -> _Choosing:
    choice, earlier, queue = np.empty((3, size), np.int64)
    return _Choosing(choice, earlier, np.empty(size, np.bool_), queue)


class GapEvaluator:
    """Reads policies from one model's action values, one per pair and in rewards, and scores them."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp: MDP = proxy(mdp)
        self.problem = SparseMDP.of(mdp, mdp.gamma or 0.0)
        self.starts = np.flatnonzero(mdp.start_probabilities).astype(np.uint32)
        nothing: Any = (np.empty(0, kind) for kind in (np.uint32, np.uint32, np.float32, np.float32))
        self.graph = predecessors(self.problem) if mdp.gamma == 1 else Predecessors(*nothing)

    @cached_property
    def optimum(self) -> RawSolution:
        return solve_expected_return(self.problem, self.mdp.states, SolveOptions(tol=None))

    def choice(self, q: Floats, preferred: Floats, *, exact: bool = False) -> Indices:
        """A best pair per state. Among ties: one with weight in `preferred`, if any, and not a zero-reward loop.

        Unless the values are `exact`, they are taken for estimates, in which noise may hide a tie with such a loop.
        """
        workspace = _new_choosing(self.problem.size)
        _choose(self.problem, self.graph, q, preferred, workspace, _SLACKS[1 if exact else -1])
        return workspace.choice

    def gaps(self, tables: Floats, preferred: Floats) -> Floats:
        """What the greedy policy of each row loses against the optimum, averaged over the start."""
        size, gaps, row = self.problem.size, np.empty(len(tables)), 0
        choosing, states = _new_choosing(size), np.arange(size, dtype=np.uint32)
        work = new_elimination(self.problem, choosing.choice, np.zeros(size), SMALL)
        arguments = (self.problem, self.graph, tables, preferred, self._optimal_start, choosing, work, states, gaps)
        while (row := _score(*arguments, row)) < len(tables):
            reached = np.where(work.search.rank[:size] == UNSEEN, NONE, work.choice)
            work.values[self.starts], bound = self._evaluate(reached)
            gaps[row] = _loss(self._optimal_start._replace(error=self._optimal_start.error + bound), work.values)
            row += 1
        return gaps

    @cached_property
    def _optimal_start(self) -> _OptimalStart:
        best, chances = self.optimum.values[self.starts], self.mdp.start_probabilities[self.starts]
        return _OptimalStart(self.starts, chances, best, float(self.optimum.bound))

    def _evaluate(self, choice: Indices) -> tuple[Floats | float, float]:
        chain, options = self.problem.policy_chain(choice), SolveOptions()
        while True:
            try:
                answer = solve_expected_return(chain, self.mdp.states, options)
            except UnprovenError as error:
                if options.tol or error.error_bound == np.inf:  # its episodes are longer than floats can count
                    return -np.inf, 0.0
                options = SolveOptions(tol=4 * error.error_bound)
            else:
                return answer.values[self.starts], answer.bound


_evaluators: WeakKeyDictionary[MDP, GapEvaluator] = WeakKeyDictionary()


def gap_evaluator(mdp: MDP) -> GapEvaluator:
    """The model's own evaluator, so that it is solved only once."""
    return _evaluators.get(mdp) or _evaluators.setdefault(mdp, GapEvaluator(mdp))


@kernel
def _choose(
    problem: SparseMDP, graph: Predecessors, q: Floats, preferred: Floats, workspace: _Choosing, slack: float
) -> bool:
    """Returns whether that changed any choice in the workspace."""
    for state in range(len(workspace.choice)):
        workspace.earlier[state] = workspace.choice[state]
        best, rank, chosen = -np.inf, -1.0, NONE
        for pair in row_range(problem.first_pair, state):
            if q[pair] >= best:
                loops = problem.reward[pair] == 0 and _leads_only_to(problem, pair, state)
                own = (2 + preferred[pair] if len(preferred) and preferred[pair] > 0 else 0.0) + (not loops)
                if q[pair] > best or own > rank:
                    best, rank, chosen = q[pair], own, signed(pair)
        workspace.choice[state] = chosen
    if problem.gamma == 1:
        _leave_loops(problem, graph, q, workspace, slack)
    changed = False
    for state in range(len(workspace.choice)):
        changed |= workspace.choice[state] != workspace.earlier[state]
    return changed


@inline
def _leads_only_to(problem: SparseMDP, pair: int, state: int) -> bool:
    return len(row_range(problem.first_outcome, pair)) == 1 and problem.successor[problem.first_outcome[pair]] == state


@inline
def _leave_loops(problem: SparseMDP, graph: Predecessors, q: Floats, workspace: _Choosing, most_slack: float) -> None:
    """Where a policy would loop for ever in a state of positive value, switch to a near-best pair that gets out.

    A zero-reward loop's estimate keeps the highest that the others' ever were, so noise alone puts it ahead of them.
    No other tie is broken with the model's help, or a table of zeros could pass for a finished learner.
    """
    choice, progresses, queue = workspace.choice, workspace.marked, workspace.queue
    progresses[:], tail = False, 0
    for slack in _SLACKS:
        head = tail
        for state in range(len(choice)):
            if not progresses[state] and _makes_progress(problem, q, workspace, state, slack):
                progresses[state], queue[tail] = True, state
                tail += 1
        while head < tail < len(choice):
            for edge in row_range(graph.first, queue[head]):
                state = signed(graph.state[edge])
                if not progresses[state] and _makes_progress(problem, q, workspace, state, slack):
                    progresses[state], queue[tail] = True, state
                    tail += 1
            head += 1
        if tail == len(choice) or slack >= most_slack:
            break


@inline
def _makes_progress(problem: SparseMDP, q: Floats, workspace: _Choosing, state: int, slack: float) -> bool:
    chosen = workspace.choice[state]
    for pair in row_range(problem.first_pair, state):
        if signed(pair) == chosen or (q[chosen] > 0 and q[pair] >= q[chosen] * (1 - slack)):
            for outcome in row_range(problem.first_outcome, pair):
                successor = problem.successor[outcome]
                if problem.reward[pair] != 0 or successor >= len(workspace.marked) or workspace.marked[successor]:
                    workspace.choice[state] = pair
                    return True
    return False


@kernel
def _score(
    problem: SparseMDP,
    graph: Predecessors,
    tables: Floats,
    preferred: Floats,
    optimal: _OptimalStart,
    workspace: _Choosing,
    work: Elimination,
    states: Indices,
    gaps: Floats,
    first: int,
) -> int:
    """Fill in `gaps` from row `first` on. Stops at a row whose policy has too large a component, and returns it."""
    for row in range(first, len(tables)):
        if not _choose(problem, graph, tables[row], preferred, workspace, _SLACKS[-1]) and row > first:
            gaps[row] = gaps[row - 1]
            continue
        count, work.credit[0] = search_policy(problem, work, states, optimal.starts), SMALL**3 // 2
        if eliminate(problem, work, signed(0), count) < count:
            return row
        gaps[row] = _loss(optimal, work.values)
    return len(tables)


@kernel
def _loss(optimal: _OptimalStart, values: Floats) -> float:
    total = 0.0
    for position in range(len(optimal.starts)):
        loss = optimal.best[position] - values[optimal.starts[position]]
        if loss > optimal.error + 1e-12 * abs(optimal.best[position]):  # not where both are −∞
            total += optimal.chances[position] * loss
    return total
