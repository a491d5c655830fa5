"""When to score a learner, and the scores so far."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import Floats
from bellmark.kernels.state import UNLIMITED
from bellmark.model.mdp import MDP
from bellmark.planning.greedy import SMALL
from bellmark.runs.scoring import Scorer


def spacing(mdp: MDP, *, widening: bool = False) -> int:
    """The fewest steps between two checkpoints that keep scoring a small share of the time.

    On a large model, `widening` ones may start closer together, as there will only ever be a few.
    """
    size = len(mdp.states)
    return max(size * size // 8, 10) if size <= SMALL else (10 if widening else 100) * len(mdp.dynamics.successor)


class _Pace(NamedTuple):
    least_gap: int
    growth: int

    def after(self, step: int) -> int:
        return step + max(self.least_gap, step // self.growth)


@lru_cache(16)  # every seed of a study asks the same
def _plan(pace: _Pace, step: int, until: int, most: int) -> tuple[tuple[int, ...], int]:
    due = list[int]()
    while step <= until and len(due) < most:
        due.append(step)
        step = pace.after(step)
    return tuple(due), min(until, step - 1)


class EvalSchedule:
    """They lie a fixed number of steps apart, or a fixed share of all steps so far if that is more.

    So their number grows only with the logarithm of the steps, and they fall alike however a run is split.
    """

    def __init__(self, scorer: Scorer | None, every: int | None) -> None:
        self._scorer, self._next = scorer, UNLIMITED if scorer is None else every or spacing(scorer.mdp, widening=True)
        self._pace = _Pace(self._next, 200 if every else 4)
        self.rows: Floats = np.empty((0, 3))
        """The step, the gap and the error."""

    def restore(self, rows: Floats, steps: int) -> None:
        self.rows = rows
        while self._next <= steps:
            self._next = self._pace.after(self._next)

    def plan(self, until: int, most: int) -> tuple[tuple[int, ...], int]:
        """At most `most` checkpoints up to `until`, and how far one can go without passing over another."""
        return _plan(self._pace, self._next, until, most)

    def score(self, steps: tuple[int, ...], weights: Floats) -> None:
        """`weights` has a row for each of `steps`."""
        if self._scorer and steps:
            rows = np.empty((len(steps), 3))
            rows[:, 0], rows[:, 1:] = steps, self._scorer.scores(weights)
            self.rows = np.concatenate([self.rows, rows])
            self._next = self._pace.after(steps[-1])
