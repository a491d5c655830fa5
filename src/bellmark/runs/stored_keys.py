"""The keys under which a run's arrays are saved. They never change, whatever the fields are called in Python."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

# Any other array is saved under its name in `Run.state_dict`.
_KEYS = {
    "counters": "clock",
    "value_function.weights": "store.weights",
    "value_function.indices": "store.indices",
    "value_function.features": "store.features",
    "indexing.available": "layout.available",
    "world.indexer.slot": "world.eyes.slot",
    "world.indexer.seen": "world.eyes.seen",
    "world.indexer.state_index.used": "world.eyes.census.used",
    "world.indexer.state_index.states": "world.eyes.census.states",
    "observation_spec": "sight",
    "evaluations": "trials",
    "best_weights": "kept",
    "episode_actions": "trail",
    "positions": "place",
    "action_masks": "offered",
    "train_state": "learned",
}
_RECORD_FIELDS = {"next_action": "pending", "pair": "key"}

Arrays = Mapping[str, NDArray[Any]]


def to_stored(state_dict: Arrays) -> dict[str, NDArray[Any]]:
    return _renamed(state_dict, _KEYS, _RECORD_FIELDS)


def from_stored(stored: Arrays) -> dict[str, NDArray[Any]]:
    return _renamed(stored, *({kept: name for name, kept in table.items()} for table in (_KEYS, _RECORD_FIELDS)))


def _renamed(arrays: Arrays, keys: dict[str, str], fields: dict[str, str]) -> dict[str, NDArray[Any]]:
    def view(array: NDArray[Any]) -> NDArray[Any]:
        names = array.dtype.names
        return array.view([(fields.get(name, name), array.dtype[name]) for name in names]) if names else array

    return {keys.get(key, key): view(array) for key, array in arrays.items()}
