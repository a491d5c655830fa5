"""The exact model of a simulator: its rules are run once for every way in which their draws can fall."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import inline, kernel
from bellmark._jit.rng import SplitMix64
from bellmark._jit.tuple_methods import bind, with_methods
from bellmark._util.arrays import Flags, Indices
from bellmark.errors import BellmarkError
from bellmark.labels import Labels, Vectors
from bellmark.model.dynamics import Outcomes, checked_outcomes
from bellmark.model.mdp import MDP, start_probabilities
from bellmark.model.simulator import Simulator
from bellmark.model.simulator_kernels import StateIndex, new_state_index, restart

MAX_DRAWS = 64
MAX_WAYS = 1_000_000
MAX_OUTCOMES = 50_000_000
_START = -1

_OUTCOME = np.dtype(
    [(name, np.int32) for name in ("state", "action", "next_state")]
    + [("probability", np.float64), ("reward", np.float64), ("terminated", np.bool_)],
    align=True,
)
_PROGRESS = np.dtype([(name, np.int64) for name in ("done", "queued", "outcomes")])
_WAY = np.dtype([("drawn", np.int64), ("length", np.int64), ("endless", np.bool_), ("probability", np.float64)], True)


@with_methods
class EnumeratingRNG(NamedTuple):
    """Stands in for the random numbers. It gives the draws of one way, and counts through the ways as an odometer."""

    way: Any  # one record of _WAY
    draws: Indices
    counts: Indices
    spare: SplitMix64  # lets rules that draw without end come to a stop

    def pick(self, count: int) -> int:
        way = self.way
        if way["drawn"] == len(self.draws):
            way["endless"] = True
            return self.spare.integers(count)
        if way["drawn"] == way["length"]:
            self.draws[way["drawn"]], self.counts[way["drawn"]] = 0, count
            way["length"] += 1
        way["drawn"] += 1
        return self.draws[way["drawn"] - 1]  # type: ignore[no-any-return]

    def integers(self, count: int) -> int:
        self.way["probability"] /= max(count, 1)
        return self.pick(count)

    def chance(self, probability: float) -> bool:
        if not 0 < probability < 1:
            return probability >= 1
        happens = self.pick(2) == 0
        self.way["probability"] *= probability if happens else 1 - probability
        return happens

    def random(self) -> float:
        self.way["endless"] = True
        return self.spare.random()

    def turn(self) -> bool:
        """Move on to the next way. After the last, returns False and stands at the first again."""
        way = self.way
        way["drawn"], way["probability"] = 0, 1.0
        while way["length"] and self.draws[way["length"] - 1] + 1 >= self.counts[way["length"] - 1]:
            way["length"] -= 1
        if way["length"]:
            self.draws[way["length"] - 1] += 1
        return bool(way["length"] > 0)


class _Search(NamedTuple):
    progress: Any  # one record of _PROGRESS
    state_index: StateIndex
    queue: Indices  # _START, and then the states in which an episode can go on
    queued: Flags
    outcomes: NDArray[np.void]
    state: Indices


def listed(simulator: Simulator, max_states: int) -> MDP:
    width, rules, count = len(simulator.sizes), simulator.compiled_rules, len(simulator.actions)
    progress, state_index, queue = (
        np.zeros(1, _PROGRESS)[0],
        new_state_index(np.empty((0, width), np.int64), 1),
        np.full(1, _START),
    )
    progress["queued"], queued, outcomes = 1, np.zeros(0, np.bool_), np.zeros(0, _OUTCOME)
    while progress["done"] < progress["queued"]:
        room = min(max(4 * int(state_index.used[0]), 1024), max_states + 1)
        if room > len(state_index.states):
            state_index = new_state_index(state_index.states[: state_index.used[0]], room)
            queue, queued = _padded(queue, room + 1), _padded(queued, room)
        outcomes = _padded(outcomes, min(max(2 * len(outcomes), 8 * room), MAX_OUTCOMES))
        script = _new_script()
        arguments = (
            rules,
            count,
            script,
            _Search(progress, state_index, queue, queued, outcomes, np.zeros(width, np.int64)),
        )
        bind(_explore, *arguments)(*arguments)
        if script.way["endless"]:
            raise BellmarkError(
                f"The rules cannot be listed: a step calls rng.random, or draws over {MAX_DRAWS} times, or can fall in "
                f"over {MAX_WAYS:,} ways. Use a few calls of rng.integers and rng.chance, or learn it by sampling."
            )
        if state_index.used[0] > max_states or progress["outcomes"] >= MAX_OUTCOMES - MAX_WAYS:
            raise BellmarkError(
                f"This simulator is too large to list: {state_index.used[0]:,} states and {progress['outcomes']:,} "
                f"outcomes were found, and the limits are {max_states:,} and {MAX_OUTCOMES:,}. Make it smaller."
            )
    found = state_index.states[: state_index.used[0]].copy()
    return _model(simulator, Labels("state", Vectors(simulator.checked(found))), outcomes[: progress["outcomes"]])


def _new_script() -> EnumeratingRNG:
    way = np.zeros(1, _WAY)[0]
    way["probability"] = 1.0
    return EnumeratingRNG(
        way, np.zeros(MAX_DRAWS, np.int64), np.zeros(MAX_DRAWS, np.int64), SplitMix64(np.zeros(1, np.uint64))
    )


def _padded(array: NDArray[Any], length: int) -> NDArray[Any]:
    longer = np.zeros(length, array.dtype)
    longer[: len(array)] = array
    return longer


def _model(simulator: Simulator, states: Labels, outcomes: NDArray[np.void]) -> MDP:
    starts, steps = np.split(outcomes, [np.count_nonzero(outcomes["state"] == _START)])
    start = start_probabilities(states, np.bincount(starts["next_state"], starts["probability"], len(states)).tolist())
    dynamics, _ = checked_outcomes(states, simulator.actions, Outcomes(*(steps[name] for name in Outcomes._fields)))
    limit = simulator.max_episode_steps
    return MDP(
        states, simulator.actions, dynamics, simulator.gamma, start, max_episode_steps=limit, simulator=simulator
    )


@kernel
def _explore(rules: Any, action_count: int, script: EnumeratingRNG, search: _Search) -> None:
    """Search breadth first until room runs out. A state that was left half done is begun again at the next call."""
    progress = search.progress
    while progress["done"] < progress["queued"]:
        row, end = search.queue[progress["done"]], progress["outcomes"]
        for action in range(1 if row == _START else action_count):
            if row == _START or rules.allows(search.state_index.states[row], action):
                end = _follow(rules, script, search, row, action, end)
                if end < 0:
                    return
        progress["outcomes"] = end
        progress["done"] += 1


@inline
def _follow(rules: Any, script: EnumeratingRNG, search: _Search, row: int, action: int, first: int) -> int:
    """Write the action's outcomes from `first` on. Returns their end, or −1 if they could not be finished."""
    state_index, state, end = search.state_index, search.state, first
    for _ in range(MAX_WAYS):
        if end == len(search.outcomes) or state_index.used[0] == len(state_index.states) or script.way["endless"]:
            return -1
        reward, terminated = 0.0, False
        if row == _START:
            restart(rules, state, script)
        else:
            for part in range(len(state)):
                state[part] = state_index.states[row, part]
            reward, terminated = rules.step(state, action, script)
        reached = state_index.number(state)
        if not (terminated or search.queued[reached]):
            search.queued[reached], search.queue[search.progress["queued"]] = True, reached
            search.progress["queued"] += 1
        # Ways that end alike are one outcome. Only the latest are compared, as a repeat that is missed does no harm.
        at = max(first, end - 64)
        while at < end and not _is_like(search.outcomes[at], reached, reward, terminated):
            at += 1
        outcome = search.outcomes[at]
        if at == end:
            outcome["state"], outcome["action"], outcome["next_state"] = row, action, reached
            outcome["probability"], outcome["reward"], outcome["terminated"] = 0.0, reward, terminated
            end += 1
        outcome["probability"] += script.way["probability"]
        if not script.turn():
            return end
    script.way["endless"] = True
    return -1


@inline
def _is_like(outcome: Any, reached: int, reward: float, terminated: bool) -> bool:
    return bool(
        outcome["next_state"] == reached and outcome["reward"] == reward and outcome["terminated"] == terminated
    )
