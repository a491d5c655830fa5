"""The model-based agent's other half: turn its counts into a model, and solve that."""

from typing import Any

import numpy as np
from pydantic import Field

from bellmark._util.arrays import offsets, row_ids
from bellmark.agents.base import OFF_POLICY, Capacity, CompiledAgent, ExplorationSetting, TableSetting
from bellmark.kernels.counted_model import new_counted_model
from bellmark.kernels.state import LearnerState, MaskedActions
from bellmark.model.dynamics import pack
from bellmark.planning.core.residuals import advantages
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.solve_certified import SolveOptions, solve_certified

# Early counts can show a cycle that gains, or has no way out, where the world has neither. This keeps both finite.
_GREATEST_DISCOUNT = 1 - 1e-5


def next_refit(agent: ModelBased, steps: int) -> int:
    """The first step after `steps` on which to solve. The agent has been suited to its problem."""
    due = least = agent.solve_every or 1
    while due <= steps:
        due += max(least, int(due * (agent.solve_growth or 0)))
    return due


def refit(learner: LearnerState) -> None:
    """Set Q to that of the estimated model, in which an untried action ends the episode for its present value."""
    weights, size = learner.value_function.weights, len(learner.state_visits)
    seen = learner.rule.outcomes[: learner.rule.used[0]]
    if isinstance(learner.indexing, MaskedActions):
        counts, actions = learner.indexing.available[:, 0], learner.indexing.available[:, 1:]
        rows, choices = np.nonzero(np.arange(actions.shape[1]) < counts[:, None])
        first_pair, keys = offsets(counts), rows * actions.shape[1] + actions[rows, choices]
    else:
        first_pair, keys = learner.indexing.first, np.arange(len(weights))
    pair_of = np.full(len(weights), -1)
    pair_of[keys] = np.arange(len(keys))
    seen = seen[pair_of[seen["pair"]] >= 0]
    untried = np.flatnonzero(learner.visits[keys] == 0)
    pair = np.append(pair_of[seen["pair"]], untried)
    order = np.argsort(pair, kind="stable")
    estimate = pack(
        first_pair,
        keys,
        offsets(np.bincount(pair)),
        np.append(seen["next_state"] + size * seen["terminated"], np.full(len(untried), size))[order],
        np.append(seen["count"] / learner.visits[seen["pair"]], np.ones(len(untried)))[order],
        np.append(seen["reward"], weights[keys[untried]])[order],
    )
    problem = SparseMDP.of_dynamics(estimate, min(learner.params.gamma, _GREATEST_DISCOUNT))
    scale = float(np.abs(problem.reward).max()) or 1.0
    values = solve_certified(problem, SolveOptions(tol=1e-8 * scale / (1 - problem.gamma))).values
    tried = learner.visits[keys] > 0
    weights[keys[tried]] = (advantages(problem, problem.padded(values))[0] + values[row_ids(first_pair)])[tried]


class ModelBased(CompiledAgent):
    """Counts what happens, estimates T and R, solves the estimate, and repeats. An untried action keeps `initial_q`."""

    name = "model-based"
    exploration: ExplorationSetting = OFF_POLICY
    initial_q: TableSetting = 0.0
    initial_policy: TableSetting = None
    solve_every: int | None = Field(default=None, ge=1, description="The fewest steps between solves. Default: 100.")
    solve_growth: float | None = Field(
        default=None, ge=0, le=1, description="The share by which the steps grow between solves. Default: what suits."
    )

    def defaults(self, *, cautious: bool) -> dict[str, Any]:
        """A lucky action is found out only by being followed, and each solve then turns to the next one."""
        return {"solve_every": 100, "solve_growth": 0.01 if cautious and self.solve_every is None else 0.2}

    def rule(self, capacity: Capacity) -> Any:
        return new_counted_model(capacity.pairs, capacity.outcomes)
