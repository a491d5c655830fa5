"""Policy iteration."""

from math import inf

from bellmark._util.arrays import Floats
from bellmark.planning.core.bellman import alternate_sweeps
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.linalg.policy_system import LinearSystems
from bellmark.planning.methods.backward_propagation import BackwardPropagation

_SOLVING_TO_SWEEPING = 8  # plain sweeps of a policy, for each sweep of all pairs there and back


def policy_iteration(
    iterate: Iterate, *, hastened: bool = False, propagation: BackwardPropagation | None = None, budget: float = inf
) -> None:
    """Evaluate the policy, (I − γ P_π) V = r_π; improve it, π ← argmax_a (r + γ P V); and repeat.

    Howard, 1960; Puterman, section 6.4; Sutton and Barto, section 4.3. The automatic method is `hastened`:
    a policy that is about to change is evaluated only roughly, and Gauss-Seidel sweeps carry on from each evaluation.
    It may set a `budget` of work, in plain sweeps, and adds `propagation` where values have far to travel.
    `walkthroughs.PolicyIteration` is the same method with no safeguards, stage by stage.
    """
    evaluation = _ExactEvaluation(iterate, budget, hastened=hastened, is_deep=propagation is not None)
    while not iterate.done and not evaluation.gives_up():
        values = evaluation.solve()  # policy evaluation, as a correction to the last values
        iterate.improve_from(values)  # policy improvement: see core/residuals.py
        evaluation.record_round()
        if propagation:
            propagation.propagate()


class _ExactEvaluation:
    """The linear solves of policy iteration, with the safeguards that rounding and γ = 1 call for."""

    def __init__(self, iterate: Iterate, budget: float, *, hastened: bool, is_deep: bool) -> None:
        self.iterate, self.systems = iterate, LinearSystems(iterate.problem, iterate.report, budget)
        self.may_be_rough = hastened and iterate.problem.gamma < 1 - 1e-6  # else it can pick an improper policy
        self.rounds_before_sweeps = inf if not hastened else 0 if is_deep else 3
        self.rounds = self.stalls = self.value_falls = self.residual_rises = 0

    def solve(self) -> Floats:
        """The values of the current policy. Solving for their correction also mends the rounding of earlier rounds."""
        iterate, size, gamma = self.iterate, self.iterate.problem.size, self.iterate.problem.gamma
        self.last_radius, values = iterate.residual_radius, iterate.values.copy()
        accuracy = iterate.target(iterate.scale) / 4
        if self.may_be_rough and self.residual_rises < 4:  # rough rounds can go in circles
            accuracy = max(accuracy, self.last_radius * min(0.3, iterate.changed / size))
        residual = (iterate.residual - iterate.residual_midpoint) * iterate.acting
        spent = self.systems.spent
        correction = self.systems.solve(iterate.choice, residual, accuracy)
        if gamma == 1 and not iterate.exhausted:
            correction *= 1000**self.stalls  # a policy that never ends has to sink until a way out looks better
        # Exact rounds only ever raise the values, so falls mean that rounding has taken over.
        self.value_falls += iterate.ends and gamma > 1 - 1e-9 and bool(correction.sum() < 0)
        values[:size] += correction
        if not iterate.ends:  # a constant changes nothing but the precision
            values[:size] -= values[iterate.acting.argmax()] * iterate.acting
        elif self.rounds >= self.rounds_before_sweeps and iterate.changed and not self.stalls:
            alternate_sweeps(iterate.problem, values, int(self.systems.spent - spent) // _SOLVING_TO_SWEEPING)
        return values

    def record_round(self) -> None:
        radius, self.rounds = self.iterate.residual_radius, self.rounds + 1
        self.residual_rises += radius > self.last_radius
        self.stalls = self.stalls + 1 if not self.iterate.changed and radius > 0.9 * self.last_radius else 0

    def gives_up(self) -> bool:
        spent = self.systems.spent >= self.systems.budget or self.rounds >= 1000 + 10 * self.iterate.problem.size
        return spent or self.stalls > 3 or self.value_falls > 20
