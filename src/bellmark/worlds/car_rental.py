"""Jack's car rental: Sutton and Barto, Reinforcement Learning: An Introduction, 2nd edition, example 4.2."""

from itertools import product
from math import exp, factorial

import numpy as np

from bellmark._util.arrays import Floats
from bellmark.labels import Labels
from bellmark.model.dynamics import Pairs, validate_dynamics
from bellmark.model.mdp import MDP, Start, start_probabilities
from bellmark.worlds.parameters import amount, count


def car_rental(
    *,
    gamma: float = 0.9,
    start: Start = None,
    max_cars: int = 20,
    max_move: int = 5,
    rent: float = 10.0,
    move_cost: float = 2.0,
) -> MDP:
    """A state is the cars at two sites in the evening; an action moves cars from the first to the second overnight.

    The reward is the day's expected income. The start is both sites half full.
    """
    size = count("max_cars", max_cars, 1, 30) + 1
    most = min(count("max_move", max_move, 0, 10), size - 1)
    states = Labels("state", list(product(range(size), repeat=2)))
    actions = Labels("action", range(-most, most + 1))

    first, second, move = np.meshgrid(range(size), range(size), list(actions), indexing="ij")
    possible = (move <= first) & (-move <= second)
    first, second, move = first[possible], second[possible], move[possible]
    first_morning, second_morning = np.minimum(first - move, size - 1), np.minimum(second + move, size - 1)
    first_evening, first_rentals = _day(size, requests=3, returns=3)
    second_evening, second_rentals = _day(size, requests=4, returns=2)
    rentals = first_rentals[first_morning] + second_rentals[second_morning]
    pairs = Pairs(
        state=first * size + second,
        action=move + most,
        first_outcome=np.arange(len(move) + 1) * len(states),
        next_state=np.tile(np.arange(len(states), dtype=np.uint32), len(move)),
        probability=(first_evening[first_morning, :, None] * second_evening[second_morning, None, :]).ravel(),
        reward=amount("rent", rent) * rentals - amount("move_cost", move_cost) * np.abs(move),
    )
    dynamics, _ = validate_dynamics(states, actions, pairs)
    half = (size - 1) // 2
    return MDP(states, actions, dynamics, gamma, start_probabilities(states, (half, half) if start is None else start))


def _day(size: int, requests: float, returns: float) -> tuple[Floats, Floats]:
    """For each morning stock at one site: the chance of each evening stock, and the expected rentals."""
    after_rentals, after_returns = np.zeros((2, size, size))
    for cars in range(size):
        after_rentals[cars, : cars + 1] = _capped_poisson(requests, cars)[::-1]
        after_returns[cars, cars:] = _capped_poisson(returns, size - 1 - cars)
    return after_rentals @ after_returns, np.arange(size) - after_rentals @ np.arange(size)


def _capped_poisson(mean: float, cap: int) -> list[float]:
    """The distribution of min(X, cap)."""
    below = [exp(-mean) * mean**events / factorial(events) for events in range(cap)]
    return [*below, max(1 - sum(below), 0.0)]
