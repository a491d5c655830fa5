"""How values change with experience. A rule learns from each step, and is told when an episode is over."""

from typing import Any, NamedTuple

from bellmark.learning.kernels.acting import highest, leader, outlook
from bellmark.learning.kernels.mind import NONE, Journal, Mind
from bellmark.learning.kernels.stores import Table, nudge
from bellmark.learning.kernels.targets import CHANCES, NEXT_ACTION, Step
from bellmark.learning.kernels.traces import Traces
from bellmark.model.arrays import Floats, Indices
from bellmark.model.compiled import inline, signed, unsigned
from bellmark.model.hints import either, short_loop, stretch
from bellmark.model.methods import with_methods


class Move(NamedTuple):
    state: int
    key: int
    reward: float
    next_state: int
    terminated: bool
    next_choice: int  # NONE, unless a replay says what was done next


@inline
def learning_rate(mind: Mind, earlier_updates: int) -> float:
    return mind.habits.rate.at(mind.clock["steps"], mind.clock["episodes"], earlier_updates)


@inline
def note(journal: Journal | None, entry: int, old: float, rate: float, target: float, new: float) -> None:
    if journal is not None:
        if journal.step[0]["changes"] < len(journal.changes):
            change = journal.changes[journal.step[0]["changes"]]
            change["entry"], change["old"], change["rate"], change["target"], change["new"] = (
                entry,
                old,
                rate,
                target,
                new,
            )
        journal.step[0]["changes"] += 1


@inline
def note_step(journal: Journal | None, step: Step) -> None:
    if journal is not None:
        journal.step[0]["next_count"], journal.step[0]["next_choice"] = len(step.next_values), step.next_action
        for choice in range(len(step.next_values)):
            journal.next_values[choice], journal.next_chances[choice] = (
                step.next_values[choice],
                step.next_chances[choice],
            )


@inline
def checked_error(mind: Mind, target: float, value: float) -> float:
    error = target - value
    if not abs(error) <= mind.clock["largest_error"]:
        mind.clock["largest_error"] = abs(error)
        mind.clock["diverged"] |= not abs(error) < 1e200
    return error


@inline
def move_towards(mind: Mind, entry: int, target: float, rate: float, journal: Journal | None) -> None:
    value = mind.store.value(entry)
    nudge(mind.store, entry, rate * checked_error(mind, target, value))
    note(journal, entry, value, rate, target, mind.store.value(entry))


@inline
def single(mind: Mind, value: float, next_value: float, reward: float) -> Step:
    """A step after which there is nothing to choose."""
    mind.scratch[0, 0], mind.scratch[1, 0] = next_value, 1.0
    return Step(value, reward, mind.habits.gamma, stretch(mind.scratch[0], 0, 1), 0, stretch(mind.scratch[1], 0, 1))


@inline
def look_ahead(mind: Mind, move: Move, needs: int) -> Step:
    """Gather what a target needs. Where that is the next action, it is chosen now and kept for the next step."""
    value = mind.store.value(move.key)
    if move.terminated:
        return single(mind, value, 0.0, move.reward)
    choice = 0
    if needs == NEXT_ACTION:
        choice = mind.explorer.choose(mind, move.next_state) if move.next_choice == NONE else move.next_choice
        mind.clock["pending"] = choice
    elif needs == CHANCES:
        mind.explorer.chances(mind, move.next_state)
    values = outlook(mind, move.next_state).values
    return Step(value, move.reward, mind.habits.gamma, values, choice, stretch(mind.scratch[1], 0, len(values)))


@with_methods
class OneStep(NamedTuple):
    """Q(s, a) += α (target − Q(s, a))."""

    aim: Any

    def learn(self, mind: Mind, move: Move, journal: Journal | None) -> None:
        step = look_ahead(mind, move, self.aim.needs())
        note_step(journal, step)
        move_towards(mind, move.key, self.aim.target(step), learning_rate(mind, mind.visits[move.key] - 1), journal)

    def finish(self, mind: Mind, state: int, terminated: bool, journal: Journal | None) -> None:
        pass


@inline
def spread(traces: Traces, mind: Mind, entry: int, target: float, rate: float, journal: Journal | None) -> None:
    """As `move_towards`, but the error also reaches all that is still eligible."""
    value = mind.store.value(entry)
    traces.mark(mind.store, entry, rate)
    if journal is not None:
        journal.step[0]["traced"] = traces.live[0]
    traces.credit(mind.store.weights, checked_error(mind, target, value))
    note(journal, entry, value, rate, target, mind.store.value(entry))


@with_methods
class Traced(NamedTuple):
    """SARSA(λ) or, if `off_policy`, Watkins's Q(λ), which forgets the trace at an action that is not a best one."""

    aim: Any
    traces: Traces
    off_policy: bool

    def learn(self, mind: Mind, move: Move, journal: Journal | None) -> None:
        if self.off_policy and mind.store.value(move.key) < highest(
            mind.layout.row(mind.store, move.state, mind.scratch[0]).values
        ):
            self.traces.forget()
        step = look_ahead(mind, move, self.aim.needs())
        note_step(journal, step)
        rate = learning_rate(mind, mind.visits[move.key] - 1)
        spread(self.traces, mind, move.key, self.aim.target(step), rate, journal)

    def finish(self, mind: Mind, state: int, terminated: bool, journal: Journal | None) -> None:
        self.traces.forget()


@with_methods
class Double(NamedTuple):
    """Double Q-learning: one table picks the next action, and the other says what it is worth. Van Hasselt, 2010.

    The mind's own store holds their mean, to act on.
    """

    aim: Any
    first: Table
    second: Table
    updates: Indices  # per key and table

    def learn(self, mind: Mind, move: Move, journal: Journal | None) -> None:
        side = mind.random.bits() >> unsigned(63)
        own, other = either(side, self.second, self.first), either(side, self.first, self.second)
        next_value = 0.0 if move.terminated else _second_opinion(mind, move.next_state, own, other)
        step = single(mind, own.value(move.key), next_value, move.reward)
        note_step(journal, step)
        entry = unsigned(2) * move.key + side
        target, rate = self.aim.target(step), learning_rate(mind, self.updates[entry])
        self.updates[entry] += 1
        own.weights[move.key] = new = step.value + rate * checked_error(mind, target, step.value)
        mind.store.weights[move.key] = 0.5 * (new + other.value(move.key))
        note(journal, entry, step.value, rate, target, new)

    def finish(self, mind: Mind, state: int, terminated: bool, journal: Journal | None) -> None:
        pass


@inline
def _second_opinion(mind: Mind, state: int, own: Table, other: Table) -> float:
    values = mind.layout.row(own, state, mind.scratch[0]).values
    choice, best, tied = leader(values)
    if not tied:
        return other.value(mind.layout.key(state, choice))
    # Tied actions share the verdict: in the mean, that is breaking the tie at random.
    total = ties = 0.0
    for rival in range(len(values)):
        short_loop()
        if values[rival] == best:
            total, ties = total + other.value(mind.layout.key(state, rival)), ties + 1
    return total / ties


@with_methods
class WholeEpisodes(NamedTuple):
    """First-visit Monte Carlo. An episode that is cut short is completed by the estimate for its last state."""

    by_state: bool
    length: Indices  # one number: the steps that are held
    entries: Indices  # of each step; NONE where the episode had been there before
    rewards: Floats
    seen: Indices  # per entry: whether it is among `entries`
    updates: Indices

    def learn(self, mind: Mind, move: Move, journal: Journal | None) -> None:
        if self.length[0] == len(self.rewards):
            self.finish(mind, move.state, False, journal)
        entry, at = move.state if self.by_state else signed(move.key), self.length[0]
        self.entries[at], self.rewards[at] = NONE if self.seen[entry] else entry, move.reward
        self.seen[entry], self.length[0] = 1, at + 1

    def finish(self, mind: Mind, state: int, terminated: bool, journal: Journal | None) -> None:
        total = 0.0
        if not terminated and self.by_state:
            total = mind.store.value(state)
        elif not terminated:
            weights = mind.explorer.chances(mind, state).values
            values = outlook(mind, state).values
            for choice in range(len(values)):
                total += weights[choice] * values[choice]
        for at in range(self.length[0] - 1, -1, -1):
            total, entry = self.rewards[at] + mind.habits.gamma * total, self.entries[at]
            if entry != NONE:
                move_towards(mind, unsigned(entry), total, learning_rate(mind, self.updates[entry]), journal)
                self.updates[entry] += 1
                self.seen[entry] = 0
        self.length[0] = 0
