"""The long-run average of a given policy, which may depend on the start (Puterman, section 8.2)."""

import numpy as np

from bellmark._util.arrays import EPS, Floats, frozen, row_ids
from bellmark.model.mdp import MDP
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.criteria.average_reward import bound_gains
from bellmark.planning.graph.end_components import end_components
from bellmark.planning.solve import solve_expected_return
from bellmark.planning.solve_certified import RawSolution, SolveOptions


def average_values(chain: SparseMDP, mdp: MDP, options: SolveOptions) -> tuple[RawSolution, Floats]:
    """Relative values, with the bound on the gains, and each state's gain. An episode that has ended earns 0 a step.

    Each recurrent class has a gain of its own. A transient state has the mean of those in which it ends up.
    """
    mdp.refuse_undeclared_edges()
    state, scale = row_ids(chain.first_pair), float(np.abs(chain.reward).max()) or 1.0
    component, recurrent = end_components(chain)
    gains, values, bound, method, iterations = np.zeros(chain.size), np.zeros(chain.size), 0.0, "graph search", 0
    accuracy = min(options.tolerance, 1e-6 * scale) / 8
    if recurrent.any():
        iterate, components, low, high = bound_gains(
            chain.restricted(recurrent), component, options, lambda low, high: np.max(high - low) <= accuracy / 100
        )
        inside = component != NONE
        gains[inside] = ((low + high) / 2)[components.searchsorted(component[inside])]
        values[inside] = iterate.values[: chain.size][inside]
        bound, method, iterations = float(np.max(high - low)) / 2, iterate.method, iterate.iterations
    if not recurrent.all():
        # On entering a class the episode is taken to end, with a last reward for what follows.
        ends = np.repeat(recurrent, np.diff(chain.first_outcome)) * np.uint32(chain.size)
        transient = chain._replace(successor=frozen(chain.successor + ends, np.uint32), can_end=True)

        def total(last: Floats, on_the_way: Floats | float, tol: float | None) -> RawSolution:
            problem = transient.with_rewards(np.where(recurrent, last[state], on_the_way))
            return solve_expected_return(problem, mdp.states, SolveOptions(tol, progress=options.progress))

        if recurrent.any() and len(components) == 1 and not chain.can_end:
            gains[state] = gains[components[0]]
        elif gains.any():
            absorbed = total(gains, 0.0, max(accuracy, 1e-10 * scale))
            gains, bound = absorbed.values, bound + absorbed.bound
        values = total(values, chain.reward - gains[state], None).values
    if not chain.can_end:
        values = (values - mdp.at_start(values)) * ~mdp.terminal
    bound += 4 * EPS * float(np.abs(gains).max())
    options.require_bound(bound, scale)
    return RawSolution(values, np.empty(0, np.int64), bound, method, iterations), gains
