"""Models in .npz archives. Kernels check no bounds, so nothing in a file is trusted until it has been checked."""

from dataclasses import fields
from typing import Any

import numpy as np

from bellmark._util.arrays import Indices, frozen, row_ids
from bellmark.labels import Labels
from bellmark.model.dynamics import Dynamics, Pairs, validate_dynamics
from bellmark.model.mdp import MDP, Board, start_probabilities
from bellmark.model.simulator import Simulator
from bellmark.storage.archives import Archive, decoding
from bellmark.storage.label_codec import MAX_UNUSED, decode_labels, encode_labels
from bellmark.worlds.registry import world

KIND, VERSION = "model", 1
_INDICES = ("first_pair", "action", "first_outcome", "successor")


def to_archive(mdp: MDP) -> Archive:
    dynamics = mdp.dynamics
    metadata: dict[str, Any] = {
        "states": encode_labels(mdp.states),
        "actions": encode_labels(mdp.actions),
        "gamma": mdp.gamma,
        "costs": mdp.costs,
        "max_episode_steps": None if mdp.max_episode_steps is None else int(mdp.max_episode_steps),
        "notes": mdp.notes,
        "recipe": mdp.simulator and mdp.simulator.recipe,
    }
    if mdp.past_edge:
        metadata["past_edge"] = mdp.past_edge
    arrays = {name: getattr(dynamics, name) for name in (*_INDICES, "probability")}
    arrays["reward"] = dynamics.outcome_reward if len(dynamics.outcome_reward) else dynamics.reward
    arrays["start"] = mdp.start_probabilities
    if mdp.board is not None:
        arrays |= {f"board_{part.name}": getattr(mdp.board, part.name) for part in fields(Board)}
    return Archive(KIND, VERSION, metadata, arrays)


@decoding()
def from_archive(archive: Archive) -> MDP:
    metadata, arrays = archive.metadata, archive.arrays
    states, actions = decode_labels("state", metadata["states"]), decode_labels("action", metadata["actions"])
    dynamics, rescaled = _dynamics(states, actions, arrays)
    costs, limit, past_edge = metadata["costs"], metadata["max_episode_steps"], tuple(metadata.get("past_edge", ()))
    _require(isinstance(costs, bool), "costs")
    _require((limit or 0) < 2**63, "max_episode_steps")
    _require(all(type(state) is int and 0 <= state < len(states) for state in past_edge), "past_edge")
    start = start_probabilities(states, _vector(arrays, "start", np.float64))
    board = _board(states, arrays) if "board_walls" in arrays else None
    notes, simulator = (*map(str, metadata["notes"]), *rescaled), _simulator(metadata.get("recipe"), states)
    return MDP(states, actions, dynamics, metadata["gamma"], start, costs, limit, board, notes, simulator, past_edge)


def _dynamics(states: Labels, actions: Labels, arrays: dict[str, Any]) -> tuple[Dynamics, list[str]]:
    first_pair, action, first_outcome, successor = (_vector(arrays, name, np.uint32) for name in _INDICES)
    probability, reward = (_vector(arrays, name, np.float64) for name in ("probability", "reward"))
    _require(_are_offsets(first_pair, len(states), len(action)), "first_pair")
    _require(_are_offsets(first_outcome, len(action), len(successor)), "first_outcome")
    _require(successor.max(initial=0) < 2 * len(states), "successor")
    _require(len(probability) == len(successor), "probability")
    _require(len(reward) in (len(action), len(successor)), "reward")
    state = row_ids(first_pair)
    in_order = (action[1:] > action[:-1]) | (state[1:] != state[:-1])
    _require(action.max(initial=0) < len(actions) <= len(action) + MAX_UNUSED and in_order.all(), "action")
    pairs = Pairs(state, action, first_outcome, successor % len(states), probability, reward, successor >= len(states))
    return validate_dynamics(states, actions, pairs)


def _simulator(recipe: dict[str, Any] | None, states: Labels) -> Simulator | None:
    if recipe is None:
        return None
    game = world("cat-and-mouse", **recipe, listed=False)
    game.validate_states(getattr(states.sequence, "rows", None))
    return game


def _board(states: Labels, arrays: dict[str, Any]) -> Board:
    parts = {part.name: arrays[f"board_{part.name}"] for part in fields(Board)}
    board = Board(**{name: frozen(part, part.dtype.type) for name, part in parts.items()})
    grid = board.walls.shape
    _require(board.walls.dtype == np.bool_ and len(grid) == 2, "walls")
    _require(np.count_nonzero(~board.walls) == len(states), "walls")
    _require(board.exits.dtype == np.float64 and board.exits.shape == grid, "exits")
    _require(board.cliff.dtype == np.bool_ and board.cliff.shape in (grid, (0,)), "cliff")
    _require(board.wind.dtype.kind in "iu" and board.wind.shape in (grid[1:], (0,)), "wind")
    _require(board.moves.dtype == np.float64 and board.moves.shape in ((2,), (0,)), "moves")
    return board


def _vector(arrays: dict[str, Any], name: str, dtype: type) -> Any:
    _require(arrays[name].ndim == 1 and arrays[name].dtype == dtype, name)
    return arrays[name]


def _are_offsets(starts: Indices, runs: int, total: int) -> bool:
    ascend = bool((starts[1:] >= starts[:-1]).all())
    return ascend and len(starts) == runs + 1 and starts[0] == 0 and starts[-1] == total


def _require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"{name!r} does not fit the rest of the model")
