"""From a problem to its source of experience, for an agent that keeps a table."""

from typing import Any

import numpy as np

from bellmark.learning.sources.base import ModelSource, Source
from bellmark.learning.sources.replays import LogSource, is_log, read_transitions
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator


def open_source(problem: Any, gamma: float | None, limit: int | None, randomness: np.random.Generator) -> Source:
    if isinstance(problem, MDP | Simulator) and gamma is not None and gamma != problem.gamma:
        problem = problem.replace(gamma=gamma)
    if isinstance(problem, MDP):
        return ModelSource(problem, limit, randomness)
    if isinstance(problem, Simulator):
        from bellmark.learning.sources.simulated import CountedSource

        return CountedSource(problem, limit, randomness)
    if is_log(problem):
        return LogSource(read_transitions(problem), gamma, limit)
    from bellmark.learning.sources.environments import NumberedSource

    return NumberedSource(problem, gamma, limit, randomness)
