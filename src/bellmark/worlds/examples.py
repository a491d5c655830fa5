"""Small worlds from the lectures and textbooks.

"Sutton and Barto" is Reinforcement Learning: An Introduction, 2nd edition, whose examples these restate.
"""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import product
from math import comb
from string import ascii_uppercase

import numpy as np

from bellmark.labels import Labels
from bellmark.model.dynamics import Outcomes, validate_outcomes
from bellmark.model.mdp import MDP, Board, Start, start_probabilities
from bellmark.worlds.grid import MOVES, grid
from bellmark.worlds.maps import parse_map
from bellmark.worlds.parameters import amount, count

_LECTURE = """
    .  .  .     .
    .  X  -100  +100
    .  .  .     .
    S  X  -100  -100
"""
lecture = partial(parse_map, _LECTURE, gamma=0.9, slip=0.2, step_reward=-2.0)

# Russell and Norvig, Artificial Intelligence: A Modern Approach, 3rd edition, figure 17.1.
_FOUR_BY_THREE = """
    .  .  .  +1
    .  X  .  -1
    S  .  .  .
"""
four_by_three = partial(parse_map, _FOUR_BY_THREE, gamma=1.0, slip=0.2, step_reward=-0.04)


FLOOR_PLANS = {
    "six-rooms": (("s1", "s2", "s3"), ("s6", "s5", "s4")),
    "two-by-three": (("A", "B", "C"), ("D", "E", "F")),
}


def six_rooms(*, gamma: float = 0.8, start: Start = "s1") -> MDP:
    """Borghese's lecture on Q-learning: entering s5 pays 10 and ends the episode."""
    return _rooms(FLOOR_PLANS["six-rooms"], "s5", 10.0, gamma, start)


def two_by_three(*, gamma: float = 0.9, start: Start = "A") -> MDP:
    """The lectures' example of R, V*, Q and the policy side by side: entering C pays 100 and ends the episode."""
    return _rooms(FLOOR_PLANS["two-by-three"], "C", 100.0, gamma, start)


def _rooms(plan: Sequence[Sequence[str]], goal: str, prize: float, gamma: float, start: Start) -> MDP:
    """Moves are certain, and only those to a neighbouring room exist."""
    rooms = {(row, column): room for row, names in enumerate(plan) for column, room in enumerate(names)}
    rows = [
        (room, action, reached, 1.0, prize * (reached == goal))
        for ((row, column), room), (action, (down, right)) in product(rooms.items(), MOVES.items())
        if room != goal and (reached := rooms.get((row + down, column + right)))
    ]
    return _tabulated(sorted(rooms.values()), list(MOVES), rows, gamma, start)


def cliff(*, gamma: float = 1.0, start: Start = (3, 0), slip: float = 0.0, step_reward: float = -1.0) -> MDP:
    """Sutton and Barto, example 6.6: a step off the cliff pays −100 and leads back to the start."""
    drop = np.zeros((4, 12), np.bool_)
    drop[3, 1:11] = True
    return _race(Board(drop, np.full(drop.shape, np.nan), cliff=drop), (3, 11), gamma, start, slip, step_reward)


def windy(*, gamma: float = 1.0, start: Start = (3, 0), slip: float = 0.0, step_reward: float = -1.0) -> MDP:
    """Sutton and Barto, example 6.5: the wind of the column that a move leaves pushes it north."""
    wind = np.array([0, 0, 0, 1, 1, 1, 2, 2, 1, 0], np.int32)
    board = Board(np.zeros((7, 10), np.bool_), np.full((7, 10), np.nan), wind=wind)
    return _race(board, (3, 7), gamma, start, slip, step_reward)


def random_walk(*, gamma: float = 1.0, start: Start = None, size: int = 5, left_reward: float = 0.0) -> MDP:
    """Sutton and Barto, example 6.2; with size=19 and left_reward=-1, example 7.1. The start is the middle."""
    size = count("size", size, 1, 100_000)
    names = ascii_uppercase[:size] if size <= len(ascii_uppercase) else map(str, range(1, size + 1))
    states = ["left end", *names, "right end"]
    pays = {"left end": amount("left_reward", left_reward), "right end": 1.0}
    moves = [(states[at], states[at + step]) for at in range(1, size + 1) for step in (-1, 1)]
    rows = [(state, "walk", reached, 0.5, pays.get(reached, 0.0)) for state, reached in moves]
    return _tabulated(states, ["walk"], rows, gamma, states[(size + 1) // 2] if start is None else start)


def gambler(*, gamma: float = 1.0, start: Start = None, heads: float = 0.4, target: int = 100) -> MDP:
    """Sutton and Barto, example 4.3, without the idle stake of 0. The start is half the target."""
    heads, target = amount("heads", heads, 0, 1), count("target", target, 2, 1000)
    rows = [
        (capital, stake, reached, chance, float(reached == target))
        for capital in range(1, target)
        for stake in range(1, min(capital, target - capital) + 1)
        for reached, chance in ((capital + stake, heads), (capital - stake, 1 - heads))
    ]
    stakes = range(1, target // 2 + 1)
    return _tabulated(range(target + 1), stakes, rows, gamma, target // 2 if start is None else start)


def maximization_bias(*, gamma: float = 1.0, start: Start = "A", bets: int = 10) -> MDP:
    """Sutton and Barto, example 6.7: each bet in B has mean −0.1 and variance 1.

    The book's normal noise is here the binomial of 16 coins, which keeps the model finite.
    """
    names = [f"bet {number}" for number in range(1, count("bets", bets, 1, 1000) + 1)]
    noise = [(comb(16, heads) / 2**16, (heads - 8) / 2 - 0.1) for heads in range(17)]
    noisy = [("B", name, "end", chance, reward) for name in names for chance, reward in noise]
    rows = [("A", "left", "B", 1.0, 0.0), ("A", "right", "end", 1.0, 0.0), *noisy]
    return _tabulated(["A", "B", "end"], ["left", "right", *names], rows, gamma, start)


def _race(board: Board, goal: tuple[int, int], gamma: float, start: Start, slip: float, step_reward: float) -> MDP:
    """A grid in which every step pays the same, up to and including the one that reaches `goal`."""
    board.exits[goal] = amount("step_reward", step_reward)
    return grid(board, gamma=gamma, start=start, slip=slip, step_reward=step_reward, reward_on="entry")


def _tabulated(
    state_names: Sequence[Hashable],
    action_names: Sequence[Hashable],
    rows: Sequence[tuple[Hashable, Hashable, Hashable, float, float]],
    gamma: float,
    start: Start,
) -> MDP:
    """A model from rows of (state, action, next state, probability, reward), with its labels in the given order."""
    states, actions = Labels("state", state_names), Labels("action", action_names)
    state_at, action_at = ({label: at for at, label in enumerate(labels)} for labels in (states, actions))
    coded = [(state_at[state], action_at[action], state_at[reached], *rest) for state, action, reached, *rest in rows]
    dynamics, _ = validate_outcomes(states, actions, Outcomes(*map(np.array, zip(*coded, strict=True))))
    return MDP(states, actions, dynamics, gamma, start_probabilities(states, start))
