"""A result as one strict JSON object, in pieces: a million states never sit in memory as text."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, compress
from json.encoder import encode_basestring_ascii as quoted
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from bellmark._util.arrays import Floats, Indices
from bellmark.model.action_sets import ActionSets
from bellmark.planning.results import Evaluation, Solution, Values

if TYPE_CHECKING:
    from bellmark.runs.run import Run

Members = dict[str, Iterable[str]]
Texts = NDArray[np.object_]

_BLOCK = 20_000


def json_pieces(result: Values, **extra: Any) -> Iterator[str]:
    """Joined, the pieces are one object and a newline. Labels are text; infinities are "inf" and "-inf"."""
    mdp = result.mdp
    states = mdp.states.texts()
    keys = _keys(states)
    starts = np.flatnonzero(mdp.start_probabilities)
    facts: dict[str, Any] = {
        "error_bound": result.error_bound,
        **({} if result.gain is None else {"gain": result.gain}),
        "start": {states[state]: mdp.start_probabilities[state] for state in starts},
        **attributes(result, "start_value", "limited_start_value"),
        **extra,
        "criterion": result.criterion,
        "gamma": mdp.gamma if result.gain is None else None,
        **({} if result.history is None else {result.criterion: result.iterations}),
        **dict(zip(("slip", "step_reward"), mdp.board.moves if mdp.board else (), strict=False)),
        "costs": mdp.costs,
        **attributes(result, "method", "iterations"),
        "terminal_states": list(compress(states, mdp.terminal.tolist())),
        "notes": result.notes,
    }
    members = policy_members(result, keys) | _written(facts)
    if result.horizon is not None:
        stages = map(result.at_step, range(result.horizon))
        members["steps"] = _joined("[]", (_object(policy_members(stage, keys)) for stage in stages))
    elif result.history is not None:
        members["history"] = _joined("[]", (_values(row, keys) for row in result.history))
    yield from _object(members)
    yield "\n"


def attributes(result: object, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def object_pieces(facts: Mapping[str, Any], members: Members | None = None) -> Iterator[str]:
    """One object and a newline: `members`, which are in pieces already, and then plain `facts`."""
    return chain(_object((members or {}) | _written(facts)), "\n")


def policy_members(result: Values | Run, keys: Texts | None = None) -> Members:
    """The values, the policy and its ties. `keys` are those of the states, where the caller has them."""
    policy, acting = result.policy, np.flatnonzero(result.policy.choices >= 0)
    keys = _keys(policy.states.texts()) if keys is None else keys
    names, actions = keys[acting], _keys(policy.actions.texts())

    def chosen(part: slice) -> list[str]:
        if policy.is_stochastic:
            return _listed("{}", policy.support, acting[part], actions, policy.probability)
        return actions[policy.choices[acting[part]]].tolist()  # type: ignore[no-any-return]

    members: Members = {"values": _values(result.values, keys), "policy": _mapping(names, chosen)}
    if not isinstance(result, Evaluation):
        best = cast("Solution", result).best_sets
        members["best_actions"] = _mapping(names, lambda part: _listed("[]", best, acting[part], actions))
    return members


def _written(facts: Mapping[str, Any]) -> Members:
    return {name: [json.dumps(_strict(fact))] for name, fact in facts.items()}


def _strict(fact: Any) -> Any:
    """NaN stands for a number that does not exist, and so becomes null."""
    if isinstance(fact, dict):
        return {name: _strict(part) for name, part in fact.items()}
    if isinstance(fact, list | tuple):
        return list(map(_strict, fact))
    return None if fact != fact else str(fact) if isinstance(fact, float) and math.isinf(fact) else fact


def _listed(
    brackets: str, sets: ActionSets, states: Indices, actions: Texts, amounts: Floats | None = None
) -> list[str]:
    """The actions of a stretch of the states that have any, each with its amount if there are such."""
    pairs = slice(int(sets.first[states[0]]), int(sets.first[states[-1] + 1]))
    firsts, texts = sets.first[states] - pairs.start, actions[sets.action[pairs]]
    if amounts is not None:
        texts += np.array([f": {amount!r}" for amount in amounts[pairs].tolist()], object)
    leads = np.full(len(texts), ", ", object)
    leads[firsts] = brackets[0]
    return (np.add.reduceat(leads + texts, firsts) + brackets[1]).tolist()  # type: ignore[no-any-return]


def _keys(labels: list[str]) -> Texts:
    """Written once, for all the objects that have a member per state."""
    return np.array(list(map(quoted, labels)), object)


def _values(values: Floats, keys: Texts) -> Iterator[str]:
    def texts(part: slice) -> list[str]:
        # Pydantic writes the same shortest digits as Python does, ten times as fast.
        written = to_json(values[part].tolist(), inf_nan_mode="strings").decode()
        return written[1:-1].replace("Infinity", "inf").replace("NaN", "nan").split(",")

    return _mapping(keys, texts)


def _mapping(keys: Texts, entries: Callable[[slice], list[str]]) -> Iterator[str]:
    """`entries` gives a stretch of the values, as JSON."""

    def block(part: slice) -> list[str]:
        pieces = ["", ": ", "", ", "] * len(keys[part])
        pieces[::4], pieces[2::4] = keys[part].tolist(), entries(part)
        return ["".join(pieces[:-1])]

    return _joined("{}", (block(slice(begin, begin + _BLOCK)) for begin in range(0, len(keys), _BLOCK)))


def _object(members: Mapping[str, Iterable[str]]) -> Iterator[str]:
    return _joined("{}", (chain([f'"{name}": '], pieces) for name, pieces in members.items()))


def _joined(brackets: str, items: Iterable[Iterable[str]]) -> Iterator[str]:
    yield brackets[0]
    for position, pieces in enumerate(items):
        yield ", " * (position > 0)
        yield from pieces
    yield brackets[1]
