"""The behaviour policies: ε-greedy, softmax and a given one. Every action here is a local action."""

import math
from typing import Any, NamedTuple

from bellmark._jit.compile import inline, signed, unsigned
from bellmark._jit.intrinsics import no_unroll, select, unchecked_slice
from bellmark._jit.rng import bounded_int, unit_float
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats
from bellmark.kernels.compiled_schedule import CompiledSchedule
from bellmark.kernels.state import LearnerState
from bellmark.kernels.value_functions import Row


@with_methods
class CountBonus(NamedTuple):
    size: float

    def extra(self, state: int, action: int, visits: int) -> float:
        return self.size / max(visits, 1)


@inline
def action_values(learner: LearnerState, state: int) -> Row:
    """The values of the state's available actions, with any exploration bonus. Good until the next call."""
    values = learner.indexing.row(learner.value_function, state, learner.scratch[0]).values
    return _with_bonus(learner.bonus, learner, state, values)


@inline
def _with_bonus(bonus: Any, learner: LearnerState, state: int, values: Floats) -> Row:
    if bonus is None:
        return Row(values)
    out = unchecked_slice(learner.scratch[0], 0, len(values))
    for action in range(len(values)):
        no_unroll()
        pair = learner.indexing.pair(state, action)
        out[action] = values[action] + bonus.extra(state, learner.indexing.action(pair), learner.visits[pair])
    return Row(out)


@inline
def max_value(values: Floats) -> float:
    best = values[0]
    for action in range(unsigned(1), unsigned(len(values))):
        no_unroll()
        best = select(values[action] > best, values[action], best)
    return best  # type: ignore[no-any-return]


@inline
def argmax(values: Floats) -> tuple[int, float, bool]:
    """The position of the highest value, that value, and whether another equals it."""
    best, action, second = values[0], unsigned(0), -math.inf
    for other in range(unsigned(1), unsigned(len(values))):
        no_unroll()
        value = values[other]
        lesser = select(value < best, value, best)
        second = select(lesser > second, lesser, second)
        action, best = select(value > best, other, action), select(value > best, value, best)
    return signed(action), best, second == best


@inline
def _count(values: Floats, wanted: float) -> int:
    count = 0
    for action in range(unsigned(len(values))):
        no_unroll()
        count += values[action] == wanted
    return count


@inline
def _random_tie(values: Floats, best: float, bits: int) -> int:
    """One of the positions that hold `best`, each as likely as the others."""
    passed, action = bounded_int(bits, _count(values, best)), 0
    for other in range(unsigned(len(values) - 1)):
        no_unroll()
        passed -= values[other] == best
        action += passed >= 0
    return action


@inline
def schedule_value(schedule: CompiledSchedule, learner: LearnerState, state: int) -> float:
    return schedule.at(learner.counters["steps"], learner.counters["episodes"], learner.state_visits[unsigned(state)])


@with_methods
class EpsilonGreedyPolicy(NamedTuple):
    epsilon: CompiledSchedule

    def choose(self, learner: LearnerState, state: int) -> int:
        bits = learner.random.next_u64()
        if unit_float(bits) < schedule_value(self.epsilon, learner, state):
            return bounded_int(bits, learner.indexing.n_actions(state))
        values = action_values(learner, state).values
        action, best, tied = argmax(values)
        if not tied:
            return action
        if len(learner.policy):
            return sample(_greedy_probabilities(learner, state, values, 0.0).values, unit_float(bits >> unsigned(32)))
        return _random_tie(values, best, bits)

    def probabilities(self, learner: LearnerState, state: int) -> Row:
        values = action_values(learner, state).values
        return _greedy_probabilities(learner, state, values, schedule_value(self.epsilon, learner, state))


@with_methods
class SoftmaxPolicy(NamedTuple):
    temperature: CompiledSchedule

    def choose(self, learner: LearnerState, state: int) -> int:
        return sample(self.probabilities(learner, state).values, learner.random.random())

    def probabilities(self, learner: LearnerState, state: int) -> Row:
        values, temperature = action_values(learner, state).values, schedule_value(self.temperature, learner, state)
        if temperature == 0:
            return _greedy_probabilities(learner, state, values, 0.0)
        best, out, total = max_value(values), unchecked_slice(learner.scratch[1], 0, len(values)), 0.0
        for action in range(unsigned(len(out))):
            out[action] = math.exp((values[action] - best) / temperature)
            total += out[action]
        return _mixed(out, total, 0.0)


@with_methods
class FixedPolicy(NamedTuple):
    """Follows the given policy, and strays to a random action with chance `epsilon`."""

    epsilon: CompiledSchedule

    def choose(self, learner: LearnerState, state: int) -> int:
        return sample(self.probabilities(learner, state).values, learner.random.random())

    def probabilities(self, learner: LearnerState, state: int) -> Row:
        return policy_probabilities(learner, state, schedule_value(self.epsilon, learner, state))


@inline
def policy_probabilities(learner: LearnerState, state: int, epsilon: float) -> Row:
    out, total = unchecked_slice(learner.scratch[1], 0, learner.indexing.n_actions(state)), 0.0
    for action in range(len(out)):
        no_unroll()
        out[action] = learner.policy[learner.indexing.pair(state, action)]
        total += out[action]
    return _mixed(out, total, epsilon) if total > 0 else _mixed(out, 1.0, 1.0)


@inline
def sample(weights: Floats, uniform: float) -> int:
    action, before = unsigned(0), 0.0
    for other in range(unsigned(len(weights))):
        no_unroll()
        action = select((before <= uniform) & (weights[other] > 0), other, action)
        before += weights[other]
    return signed(action)


@inline
def _greedy_probabilities(learner: LearnerState, state: int, values: Floats, epsilon: float) -> Row:
    """The best actions share alike, unless the initial policy names some of them."""
    (_, best, tied), out, total = argmax(values), unchecked_slice(learner.scratch[1], 0, len(values)), 0.0
    if len(learner.policy):
        for action in range(len(out)):
            no_unroll()
            out[action] = learner.policy[learner.indexing.pair(state, action)] * (values[action] == best)
            total += out[action]
        if total > 0:
            return _mixed(out, total, epsilon)
    floor = epsilon / len(values)
    share = floor + ((1.0 - epsilon) / _count(values, best) if tied else 1.0 - epsilon)
    for action in range(unsigned(len(out))):
        no_unroll()
        out[action] = select(values[action] == best, share, floor)
    return Row(out)


@inline
def _mixed(weights: Floats, total: float, epsilon: float) -> Row:
    """Scale `weights`, which sum to `total`, to 1 − ε, and share ε equally."""
    scale, floor = (1.0 - epsilon) / total, epsilon / len(weights)
    for action in range(unsigned(len(weights))):
        no_unroll()
        weights[action] = weights[action] * scale + floor
    return Row(weights)
