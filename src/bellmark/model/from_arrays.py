"""Models from dense arrays and sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from bellmark._util.arrays import SINGLE_EPS, Flags, Floats, Indices, offsets, row_ids
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.dynamics import Pairs, validate_dynamics
from bellmark.model.mdp import MDP, Start, start_probabilities
from bellmark.tabledata.numbering import numbered

type Matrix = Any
"""A dense or CSR matrix of floats, with a row per state-action pair and a column per next state."""


def from_arrays(P: Any, R: Any, layout: str | None, gamma: float | None, start: Start) -> MDP:
    transitions, shape = _stacked("P", P)
    state_first = _is_state_first(shape, layout or ("action_first" if _is_sparse_list(P) else None))
    size, choices = shape[2], shape[1 if state_first else 0]
    state, action = np.divmod(np.arange(size * choices), choices)
    rows = np.arange(len(state)) if state_first else action * size + state

    rewards, reward_shape = _stacked("R", R)
    if reward_shape in ((size, choices), (size,)):
        table = np.broadcast_to(_dense(rewards).reshape(size, -1), (size, choices))
        rewards = (table if state_first else table.T).ravel()
    elif reward_shape != shape:
        raise BellmarkError(
            f"R has shape {reward_shape}. With {size} states and {choices} actions, give {(size, choices)}, "
            f"{(size,)} or the shape of P, {shape}."
        )
    return _model(Labels("action", range(choices)), (state, action, rows), transitions, rewards, gamma, start)


def from_pairs(states: Any, actions: Any, P: Any, R: Any, gamma: float | None, start: Start) -> MDP:
    transitions, shape = _stacked("P", P)
    if len(shape) != 2 or 0 in shape:
        raise BellmarkError(f"P has shape {shape}. Give a matrix with a row per pair and a column per state.")
    count, size = shape
    rewards, reward_shape = _stacked("R", R)
    if reward_shape not in ((count,), shape):
        raise BellmarkError(f"R has shape {reward_shape}. Give one reward per row of P, {(count,)}, or {shape}.")
    given = _floats("states", states)
    labels, action = _actions(actions)
    if given.shape != (count,) or action.shape != (count,):
        raise BellmarkError(
            f"P has {count} rows, but states has shape {given.shape} and actions {action.shape}. "
            "Give one state and one action per row."
        )
    if not (known := (given >= 0) & (given < size) & (given == np.floor(given))).all():
        row = np.argmin(known)
        raise BellmarkError(f"states[{row}] is {given[row]:g}. P has {size} columns, so give one of 0 to {size - 1}.")

    key = given.astype(np.int64) * len(labels) + action
    rows = np.argsort(key, kind="stable")
    state, action = np.divmod(key[rows], len(labels))
    if (repeated := np.diff(key[rows]) == 0).any():
        pair = np.argmax(repeated)
        raise BellmarkError(
            f"Rows {rows[pair]} and {rows[pair + 1]} are both state {state[pair]}, action {labels[action[pair]]!r}. "
            "Give each pair one row."
        )
    return _model(labels, (state, action, rows), transitions, rewards, gamma, start)


def _actions(actions: Any) -> tuple[Labels, Indices]:
    if not np.iterable(actions) or isinstance(actions, str):
        raise BellmarkError(f"actions is {actions!r:.60}. Give one action per row of P.")
    labels, positions = numbered("action", actions.tolist() if hasattr(actions, "tolist") else actions)
    # Small numbers keep their gaps, so that `q[state, action]` needs no look-up. Large ones would bloat `q`.
    if labels and all(type(label) is int and 0 <= label < 2 * len(labels) + 32 for label in labels):
        return Labels("action", range(labels[-1] + 1)), np.array(list(labels))[positions]
    return labels, positions


def _is_state_first(shape: tuple[int, ...], layout: str | None) -> bool:
    forms = {"state_first": "(S, A, S)", "action_first": "(A, S, S)"}
    if layout is not None and layout not in forms:
        raise BellmarkError(f"layout is {layout!r}. Give 'state_first' for (S, A, S) or 'action_first' for (A, S, S).")
    if len(shape) != 3 or 0 in shape:
        raise BellmarkError(
            f"P has shape {shape}. Give (S, A, S), (A, S, S) or A sparse matrices; from_pairs takes a single matrix."
        )
    allowed = [layout] if layout else list(forms)
    fitting = [name for name in allowed if shape[0 if name == "state_first" else 1] == shape[2]]
    if not fitting:
        wanted = " or ".join(f"{forms[name]} for layout={name!r}" for name in allowed)
        raise BellmarkError(f"P has shape {shape}. Give {wanted}.")
    if len(fitting) > 1 and shape[2] > 1:
        raise BellmarkError(
            f"P has shape {shape}, which fits both layouts. "
            "Give layout='state_first' for (S, A, S) or layout='action_first' for (A, S, S)."
        )
    return fitting[0] == "state_first"


def _model(
    actions: Labels, index: tuple[Indices, ...], transitions: Matrix, rewards: Matrix, gamma: float | None, start: Start
) -> MDP:
    """For each pair in order, `index` has its state, its action, and its row of `transitions` and `rewards`."""
    state, action, rows = index
    states, transitions = Labels("state", range(transitions.shape[1])), _canonical(transitions)
    per_pair = rewards.ndim == 1
    if per_pair:
        rewards = _dense(rewards)

    def select(rows: Indices) -> tuple[Matrix, Floats]:
        unchanged = np.array_equal(rows, np.arange(transitions.shape[0]))
        part = transitions if unchanged else transitions[rows]
        if per_pair:
            return part, rewards[rows]
        return part, _dense(rewards[rows[row_ids(part.indptr)], part.indices]) if part.nnz else np.empty(0)

    part, reward = select(rows)
    if per_pair:
        available, pays = reward != -np.inf, reward != 0
    else:
        # A row of P that is empty has no outcome to carry the −∞, so the row of R speaks for it.
        barred = (np.diff(part.indptr) == 0) & (_dense((rewards == -np.inf).sum(axis=1))[rows] > 0)
        available, pays = ~(barred | _any_per_row(part, reward == -np.inf)), _any_per_row(part, reward != 0)
    if not available.all() and len(stuck := np.setdiff1d(state, state[available])):
        raise BellmarkError(
            f"State {stuck[0]}: every action has the reward -inf, so none is available. "
            "Give one a finite reward; to make the state terminal, let it stay put for a reward of 0."
        )

    active = np.bincount(state[available & (pays | ~_stays_put(part, state))], minlength=len(states)) > 0
    # A model needs some action, so where every state idles the loops stay. They are worth 0 all the same.
    keep = available & active[state] if active.any() else available
    if not keep.all():
        state, action = state[keep], action[keep]
        part, reward = select(rows[keep])
    pairs = Pairs(state, action, part.indptr, part.indices, part.data, reward)
    dynamics, notes = validate_dynamics(states, actions, pairs)
    return MDP(states, actions, dynamics, gamma, start_probabilities(states, start), notes=tuple(notes))


def _stays_put(matrix: Matrix, state: Indices) -> Flags:
    stays: Flags = np.diff(matrix.indptr) == 1
    only = matrix.indptr[:-1][stays]
    stays[stays] = (matrix.indices[only] == state[stays]) & (np.abs(matrix.data[only] - 1) <= SINGLE_EPS)
    return stays


def _any_per_row(matrix: Matrix, flags: Flags) -> Flags:
    return np.asarray(np.diff(offsets(flags)[matrix.indptr]), np.bool_)


def _canonical(matrix: Matrix) -> Matrix:
    """As CSR with ascending columns, and no repeats or stored zeros. The caller's matrix is left as it was."""
    if isinstance(matrix, np.ndarray):
        # SciPy's own conversion goes through coordinates, which takes several times as long.
        stored = matrix != 0
        columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)[stored]
        starts = offsets(np.count_nonzero(stored, axis=1)).astype(np.int32)
        return sparse.csr_array((matrix[stored], columns, starts), shape=matrix.shape)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def _stacked(name: str, given: Any) -> tuple[Matrix, tuple[int, ...]]:
    """`given` with its first two axes merged if it has three, and the shape that it had."""
    if _is_sparse_list(given):
        parts, shapes = zip(*(_stacked(name, part) for part in given), strict=True)
        if len(set(shapes)) > 1 or len(shapes[0]) != 2:
            raise BellmarkError(f"The matrices in {name} have shapes {sorted(set(shapes))}. Make them all (S, S).")
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr"), (len(parts), *shapes[0])
    array: Any = given if sparse.issparse(given) else _floats(name, given)
    shape = tuple(map(int, array.shape))
    if len(shape) >= 3:
        array = array.reshape(int(np.prod(shape[:-1])), shape[-1])
    if not isinstance(array, np.ndarray):
        try:
            array = sparse.csr_array(array).astype(np.float64, casting="same_kind", copy=False)
            array.check_format(full_check=True)  # SciPy accepts any column numbers until it is asked
        except (TypeError, ValueError) as error:
            raise BellmarkError(f"{name} is not a valid sparse matrix of real numbers: {error}.") from None
    return array, shape


def _is_sparse_list(given: Any) -> bool:
    is_vector = isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype == "O"
    listed = is_vector or isinstance(given, list | tuple)
    return listed and len(given) > 0 and (sparse.issparse(given[0]) or sparse.issparse(given[-1]))


def _floats(name: str, given: Any) -> Floats:
    try:
        array = np.asarray(given)
        if array.dtype == object:
            return np.array(array.tolist(), np.float64)
        return array.astype(np.float64, casting="same_kind", copy=False)
    except TypeError, ValueError:
        remedy = "Give an array of real numbers, with rows of one length."
        raise BellmarkError(f"{name} is {given!r:.60}. {remedy}") from None


def _dense(array: Matrix) -> Floats:
    return np.asarray(array if isinstance(array, np.ndarray) else array.toarray())
