"""What a study is to run, checked before any of it starts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.rng import generator
from bellmark._util.arrays import Indices
from bellmark.errors import BellmarkError, whole_number
from bellmark.studies.agent_configs import AgentConfig
from bellmark.studies.study_problems import StudyProblem
from bellmark.training.eval_schedule import spacing

MEASURES = ("gap", "error", "return")
MOST_SEEDS = 1_000_000
MOST_POINTS = 200
_MOST_GIB = 1


class Condition(NamedTuple):
    """One agent configuration on one problem. It is run once from each seed."""

    problem: str
    config: AgentConfig


@dataclass(frozen=True, eq=False)
class StudyPlan:
    problems: dict[str, StudyProblem]
    configs: list[AgentConfig]
    steps: int
    seeds: int
    rng: int
    points: int

    def __post_init__(self) -> None:
        runs = len(self.problems) * len(self.configs) * self.seeds
        # Beside its curves, a run has a status and its row in the table.
        if (size := runs * 8 * (len(MEASURES) * self.points + 16)) > _MOST_GIB * 2**30:
            fault = f"The curves of {runs:,} runs would take {size / 2**30:,.1f} GiB, and a study may hold {_MOST_GIB}."
            raise BellmarkError(f"{fault} Use fewer seeds, settings or points (now {self.points}).")
        if self.seeds > MOST_SEEDS:
            raise BellmarkError(f"seeds is {self.seeds:,}. Give at most {MOST_SEEDS:,}.")

    @cached_property
    def conditions(self) -> list[Condition]:
        return [Condition(*pair) for pair in product(self.problems, self.configs)]

    @property
    def runs(self) -> int:
        return len(self.conditions) * self.seeds

    @property
    def first_seed(self) -> int:
        """The seeds count up from it. They do not depend on how many there are, so a study can be extended."""
        return self.rng * MOST_SEEDS

    @cached_property
    def score_every(self) -> int:
        """If it can, it divides the steps, so that the last evaluation is a checkpoint like all the others."""
        least = -(-self.steps // self.points)
        spacings = range(least, min(2 * least, least + 100_000))
        return next((every for every in spacings if self.steps % every == 0), least)

    @cached_property
    def eval_steps(self) -> Indices:
        """The steps at which every run is scored."""
        return np.append(np.arange(self.score_every, self.steps, self.score_every), self.steps)


def read_points(points: Any, steps: int, problems: dict[str, StudyProblem]) -> int:
    """By default fewer on a large model, so that scoring does not outweigh learning."""
    if points is None:
        room = steps // max((spacing(problem.mdp) for problem in problems.values() if problem.mdp), default=1)
        return next((count for count in (100, 50, 20) if count <= room), 10)
    if whole_number("points", points, least=1) > MOST_POINTS:
        raise BellmarkError(f"points is {points}. Give at most {MOST_POINTS}.")
    return int(points)


def read_rng(rng: Any) -> int:
    """A whole number that gives the same study again."""
    drawn = int(generator(rng).integers(10**9 if rng is not None else 10**6))
    return int(rng) if isinstance(rng, Integral) and int(rng) < 10**9 else drawn
