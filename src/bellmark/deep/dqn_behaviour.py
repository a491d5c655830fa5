"""The behaviour policy of DQN: choosing an action from a network's values."""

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


class DQNBehaviour:
    """Acts at random until learning starts, and then explores by ε or by softmax."""

    def __init__(self, trainer: Trainer, agent: Any, counters: Any, seed: int) -> None:
        self._trainer, self._forward, self._counters, self._seed = trainer, trainer.network.forward_fn(), counters, seed
        self._softmax, self._learning_starts = isinstance(agent.exploration, Softmax), agent.learning_starts
        schedule = agent.exploration.temperature if self._softmax else agent.exploration.epsilon
        self._schedule = compiled_schedule(schedule)
        self._uniforms: list[list[float]] = []
        self.selections = 0
        """How many actions it has selected. With the seed, that fixes the random numbers to come."""

    def exploration_rate(self, steps: int) -> float:
        """ε, or the temperature."""
        return self._schedule.at(steps, self._counters["episodes"], 0)

    def select_action(self, obs: NDArray[Any], mask: Flags | None) -> int:
        block, row = divmod(self.selections, _DRAWN_AHEAD)
        if row == 0 or not self._uniforms:
            rng = np.random.default_rng([self._seed, 2, block])
            self._uniforms = rng.random((_DRAWN_AHEAD, 2)).tolist()
            self._gumbel = rng.gumbel(size=(_DRAWN_AHEAD, self._trainer.network.actions * self._softmax))
        (explore, pick), steps = self._uniforms[row], int(self._counters["steps"])
        rate = self.exploration_rate(steps)
        self.selections += 1
        if steps < self._learning_starts or (explore < rate and not self._softmax):
            available = range(self._trainer.network.actions) if mask is None else mask.nonzero()[0]
            return int(available[int(pick * len(available))])
        q = self._forward(self._trainer.weights, obs)
        if self._softmax and rate > 0:
            # The highest after adding Gumbel noise is a draw from the softmax.
            q = np.asarray(q) + rate * self._gumbel[row]
        return greedy(q, mask)
