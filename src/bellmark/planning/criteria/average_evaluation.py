"""The long-run average of a given policy, which may depend on the start (Puterman, section 8.2)."""

import numpy as np

from bellmark._util.arrays import EPS, Floats, frozen, row_ids
from bellmark.model.mdp import MDP
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.criteria.average_reward import bound_gains
from bellmark.planning.graph.reachability import end_components
from bellmark.planning.solve import solve_expected_return
from bellmark.planning.solve_certified import RawSolution, SolveOptions


def average_values(chain: SparseMDP, mdp: MDP, request: SolveOptions) -> tuple[RawSolution, Floats]:
    """Relative values, with the bound on the gains, and each state's gain. An episode that has ended earns 0 a step.

    Each recurrent class has a gain of its own. A transient state has the mean of those in which it ends up.
    """
    mdp.refuse_undeclared_edges()
    state, scale = row_ids(chain.first_pair), float(np.abs(chain.reward).max()) or 1.0
    group, recurrent = end_components(chain, np.ones(len(state), np.bool_))
    gains, values, bound, method, iterations = np.zeros(chain.size), np.zeros(chain.size), 0.0, "graph search", 0
    accuracy = min(request.aim, 1e-6 * scale) / 8
    if recurrent.any():
        search, groups, low, high = bound_gains(
            chain.restricted(recurrent), group, request, lambda low, high: np.max(high - low) <= accuracy / 100
        )
        inside = group != NONE
        gains[inside] = ((low + high) / 2)[groups.searchsorted(group[inside])]
        values[inside] = search.values[: chain.size][inside]
        bound, method, iterations = float(np.max(high - low)) / 2, search.method, search.iterations
    if not recurrent.all():
        # On entering a class the episode is taken to end, with a last reward for what follows.
        ends = np.repeat(recurrent, np.diff(chain.first_outcome)) * np.uint32(chain.size)
        transient = chain._replace(successor=frozen(chain.successor + ends, np.uint32), can_end=True)

        def total(last: Floats, on_the_way: Floats | float, tol: float | None) -> RawSolution:
            rewards = np.where(recurrent, last[state], on_the_way)
            return solve_expected_return(
                transient.with_rewards(rewards), mdp.states, SolveOptions(tol, progress=request.progress)
            )

        if recurrent.any() and len(groups) == 1 and not chain.can_end:
            gains[state] = gains[groups[0]]
        elif gains.any():
            absorbed = total(gains, 0.0, max(accuracy, 1e-10 * scale))
            gains, bound = absorbed.values, bound + absorbed.bound
        values = total(values, chain.reward - gains[state], None).values
    if not chain.can_end:
        values = (values - mdp.at_start(values)) * ~mdp.terminal
    bound += 4 * EPS * float(np.abs(gains).max())
    request.require_bound(bound, scale)
    return RawSolution(values, np.empty(0, np.int64), bound, method, iterations), gains
