"""From values in any of the forms that users give to an array over one problem's states, or over its pairs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bellmark._util.arrays import Floats, array_or_empty
from bellmark.errors import BellmarkError
from bellmark.model.action_sets import are_positions, check_numbering, positions_in


class Amounts(NamedTuple):
    """In rewards, with NaN for what was left out."""

    values: Floats
    by_pair: bool  # Q, and not V


def read_values(space: Any, given: Any, *, by_pair: bool = False) -> Amounts:
    """Arrays go by position, and all else by label. Of a result, it is V that is read unless `by_pair` asks for Q."""
    if is_result(given):
        return _from_result(space, given, by_pair or isinstance(given, Mapping))
    if hasattr(given, "iloc"):
        given = _without_pandas(space, given)
    values, by_pair = _from_mapping(space, given) if isinstance(given, Mapping) else _from_array(space, given)
    return Amounts(space.to_user_sign(values), by_pair)


def is_result(given: Any) -> bool:
    return hasattr(given, "to_frame") and hasattr(given, "mdp")


def _from_result(space: Any, result: Any, by_pair: bool) -> Amounts:
    """The states and actions that only the result's own problem has are passed over."""
    own = getattr(result, "space", result.mdp)
    if not hasattr(result, "pair_values" if by_pair else "values"):
        raise BellmarkError(f"{result!r:.60} has no {'action ' * by_pair}values. Give a solution or a run.")
    check_numbering(own, space, hasattr(result, "criterion") or not getattr(result, "is_of_log", True))
    named = own if getattr(own, "of_environment", False) and are_positions(own, space) else space
    state, action = positions_in(own.states, named.states), positions_in(own.actions, named.actions)
    sets = space.action_sets
    if by_pair:
        values, places = result.pair_values, own.action_sets.find(state[sets.state], action[sets.action])
    else:
        values, places = own.to_user_sign(result.values), state
    if places.max(initial=-1) < 0:
        raise BellmarkError(
            f"These values are of a problem with the states {own.states!s:.60} and the actions {own.actions!s:.60}, "
            "which this one does not share. To go by position, give the array `q` or `values`."
        )
    return Amounts(np.append(values, np.nan)[places], by_pair)


def _without_pandas(space: Any, given: Any) -> Any:
    """An index holds states, unless it only numbers the rows of states that have other labels."""
    if given.ndim == 2 and {"state", "value"} <= set(given.columns):
        first_step = given[given["step"] == given["step"].min()] if "step" in given else given
        return dict(zip(first_step["state"], first_step["value"], strict=True))
    if hasattr(given.index, "step") and 0 not in space.states and len(given) not in space.states:
        given = given.set_axis(list(space.states)) if len(given) == len(space.states) else given
    if given.ndim == 2 and hasattr(given.columns, "step") and 0 not in space.actions:
        given = given.set_axis(list(space.actions), axis=1) if given.shape[1] == len(space.actions) else given
    return given.to_dict("index") if given.ndim == 2 else given.to_dict()


def _from_array(space: Any, given: Any) -> Amounts:
    table, sets = array_or_empty(given, np.float64), space.action_sets
    if table.shape not in (sets.shape, sets.shape[:1]):
        raise BellmarkError(
            f"The values are {given!r:.60}. Give V, of shape {sets.shape[:1]}, or Q, of shape {sets.shape}."
        )
    return Amounts(table[sets.state, sets.action], True) if table.ndim == 2 else Amounts(table, False)


def _from_mapping(space: Any, given: Mapping[Any, Any]) -> Amounts:
    sets, by_pair = space.action_sets, any(isinstance(value, Mapping) for value in given.values())
    values = np.full(len(sets.action) if by_pair else len(space.states), np.nan)
    for label, value in given.items():
        state = space.states.index(label)
        try:
            if isinstance(value, Mapping):
                by_position = {space.actions.index(action): amount for action, amount in value.items()}
                values[sets.pairs(state)] = [by_position.get(action, np.nan) for action in sets[state].tolist()]
            else:
                values[sets.pairs(state) if by_pair else state] = value
        except BellmarkError:
            raise
        except TypeError, ValueError:
            raise BellmarkError(f"State {label!r} has the value {value!r:.60}. Give a number.") from None
    return Amounts(values, by_pair)
