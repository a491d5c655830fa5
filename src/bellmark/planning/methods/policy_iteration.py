"""Policy iteration: evaluate the policy exactly, take the best actions, and repeat."""

from math import inf

from bellmark.planning.core.iterate import Iterate
from bellmark.planning.linalg.policy_system import LinearSystems
from bellmark.planning.methods.prioritized_sweeping import BackwardPropagation


def policy_iteration(search: Iterate, news: BackwardPropagation | None = None, budget: float = inf) -> None:
    """With `news` it also takes short cuts: a policy that is about to change is evaluated only roughly.

    Gives up after the work of `budget` plain sweeps.
    """
    size, systems = search.problem.size, LinearSystems(search.problem, search.report, budget)
    stuck = setbacks = rises = 0
    for _ in range(1000 + 10 * size):
        if search.done or stuck > 3 or setbacks > 20 or systems.budget <= 0:
            return
        before, values = search.residual_radius, search.values.copy()
        accuracy = search.target(search.scale) / 4
        # Rough rounds can go in circles, and at γ = 1 can pick a policy that never ends.
        if news and rises < 4 and search.problem.gamma < 1 - 1e-6:
            accuracy = max(accuracy, before * min(0.3, search.changed / size))
        # Solving for the correction, not the values, also mends the rounding of the rounds before.
        correction = systems.solve(
            search.choice, (search.residual - search.residual_midpoint) * search.acting, accuracy
        )
        if search.problem.gamma == 1 and not search.exhausted:
            correction *= 1000**stuck  # a policy that never ends has to sink until a way out looks better
        values[:size] += correction
        if not search.ends:  # a constant changes nothing but the precision
            values[:size] -= values[search.acting.argmax()] * search.acting
        search.set_values(values)
        rises += search.residual_radius > before
        stuck = stuck + 1 if not search.changed and search.residual_radius > 0.9 * before else 0
        # Exact rounds only ever raise the values, so falls mean that rounding has taken over.
        setbacks += search.ends and search.problem.gamma > 1 - 1e-9 and correction.sum() < 0
        if news:
            news.residual_radius()
