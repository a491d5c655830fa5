"""Dyna-Q."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Indices
from bellmark.agents.base import Capacity
from bellmark.agents.control import ControlAgent
from bellmark.agents.q_learning import q_learning_target
from bellmark.kernels.counted_model import CountedModel, new_counted_model
from bellmark.kernels.state import IndexedTransition, LearnerState, Rule
from bellmark.kernels.step import TDTarget
from bellmark.kernels.td import gather_step, learning_rate, td_update
from bellmark.kernels.update_record import UpdateRecord, record_step


@with_methods
class Dyna(NamedTuple):
    """Q-learning on the real step, and then on steps from the counted model. Sutton, 1990; Sutton and Barto, 8.2."""

    td_target: TDTarget
    counts: CountedModel
    planning_steps: int
    updates: Indices

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        self.counts.learn(learner, transition, record)
        for simulated in range(self.planning_steps + 1):
            taken = self.counts.sample_model(learner) if simulated else transition
            step = gather_step(learner, taken, self.td_target.needs())
            if not simulated:
                record_step(record, step)
            rate = learning_rate(learner, self.updates[taken.pair])
            td_update(learner, taken.pair, self.td_target.target(step), rate, record)
            self.updates[taken.pair] += 1

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        pass

    def validate(self, learner: LearnerState) -> None:
        self.counts.validate(learner)


class DynaQ(ControlAgent):
    """Q-learning that also learns from steps simulated in the model that it has counted.

    References
    ----------
    Sutton, Integrated Architectures for Learning, Planning, and Reacting, 1990. Sutton and Barto, Reinforcement
    Learning, 2018, section 8.2.

    Examples
    --------
    >>> bm.learn(bm.world("cliff"), bm.DynaQ(planning_steps=50), steps=5_000, rng=0).gap
    0.0
    """

    name, builtin_target = "dyna-q", q_learning_target
    planning_steps: int = Field(default=10, ge=0, le=100_000, description="Simulated steps after each real one.")

    @property
    def updates_per_step(self) -> int:
        return 1 + self.planning_steps

    def outcomes_needed(self, rule: Dyna, new: int) -> int:
        return int(rule.counts.used[0]) + new

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        """Simulated steps repeat the luck of the real ones, so all of a step's updates share one cautious rate."""
        updates, rate = self.updates_per_step, self.cautious_rate
        shared = rate.replace(start=float(f"{rate.start / updates:.1g}"), scale=rate.scale * updates)
        return {"learning_rate": shared if cautious else self.usual_rate}

    def rule(self, capacity: Capacity) -> Rule:
        counts = new_counted_model(capacity.pairs, capacity.outcomes)
        return Dyna(self.compiled_target(), counts, self.planning_steps, np.zeros(capacity.pairs, np.int64))
