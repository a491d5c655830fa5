"""Labels as JSON that keeps their type."""

import base64
from typing import Any

import numpy as np

from bellmark._util.arrays import flags_at
from bellmark.errors import BellmarkError
from bellmark.labels import Cells, Labels, Vectors
from bellmark.tabledata.numbering import plain

MAX_UNUSED = 10_000_000
"""How many labels a file may declare beyond those that its arrays account for. A range of any length is a few bytes."""


def encode_labels(labels: Labels) -> dict[str, Any]:
    items = labels.sequence
    if isinstance(items, range):
        return {"range": [items.start, items.stop, items.step]}
    if isinstance(items, Vectors):
        rows = items.rows.astype(np.min_scalar_type(-1 - np.abs(items.rows).max(initial=0)).newbyteorder("<"))
        return {"vectors": base64.b64encode(rows.tobytes()).decode(), "bytes": rows.itemsize, "width": rows.shape[1]}
    if isinstance(items, Cells):
        is_open = np.packbits(flags_at(items.flat_positions, items.shape[0] * items.shape[1]))
        return {"cells": base64.b64encode(is_open.tobytes()).decode(), "shape": list(map(int, items.shape))}
    return {"list": [_encode(labels.kind, label) for label in items]}


def decode_labels(kind: str, encoded: dict[str, Any]) -> Labels:
    """The inverse of `encode_labels`. Anything else raises a ValueError, a TypeError or a KeyError."""
    if "range" in encoded:
        return Labels(kind, range(*encoded["range"]))
    if "vectors" in encoded:
        numbers = np.frombuffer(base64.b64decode(encoded["vectors"]), f"<i{int(encoded['bytes'])}")
        return Labels(kind, Vectors(numbers.astype(np.int64).reshape(-1, encoded["width"])))
    if "cells" in encoded:
        rows, columns = encoded["shape"]
        bits = np.unpackbits(np.frombuffer(base64.b64decode(encoded["cells"]), np.uint8))
        return Labels(kind, Cells(np.flatnonzero(bits[: rows * columns].reshape(rows, columns)), (rows, columns)))
    items = [plain(label) for label in encoded["list"]]
    if len(set(items)) != len(items):
        raise ValueError(f"two {kind}s have the same label")
    return Labels(kind, items)


def _encode(kind: str, label: Any) -> Any:
    """JSON has no tuples, but no label is a list, so a list stands for one."""
    if isinstance(label, tuple):
        return [_encode(kind, part) for part in label]
    label = plain(label)
    if label is None or isinstance(label, str | int | float):
        return label
    raise BellmarkError(
        f"The {kind} label {label!r:.60} is a {type(label).__name__}, which cannot be saved. "
        "Use text, numbers, booleans, None or tuples of these."
    )
