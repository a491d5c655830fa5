"""The model-based agent's other half: turn its counts into a model, and solve that."""

import numpy as np

from bellmark.learning.agents.tabular import ModelBased
from bellmark.learning.kernels.mind import Masked, Mind
from bellmark.model.arrays import offsets, owners
from bellmark.model.dynamics import pack
from bellmark.planning.optimum import Request, optimum
from bellmark.planning.problem import Problem
from bellmark.planning.residuals import advantages

# Early counts can show a cycle that gains, or has no way out, where the world has neither. This keeps both finite.
_GREATEST_DISCOUNT = 1 - 1e-5


def next_refit(agent: ModelBased, steps: int) -> int:
    """The first step after `steps` on which to solve. The agent has been suited to its problem."""
    due = least = agent.solve_every or 1
    while due <= steps:
        due += max(least, int(due * (agent.solve_growth or 0)))
    return due


def refit(mind: Mind) -> None:
    """Set Q to that of the estimated model, in which an untried action ends the episode for its present value."""
    weights, size = mind.store.weights, len(mind.state_visits)
    seen = mind.rule.outcomes[: mind.rule.used[0]]
    if isinstance(mind.layout, Masked):
        counts, actions = mind.layout.available[:, 0], mind.layout.available[:, 1:]
        rows, choices = np.nonzero(np.arange(actions.shape[1]) < counts[:, None])
        first_pair, keys = offsets(counts), rows * actions.shape[1] + actions[rows, choices]
    else:
        first_pair, keys = mind.layout.first, np.arange(len(weights))
    pair_of = np.full(len(weights), -1)
    pair_of[keys] = np.arange(len(keys))
    seen = seen[pair_of[seen["key"]] >= 0]
    untried = np.flatnonzero(mind.visits[keys] == 0)
    pair = np.append(pair_of[seen["key"]], untried)
    order = np.argsort(pair, kind="stable")
    estimate = pack(
        first_pair,
        keys,
        offsets(np.bincount(pair)),
        np.append(seen["next_state"] + size * seen["terminated"], np.full(len(untried), size))[order],
        np.append(seen["count"] / mind.visits[seen["key"]], np.ones(len(untried)))[order],
        np.append(seen["reward"], weights[keys[untried]])[order],
    )
    problem = Problem.of_dynamics(estimate, min(mind.habits.gamma, _GREATEST_DISCOUNT))
    scale = float(np.abs(problem.reward).max()) or 1.0
    values = optimum(problem, Request(tol=1e-8 * scale / (1 - problem.gamma))).values
    tried = mind.visits[keys] > 0
    weights[keys[tried]] = (advantages(problem, problem.padded(values))[0] + values[owners(first_pair)])[tried]
