"""Choosing an action. An explorer can `choose` one, and give the `chances` of all."""

import math
from typing import Any, NamedTuple

from bellmark.learning.agents.schedules import Curve
from bellmark.learning.kernels.mind import Mind
from bellmark.learning.kernels.stores import Row
from bellmark.model.arrays import Floats
from bellmark.model.compiled import inline, signed, unsigned
from bellmark.model.hints import either, short_loop, stretch
from bellmark.model.methods import with_methods
from bellmark.model.randomness import below, fraction


@with_methods
class CountBonus(NamedTuple):
    size: float

    def extra(self, state: int, action: int, visits: int) -> float:
        return self.size / max(visits, 1)


@inline
def outlook(mind: Mind, state: int) -> Row:
    """The values of the state's available actions, with any exploration bonus. Good until the next call."""
    return _with_bonus(mind.bonus, mind, state, mind.layout.row(mind.store, state, mind.scratch[0]).values)


@inline
def _with_bonus(bonus: Any, mind: Mind, state: int, values: Floats) -> Row:
    if bonus is None:
        return Row(values)
    out = stretch(mind.scratch[0], 0, len(values))
    for choice in range(len(values)):
        short_loop()
        key = mind.layout.key(state, choice)
        out[choice] = values[choice] + bonus.extra(state, mind.layout.action(key), mind.visits[key])
    return Row(out)


@inline
def highest(values: Floats) -> float:
    best = values[0]
    for choice in range(unsigned(1), unsigned(len(values))):
        short_loop()
        best = either(values[choice] > best, values[choice], best)
    return best  # type: ignore[no-any-return]


@inline
def leader(values: Floats) -> tuple[int, float, bool]:
    """The position of the highest value, that value, and whether another equals it."""
    best, choice, second = values[0], unsigned(0), -math.inf
    for other in range(unsigned(1), unsigned(len(values))):
        short_loop()
        value = values[other]
        lesser = either(value < best, value, best)
        second = either(lesser > second, lesser, second)
        choice, best = either(value > best, other, choice), either(value > best, value, best)
    return signed(choice), best, second == best


@inline
def _count(values: Floats, wanted: float) -> int:
    count = 0
    for choice in range(unsigned(len(values))):
        short_loop()
        count += values[choice] == wanted
    return count


@inline
def _any_like(values: Floats, best: float, bits: int) -> int:
    """One of the positions that hold `best`, each as likely as the others."""
    passed, choice = below(bits, _count(values, best)), 0
    for other in range(unsigned(len(values) - 1)):
        short_loop()
        passed -= values[other] == best
        choice += passed >= 0
    return choice


@inline
def level(curve: Curve, mind: Mind, state: int) -> float:
    return curve.at(mind.clock["steps"], mind.clock["episodes"], mind.state_visits[unsigned(state)])


@with_methods
class Greedy(NamedTuple):
    epsilon: Curve

    def choose(self, mind: Mind, state: int) -> int:
        bits = mind.random.bits()
        if fraction(bits) < level(self.epsilon, mind, state):
            return below(bits, mind.layout.width(state))
        values = outlook(mind, state).values
        choice, best, tied = leader(values)
        if not tied:
            return choice
        if len(mind.policy):
            return sample(_best_chances(mind, state, values, 0.0).values, fraction(bits >> unsigned(32)))
        return _any_like(values, best, bits)

    def chances(self, mind: Mind, state: int) -> Row:
        return _best_chances(mind, state, outlook(mind, state).values, level(self.epsilon, mind, state))


@with_methods
class Boltzmann(NamedTuple):
    temperature: Curve

    def choose(self, mind: Mind, state: int) -> int:
        return sample(self.chances(mind, state).values, mind.random.random())

    def chances(self, mind: Mind, state: int) -> Row:
        values, temperature = outlook(mind, state).values, level(self.temperature, mind, state)
        if temperature == 0:
            return _best_chances(mind, state, values, 0.0)
        best, out, total = highest(values), stretch(mind.scratch[1], 0, len(values)), 0.0
        for choice in range(unsigned(len(out))):
            out[choice] = math.exp((values[choice] - best) / temperature)
            total += out[choice]
        return _mixed(out, total, 0.0)


@with_methods
class Follower(NamedTuple):
    """Follows the given policy, and strays to a random action with chance `epsilon`."""

    epsilon: Curve

    def choose(self, mind: Mind, state: int) -> int:
        return sample(self.chances(mind, state).values, mind.random.random())

    def chances(self, mind: Mind, state: int) -> Row:
        return given_chances(mind, state, level(self.epsilon, mind, state))


@inline
def given_chances(mind: Mind, state: int, epsilon: float) -> Row:
    out, total = stretch(mind.scratch[1], 0, mind.layout.width(state)), 0.0
    for choice in range(len(out)):
        short_loop()
        out[choice] = mind.policy[mind.layout.key(state, choice)]
        total += out[choice]
    return _mixed(out, total, epsilon) if total > 0 else _mixed(out, 1.0, 1.0)


@inline
def sample(weights: Floats, uniform: float) -> int:
    choice, before = unsigned(0), 0.0
    for other in range(unsigned(len(weights))):
        short_loop()
        choice = either((before <= uniform) & (weights[other] > 0), other, choice)
        before += weights[other]
    return signed(choice)


@inline
def _best_chances(mind: Mind, state: int, values: Floats, epsilon: float) -> Row:
    """The best actions share alike, unless the initial policy names some of them."""
    (_, best, tied), out, total = leader(values), stretch(mind.scratch[1], 0, len(values)), 0.0
    if len(mind.policy):
        for choice in range(len(out)):
            short_loop()
            out[choice] = mind.policy[mind.layout.key(state, choice)] * (values[choice] == best)
            total += out[choice]
        if total > 0:
            return _mixed(out, total, epsilon)
    floor = epsilon / len(values)
    share = floor + ((1.0 - epsilon) / _count(values, best) if tied else 1.0 - epsilon)
    for choice in range(unsigned(len(out))):
        short_loop()
        out[choice] = either(values[choice] == best, share, floor)
    return Row(out)


@inline
def _mixed(weights: Floats, total: float, epsilon: float) -> Row:
    """Scale `weights`, which sum to `total`, to 1 − ε, and share ε equally."""
    scale, floor = (1.0 - epsilon) / total, epsilon / len(weights)
    for choice in range(unsigned(len(weights))):
        short_loop()
        weights[choice] = weights[choice] * scale + floor
    return Row(weights)
