"""The stepping loop, over a compiled model or simulator, or fed from outside. Both ways take the same steps."""

from typing import Any, NamedTuple

from bellmark._jit.compile import inline, kernel, unsigned
from bellmark._jit.rng import SplitMix64
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.kernels.state import NONE, IndexedTransition, LearnerState
from bellmark.kernels.update_record import UpdateRecord
from bellmark.model.alias_sampler import AliasSampler


@with_methods
class ModelStepper(NamedTuple):
    sampler: AliasSampler
    random: SplitMix64

    def reset(self, learner: LearnerState) -> int:
        return self.sampler.start(self.random.next_u64())

    def step(self, learner: LearnerState, state: int, pair: int) -> tuple[int, float, bool]:
        return self.sampler.outcome(pair, self.random.next_u64())


@kernel
def advance(
    learner: LearnerState, stepper: Any, record: UpdateRecord | None, stops: Indices, episodes: int, copies: Floats
) -> int:
    """Step until each of `stops` in turn, copying the weights there, or until `episodes`. Returns the stops reached."""
    counters = learner.counters
    state = counters["state"]  # kept in a register, since every step waits for it
    for reached in range(len(stops)):
        stop = stops[reached]
        while True:
            if state == NONE:
                counters["state"] = state = stepper.reset(learner)
            if counters["steps"] >= stop:
                break
            if counters["episodes"] >= episodes or counters["diverged"]:
                return reached
            action = counters["next_action"]
            pair = learner.indexing.pair(state, learner.behaviour.choose(learner, state) if action == NONE else action)
            next_state, reward, terminated = stepper.step(learner, state, pair)
            transition = IndexedTransition(state, pair, reward, next_state, terminated, NONE)
            state = _experience(learner, transition, False, record)
        if reached < len(copies):
            for weight in range(unsigned(len(learner.value_function.weights))):
                copies[reached, weight] = learner.value_function.weights[weight]
    return len(stops)


@kernel
def decide(learner: LearnerState) -> int:
    """The action for the present state. It stays decided until a step is taken."""
    return _decide(learner)


@inline
def _decide(learner: LearnerState) -> int:
    counters = learner.counters
    if counters["next_action"] == NONE:
        counters["next_action"] = learner.behaviour.choose(learner, counters["state"])
    return learner.indexing.action(learner.indexing.pair(counters["state"], counters["next_action"]))


@kernel
def observe(
    learner: LearnerState,
    record: UpdateRecord | None,
    reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
    next_action: int,
    eager: bool,
) -> int:
    """Learn what came of the decided action. If `eager` and the episode goes on, returns the next action, else NONE."""
    counters = learner.counters
    pair = learner.indexing.pair(counters["state"], counters["next_action"])
    transition = IndexedTransition(counters["state"], pair, reward, next_state, terminated, next_action)
    _experience(learner, transition, truncated, record)
    return _decide(learner) if eager and counters["state"] != NONE and not counters["diverged"] else NONE


class IndexedTransitions(NamedTuple):
    """Given transitions, in order of time."""

    state: Indices
    local_action: Indices
    reward: Floats
    next_state: Indices
    terminated: Flags
    truncated: Flags


@kernel
def find_local_actions(learner: LearnerState, state: Indices, action: Indices, local_action: Indices) -> int:
    """Where each action is among its state's. Returns the first row with one that is not, or else their count."""
    for row in range(len(state)):
        local_action[row] = NONE
        for own in range(learner.indexing.n_actions(state[row])):
            if learner.indexing.action(learner.indexing.pair(state[row], own)) == action[row]:
                local_action[row] = own
        if local_action[row] == NONE:
            return row
    return len(state)


@kernel
def replay(learner: LearnerState, rows: IndexedTransitions, record: UpdateRecord | None, begin: int, end: int) -> None:
    """Learn from those rows. Within an episode, the next row says what was done next."""
    for row in range(begin, end):
        if learner.counters["diverged"]:
            return
        state, terminated, truncated = rows.state[row], rows.terminated[row], rows.truncated[row]
        if learner.counters["state"] != state:
            _abandon(learner)
        goes_on = row + 1 < len(rows.state) and not (terminated or truncated)
        pair = learner.indexing.pair(state, rows.local_action[row])
        next_action = rows.local_action[row + 1] if goes_on else NONE
        transition = IndexedTransition(state, pair, rows.reward[row], rows.next_state[row], terminated, next_action)
        _experience(learner, transition, truncated, record)


@kernel
def abandon(learner: LearnerState) -> None:
    """End the episode where it stands, as if its time were up."""
    _abandon(learner)


@inline
def _abandon(learner: LearnerState) -> None:
    if learner.counters["episode_steps"]:
        _end_episode(learner, learner.counters["state"], False, None)
    learner.counters["state"] = learner.counters["next_action"] = NONE


@inline
def _experience(
    learner: LearnerState, transition: IndexedTransition, truncated: bool, record: UpdateRecord | None
) -> int:
    """Returns the state to go on from, or NONE if the episode is over."""
    counters = learner.counters
    learner.visits[transition.pair] += 1
    learner.state_visits[unsigned(transition.state)] += 1
    counters["next_action"] = NONE
    learner.rule.learn(learner, transition, record)
    counters["steps"] += 1
    counters["episode_steps"] += 1
    counters["episode_return"] += transition.reward
    counters["state"] = transition.next_state
    if abs(transition.reward) > counters["largest_reward"]:
        counters["largest_reward"] = abs(transition.reward)
    over = transition.terminated or truncated or counters["episode_steps"] >= learner.params.episode_limit
    if record is not None:
        step = record.step[counters["steps"] % len(record.step)]  # a longer record holds many steps
        step["state"], step["pair"] = transition.state, transition.pair
        step["reward"], step["next_state"] = transition.reward, transition.next_state
        step["terminated"], step["truncated"] = transition.terminated, over and not transition.terminated
    if over:
        _end_episode(learner, transition.next_state, transition.terminated, record)
        return NONE
    return transition.next_state


@inline
def _end_episode(learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
    counters = learner.counters
    learner.rule.finish(learner, state, terminated, record)
    record_return(learner.returns, counters)
    counters["state"] = counters["next_action"] = NONE


@inline
def record_return(returns: Floats, counters: Any) -> None:
    """Close the episode's account. When the record is full, neighbours are merged, so it never grows."""
    if counters["returns_kept"] == len(returns):
        for kept in range(len(returns) // 2):
            returns[kept, 0] = returns[2 * kept, 0] + returns[2 * kept + 1, 0]
            returns[kept, 1] = returns[2 * kept + 1, 1]
        returns[len(returns) // 2 :, 0] = 0.0
        counters["returns_kept"] //= 2
        counters["episodes_per_return"] *= 2
    returns[counters["returns_kept"], 0] += counters["episode_return"]
    returns[counters["returns_kept"], 1] = counters["steps"]
    counters["episodes"] += 1
    counters["returns_kept"] += counters["episodes"] & (counters["episodes_per_return"] - 1) == 0
    counters["episode_steps"], counters["episode_return"] = 0, 0.0
