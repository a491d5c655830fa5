"""From a problem to its source of experience, for an agent that keeps a table."""

from typing import Any

import numpy as np

from bellmark.data.transitions import is_log, read_transitions
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.sources.log_source import LogSource
from bellmark.sources.source import ModelSource, Source


def open_source(problem: Any, gamma: float | None, limit: int | None, randomness: np.random.Generator) -> Source:
    if isinstance(problem, MDP | Simulator) and gamma is not None and gamma != problem.gamma:
        problem = problem.replace(gamma=gamma)
    if isinstance(problem, MDP):
        return ModelSource(problem, limit, randomness)
    if isinstance(problem, Simulator):
        from bellmark.sources.simulator_source import TabularSimulatorSource

        return TabularSimulatorSource(problem, limit, randomness)
    if is_log(problem):
        return LogSource(read_transitions(problem), gamma, limit)
    from bellmark.sources.gym_source import DiscreteGymSource

    return DiscreteGymSource(problem, gamma, limit, randomness)
