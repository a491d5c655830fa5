"""What a chosen policy is really worth: less than its counts say, and only within an interval."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from bellmark._util.arrays import Floats, Indices, row_ids
from bellmark.errors import BellmarkError
from bellmark.offline.bootstrap import Outcome, chain_values, copy_count, diverted, policy_values, trimmed, visits
from bellmark.offline.pessimism import Chooser, Extreme
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.end_components import end_components

LEVEL = 0.95
SURPRISE = 0.5
"""The tries that each pair is thought to have had with an outcome that the log does not show (Jeffreys's prior)."""
DROPPED = 1 / 3
"""The share of the log's steps that a replay leaves out."""
NOISE = (DROPPED / (1 - DROPPED)) ** 0.5
"""The noise that this adds, against the log's own."""
ENORMOUS = 1e7
"""Times the span of the rewards: at γ = 1, a value beyond this comes from a cycle that never ends."""
_FEW = 4


class Replays(NamedTuple):
    luck: float  # by how much having picked the winners inflates the start's value
    most_luck: float  # with a margin: replays miss some luck, most of all that of a winner which is far ahead
    q: Floats  # replays × pairs: how far Q moved, scaled to the log's own noise
    contested: Floats  # per state: the share of replays that chose otherwise


def replay(chooser: Chooser, choice: Indices, rng: np.random.Generator) -> Replays:
    """Leave out some steps, choose again, and see how much better the new choice looks there than in the whole log.

    That measures how the choice follows noise, and so what it took from the noise that was in the log already. It is
    cross-validation, with the whole log in place of a test set that would lack many pairs. Following `choice` through
    the same noise gains nothing on average, so taking that away removes most of the scatter between replays.
    """
    sample, start = chooser.sample, chooser.counts.mdp.start_probabilities
    counted = chooser.tamed(sample.problem)
    plain = policy_values(counted, choice)
    q, hopeless = counted.q_values(plain), min(chooser.counts.price, 2 * float(start @ plain))
    lucks: list[Any] = []
    moves, changes = [], np.zeros(counted.size)
    for _ in range(int(np.clip(6e6 // (len(sample.seen) + 20 * counted.size), 4, 24))):
        world = chooser.tamed(_with_hidden_noise(chooser, sample.thinned(rng, DROPPED), rng))
        # To first order only: without its rare way out, a cycle would be worth next to −∞.
        errors = counted.with_rewards(world.q_values(plain) - q)
        drift = policy_values(errors, choice)
        moves.append(errors.q_values(drift) / NOISE)
        with suppress(BellmarkError):  # at γ = 1, noise can make a cycle gain without end
            other = chooser.choose(world)
            changes += other != choice
            if np.array_equal(other, choice):
                lucks.append(0.0)
            # A policy that ends only thanks to the added noise says nothing about the log's.
            elif start @ (real := policy_values(counted, other)) > hopeless:
                lucks.append(start @ (policy_values(world, other) - real - drift))
    # The factor is exact where all actions tie, which is when luck matters most, and a little cautious elsewhere.
    scaled = np.array(lucks or [0.0]) * np.hypot(1, NOISE) / NOISE**2
    luck = max(float(scaled.mean()), 0.0)
    return Replays(luck, 1.5 * luck + float(scaled.std()) / 2, np.array(moves), changes / len(moves))


def _with_hidden_noise(chooser: Chooser, world: SparseMDP, rng: np.random.Generator) -> SparseMDP:
    """Add the variance that a pair's few tries cannot show, as a chance of the best or the worst outcome."""
    tries = chooser.tries
    shift = rng.normal(0, NOISE * np.sqrt(np.maximum(chooser.variance - chooser.squares / (tries + 1), 0) / tries))
    worst, best = chooser.worst, chooser.best
    if best.outcome.successor == chooser.ending:  # going round a cycle would turn any chance of it into a certainty
        shift[chooser.cyclic & (tries > _FEW)] = 0.0
    room = np.where(shift < 0, worst.worth, best.worth) - chooser.q
    share = np.divide(shift, room, out=np.zeros(len(room)), where=shift * room > 0)
    outcome = Outcome(*(np.where(shift < 0, *parts) for parts in zip(worst.outcome, best.outcome, strict=True)))
    return diverted(world, trimmed(share), outcome)


def deflated(value: float, luck: float, least: float) -> float:
    """`value` less `luck`. Luck compounds along a path, so near the `least` possible value it is taken as a factor."""
    room = value - least
    return float(least + room * np.exp(-luck / room)) if 0 < room < np.inf and luck else value - luck * (room > 0)


def priced(chooser: Chooser, problem: SparseMDP, price: float) -> SparseMDP:
    """With each unknown state worth `price`."""
    return problem.with_rewards(np.where(chooser.counts.unknown[row_ids(problem.first_pair)], price, problem.reward))


def interval(
    chooser: Chooser, choice: Indices, values: Floats, contested: Floats, rng: np.random.Generator
) -> tuple[float, float]:
    """Before the luck is taken out. Each end takes all that is unseen to be on its own side."""
    counts, sample = chooser.counts, chooser.sample.policy_chain(choice)
    size = sample.problem.size
    draws = int(np.clip(2e7 // (len(sample.seen) + 300 * size), 24, 600))
    together = copy_count(sample.problem, draws)
    copies, unknown = sample.copies(together), np.tile(counts.unknown[choice != NONE], together)
    origins = np.repeat(np.arange(together) * size, len(sample.tries))
    extremes = chooser.extremes(values)
    # Surprises in different states are independent, so their effects add as squares and not one on top of another.
    weight = visits(sample.problem, counts.mdp.start_probabilities)[choice != NONE] / (sample.tries + 1)
    surprise = SURPRISE * (np.linalg.norm(weight) / weight.sum() if weight.any() else 1)
    # But close contests are won by the actions that have not yet shown their worst, and that does add up.
    surprises = (np.tile(np.maximum(surprise, 4 * SURPRISE * contested[choice != NONE]), together), surprise)

    def drawn(world: SparseMDP, share: Floats, extreme: Extreme, price: float) -> Floats:
        successor, reward = extreme.outcome
        successor = world.size if successor == chooser.ending else successor + origins
        world = world.with_rewards(np.where(unknown, price, world.reward))
        return chain_values(diverted(world, share, Outcome(successor, reward)), together)

    results = []
    for _ in range(draws // together):
        world, start = copies.resampled(rng), _starts(chooser, together, rng)
        shares = (rng.beta(tries, copies.tries) * ~unknown for tries in surprises)
        sides = zip(shares, extremes, counts.bounds, strict=True)
        results.append([(drawn(world, *side) * start).sum(axis=1) for side in sides])
    lows, highs = np.hstack(results)
    low, high = -_upper_end(-lows), _upper_end(highs)

    least, most = counts.limits.values(counts.mdp.discount)
    if counts.mdp.gamma == 1:
        lost, enormous = _can_get_lost(chooser, choice), ENORMOUS * counts.limits.span
        low = least if abs(low) > enormous or (lost and np.isinf(least)) or chooser.endless else low
        high = most if abs(high) > enormous or (lost and np.isinf(most)) or chooser.endless else high
    return float(np.clip(low, least, most)), float(np.clip(high, least, most))


def _starts(chooser: Chooser, count: int, rng: np.random.Generator) -> Floats:
    """The start is uncertain too, unless it was given."""
    if (starts := chooser.counts.starts) is None:
        return chooser.counts.mdp.start_probabilities
    weights = rng.standard_gamma(starts, (count, len(starts)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _upper_end(draws: Floats) -> float:
    """Only a large model has too few draws for a quantile, and its value is a sum of many small errors."""
    from scipy.special import stdtrit

    level, count = (1 + LEVEL) / 2, len(draws)
    if count >= 200:
        return float(np.quantile(draws, level, method="weibull"))
    return float(draws.mean() + stdtrit(count - 1, level) * draws.std(ddof=1) * np.sqrt(1 + 1 / count))


def _can_get_lost(chooser: Chooser, choice: Indices) -> bool:
    """Whether the policy can come to an unknown state, or to a cycle that the log never leaves."""
    from scipy.sparse.csgraph import dijkstra

    chain = chooser.sample.problem.policy_chain(choice)
    lost = chooser.counts.unknown | (end_components(chain)[0] != NONE)
    origins = np.flatnonzero(chooser.counts.mdp.start_probabilities)
    return bool(np.isfinite(dijkstra(chain.transition_matrix(), indices=origins, min_only=True)[lost]).any())
