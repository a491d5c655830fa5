"""What a given policy is worth."""

from typing import Any

import numpy as np

from bellmark.model.arrays import Floats, frozen, offsets
from bellmark.model.dynamics import expectation
from bellmark.model.errors import whole_number
from bellmark.model.mdp import MDP
from bellmark.model.policy import policy_table
from bellmark.planning.problem import Problem
from bellmark.planning.results import Evaluation
from bellmark.planning.search import Progress
from bellmark.planning.solver import make_request, return_optimum
from bellmark.planning.stages import distance_to_limit, history, last_choice


def evaluate(
    mdp: MDP, policy: Any, *, sweeps: int | None = None, tol: float | None = None, progress: Progress | None = None
) -> Evaluation:
    """The values of following `policy`, with a proven bound; or, with `sweeps`, those after that many sweeps.

    `policy` is {state: action}, {state: {action: probability}}, "uniform", or a result that has a policy.
    """
    request = make_request(tol, "auto", progress)
    chain = policy_chain(Problem.of(mdp, mdp.discount), mdp.by_pair(policy_table(mdp, policy)))
    if sweeps is not None:
        rows, _ = history(chain, whole_number("sweeps", sweeps), progress)
        return Evaluation(
            mdp=mdp,
            values=mdp.reported(rows[-1]),
            error_bound=distance_to_limit(chain, rows[-1], last_choice(chain, rows)),
            criterion="sweeps",
            method="policy evaluation",
            iterations=len(rows) - 1,
            history=mdp.reported(rows),
        )
    answer = return_optimum(chain, mdp.states, request)
    return Evaluation(
        mdp=mdp,
        values=mdp.reported(answer.values),
        error_bound=float(answer.bound),
        criterion="total" if mdp.gamma == 1 else "discounted",
        method=answer.method,
        iterations=answer.iterations,
    )


def policy_chain(problem: Problem, weights: Floats) -> Problem:
    """The problem with one pair per state: the mixture of its pairs by `weights`."""
    used = weights > 0
    mixed = problem.select(np.flatnonzero(used), offsets(used)[problem.first_pair])
    acting = np.diff(mixed.first_pair) > 0
    if len(mixed.reward) == np.count_nonzero(acting):
        return mixed
    starts = np.append(mixed.first_pair[:-1][acting], len(mixed.reward))
    reward, noise = expectation(mixed.reward, weights[used], starts)
    if len(mixed.noise):
        noise += np.maximum.reduceat(mixed.noise, starts[:-1])
    return mixed._replace(
        first_pair=frozen(offsets(acting), np.uint32),
        first_outcome=frozen(mixed.first_outcome[starts], np.uint32),
        probability=frozen(mixed.probability * np.repeat(weights[used], np.diff(mixed.first_outcome)), np.float64),
    ).rewarded(reward, noise)
