"""A chain's values by BiCGSTAB, on top of an incomplete elimination that follows the likeliest flow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import inline, kernel, unsigned
from bellmark._jit.intrinsics import no_unroll
from bellmark._util.arrays import Floats, Indices
from bellmark.planning.core.sparse_mdp import SparseMDP, row_range

# Fill-in is moved to the diagonal, so that smooth errors are removed too. Moving all of it is less robust.
_KEPT_FILL = 0.95


class _Factors(NamedTuple):
    """The system as K − L − U, with its rows divided by their pivots. A row holds its part of L, then that of U."""

    first: Indices
    middle: Indices
    column: Indices
    weight: Floats
    pivot: Floats
    diagonal: Floats


def bicgstab(
    chain: SparseMDP, right: Floats, accuracy: float, steps: int, each_step: Callable[[], None]
) -> tuple[Floats, bool]:
    """The solution of (I − γP) x = `right`, or the nearest found; and whether its residual is within `accuracy`."""
    size, count = chain.size, len(chain.successor)
    depth, place = np.zeros(size, np.int64), np.empty(size, np.uint32)
    _flow_depth(chain, depth, np.empty(size, np.int64))
    order = np.argsort(-depth, kind="stable")
    place[order] = np.arange(size)
    first, middle = np.zeros((2, size + 1), np.uint32)
    pivot, diagonal, spare = np.empty((3, size))
    factors = _Factors(first, middle, np.empty(count, np.uint32), np.empty(count), pivot, diagonal)
    _factor(chain, order, place, factors, spare)
    scale = float(np.abs(right).max()) or 1.0  # so that no square overflows
    start = right[order] / scale / pivot
    _forward(factors, start)

    def apply(vector: Floats) -> Floats:
        """(I − L)⁻¹ (K − L − U) (I − U)⁻¹ in one pass over the outcomes (Eisenstat, 1981)."""
        _backward(factors, vector, spare)
        result = vector + (diagonal - 2) * spare
        _forward(factors, result)
        result += spare
        return result

    with np.errstate(all="ignore"):
        solution, converged = _bicgstab(apply, start, min(accuracy, scale) / scale, steps, each_step)
        if not converged and not np.abs(apply(solution) - start).max() < np.abs(start).max():
            return right, False  # one plain sweep, which never does harm
    _backward(factors, solution, spare)
    return scale * spare[place], converged


def _bicgstab(
    apply: Callable[[Floats], Floats], right: Floats, accuracy: float, steps: int, each_step: Callable[[], None]
) -> tuple[Floats, bool]:
    """Van der Vorst, 1992. SciPy's takes its sums from BLAS, whose digits change with the number of threads."""
    solution, residual, direction, along = np.zeros(len(right)), right.copy(), right.copy(), _dot(right, right)
    enough = max(accuracy**2, 1e-24 * along)
    for _ in range(steps):
        if _dot(residual, residual) <= enough:
            break
        turned = apply(direction)
        length = along / _dot(right, turned)
        residual -= length * turned
        again = apply(residual)
        weight = _dot(again, residual) / (_dot(again, again) or 1.0)
        if not np.isfinite(length * weight):
            return solution, False
        solution += length * direction + weight * residual
        residual -= weight * again
        before, along = along, _dot(right, residual)
        direction = residual + along / before * length / weight * (direction - weight * turned)
        each_step()
    return solution, bool(_dot(residual, residual) <= enough)


def _dot(first: Floats, second: Floats) -> np.float64:
    return np.float64(np.einsum("i,i", first, second))


@kernel
def _factor(chain: SparseMDP, order: Indices, place: Indices, factors: _Factors, onward: Floats) -> None:
    """`onward` is left with each row's sum in U."""
    at = unsigned(0)
    for row in range(unsigned(len(order))):
        diagonal, returning, later = 1.0, 0.0, 0.0
        for in_lower in (True, False):
            factors.middle[row] = at
            for pair in row_range(chain.first_pair, order[row]):
                for outcome in row_range(chain.first_outcome, pair):
                    if chain.successor[outcome] < len(place):
                        column, chance = place[chain.successor[outcome]], chain.gamma * chain.probability[outcome]
                        if column == row:
                            diagonal -= chance * in_lower
                        elif (column < row) == in_lower:
                            factors.column[at], factors.weight[at] = column, chance
                            at += unsigned(1)
                            if in_lower:
                                returning += chance * onward[column]
                            else:
                                later += chance
        pivot = diagonal - _KEPT_FILL * returning
        for entry in range(unsigned(factors.first[row]), at):
            factors.weight[entry] /= pivot
        factors.first[row + unsigned(1)], factors.pivot[row], factors.diagonal[row] = at, pivot, diagonal / pivot
        onward[row] = later / pivot


@kernel
def _forward(factors: _Factors, values: Floats) -> None:
    for row in range(unsigned(len(values))):
        values[row] = _with_entries(factors, values, values[row], factors.first[row], factors.middle[row])


@kernel
def _backward(factors: _Factors, given: Floats, values: Floats) -> None:
    for back in range(len(values)):
        row, after = unsigned(len(values) - 1 - back), unsigned(len(values) - back)
        values[row] = _with_entries(factors, values, given[row], factors.middle[row], factors.first[after])


@inline
def _with_entries(factors: _Factors, values: Floats, total: float, begin: int, end: int) -> float:
    for entry in range(unsigned(begin), unsigned(end)):
        no_unroll()
        total += factors.weight[entry] * values[factors.column[entry]]
    return total


@kernel
def _flow_depth(chain: SparseMDP, depth: Indices, path: Indices) -> None:
    """Count from 1 the likeliest moves that it takes each state to end the episode or to come round in a circle."""
    on_path = -1
    for origin in range(len(depth)):
        state, length = origin, 0
        while state < len(depth) and depth[state] == 0:
            depth[state], path[length] = on_path, state
            length += 1
            likeliest, onward = 0.0, len(depth)
            for pair in row_range(chain.first_pair, state):
                for outcome in row_range(chain.first_outcome, pair):
                    if chain.probability[outcome] > likeliest and chain.successor[outcome] != state:
                        likeliest, onward = chain.probability[outcome], chain.successor[outcome]
            state = onward
        known = max(depth[state], 0) if state < len(depth) else 0
        for position in range(length):
            depth[path[position]] = known + length - position
