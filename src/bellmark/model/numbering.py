"""From the labels that users give to positions: integers ascend, and others keep the order in which they come."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

from bellmark.model.arrays import Indices
from bellmark.model.errors import BellmarkError
from bellmark.model.labels import Labels


def plain(label: Any) -> Any:
    """The label without NumPy's types in it. Lists and arrays, which is how Parquet keeps tuples, become tuples."""
    if type(label) in (str, int):
        return label
    if type(label) in (tuple, list, np.ndarray):
        return tuple(map(plain, label))
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def numbered(kind: str, given: Iterable[Any]) -> tuple[Labels, Indices]:
    """The distinct labels, and the position of each given one among them."""
    given = list(given)
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    try:
        cleaned = given if set(map(type, given)) <= {str, int} else map(plain, given)
        positions = np.fromiter(map(seen.__getitem__, cleaned), np.int32, len(given))
    except TypeError as error:
        raise BellmarkError(f"Each {kind} must be text, a number or a tuple; found an {error}.") from None
    labels = list(seen)
    if not all(type(label) is int for label in labels):
        return Labels(kind, labels), positions
    ascending = sorted(labels)
    rank = np.empty(len(labels), np.int32)
    rank[[seen[label] for label in ascending]] = np.arange(len(labels))
    counting = range(len(labels))
    return Labels(kind, counting if ascending == list(counting) else ascending), rank[positions]
