"""`solve`: from a model and a criterion to a proven solution."""

from collections.abc import Callable
from numbers import Real
from typing import Any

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
from bellmark.planning.methods.modified_policy_iteration import modified_policy_iteration
from bellmark.planning.methods.policy_iteration import policy_iteration
from bellmark.planning.methods.value_iteration import value_iteration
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
    """Find the optimal values and a policy, with a proven bound on their error.

    The values solve the Bellman optimality equation, V(s) = max over a of r(s, a) + gamma E[V(s')].

    Parameters
    ----------
    mdp : MDP or Simulator
        The problem. A simulator's states are enumerated first.
    tol : float, optional
        The bound to prove. By default it is 1e-6, or up to 1e-9 of the largest value where rounding forces that.
    method : str
        One of "auto", "value-iteration", "q-value-iteration", "policy-iteration" and "modified-policy-iteration".
        All carry the same proof, so only the time differs. Q-value iteration is value iteration, read as Q.
    sweeps : int, optional
        Return V^k, the values after exactly this many sweeps of value iteration from zero, and not the optimum.
    horizon : int, optional
        Plan for this many steps, by backward induction. The policy then changes by step.
    average : bool
        Maximise the reward per step in the long run. Give at most one of `sweeps`, `horizon` and `average`.
    progress : callable, optional
        It is called now and then with a description of the work and the error bound so far, which may be infinite.

    Returns
    -------
    Solution
        The values, the policy and the bound.

    Raises
    ------
    UnprovenError
        If the bound cannot be proved.

    References
    ----------
    Puterman, Markov Decision Processes, 1994, chapters 4 and 6 to 8.
    Sutton and Barto, Reinforcement Learning, 2018, chapter 4.

    Examples
    --------
    >>> solution = bm.solve(bm.world("cliff"))
    >>> round(solution.start_value, 6), solution.error_bound <= 1e-6
    (-13.0, True)
    >>> bm.solve(bm.world("cliff"), horizon=5).start_value
    -5.0
    """
    mdp = mdp.to_mdp() if isinstance(mdp, Simulator) else mdp
    options = solve_options(tol, method, progress)
    if given := check_criterion(sweeps, horizon, average):
        if options.method not in (automatic, value_iteration):
            raise BellmarkError(f"{given} works by value iteration, not by {options.name}. Leave out the method.")
        steps = whole_number("sweeps", sweeps) if horizon is None else whole_number("horizon", horizon, least=1)
        rows, rounding = backward_induction(SparseMDP.of(mdp, mdp.discount), steps, progress)
        if horizon is None:
            return staged_solution(mdp, mdp.to_user_sign(rows), options.name or "value iteration", None)
        options.require_bound(rounding, float(max(rows.max(), -rows.min())))
        return staged_solution(mdp, mdp.to_user_sign(rows), "backward induction", rounding)

    gain = None
    if average:
        answer, gain = average_optimum(mdp, options)
        gain = mdp.to_user_sign(gain)
    else:
        answer = solve_expected_return(SparseMDP.of(mdp, mdp.discount), mdp.states, options)
    fields = result_fields(mdp, answer._replace(method=options.name or answer.method), average)
    return Solution(mdp=mdp, choices=action_choices(mdp, answer.choice), gain=gain, **fields)


def result_fields(mdp: MDP, answer: RawSolution, average: bool) -> dict[str, Any]:
    """What a `Solution` and an `Evaluation` with no horizon have in common."""
    criterion = "average" if average else "total" if mdp.gamma == 1 else "discounted"
    route = {"criterion": criterion, "method": answer.method, "iterations": answer.iterations}
    return {"values": mdp.to_user_sign(answer.values), "error_bound": float(answer.bound), **route}


def check_criterion(sweeps: int | None, horizon: int | None, average: bool) -> str | None:
    """Refuse more than one. Returns the name of the one that counts steps, if it is given."""
    given = [name for name, value in (("sweeps", sweeps), ("horizon", horizon)) if value is not None]
    if len(given) + average > 1:
        names = " and ".join(given + ["average"] * bool(average))
        raise BellmarkError(f"{names} ask for different things. Give only one.")
    return given[0] if given else None


def solve_expected_return(problem: SparseMDP, states: Labels, options: SolveOptions) -> RawSolution:
    """The best expected return, discounted or not."""
    return total_optimum(problem, states, options) if problem.gamma == 1 else solve_certified(problem, options)


def solve_options(tol: float | None, method: str, progress: Progress | None) -> SolveOptions:
    if tol is not None and not (isinstance(tol, Real) and 0 < tol < np.inf):
        raise BellmarkError(f"tol is {tol!r}. Give a number above 0, such as 1e-6.")
    key = "-".join(str(method).lower().replace("_", " ").split())
    if key not in METHODS:
        raise BellmarkError(f"There is no method {method!r}. {suggestion(key, METHODS)}")
    name = None if key == "auto" else key.replace("-", " ").replace("q value", "Q-value")
    return SolveOptions(tol, METHODS[key], name, progress)
