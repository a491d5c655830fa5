"""The exact model of a simulator: its rules are run once for every branch, or sequence of draws."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import inline, kernel
from bellmark._jit.tuple_methods import call_bound
from bellmark._util.arrays import Flags, Indices
from bellmark.errors import BellmarkError
from bellmark.labels import Labels, Vectors
from bellmark.model.dynamics import MAX_REWARD, Outcomes, validate_outcomes
from bellmark.model.enumerating_rng import MAX_DRAWS, EnumeratingRNG, draws_text, new_enumerating_rng
from bellmark.model.mdp import MDP, start_probabilities
from bellmark.model.simulator import Simulator
from bellmark.model.simulator_kernels import StateIndex, new_state_index, restart

MAX_BRANCHES = 1_000_000
MAX_LISTED_OUTCOMES = 50_000_000
_START = -1

_OUTCOME = np.dtype(
    [(name, np.int32) for name in ("state", "action", "next_state")]
    + [("probability", np.float64), ("reward", np.float64), ("terminated", np.bool_)],
    align=True,
)
_PROGRESS = np.dtype(
    [(name, np.int64) for name in ("done", "queued", "outcomes", "action")] + [("reward", "f8"), ("mistake", "?")],
    align=True,
)


class _Search(NamedTuple):
    progress: Any  # one record of _PROGRESS
    state_index: StateIndex
    queue: Indices  # _START, and then the states in which an episode can go on
    queued: Flags
    outcomes: NDArray[np.void]
    state: Indices
    sizes: Indices


def enumerate_model(simulator: Simulator, max_states: int) -> MDP:
    width, rules = len(simulator.sizes), simulator.compiled_rules
    index, progress = new_state_index(np.empty((0, width), np.int64), 1), np.zeros(1, _PROGRESS)[0]
    queue = np.full(1, _START)
    progress["queued"], queued, outcomes = 1, np.zeros(0, np.bool_), np.zeros(0, _OUTCOME)
    while progress["done"] < progress["queued"]:
        capacity = min(max(4 * int(index.used[0]), 1024), max_states + 1)
        if capacity > len(index.states):
            index = new_state_index(index.states[: index.used[0]], capacity)
            queue, queued = _padded(queue, capacity + 1), _padded(queued, capacity)
        outcomes = _padded(outcomes, min(max(2 * len(outcomes), 8 * capacity), MAX_LISTED_OUTCOMES))
        rng, state = new_enumerating_rng(), np.zeros(width, np.int64)
        search = _Search(progress, index, queue, queued, outcomes, state, np.array(simulator.sizes, np.int64))
        try:
            call_bound(_explore, rules, len(simulator.actions), rng, search)
        except IndexError as error:
            error.add_note(f"{_place(simulator, rng, search)}: the rules read or wrote past the end of an array.")
            raise
        if progress["mistake"]:
            raise BellmarkError(f"{_place(simulator, rng, search)}: {_mistake(simulator, rng, search)}")
        if rng.branch["endless"]:
            raise BellmarkError(
                f"The rules cannot be listed: a step calls rng.random, or draws over {MAX_DRAWS} times, or can fall in "
                f"over {MAX_BRANCHES:,} ways. Use a few calls of rng.integers, rng.chance and rng.choice, or "
                "learn it by sampling."
            )
        if index.used[0] > max_states or progress["outcomes"] >= MAX_LISTED_OUTCOMES - MAX_BRANCHES:
            raise BellmarkError(
                f"This simulator is too large to list: {index.used[0]:,} states and {progress['outcomes']:,} "
                f"outcomes were found, and the limits are {max_states:,} and {MAX_LISTED_OUTCOMES:,}. Make it smaller."
            )
    found = simulator.validate_states(index.states[: index.used[0]].copy())
    return _model(simulator, Labels("state", Vectors(found)), outcomes[: progress["outcomes"]])


def _place(simulator: Simulator, rng: EnumeratingRNG, search: _Search) -> str:
    """Where the search stopped."""
    row, action = search.queue[search.progress["done"]], simulator.actions[search.progress["action"]]
    place = (
        "In reset" if row == _START else f"State {tuple(search.state_index.states[row].tolist())}, action {action!r}"
    )
    return f"{place}, after {draws}" if (draws := draws_text(rng)) else place


def _mistake(simulator: Simulator, rng: EnumeratingRNG, search: _Search) -> str:
    if rng.branch["invalid"]:
        return (
            f"the probabilities for rng.choice sum to {rng.branch['total']:.8g}"
            f"{f' and include {least:g}' if (least := rng.branch['least']) < 0 else ''}. "
            "Give numbers from 0 to 1 that sum to 1."
        )
    if len(outside := np.flatnonzero((search.state < 0) | (search.state >= search.sizes))):
        part = int(outside[0])
        return (
            f"{tuple(search.state.tolist())} is not a state, as state[{part}] must be from 0 to "
            f"{simulator.sizes[part] - 1}. Keep it within that range, or raise its entry in sizes."
        )
    return f"step returned {search.progress['reward']:g}. Return a finite number, at most {MAX_REWARD:g} in size."


def _padded(array: NDArray[Any], length: int) -> NDArray[Any]:
    longer = np.zeros(length, array.dtype)
    longer[: len(array)] = array
    return longer


def _model(simulator: Simulator, states: Labels, outcomes: NDArray[np.void]) -> MDP:
    starts, steps = np.split(outcomes, [np.count_nonzero(outcomes["state"] == _START)])
    start = start_probabilities(states, np.bincount(starts["next_state"], starts["probability"], len(states)).tolist())
    actions, limit = simulator.actions, simulator.max_episode_steps
    dynamics, _ = validate_outcomes(states, actions, Outcomes(*(steps[name] for name in Outcomes._fields)))
    return MDP(states, actions, dynamics, simulator.gamma, start, max_episode_steps=limit, simulator=simulator)


@kernel
def _explore(rules: Any, action_count: int, rng: EnumeratingRNG, search: _Search) -> None:
    """Search breadth first until the arrays are full. A state left half done is begun again at the next call."""
    progress = search.progress
    while progress["done"] < progress["queued"]:
        row, end = search.queue[progress["done"]], progress["outcomes"]
        for action in range(1 if row == _START else action_count):
            progress["action"] = action
            if row == _START or rules.allows(search.state_index.states[row], action):
                end = _expand(rules, rng, search, row, action, end)
                if end < 0:
                    return
        progress["outcomes"] = end
        progress["done"] += 1


@inline
def _expand(rules: Any, rng: EnumeratingRNG, search: _Search, row: int, action: int, first: int) -> int:
    """Write the action's outcomes from `first` on. Returns their end, or −1 if they could not be finished."""
    index, state, end = search.state_index, search.state, first
    for _ in range(MAX_BRANCHES):
        if end == len(search.outcomes) or index.used[0] == len(index.states) or rng.branch["endless"]:
            return -1
        reward, terminated = 0.0, False
        if row == _START:
            restart(rules, state, rng)
        else:
            for part in range(len(state)):
                state[part] = index.states[row, part]
            reward, terminated = rules.step(state, action, rng)
        is_valid = abs(reward) <= MAX_REWARD and not rng.branch["invalid"]
        for part in range(len(state)):
            is_valid &= 0 <= state[part] < search.sizes[part]
        if not is_valid:
            search.progress["mistake"], search.progress["reward"] = True, reward
            return -1
        reached = index.number(state)
        if not (terminated or search.queued[reached]):
            search.queued[reached], search.queue[search.progress["queued"]] = True, reached
            search.progress["queued"] += 1
        # Branches that end alike are one outcome. Only the latest are compared, as a missed repeat does no harm.
        at = max(first, end - 64)
        while at < end and not _is_like(search.outcomes[at], reached, reward, terminated):
            at += 1
        outcome = search.outcomes[at]
        if at == end:
            outcome["state"], outcome["action"], outcome["next_state"] = row, action, reached
            outcome["probability"], outcome["reward"], outcome["terminated"] = 0.0, reward, terminated
            end += 1
        outcome["probability"] += rng.branch["probability"]
        if not rng.next_branch():
            return end
    rng.branch["endless"] = True
    return -1


@inline
def _is_like(outcome: Any, reached: int, reward: float, terminated: bool) -> bool:
    same_end = outcome["next_state"] == reached and outcome["terminated"] == terminated
    return bool(same_end and outcome["reward"] == reward)
