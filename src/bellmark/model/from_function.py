"""Models from a function that lists the outcomes of an action."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from bellmark.errors import BellmarkError, whole_number
from bellmark.model.dynamics import Outcomes, validate_outcomes
from bellmark.model.endings import dead_ends, near_miss
from bellmark.model.mdp import MDP, Start, start_probabilities
from bellmark.tabledata.numbering import numbered


def from_function(
    start: Start,
    actions: Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
    outcomes: Callable[[Any, Any], Iterable[tuple[Any, ...]]],
    gamma: float | None,
    costs: bool,
    max_states: int,
) -> MDP:
    """Search breadth first. A state that only terminating outcomes reach is never asked about, and is terminal."""
    max_states = whole_number("max_states", max_states, least=1)
    if not callable(outcomes):
        raise BellmarkError(f"outcomes is {outcomes!r:.60}. Give a function of the state and the action.")
    fixed = [] if callable(actions) else _action_list(actions, "actions is")
    chances = start if isinstance(start, Mapping) else {_hashable(start, "The start"): 1.0}
    state_numbers = {state: number for number, state in enumerate(chances)}
    action_numbers = {action: number for number, action in enumerate(fixed)}
    queue, queued = list(state_numbers), set(state_numbers)
    links, amounts = array("q"), array("d")

    for state in queue:
        for action in _action_list(actions(state), f"actions({state!r}) is") if callable(actions) else fixed:
            pair = state_numbers[state], action_numbers.setdefault(action, len(action_numbers))
            for probability, reached, reward, terminated in _outcome_list(outcomes(state, action), state, action):
                links.extend((*pair, state_numbers.setdefault(reached, len(state_numbers)), terminated))
                amounts.extend((probability, reward))
                if not terminated and reached not in queued:
                    queued.add(reached)
                    queue.append(reached)
                if len(state_numbers) > max_states:
                    raise BellmarkError(
                        f"More than {max_states:,} states are reachable; the last was {reached!r:.80}. "
                        "Put a limit on whatever keeps growing, or raise max_states."
                    )

    states, state_positions = numbered("state", state_numbers)
    labels, action_positions = numbered("action", action_numbers)
    source, choice, target, ends = np.array(links).reshape(-1, 4).T
    pairs = state_positions[source], action_positions[choice]
    probabilities, rewards = np.array(amounts).reshape(-1, 2).T
    rows = Outcomes(*pairs, state_positions[target], probabilities, -rewards if costs else rewards, ends > 0)
    dynamics, notes = validate_outcomes(states, labels, rows)
    acting = np.diff(dynamics.first_pair) > 0
    if typo := near_miss(states, acting, dead_ends(acting, rows.next_state, ends == 0)):
        raise BellmarkError(
            f"The state {states[typo[0]]!r:.60} has no actions, so it would end the episode, but it is nearly "
            f"{states[typo[1]]!r:.60}. Write them alike or, if it is a real ending, yield it with terminated true."
        )
    return MDP(states, labels, dynamics, gamma, start_probabilities(states, chances), costs, notes=tuple(notes))


def _hashable(label: Any, what: str) -> Hashable:
    try:
        hash(label)
    except TypeError:
        raise BellmarkError(f"{what} is {label!r:.60}, which cannot be a label. Use a tuple, text or number.") from None
    return label  # type: ignore[no-any-return]


def _action_list(actions: object, subject: str) -> list[Hashable]:
    if actions is None:
        return []
    if isinstance(actions, str) or not isinstance(actions, Iterable):
        raise BellmarkError(f"{subject} {actions!r:.60}. Give a list of actions; an empty one makes a state terminal.")
    return list(dict.fromkeys(_hashable(action, "An action") for action in actions))


def _outcome_list(given: Any, state: Hashable, action: Hashable) -> list[tuple[float, Hashable, float, bool]]:
    """The outcomes that can happen. With none, one of probability 0, so that the shared checks refuse the sum."""
    found = []
    for outcome in given if isinstance(given, Iterable) else [given]:
        try:
            probability, reached, reward, terminated = outcome if len(outcome) == 4 else (*outcome, False)
            hash(reached)
            if float(probability) != 0:
                found.append((float(probability), reached, float(reward), bool(terminated)))
        except TypeError, ValueError:
            raise BellmarkError(
                f"State {state!r}, action {action!r}: an outcome is {outcome!r:.80}. Yield tuples of (probability, "
                "next_state, reward) or (probability, next_state, reward, terminated), with a hashable next_state."
            ) from None
    return found or [(0.0, state, 0.0, False)]
