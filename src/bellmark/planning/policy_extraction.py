"""`extract_policy`: the greedy policy of values or action values that a user gives."""

from functools import cached_property
from typing import Any

import numpy as np

from bellmark._util.arrays import Flags, Floats
from bellmark.errors import BellmarkError
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy
from bellmark.model.value_forms import read_values
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.greedy import gap_evaluator
from bellmark.planning.results import action_choices, best_sets


class GreedyPolicy(Policy):
    """A policy together with the action values that it was read from, one per pair and in rewards, and their ties."""

    def __init__(self, mdp: MDP, pair_values: Floats) -> None:
        sets = mdp.action_sets
        self.mdp, self.pair_values = mdp, pair_values
        self.best_sets = best = best_sets(sets, pair_values, np.full(len(mdp.states), NONE), 0.0)
        # Ties that only rounding has broken are made whole again.
        level = np.where(best.find(sets.state, sets.action) >= 0, sets.greatest(pair_values)[sets.state], pair_values)
        choice = gap_evaluator(mdp).choice(level, np.empty(0), exact=True)
        super().__init__(mdp.states, mdp.actions, action_choices(mdp, choice))

    @cached_property
    def q(self) -> Floats:
        return self.mdp.by_action(self.mdp.to_user_sign(self.pair_values), np.nan)  # type: ignore[no-any-return]

    @cached_property
    def best(self) -> Flags:
        return self.best_sets.mask()

    def best_actions(self, state: Any) -> list[Any]:
        return [self.actions[action] for action in self.best_sets[self.states.index(state)]]


def extract_policy(mdp: MDP, values: Any) -> GreedyPolicy:
    """Find the greedy policy of any values or action values.

    From V it looks one step ahead, to the action with the best r(s, a) + gamma E[V(s')]. From Q it takes the best one.

    Parameters
    ----------
    mdp : MDP
        The model to look ahead in.
    values : array_like, dict or result
        V is an array with one value per state, {state: value}, or a result, whose values are matched by label.
        Q is an array of states x actions, or {state: {action: value}}.

    Returns
    -------
    Policy
        The greedy policy. It also has the action values `q`, and their ties in `best` and `best_actions(state)`.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, section 4.2.

    Examples
    --------
    >>> cliff = bm.world("cliff")
    >>> policy = bm.extract_policy(cliff, bm.solve(cliff).values)
    >>> round(bm.evaluate(cliff, policy).start_value, 6)
    -13.0
    """
    sets, (amounts, by_pair) = mdp.action_sets, read_values(mdp, values)
    if (missing := np.isnan(amounts) & (by_pair or ~mdp.terminal)).any():
        at = missing.argmax()
        place = f"{mdp.states[sets.state[at]]!r}, action {mdp.actions[sets.action[at]]!r}" if by_pair else None
        raise BellmarkError(f"There is no value for state {place or repr(mdp.states[at])}. Give a number for each.")
    return GreedyPolicy(mdp, amounts if by_pair else SparseMDP.of(mdp, mdp.discount).q_values(amounts))
