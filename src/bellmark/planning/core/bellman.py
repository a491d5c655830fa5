"""Plain Bellman backups: action values, and sweeps over all states."""

import numpy as np

from bellmark._jit.compile import fast_kernel, in_parallel, inline, kernel, signed
from bellmark._util.arrays import EPS, Floats, Indices
from bellmark.model.mdp import MDP
from bellmark.planning.core.residuals import compute_advantage
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP, row_range

_NO_ROWS = np.empty((0, 0))


def action_values(mdp: MDP, values: Floats, gamma: float) -> Floats:
    """One step of look-ahead from `values`, as states × actions, in the model's own terms. NaN where unavailable."""
    table: Floats = mdp.by_action(mdp.to_user_sign(SparseMDP.of(mdp, gamma).q_values(mdp.to_user_sign(values))), np.nan)
    return table


def bellman_backup(problem: SparseMDP, values: Floats, times: int = 1) -> Floats:
    """Apply the Bellman operator, V ← max_a (r + γ P V), so many times to the padded `values`. Puterman, 6.2."""
    sweep(problem, values := values.copy(), times)
    return values


def sweep(problem: SparseMDP, values: Floats, count: int, history: Floats = _NO_ROWS) -> float:
    """Replace the padded V^k in `values` by V^(k + count).

    The rows of `history` receive each sweep's values. Returns a bound on the rounding that has built up at any of them.
    """
    parts, scratch, choice = problem.parts(), np.zeros(problem.size), np.empty(problem.size, np.int64)
    if len(parts) == 1:
        return _sweep_repeatedly(problem, values, scratch, choice, count, history)
    rounding = 0.0
    for done in range(count):
        rounding += max(in_parallel(_sweep, parts, problem, values, scratch, choice))
        values[: problem.size] = scratch
        if len(history):
            history[done] = scratch
    return rounding


def greedy_choice(problem: SparseMDP, values: Floats) -> Indices:
    """The pairs that attain one backup of `values`."""
    choice = np.empty(problem.size, np.int64)
    in_parallel(_sweep, problem.parts(), problem, problem.padded(values), np.empty(problem.size), choice)
    return choice


@kernel
def _sweep_repeatedly(
    problem: SparseMDP, values: Floats, scratch: Floats, choice: Indices, count: int, history: Floats
) -> float:
    rounding = 0.0
    for done in range(count):
        rounding += _sweep(problem, values, scratch, choice, 0, len(scratch))
        for state in range(len(scratch)):
            values[state] = scratch[state]
            if len(history):
                history[done, state] = scratch[state]
    return rounding


@kernel
def _sweep(problem: SparseMDP, values: Floats, result: Floats, choice: Indices, begin: int, end: int) -> float:
    rounding = 0.0
    for state in range(begin, end):
        best, best_error, top, best_pair = -np.inf, 0.0, -np.inf, NONE
        for pair in row_range(problem.first_pair, state):
            if problem.reward[pair] > -np.inf:
                advantage, error = compute_advantage(problem, values, pair, values[state])
                top = max(top, advantage + error)
                if advantage > best:
                    best, best_error, best_pair = advantage, error, signed(pair)
        choice[state] = best_pair
        if best_pair != NONE:
            result[state] = values[state] + best
            rounding = max(rounding, max(top - best, best_error) + EPS / 2 * abs(result[state]))
    return rounding


@inline
def action_value(problem: SparseMDP, values: Floats, state: int, pair: int, gain_offset: float) -> float:
    """The value of taking a pair until it leaves its state, when every step also costs `gain_offset`."""
    total = away = 0.0
    for outcome in row_range(problem.first_outcome, pair):
        successor = problem.successor[outcome]
        chance = problem.probability[outcome] if successor != state else 0.0
        total += chance * values[successor]
        away += chance
    gamma = problem.gamma
    return float((problem.reward[pair] - gain_offset + gamma * total) / (1.0 - gamma + gamma * away))


@inline
def gauss_seidel_backup(problem: SparseMDP, values: Floats, state: int, gain_offset: float) -> float:
    """The best backup, in which a self-loop is solved for and not iterated."""
    best = -np.inf
    for pair in row_range(problem.first_pair, state):
        best = max(best, action_value(problem, values, state, pair, gain_offset))
    return best


def alternate_sweeps(problem: SparseMDP, values: Floats, count: int) -> None:
    """So many Gauss-Seidel sweeps there and back."""
    states = np.arange(problem.size * (count > 0), dtype=np.uint32)
    for order in (states[::-1].copy(), states) * count:
        sweep_in_place(problem, values, order)


@fast_kernel
def sweep_in_place(problem: SparseMDP, values: Floats, order: Indices) -> None:
    """A Gauss-Seidel sweep."""
    for state in order:
        value = gauss_seidel_backup(problem, values, state, 0.0)
        if abs(value) < np.inf:  # at γ = 1, a pair that stays put and pays has no value
            values[state] = value
