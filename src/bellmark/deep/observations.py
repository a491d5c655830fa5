"""How an observation is kept in the replay, and which kind of network reads it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, reduce
from operator import getitem
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import PositiveInt

from bellmark._util.settings import Settings
from bellmark.errors import BellmarkError

SMALLEST_SCREEN = 36
"""The shortest side that the Atari network can read."""
_MOST_ONE_HOT = 1000


class Part(Settings):
    """An array within an observation, reached by `path`. A discrete one has each entry's first value and count."""

    path: tuple[int | str, ...]
    shape: tuple[int, ...]
    starts: tuple[int, ...] = ()
    counts: tuple[PositiveInt, ...] = ()

    def of(self, observation: Any) -> NDArray[Any]:
        return np.asarray(reduce(getitem, self.path, observation))

    def positions(self, observations: Any) -> NDArray[np.int64]:
        positions: NDArray[Any] = self.of(observations).reshape(-1, len(self.counts)) - self.starts
        if not ((positions >= 0) & (positions < self.counts) & (positions % 1 == 0)).all():
            raise ValueError("out of range")
        return positions.astype(np.int64)

    def columns(self, observations: Any) -> NDArray[Any]:
        """A row per observation. A discrete entry is one-hot, or in binary if it has very many values."""
        if not self.counts:
            return self.of(observations).reshape(-1, math.prod(self.shape))
        entries, patterns, binary = _code(self.counts)
        positions = self.positions(observations)[:, entries]
        return np.asarray(np.where(binary, positions & patterns, positions) == patterns)


@cache
def _code(counts: tuple[int, ...]) -> tuple[NDArray[Any], ...]:
    """For each column: the entry that it shows, the value or the bit that lights it, and whether that is a bit."""
    columns: list[tuple[int, int, bool]] = []
    for entry, count in enumerate(counts):
        binary = count > _MOST_ONE_HOT
        patterns = [1 << bit for bit in range((count - 1).bit_length())] if binary else range(count)
        columns += [(entry, pattern, binary) for pattern in patterns]
    return tuple(np.array(columns).T)


class ObservationSpec(Settings):
    """A state is kept as its position, an array as it is, and any other observation as a flat vector.

    Its fields, and those of `Part`, are saved with a run as JSON, so their names cannot change.
    """

    kind: Literal["state", "vector", "image", "screen"]
    parts: tuple[Part, ...]
    shape: tuple[PositiveInt, ...]
    dtype: str
    scale: float = 1.0
    stack: PositiveInt = 1
    """How many frames lie along the first axis, of which a step brings only the last."""
    rows_axis: int = 0
    """Which axis of a picture holds its rows. The next holds its columns, and all others its channels."""

    @property
    def is_array(self) -> bool:
        return not (self.parts[0].path or self.parts[0].counts)

    @property
    def states(self) -> range:
        """Empty, unless each observation is one whole number."""
        part = self.parts[0]
        return range(part.starts[0], part.starts[0] + part.counts[0]) if self.kind == "state" else range(0)

    @property
    def picture(self) -> tuple[int, int, int]:
        """Rows, columns and channels."""
        rows, columns = self.shape[self.rows_axis : self.rows_axis + 2]
        return rows, columns, math.prod(self.shape) // (rows * columns)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def is_batch(self, observation: Any) -> bool:
        with self._refusing(observation):
            return self.parts[0].of(observation).ndim > len(self.parts[0].shape)

    def read(self, observation: Any, *, batched: bool) -> NDArray[Any]:
        """A new array, with a row for each observation."""
        with self._refusing(observation):
            if any(part.of(observation).shape[batched:] != part.shape for part in self.parts):
                raise ValueError("wrong shape")
            if self.is_array or self.kind == "state":
                rows = observation if self.is_array else self.parts[0].positions(observation)
            else:
                rows = np.hstack([part.columns(observation) for part in self.parts])
            return np.array(rows, self.dtype).reshape(-1, *self.shape)

    @contextmanager
    def _refusing(self, observation: Any) -> Iterator[None]:
        try:
            yield
        except ValueError, TypeError, LookupError:
            wanted = f"a state from {self.states[0]} to {self.states[-1]}" if self.states else "one of that space"
            wanted = f"an array of the shape {self.shape}" if self.is_array else wanted
            raise BellmarkError(
                f"The observation {' '.join(repr(observation).split()):.60} does not fit the observation space "
                f"that the network was made for. Give {wanted}."
            ) from None


def observation_spec(space: spaces.Space[Any], stack: int = 1) -> ObservationSpec:
    parts = tuple(_parts(space, ()))
    if isinstance(space, spaces.Discrete):
        return ObservationSpec(kind="state", parts=parts, shape=(), dtype="int32")
    if not isinstance(space, spaces.Box | spaces.MultiBinary):
        width = sum(len(_code(part.counts)[0]) if part.counts else math.prod(part.shape) for part in parts)
        is_discrete = all(part.counts for part in parts)
        return ObservationSpec(kind="vector", parts=parts, shape=(width,), dtype="bool" if is_discrete else "float32")
    shape, dtype = space.shape, np.dtype(space.dtype)
    stack = stack if shape[:1] == (stack,) else 1
    scale = 1 / max(int(space.high.max()), 1) if isinstance(space, spaces.Box) and dtype == np.uint8 else 1.0
    frame = shape[stack > 1 :]
    # Of three axes, the shorter outer one is the channels. Two axes of floats are likelier a table than a picture.
    rows_axis = (stack > 1) + (len(frame) == 3 and _channels_first(frame))
    side = min(shape[rows_axis : rows_axis + 2], default=0)
    is_picture = side >= 3 if len(frame) == 3 else len(frame) == 2 and side >= (5 if dtype.itemsize == 1 else 16)
    kind: Any = "vector" if not is_picture else "screen" if side >= SMALLEST_SCREEN else "image"
    return ObservationSpec(
        kind=kind, parts=parts, shape=shape, dtype=dtype.name, scale=scale, stack=stack, rows_axis=rows_axis
    )


def _channels_first(shape: tuple[int, ...]) -> bool:
    """Two equal sides are taken for a square board, however many its channels."""
    return shape[0] != shape[1] and (shape[1] == shape[2] or shape[0] < shape[2])


def _parts(space: Any, path: tuple[int | str, ...]) -> Iterator[Part]:
    if isinstance(space, spaces.Tuple | spaces.Dict) and len(space):
        for key, member in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(member, (*path, key))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        starts = tuple(np.ravel(space.start))
        yield Part(path=path, shape=np.shape(counts), starts=starts, counts=tuple(np.ravel(counts)))
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        yield Part(path=path, shape=space.shape)
    else:
        raise BellmarkError(
            f"A network cannot read the observations {space!s:.80}. Wrap the environment so that they are of a fixed "
            "size: a Box, Discrete, MultiDiscrete or MultiBinary, or a Tuple or Dict of these."
        )
