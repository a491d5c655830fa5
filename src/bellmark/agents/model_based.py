"""Certainty equivalence: count a model, and act as if it were the true one."""

from typing import Any, cast

import numpy as np
from pydantic import Field

from bellmark._util.arrays import offsets, row_ids
from bellmark.agents.base import Capacity, CompiledAgent, TableSetting
from bellmark.agents.control import OFF_POLICY
from bellmark.agents.exploration import ExplorationSetting
from bellmark.kernels.counted_model import CountedModel, new_counted_model
from bellmark.kernels.state import LearnerState, Rule
from bellmark.model.dynamics import pack
from bellmark.planning.near_one import CERTAINTY_EQUIVALENCE_GAMMA


def certainty_equivalence(learner: LearnerState, counts: CountedModel) -> None:
    """Set Q to that of the estimated model, in which an untried action ends the episode for its present value."""
    # Listing the agents, as every command that learns does, should not load the solver.
    from bellmark.planning.core.residuals import compute_advantages
    from bellmark.planning.core.sparse_mdp import SparseMDP
    from bellmark.planning.solve_certified import updated_values

    weights, size = learner.value_function.weights, len(learner.state_visits)
    seen, (first_pair, available) = counts.outcomes[: counts.used[0]], learner.indexing.available_pairs()
    pair_of = np.full(len(weights), -1)
    pair_of[available] = np.arange(len(available))
    seen = seen[pair_of[seen["pair"]] >= 0]
    untried = np.flatnonzero(learner.visits[available] == 0)
    pair = np.append(pair_of[seen["pair"]], untried)
    order = np.argsort(pair, kind="stable")
    estimate = pack(
        first_pair,
        available,
        offsets(np.bincount(pair)),
        np.append(seen["next_state"] + size * seen["terminated"], np.full(len(untried), size))[order],
        np.append(seen["count"] / learner.visits[seen["pair"]], np.ones(len(untried)))[order],
        np.append(seen["reward"], weights[available[untried]])[order],
    )
    problem = SparseMDP.of_dynamics(estimate, min(learner.params.gamma, CERTAINTY_EQUIVALENCE_GAMMA))
    scale = float(np.abs(problem.reward).max()) or 1.0
    earlier, acting = np.zeros(size), problem.acting()
    earlier[acting] = np.maximum.reduceat(weights[available], first_pair[:-1][acting])
    values = updated_values(problem, earlier, tol=1e-8 * scale / (1 - problem.gamma))
    tried = learner.visits[available] > 0
    q = compute_advantages(problem, problem.padded(values))[0] + values[row_ids(first_pair)]
    weights[available[tried]] = q[tried]


class ModelBased(CompiledAgent):
    """Counts what happens, estimates T and R, solves the estimate, and repeats. An untried action keeps `initial_q`.

    References
    ----------
    Kaelbling, Littman and Moore, Reinforcement Learning: A Survey, 1996, section 5.1, on certainty equivalence.

    Examples
    --------
    >>> bm.learn(bm.world("cliff"), bm.ModelBased(), steps=20_000, rng=0).gap
    0.0
    """

    name = "model-based"
    when_unchanged = "Counted as try {visits:,} of that action there. Q changes at the next solve."
    exploration: ExplorationSetting = OFF_POLICY
    initial_q: TableSetting = 0.0
    initial_policy: TableSetting = None
    solve_every: int | None = Field(default=None, ge=1, description="The fewest steps between solves. Default: 100.")
    solve_growth: float | None = Field(
        default=None, ge=0, le=1, description="The share by which the steps grow between solves. Default: 0.2 or 0.01."
    )

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        """A lucky action is found out only by being followed, and each solve then turns to the next one."""
        return {"solve_every": 100, "solve_growth": 0.01 if cautious and self.solve_every is None else 0.2}

    def rule(self, capacity: Capacity) -> Rule:
        return new_counted_model(capacity.pairs, capacity.outcomes)

    def outcomes_needed(self, rule: CountedModel, new: int) -> int:
        return int(rule.used[0]) + new

    def next_planning_step(self, steps: int) -> int:
        due = least = self.solve_every or 1
        while due <= steps:
            due += max(least, int(due * (self.solve_growth or 0)))
        return due

    def plan_in_python(self, learner: LearnerState) -> None:
        certainty_equivalence(learner, cast("CountedModel", learner.rule))
