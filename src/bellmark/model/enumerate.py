"""The exact model of a simulator: its rules are run once for every branch, or sequence of draws."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import inline, kernel
from bellmark._jit.rng import SplitMix64
from bellmark._jit.tuple_methods import call_bound, with_methods
from bellmark._util.arrays import Flags, Indices
from bellmark.errors import BellmarkError
from bellmark.labels import Labels, Vectors
from bellmark.model.dynamics import Outcomes, validate_outcomes
from bellmark.model.mdp import MDP, start_probabilities
from bellmark.model.simulator import Simulator
from bellmark.model.simulator_kernels import StateIndex, new_state_index, restart

MAX_DRAWS = 64
MAX_BRANCHES = 1_000_000
MAX_LISTED_OUTCOMES = 50_000_000
_START = -1

_OUTCOME = np.dtype(
    [(name, np.int32) for name in ("state", "action", "next_state")]
    + [("probability", np.float64), ("reward", np.float64), ("terminated", np.bool_)],
    align=True,
)
_PROGRESS = np.dtype([(name, np.int64) for name in ("done", "queued", "outcomes")])
_BRANCH = np.dtype([("drawn", "i8"), ("length", "i8"), ("endless", "?"), ("probability", "f8")], align=True)


@with_methods
class EnumeratingRNG(NamedTuple):
    """Stands in for the random numbers. It gives the draws of one branch, and visits the branches depth first."""

    branch: Any  # one record of _BRANCH
    draws: Indices
    counts: Indices
    spare: SplitMix64  # lets rules that draw without end come to a stop

    def pick(self, count: int) -> int:
        branch = self.branch
        if branch["drawn"] == len(self.draws):
            branch["endless"] = True
            return self.spare.integers(count)
        if branch["drawn"] == branch["length"]:
            self.draws[branch["drawn"]], self.counts[branch["drawn"]] = 0, count
            branch["length"] += 1
        branch["drawn"] += 1
        return self.draws[branch["drawn"] - 1]  # type: ignore[no-any-return]

    def integers(self, count: int) -> int:
        self.branch["probability"] /= max(count, 1)
        return self.pick(count)

    def chance(self, probability: float) -> bool:
        if not 0 < probability < 1:
            return probability >= 1
        happens = self.pick(2) == 0
        self.branch["probability"] *= probability if happens else 1 - probability
        return happens

    def random(self) -> float:
        self.branch["endless"] = True
        return self.spare.random()

    def next_branch(self) -> bool:
        """Move on to the next branch. After the last, returns False and stands at the first again."""
        branch = self.branch
        branch["drawn"], branch["probability"] = 0, 1.0
        while branch["length"] and self.draws[branch["length"] - 1] + 1 >= self.counts[branch["length"] - 1]:
            branch["length"] -= 1
        if branch["length"]:
            self.draws[branch["length"] - 1] += 1
        return bool(branch["length"] > 0)


class _Search(NamedTuple):
    progress: Any  # one record of _PROGRESS
    state_index: StateIndex
    queue: Indices  # _START, and then the states in which an episode can go on
    queued: Flags
    outcomes: NDArray[np.void]
    state: Indices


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
        rng, search = _new_rng(), _Search(progress, index, queue, queued, outcomes, np.zeros(width, np.int64))
        arguments = rules, len(simulator.actions), rng, search
        call_bound(_explore, *arguments)
        if rng.branch["endless"]:
            raise BellmarkError(
                f"The rules cannot be listed: a step calls rng.random, or draws over {MAX_DRAWS} times, or can fall in "
                f"over {MAX_BRANCHES:,} ways. Use a few calls of rng.integers and rng.chance, or learn it by sampling."
            )
        if index.used[0] > max_states or progress["outcomes"] >= MAX_LISTED_OUTCOMES - MAX_BRANCHES:
            raise BellmarkError(
                f"This simulator is too large to list: {index.used[0]:,} states and {progress['outcomes']:,} "
                f"outcomes were found, and the limits are {max_states:,} and {MAX_LISTED_OUTCOMES:,}. Make it smaller."
            )
    found = simulator.validate_states(index.states[: index.used[0]].copy())
    return _model(simulator, Labels("state", Vectors(found)), outcomes[: progress["outcomes"]])


def _new_rng() -> EnumeratingRNG:
    branch = np.zeros(1, _BRANCH)[0]
    branch["probability"] = 1.0
    draws, counts = np.zeros((2, MAX_DRAWS), np.int64)
    return EnumeratingRNG(branch, draws, counts, SplitMix64(np.zeros(1, np.uint64)))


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
