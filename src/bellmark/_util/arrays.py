"""Names for the kinds of array that pass between layers."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Scalar = TypeVar("Scalar", bound=np.generic)

EPS = float(np.finfo(np.float64).eps)


def frozen(array: NDArray[Any], dtype: type[Scalar] | np.dtype[Scalar]) -> NDArray[Scalar]:
    """A contiguous, read-only view. Kernels are compiled per kind of array, so a model has only this kind."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def offsets(counts: Indices | Flags) -> Indices:
    """Where each run starts, and the last one ends, when runs of these lengths lie end to end."""
    starts = np.zeros(len(counts) + 1, np.uint32)
    np.cumsum(counts, dtype=np.uint32, out=starts[1:])
    return starts


def row_ids(starts: Indices) -> Indices:
    """The run that each element belongs to: the inverse of `offsets`."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.uint32), np.diff(starts))
