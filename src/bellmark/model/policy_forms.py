"""From a policy in any of the forms that users give to a `Policy` over one problem's states and actions."""

import functools
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, cycle, islice
from numbers import Real
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from bellmark._util.arrays import Floats, Indices, array_or_empty, offsets, row_ids
from bellmark._util.calls import signature_of
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.action_sets import ActionSets, DecisionSpace, are_positions, check_numbering, positions_in
from bellmark.model.policy import NonstationaryPolicy, Policy, weighted_policy
from bellmark.model.rounding import beyond_rounding
from bellmark.tabledata.numbering import numbered, plain

REPEATED_CALLS = 200
"""How often a user's function is asked again, to see that it does not draw its answers at random."""


class _Entries(NamedTuple):
    """Positions in the problem, unchecked and in any order."""

    state: Indices
    action: Indices
    probability: Floats


def as_policy(space: DecisionSpace, given: Any, *, partial: bool = False, any_action: bool = False) -> Policy:
    """`given` is any form that `bm.evaluate` lists. Results and mappings go by label.

    A state with a single action may be left out, and if `partial`, any state may. With `any_action`, the policy may
    take actions that are not available.
    """
    given = bare_policy(space, given)
    if isinstance(given, NonstationaryPolicy):
        rule = functools.partial(_step_of, space, given.at_step, partial=partial, any_action=any_action)
        return NonstationaryPolicy(given.horizon, rule)
    if isinstance(given, str) and given == "uniform":
        return weighted_policy(space.states, space.actions, space.action_sets, np.ones(len(space.action_sets.action)))
    return _validated(space, _entries(space, given), partial, any_action)


def bare_policy(space: Any, given: Any) -> Any:
    """The policy within a result or a table, and a list of decision rules as one policy. Other forms stay."""
    if hasattr(given, "columns"):
        from bellmark.model.policy_frames import from_frame

        return from_frame(given)
    if hasattr(given, "policy_on"):
        return given.policy_on(space)
    if isinstance(given, list | tuple) and given and all(isinstance(step, Mapping) for step in given):
        return from_decision_rules(given)
    return given if is_foreign_model(given) else getattr(given, "policy", given)


def is_foreign_model(given: Any) -> bool:
    """Whether it is a model of Stable-Baselines3, or predicts as one does."""
    return hasattr(given, "predict") and not hasattr(given, "to_frame")


def predictor(model: Any) -> Callable[[Any, Any], int]:
    """From an observation and its mask to the action of another library's model."""
    takes_mask = "action_masks" in signature_of(model.predict).parameters

    def predict(observation: Any, mask: Any) -> int:
        options = {"action_masks": np.asarray(mask, np.bool_)} if takes_mask and mask is not None else {}
        return int(np.ravel(model.predict(observation, deterministic=True, **options)[0])[0])

    return predict


def _step_of(space: Any, rule: Callable[[int], Any], step: int, **options: bool) -> Policy:
    try:
        return as_policy(space, rule(step), **options)
    except BellmarkError as error:
        raise BellmarkError(f"At step {step}: {error}") from None


def from_decision_rules(rules: Sequence[Mapping[Any, Any]]) -> NonstationaryPolicy:
    """From a mapping for each step."""
    steps = [_standalone(rule, step) for step, rule in enumerate(rules)]
    return NonstationaryPolicy(len(steps), steps.__getitem__)


def _standalone(rule: Mapping[Any, Any], step: int) -> Policy:
    """Over the states and actions that it names itself."""
    if isinstance(rule, Policy):
        return rule.at_step(0)
    named = [list(choice) if isinstance(choice, Mapping) else [plain(choice)] for choice in rule.values()]
    actions, action = numbered("action", chain.from_iterable(named))
    sets, _ = ActionSets.of_pairs(row_ids(offsets(np.array(list(map(len, named))))), action, (len(rule), len(actions)))
    own = SimpleNamespace(states=Labels("state", list(rule)), actions=actions, action_sets=sets)
    return _step_of(own, lambda _: rule, step)


def _entries(space: DecisionSpace, given: Any) -> _Entries:
    if isinstance(given, Policy):
        return _from_policy(space, given)
    if is_foreign_model(given):
        return _from_predictions(space, given)
    if callable(given):
        return _from_mapping(space, _tabulated(space, given))
    return _from_mapping(space, given) if hasattr(given, "items") else _from_array(space, given)


def _from_policy(space: DecisionSpace, policy: Policy) -> _Entries:
    """By label. The states that only the policy's own problem has are passed over."""
    check_numbering(policy, space, policy.has_all_states)
    support = policy.support
    if policy.of_environment and are_positions(policy, space):
        # Where the environment was never seen, its mask was not either, and any available action will do.
        sets = space.action_sets
        weights = np.append(policy.probability, 0.0)[support.find(sets.state, sets.action)]
        weights[sets.first[:-1][sets.greatest(weights, 1.0) == 0]] = 1.0
        return _Entries(sets.state, sets.action, weights / np.bincount(sets.state, weights)[sets.state])
    state = positions_in(space.states, policy.states)[support.state]
    action = positions_in(space.actions, policy.actions)[support.action]
    known = state >= 0
    if len(known) and not known.any():
        theirs = f"{policy.states!s:.60}"
        raise BellmarkError(f"This policy is for another problem, with the states {theirs}. Give one for this problem.")
    if (unknown := known & (action < 0) & (space.action_sets.sizes[state] > 0)).any():
        _action(space, policy.states[support.state[unknown.argmax()]], policy.actions[support.action[unknown.argmax()]])
    return _Entries(state[known], action[known], policy.probability[known])


def _from_predictions(space: DecisionSpace, model: Any) -> _Entries:
    """Both what it is shown and what it answers are positions, as in `bm.to_gymnasium`."""
    sets, predict = space.action_sets, predictor(model)
    theirs = tuple(getattr(getattr(model, name, None), "n", None) for name in ("observation_space", "action_space"))
    if any(size not in (None, own) for size, own in zip(theirs, sets.shape, strict=True)):
        raise BellmarkError(
            f"This model learned on another problem, with {theirs[0]} states and {theirs[1]} actions. "
            "Give the one that it learned on."
        )
    states, every = np.flatnonzero(sets.sizes), np.arange(sets.action_count)
    actions = np.array([predict(state, np.isin(every, sets[state])) for state in states.tolist()])
    if (wrong := (actions < 0) | (actions >= sets.action_count)).any():
        raise BellmarkError(
            f"In state {space.states[states[wrong.argmax()]]!r} the model predicts {actions[wrong.argmax()]}. "
            f"It must give a position among the actions, from 0 to {sets.action_count - 1}."
        )
    return _Entries(states, actions, np.ones(len(states)))


def _tabulated(space: DecisionSpace, function: Callable[[Any], Any]) -> dict[Any, Any]:
    acting = (state for state, size in zip(space.states, space.action_sets.sizes.tolist(), strict=True) if size)
    table = {state: plain(function(state)) for state in acting}
    for state in islice(cycle(islice(table, 0, None, len(table) // REPEATED_CALLS + 1)), REPEATED_CALLS):
        if (again := plain(function(state))) != table[state]:
            raise BellmarkError(
                f"In state {state!r} the policy gave {table[state]!r:.60} and then {again!r:.60}. "
                "For a stochastic policy, return {action: probability} and do not draw the action."
            )
    return table


def _action(space: DecisionSpace, state: Any, action: Any) -> int:
    try:
        return space.actions.index(action)
    except BellmarkError as error:
        raise BellmarkError(f"The policy in state {state!r}: {error}") from None


def _from_mapping(space: DecisionSpace, policy: Mapping[Any, Any]) -> _Entries:
    acting, rows = (space.action_sets.sizes > 0).tolist(), list[tuple[int, int, Any]]()
    for label, choice in policy.items():
        if acting[state := space.states.index(label)]:
            chances = list(choice.items()) if hasattr(choice, "items") else [(plain(choice), 1.0)]
            if not all(isinstance(chance, Real) for _, chance in chances):
                raise BellmarkError(f"The policy in state {label!r} is {choice!r}. Give numbers as probabilities.")
            rows += [(state, _action(space, label, action), chance) for action, chance in chances]
    table = np.array(rows, np.float64).reshape(-1, 3)
    return _Entries(table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2])


def _from_array(space: DecisionSpace, given: Any) -> _Entries:
    """Probabilities as states × actions, or one action per state, as positions or as labels if only one can be."""
    sets, acting = space.action_sets, np.flatnonzero(space.action_sets.sizes)
    array = array_or_empty(given, np.float64)
    if array.shape == sets.shape:
        state, action = np.nonzero(array)
        return _Entries(state, action, array[state, action])
    readings = []
    if array.shape == sets.shape[:1]:
        positions = np.nan_to_num(array[acting], nan=-1)
        if np.isin(positions, np.arange(-1, sets.action_count)).all():
            readings.append(positions.astype(np.int64))
    listed = isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim == 1)
    if listed and len(given) == sets.shape[0] and not (readings and space.actions.sequence == range(sets.action_count)):
        labelled = [space.actions.match(plain(given[state])) for state in acting.tolist()]
        readings += [] if None in labelled else [np.array(labelled, np.int64)]
    if not readings:
        raise BellmarkError(
            f"The policy is {given!r:.60}. Give {{state: action}}, {{state: {{action: probability}}}}, 'uniform', "
            f"{sets.shape[0]} action numbers, or probabilities of shape {sets.shape}. "
            "bm.extract_policy makes one from values."
        )
    if not np.array_equal(readings[0], readings[-1]):
        raise BellmarkError(
            f"The policy {given!r:.60} could hold the actions themselves or their positions among {space.actions}. "
            "Give {state: action}, or for positions bm.Policy(mdp.states, mdp.actions, positions)."
        )
    taken = readings[0] >= 0
    return _Entries(acting[taken], readings[0][taken], np.ones(np.count_nonzero(taken)))


def _validated(space: DecisionSpace, entries: _Entries, partial: bool, any_action: bool) -> Policy:
    sets = space.action_sets
    sizes, forced = sets.sizes, sets.sizes == 1
    forced[entries.state] = False
    kept = (sizes[entries.state] > 0) & (entries.probability != 0)
    state = np.append(entries.state[kept], np.flatnonzero(forced))
    action = np.append(entries.action[kept], sets.action[sets.first[:-1][forced]])
    probability = np.append(entries.probability[kept], np.ones(np.count_nonzero(forced)))

    if (wrong := ~((probability > 0) & (probability < 2)) | ((sets.find(state, action) < 0) & (not any_action))).any():
        at = wrong.argmax()
        choices = ", ".join(repr(space.actions[other]) for other in sets[state[at]][:12])
        raise BellmarkError(
            f"In state {space.states[state[at]]!r} the policy gives action {space.actions[action[at]]!r} the "
            f"probability {probability[at]:g}. Use probabilities from 0 to 1, and only the actions there: {choices}."
        )
    support, places = ActionSets.of_pairs(state, action, sets.shape)
    probability, given = np.asarray(np.bincount(places, probability), np.float64), support.sizes > 0
    if not partial and (missing := (sizes > 0) & ~given).any():
        raise BellmarkError(
            f"The policy has no action for state {space.states[missing.argmax()]!r}. "
            "Give one for every state with a choice."
        )
    sums = np.add.reduceat(probability, support.first[:-1][given])
    if (wrong := beyond_rounding(probability, support.sizes[given], sums)).any():
        raise BellmarkError(
            f"In state {space.states[np.flatnonzero(given)[wrong.argmax()]]!r} the policy's probabilities sum to "
            f"{sums[wrong.argmax()]:.8g}. Make them sum to 1."
        )
    return weighted_policy(space.states, space.actions, support, probability)
