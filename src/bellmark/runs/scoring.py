"""How far a learner is from the exact answer."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bellmark._util.arrays import Flags, Floats, row_ids
from bellmark.agents.base import CompiledAgent
from bellmark.errors import BellmarkError
from bellmark.model.mdp import MDP
from bellmark.model.policy import weighted_policy
from bellmark.planning.greedy import gap_evaluator
from bellmark.planning.policy_evaluation import evaluate


class Scorer:
    """Scores a value function's weights, one set per row. NaN stands for a score that does not exist."""

    def __init__(
        self, mdp: MDP, agent: CompiledAgent, policy: Floats, estimates: Callable[[Floats], Floats] | None = None
    ) -> None:
        self.mdp, self.agent, self.policy, self.estimates = mdp, agent, policy, estimates or np.asarray
        self.fault: str | None = None
        """Why there is no exact answer to compare with."""

    def scores(self, weights: Floats) -> Floats:
        """Per row: the gap, and for a prediction the root mean square error."""
        estimates, scores = np.ascontiguousarray(self.estimates(weights)), np.full((len(weights), 2), np.nan)
        try:
            if self.agent.is_prediction and not self.fault:
                counted, exact = self._exact
                # Row by row, since the order of a sum would otherwise depend on how many rows are scored at once.
                scores[:, 1] = [np.sqrt(np.mean((row[counted] - exact[counted]) ** 2)) for row in estimates]
            if not self.agent.learns_v and not self.fault:
                scores[:, 0] = gap_evaluator(self.mdp).gaps(estimates, self.policy)
        except BellmarkError as error:
            self.fault = str(error)
        return scores

    @cached_property
    def _exact(self) -> tuple[Flags, Floats]:
        """Which estimates the agent's own wandering can reach, and their true values."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        mdp, rows, sets = self.mdp, self.mdp.outcomes(), self.mdp.action_sets
        evaluation = evaluate(mdp, weighted_policy(mdp.states, mdp.actions, sets, self.policy))
        taken = (self.policy > 0) | bool(getattr(self.agent, "epsilon", 0))
        moves = taken[row_ids(mdp.dynamics.first_outcome)] & (mdp.dynamics.successor < len(mdp.states))
        shape = len(mdp.states), len(mdp.states)
        graph = csr_array((np.ones(moves.sum()), (rows.state[moves], rows.next_state[moves])), shape=shape)
        reached = np.isfinite(dijkstra(graph, indices=np.flatnonzero(mdp.start_probabilities), min_only=True))
        if self.agent.learns_v:
            return reached & ~mdp.terminal, mdp.to_user_sign(evaluation.values)
        return taken & reached[sets.state], evaluation.pair_values
