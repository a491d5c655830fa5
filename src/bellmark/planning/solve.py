"""`solve`: from a model and a criterion to a proven solution."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from bellmark.errors import BellmarkError, suggestion, whole_number
from bellmark.labels import Labels
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.planning.core.iterate import Iterate, Progress
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.criteria.average_reward import average_optimum
from bellmark.planning.criteria.finite_horizon import backward_induction
from bellmark.planning.criteria.total_reward import total_optimum
from bellmark.planning.methods.auto import automatic
from bellmark.planning.methods.policy_iteration import policy_iteration
from bellmark.planning.methods.value_iteration import modified_policy_iteration, value_iteration
from bellmark.planning.results import Solution, action_choices, staged_solution
from bellmark.planning.solve_certified import RawSolution, SolveOptions, solve_certified

# Q^(k+1) = r + γ P max Q^k, and max Q^k is V^k: the two iterations are one sequence, read in two ways.
METHODS: dict[str, Callable[[Iterate], None]] = {
    "auto": automatic,
    "value-iteration": value_iteration,
    "q-value-iteration": value_iteration,
    "policy-iteration": policy_iteration,
    "modified-policy-iteration": modified_policy_iteration,
}


def solve(
    mdp: MDP | Simulator,
    *,
    tol: float | None = None,
    method: str = "auto",
    sweeps: int | None = None,
    horizon: int | None = None,
    average: bool = False,
    progress: Progress | None = None,
) -> Solution:
    """Find the optimal values and a policy, with a proven bound on their error, or raise.

    `tol` is the bound to prove: by default 1e-6, or up to 1e-9 of the largest value where rounding forces it.
    `horizon` plans for that many steps, and `average` for the reward per step in the long run. `sweeps` asks for
    something else: V^k, the values after exactly that many sweeps from zero.
    """
    mdp = mdp.to_mdp() if isinstance(mdp, Simulator) else mdp
    request = solve_options(tol, method, progress)
    if given := check_criterion(sweeps, horizon, average):
        if request.method not in (automatic, value_iteration):
            raise BellmarkError(f"{given} works by value iteration, not by {request.name}. Leave out the method.")
        steps = whole_number("sweeps", sweeps) if horizon is None else whole_number("horizon", horizon, least=1)
        rows, rounding = backward_induction(SparseMDP.of(mdp, mdp.discount), steps, progress)
        if horizon is None:
            return staged_solution(mdp, mdp.to_user_sign(rows), request.name or "value iteration", None)
        request.require_bound(rounding, float(max(rows.max(), -rows.min())))
        return staged_solution(mdp, mdp.to_user_sign(rows), "backward induction", rounding)

    gain = None
    if average:
        answer, gain = average_optimum(mdp, request)
    else:
        answer = solve_expected_return(SparseMDP.of(mdp, mdp.discount), mdp.states, request)
    return Solution(
        mdp=mdp,
        values=mdp.to_user_sign(answer.values),
        choices=action_choices(mdp, answer.choice),
        error_bound=float(answer.bound),
        criterion="average" if average else "total" if mdp.gamma == 1 else "discounted",
        method=request.name or answer.method,
        iterations=answer.iterations,
        gain=None if gain is None else mdp.to_user_sign(gain),
    )


def check_criterion(sweeps: int | None, horizon: int | None, average: bool) -> str | None:
    """Refuse more than one. Returns the name of the one that counts steps, if it is given."""
    given = [name for name, value in (("sweeps", sweeps), ("horizon", horizon)) if value is not None]
    if len(given) + average > 1:
        raise BellmarkError(
            f"{' and '.join(given + ['average'] * bool(average))} ask for different things. Give only one."
        )
    return given[0] if given else None


def solve_expected_return(problem: SparseMDP, states: Labels, request: SolveOptions) -> RawSolution:
    """The best expected return, discounted or not."""
    return total_optimum(problem, states, request) if problem.gamma == 1 else solve_certified(problem, request)


def solve_options(tol: float | None, method: str, progress: Progress | None) -> SolveOptions:
    if tol is not None and not (isinstance(tol, Real) and 0 < tol < np.inf):
        raise BellmarkError(f"tol is {tol!r}. Give a number above 0, such as 1e-6.")
    key = "-".join(str(method).lower().replace("_", " ").split())
    if key not in METHODS:
        raise BellmarkError(f"There is no method {method!r}. {suggestion(key, METHODS)}")
    name = None if key == "auto" else key.replace("-", " ").replace("q value", "Q-value")
    return SolveOptions(tol, METHODS[key], name, progress)
