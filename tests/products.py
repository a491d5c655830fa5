"""Large models with exact answers, put together from small ones.

Chances and discounts are fractions with a power of two below the line, so the floats of a product are exact too.
"""

from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np
from enumeration import END, Chain, best, policies
from scipy import sparse
from scipy.sparse.linalg import spsolve

import bellmark as bm

HALF, QUARTER = Fraction(1, 2), Fraction(1, 4)


class Part(NamedTuple):
    """A matrix and a row of rewards for each action, and the optimal values. A state that only idles is an ending."""

    moves: list
    rewards: np.ndarray  # −∞ where the action is not available
    exact: np.ndarray  # fractions
    gamma: Fraction

    @property
    def size(self):
        return len(self.exact)

    def ended(self):
        idles = [(moves.diagonal() == 1) & (row == 0) for moves, row in zip(self.moves, self.rewards, strict=True)]
        return np.all(idles | np.isneginf(self.rewards), axis=0)

    def scaled(self, factor):
        return self._replace(rewards=self.rewards * factor, exact=self.exact * Fraction(factor))

    def shuffled(self):
        order = np.random.default_rng(0).permutation(self.size)
        return Part(
            [moves[order][:, order] for moves in self.moves], self.rewards[:, order], self.exact[order], self.gamma
        )

    def mdp(self):
        actions, states = np.divmod(np.arange(self.rewards.size), self.size)
        moves = sparse.vstack(self.moves, format="csr")
        return bm.MDP.from_pairs(states, actions, moves, self.rewards.ravel(), gamma=float(self.gamma))

    def earned(self, solution, each_step=None):
        """The values of the solution's policy by SciPy's direct solver, or what they would be if `each_step` paid."""
        live, values = np.flatnonzero(~self.ended()), np.zeros(self.size)
        pairs = np.array([solution.policy[state] for state in live]) * self.size + live
        moves = sparse.vstack(self.moves, format="csr")[pairs][:, live]
        matrix = (sparse.eye_array(len(live)) - float(self.gamma) * moves).tocsc()
        right = self.rewards.ravel()[pairs] if each_step is None else np.full(len(live), each_step)
        values[live] = spsolve(matrix, right, "MMD_AT_PLUS_A")
        return values


def assert_solves(part, solution, rounding=0):
    """`rounding` is the share of the largest value by which the model's floats may have moved the answer."""
    largest = float(max(abs(part.exact)))
    assert solution.error_bound <= max(1e-6, 1.001e-9 * largest)
    error = max(abs(Fraction(value) - exact) for value, exact in zip(solution.values, part.exact, strict=True))
    assert error <= solution.error_bound + rounding * largest
    assert (part.exact.astype(float) - part.earned(solution)).max() <= 2 * solution.error_bound + 1e-11 * largest


def from_table(model, gamma, exact=None):
    """A model as in `enumeration`, which also solves it unless the `exact` values are given. END is the last state."""
    exact = exact or best(Chain(model, policy).values(gamma) for policy in policies(model))
    number = {state: index for index, state in enumerate([*model, END] if END in exact else model)}
    shape = max(map(len, model.values())), len(number)
    moves, rewards = np.zeros((*shape, len(number))), np.full(shape, -np.inf)
    for state, row in number.items():
        for action, outcomes in enumerate(model[state].values() if state != END else [[(1, END, 0)]]):
            rewards[action, row] = sum(chance * reward for chance, _, reward in outcomes)
            for chance, to, _ in outcomes:
                moves[action, row, number[to]] += chance
    values = np.array([Fraction(exact[state]) for state in number])
    return Part([sparse.csr_array(each) for each in moves], rewards, values, gamma)


def _kron(first, second):
    return sparse.kron(first, second, format="csr")


def _sums(first, second):
    return np.add.outer(first, second).ravel()


def side_by_side(*parts):
    """Every part moves at every step, and the rewards add, so the values do."""

    def both(one, other):
        moves = [_kron(first, second) for first in one.moves for second in other.moves]
        rewards = np.array([_sums(first, second) for first in one.rewards for second in other.rewards])
        return Part(moves, rewards, _sums(one.exact, other.exact), one.gamma)

    return reduce(both, parts)


def _in_turn(one, other):
    """At each step, one part that has not ended moves."""
    moves = [_kron(each, sparse.eye_array(other.size)) for each in one.moves]
    moves += [_kron(sparse.eye_array(one.size), each) for each in other.moves]
    rewards = [_sums(np.where(one.ended(), -np.inf, row), np.zeros(other.size)) for row in one.rewards]
    rewards += [_sums(np.zeros(one.size), np.where(other.ended(), -np.inf, row)) for row in other.rewards]
    rewards[0][np.outer(one.ended(), other.ended()).ravel()] = 0
    return Part(moves, np.array(rewards), _sums(one.exact, other.exact), 1)


def interleaved(*parts):
    """At γ = 1 the order of the turns makes no difference, and the totals add."""
    return reduce(_in_turn, parts)


def all_succeed(*parts):
    """Interleaved parts that each pay 1 for reaching END, where only all of them together pay. The chances multiply."""
    whole = interleaved(*parts)
    chances = reduce(np.multiply.outer, [np.append(part.exact[:-1], 1) for part in parts]).ravel()
    rewards = np.where(np.isneginf(whole.rewards), -np.inf, [moves[:, -1].toarray() for moves in whole.moves])
    rewards[0, -1] = chances[-1] = 0
    return whole._replace(rewards=rewards, exact=chances)


def in_sequence(*parts):
    """At γ = 1, the end of each part is the first state of the next, and the totals add."""
    starts = np.cumsum([0, *(part.size - 1 for part in parts)])
    size, actions = starts[-1] + 1, max(len(part.moves) for part in parts)
    entries, rewards = [[([1.0], [size - 1], [size - 1])] for _ in range(actions)], np.full((actions, size), -np.inf)
    exact, rewards[0, -1] = np.full(size, Fraction(0)), 0
    for part, start in zip(parts[::-1], starts[-2::-1], strict=True):
        end = start + part.size - 1
        exact[start:end] = part.exact[:-1] + exact[end]
        rewards[: len(part.moves), start:end] = part.rewards[:, :-1]
        for action, moves in enumerate(part.moves):
            block = moves.tocoo()
            kept = block.row < part.size - 1
            entries[action].append((block.data[kept], block.row[kept] + start, block.col[kept] + start))
    columns = (map(np.concatenate, zip(*each, strict=True)) for each in entries)
    return Part([sparse.csr_array((data, at), shape=(size, size)) for data, *at in columns], rewards, exact, 1)


def drawn(seed, gamma, *, acyclic=False):
    """Four states with two actions each. At γ = 1 every step costs something."""
    rng, states = np.random.default_rng(seed), [0, 1, 2, 3, END]

    def outcomes(state):
        onward = states[state + 1] if acyclic or gamma == 1 else (state + 1) % 4
        others = rng.integers(state * acyclic, 4 + acyclic, 2)
        reward = int(rng.integers(-9, 0 if gamma == 1 else 10))
        return [(HALF, onward, reward), *((QUARTER, states[other], reward) for other in others)]

    model = {state: {"a": outcomes(state), "b": outcomes(state)} for state in range(4)}
    part = from_table(model, gamma)
    if acyclic or gamma == 1:
        return part
    return Part([moves[:4, :4] for moves in part.moves], part.rewards[:, :4], part.exact[:4], gamma)  # END is unused


def corridor(length, gamma, *, one_way=False):
    """Each step costs 1. Going on works three times in four, and going back, or waiting, is of no use."""
    cells, exact, model = [*range(length), END], {END: 0}, {}
    for cell in reversed(range(length)):
        exact[cell] = (-1 + gamma * 3 * QUARTER * exact[cells[cell + 1]]) / (1 - gamma * QUARTER)
    for cell in range(length):
        on = [(3 * QUARTER, cells[cell + 1], -1), (QUARTER, cell, -1)]
        model[cell] = {"back": [(1, cell if one_way else max(cell - 1, 0), -1)], "on": on}
    return from_table(model, gamma, exact)


def fair_walk(length):
    """From k in 1 … n − 1 it takes k (n − k) steps to reach 0 or n. A lazy step costs 3/4 and moves half as often."""
    cells, model = [END, *range(1, length), END], {}
    for cell in range(1, length):
        sides = cells[cell - 1], cells[cell + 1]
        lazy = [(HALF, cell, -3 * QUARTER), *((QUARTER, side, -3 * QUARTER) for side in sides)]
        model[cell] = {"lazy": lazy, "brisk": [(HALF, side, -1) for side in sides]}
    return from_table(model, 1, {END: 0} | {cell: -cell * (length - cell) for cell in model})


def ruin(length):
    """From k, a fair game reaches n before 0 with the chance k / n. One that is biased to lose does worse."""
    cells, model = [*range(length), END], {0: {"idle": [(1, 0, 0)]}}
    for cell in range(1, length):
        up, prize = cells[cell + 1], int(cell + 1 == length)
        model[cell] = {
            "biased": [(QUARTER, up, prize), (3 * QUARTER, cell - 1, 0)],
            "fair": [(HALF, up, prize), (HALF, cell - 1, 0)],
        }
    return from_table(model, 1, {END: 0} | {cell: Fraction(cell, length) for cell in model})


def retries(length):
    """Each try goes on or starts again, and so is sure to succeed at last. A leap may be the end of all hope."""
    cells, model = [*range(length), END], {"lost": {"idle": [(1, "lost", 0)]}}
    for cell in range(length):
        model[cell] = {
            "leap": [(HALF, END, 1), (HALF, "lost", 0)],
            "try": [(3 * QUARTER, cells[cell + 1], int(cell + 1 == length)), (QUARTER, 0, 0)],
        }
    return from_table(model, 1, dict.fromkeys(range(length), 1) | {"lost": 0, END: 0})


def ring(length, gamma):
    """A lap pays 8, on leaving the last cell. Running moves on three times in four, and strolling half of the time."""
    stride = gamma * 3 * QUARTER / (1 - gamma * QUARTER)  # the expected discount of running one cell
    last = 8 * 3 * QUARTER / (1 - gamma * QUARTER) / (1 - stride**length)
    model = {
        cell: {
            name: [(chance, (cell + 1) % length, 8 * (cell + 1 == length)), (1 - chance, cell, 0)]
            for name, chance in (("stroll", HALF), ("run", 3 * QUARTER))
        }
        for cell in range(length)
    }
    return from_table(model, gamma, {cell: last * stride ** (length - 1 - cell) for cell in model})


def planted(size, ending):
    """Random moves, with rewards worked back from chosen values. In each state just one action earns them."""
    rng = np.random.default_rng(size)
    values, states = np.append(-rng.integers(1, 4, size) - 4 / ending, 0).astype(float), np.arange(size)
    chances = np.append(np.tile([(1 - ending) / 4] * 4 + [ending], size), 1).astype(float)
    moves, rewards, worse = [], [], rng.integers(2, size=size)
    for action in range(2):
        successors = np.column_stack([rng.integers(size, size=(size, 4)), np.full(size, size)])
        moves.append(sparse.csr_array((chances, (np.append(states.repeat(5), size), np.append(successors, size)))))
        rewards.append(values - moves[-1] @ values - np.append(worse == action, 0))
    return Part(moves, np.array(rewards), np.array([Fraction(value) for value in values]), 1)
