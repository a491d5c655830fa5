"""The stepping loop, over a compiled world or fed from outside. Both ways take the same steps."""

from typing import Any, NamedTuple

from bellmark.learning.kernels.mind import NONE, Journal, Mind
from bellmark.learning.kernels.rules import Move
from bellmark.model.arrays import Flags, Floats, Indices
from bellmark.model.compiled import inline, kernel, unsigned
from bellmark.model.methods import with_methods
from bellmark.model.randomness import Stream
from bellmark.model.sampling import Sampler


@with_methods
class ModelWorld(NamedTuple):
    sampler: Sampler
    random: Stream

    def begin(self, mind: Mind) -> int:
        return self.sampler.start(self.random.bits())

    def respond(self, mind: Mind, state: int, key: int) -> tuple[int, float, bool]:
        return self.sampler.outcome(key, self.random.bits())


@kernel
def advance(mind: Mind, world: Any, journal: Journal | None, stops: Indices, episodes: int, copies: Floats) -> int:
    """Step until each of `stops` in turn, copying the weights there, or until `episodes`. Returns the stops reached."""
    clock = mind.clock
    state = clock["state"]  # kept in a register, since every step waits for it
    for reached in range(len(stops)):
        stop = stops[reached]
        while True:
            if state == NONE:
                clock["state"] = state = world.begin(mind)
            if clock["steps"] >= stop:
                break
            if clock["episodes"] >= episodes or clock["diverged"]:
                return reached
            key = mind.layout.key(
                state, mind.explorer.choose(mind, state) if clock["pending"] == NONE else clock["pending"]
            )
            next_state, reward, terminated = world.respond(mind, state, key)
            state = _experience(mind, Move(state, key, reward, next_state, terminated, NONE), False, journal)
        if reached < len(copies):
            for weight in range(unsigned(len(mind.store.weights))):
                copies[reached, weight] = mind.store.weights[weight]
    return len(stops)


@kernel
def decide(mind: Mind) -> int:
    """The action for the present state. It stays decided until a step is taken."""
    return _decide(mind)


@inline
def _decide(mind: Mind) -> int:
    clock = mind.clock
    if clock["pending"] == NONE:
        clock["pending"] = mind.explorer.choose(mind, clock["state"])
    return mind.layout.action(mind.layout.key(clock["state"], clock["pending"]))  # type: ignore[no-any-return]


@kernel
def observe(
    mind: Mind,
    journal: Journal | None,
    reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
    next_choice: int,
    eager: bool,
) -> int:
    """Learn what came of the decided action. If `eager` and the episode goes on, returns the next action, else NONE."""
    clock = mind.clock
    key = mind.layout.key(clock["state"], clock["pending"])
    _experience(mind, Move(clock["state"], key, reward, next_state, terminated, next_choice), truncated, journal)
    return _decide(mind) if eager and clock["state"] != NONE and not clock["diverged"] else NONE


class Rows(NamedTuple):
    """Given transitions, in order of time."""

    state: Indices
    choice: Indices
    reward: Floats
    next_state: Indices
    terminated: Flags
    truncated: Flags


@kernel
def find_choices(mind: Mind, state: Indices, action: Indices, choice: Indices) -> int:
    """Where each action is among its state's. Returns the first row with one that is not, or else their count."""
    for row in range(len(state)):
        choice[row] = NONE
        for own in range(mind.layout.width(state[row])):
            if mind.layout.action(mind.layout.key(state[row], own)) == action[row]:
                choice[row] = own
        if choice[row] == NONE:
            return row
    return len(state)


@kernel
def replay(mind: Mind, rows: Rows, journal: Journal | None, begin: int, end: int) -> None:
    """Learn from those rows. Within an episode, the next row says what was done next."""
    for row in range(begin, end):
        if mind.clock["diverged"]:
            return
        state, terminated, truncated = rows.state[row], rows.terminated[row], rows.truncated[row]
        if mind.clock["state"] != state:
            _abandon(mind)
        goes_on = row + 1 < len(rows.state) and not (terminated or truncated)
        key, next_choice = mind.layout.key(state, rows.choice[row]), rows.choice[row + 1] if goes_on else NONE
        move = Move(state, key, rows.reward[row], rows.next_state[row], terminated, next_choice)
        _experience(mind, move, truncated, journal)


@kernel
def abandon(mind: Mind) -> None:
    """End the episode where it stands, as if its time were up."""
    _abandon(mind)


@inline
def _abandon(mind: Mind) -> None:
    if mind.clock["episode_steps"]:
        _end_episode(mind, mind.clock["state"], False, None)
    mind.clock["state"] = mind.clock["pending"] = NONE


@inline
def _experience(mind: Mind, move: Move, truncated: bool, journal: Journal | None) -> int:
    """Returns the state to go on from, or NONE if the episode is over."""
    clock = mind.clock
    mind.visits[move.key] += 1
    mind.state_visits[unsigned(move.state)] += 1
    clock["pending"] = NONE
    mind.rule.learn(mind, move, journal)
    clock["steps"] += 1
    clock["episode_steps"] += 1
    clock["episode_return"] += move.reward
    clock["state"] = move.next_state
    if abs(move.reward) > clock["largest_reward"]:
        clock["largest_reward"] = abs(move.reward)
    over = move.terminated or truncated or clock["episode_steps"] >= mind.habits.episode_limit
    if journal is not None:
        step = journal.step[clock["steps"] % len(journal.step)]  # a longer journal records many steps
        step["state"], step["key"], step["reward"], step["next_state"] = (
            move.state,
            move.key,
            move.reward,
            move.next_state,
        )
        step["terminated"], step["truncated"] = move.terminated, over and not move.terminated
    if over:
        _end_episode(mind, move.next_state, move.terminated, journal)
        return NONE
    return move.next_state


@inline
def _end_episode(mind: Mind, state: int, terminated: bool, journal: Journal | None) -> None:
    clock = mind.clock
    mind.rule.finish(mind, state, terminated, journal)
    record_return(mind.returns, clock)
    clock["state"] = clock["pending"] = NONE


@inline
def record_return(returns: Floats, clock: Any) -> None:
    """Close the episode's account. When the record is full, neighbours are merged, so it never grows."""
    if clock["returns_kept"] == len(returns):
        for kept in range(len(returns) // 2):
            returns[kept, 0], returns[kept, 1] = (
                returns[2 * kept, 0] + returns[2 * kept + 1, 0],
                returns[2 * kept + 1, 1],
            )
        returns[len(returns) // 2 :, 0] = 0.0
        clock["returns_kept"] //= 2
        clock["episodes_per_return"] *= 2
    returns[clock["returns_kept"], 0] += clock["episode_return"]
    returns[clock["returns_kept"], 1] = clock["steps"]
    clock["episodes"] += 1
    clock["returns_kept"] += clock["episodes"] & (clock["episodes_per_return"] - 1) == 0
    clock["episode_steps"], clock["episode_return"] = 0, 0.0
