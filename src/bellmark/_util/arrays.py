"""Names for the kinds of array that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

EPS, SINGLE_EPS = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)


def frozen[Scalar: np.generic](array: NDArray[Any], dtype: type[Scalar] | np.dtype[Scalar]) -> NDArray[Scalar]:
    """A contiguous, read-only view. Kernels are compiled per kind of array, so a model has only this kind."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def array_or_empty(given: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """What is ragged or of another type gives an empty array, which then fails the caller's check of its shape."""
    try:
        return np.asarray(given, dtype)
    except TypeError, ValueError:
        return np.empty(0)


def flags_at(positions: Indices, size: int) -> Flags:
    """`size` flags, which are true at these positions."""
    flags = np.zeros(size, np.bool_)
    flags[positions] = True
    return flags


def offsets(counts: Indices | Flags) -> Indices:
    """The CSR `indptr` of rows with these lengths: where each starts, and where the last ends."""
    starts = np.zeros(len(counts) + 1, np.uint32)
    np.cumsum(counts, dtype=np.uint32, out=starts[1:])
    return starts


def row_ids(starts: Indices) -> Indices:
    """The CSR row that each element belongs to: the inverse of `offsets`."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.uint32), np.diff(starts))
