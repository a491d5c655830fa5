"""Choosing an action from a network's values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark._util.arrays import Flags
from bellmark.agents.exploration import Softmax
from bellmark.agents.schedules import compiled_schedule
from bellmark.deep.dqn_update import Trainer

_DRAWN_AHEAD = 1024


def greedy(values: Any, mask: Flags | None) -> int:
    """`values` is a batch of one. Even those of a diverged network never lead to an unavailable action."""
    return int((np.asarray(values) if mask is None else np.where(mask, np.fmax(values, -1e38), -np.inf)).argmax())


class Actor:
    """Acts at random until learning starts, and then explores by ε or by softmax."""

    def __init__(self, trainer: Trainer, agent: Any, counters: Any, seed: int) -> None:
        self._trainer, self._values, self._clock, self._seed = trainer, trainer.network.valuer(), counters, seed
        self._softmax, self._learning_starts = isinstance(agent.exploration, Softmax), agent.learning_starts
        self._level = compiled_schedule(agent.exploration.temperature if self._softmax else agent.exploration.epsilon)
        self._drawn: list[list[float]] = []
        self._noise = np.empty((0, 0))
        self.choices = 0
        """How many there have been. With the seed, that fixes the random numbers to come."""

    def level(self) -> float:
        """ε, or the temperature."""
        return self._level.at(int(self._clock["steps"]), self._clock["episodes"], 0)

    def choose(self, seen: NDArray[Any], mask: Flags | None) -> int:
        block, place = divmod(self.choices, _DRAWN_AHEAD)
        if place == 0 or not self._drawn:
            randomness = np.random.default_rng([self._seed, 2, block])
            self._drawn = randomness.random((_DRAWN_AHEAD, 2)).tolist()
            self._noise = randomness.gumbel(size=(_DRAWN_AHEAD, self._trainer.network.actions * self._softmax))
        (explore, pick), steps = self._drawn[place], int(self._clock["steps"])
        level = self._level.at(steps, self._clock["episodes"], 0)
        self.choices += 1
        if steps < self._learning_starts or (explore < level and not self._softmax):
            offered = range(self._trainer.network.actions) if mask is None else mask.nonzero()[0]
            return int(offered[int(pick * len(offered))])
        values = self._values(self._trainer.weights, seen)
        if self._softmax and level > 0:
            # The highest after adding Gumbel noise is a draw from the softmax.
            values = np.asarray(values) + level * self._noise[place]
        return greedy(values, mask)
