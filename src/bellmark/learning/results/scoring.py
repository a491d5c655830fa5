"""How far a learner is from the exact answer."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bellmark.learning.agents.predictors import Predictor, StatePredictor
from bellmark.learning.agents.tabular import TableAgent
from bellmark.model.arrays import Flags, Floats, owners
from bellmark.model.errors import BellmarkError
from bellmark.model.mdp import MDP
from bellmark.model.policy import weighted_policy
from bellmark.planning.evaluation import evaluate
from bellmark.planning.greedy import judge


class Scorer:
    """Scores a store's weights, one set per row. NaN stands for a score that does not exist."""

    def __init__(
        self, mdp: MDP, agent: TableAgent, policy: Floats, estimates: Callable[[Floats], Floats] | None = None
    ) -> None:
        self.mdp, self.agent, self.policy, self.estimates = mdp, agent, policy, estimates or np.asarray
        self.fault: str | None = None
        """Why there is no exact answer to compare with."""

    def scores(self, weights: Floats) -> Floats:
        """Per row: the gap, and for a prediction the root mean square error."""
        estimates, scores = np.ascontiguousarray(self.estimates(weights)), np.full((len(weights), 2), np.nan)
        try:
            if isinstance(self.agent, Predictor) and not self.fault:
                counted, exact = self._exact
                # Row by row, since the order of a sum would otherwise depend on how many rows are scored at once.
                scores[:, 1] = [np.sqrt(np.mean((row[counted] - exact[counted]) ** 2)) for row in estimates]
            if not isinstance(self.agent, StatePredictor) and not self.fault:
                scores[:, 0] = judge(self.mdp).gaps(estimates, self.policy)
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
        moves = taken[owners(mdp.dynamics.first_outcome)] & (mdp.dynamics.successor < len(mdp.states))
        shape = len(mdp.states), len(mdp.states)
        graph = csr_array((np.ones(moves.sum()), (rows.state[moves], rows.next_state[moves])), shape=shape)
        reached = np.isfinite(dijkstra(graph, indices=np.flatnonzero(mdp.start_probabilities), min_only=True))
        if isinstance(self.agent, StatePredictor):
            return reached & ~mdp.terminal, mdp.reported(evaluation.values)
        return taken & reached[sets.state], evaluation.pair_values
