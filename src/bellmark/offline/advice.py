"""What `estimate` returns: plain data, with labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark._util.display import Displayed
from bellmark.labels import Labels
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Advice(Displayed):
    """What `estimate` returns: a policy recommended from a log, and the evidence for it.

    Arrays follow `mdp.states` and `actions`. A log of costs gives costs.

    Attributes
    ----------
    policy, choices, actions : Policy, ndarray, Labels
        The recommendation, by label and by position in `actions`. The position is -1 where the log never acts.
    start_value : float
        What the policy is worth at the start, corrected for the bias of having been chosen from this log.
    interval : (float, float)
        A 95% interval for the policy's true value at the start. An end that the data cannot bound is infinite.
    behaviour_value, naive_value : float
        What the logged behaviour is worth, and what solving `mdp` would claim, which is too good.
    mdp : MDP
        The log's frequencies and mean rewards. An unknown state has the one action `(unknown)`, at a cautious value.
    values : ndarray
        The policy's values by the counts alone, with no correction. They are NaN for an unknown state.
    counts, tries, visits : ndarray
        How often each action was tried, as states x actions and per pair of `mdp`, and the steps from each state.
    runners_up, margins, confidence : ndarray
        Each state's second-best action, how far it is behind, and about how likely the choice is to be the best of
        those tried. The last two are NaN where only one was tried.
    stakes : ndarray
        How much of the start's value depends on what is not known about each state.
    unknown_states, unknown : list, ndarray
        The states that were arrived at and never acted in, by label and as a mask.
    steps, episodes, assumptions, notes
        What was read, what was assumed, and any remarks.

    Examples
    --------
    >>> import pandas as pd
    >>> log = pd.DataFrame({"state": "new", "action": ["call", "mail"] * 40, "reward": [3, 1, 5, 2] * 20})
    >>> advice = bm.estimate(log.assign(next_state="done", terminated=True), gamma=1)
    >>> low, high = advice.interval
    >>> advice.behaviour_value, low < 4 < high
    (2.75, True)
    """

    mdp: MDP
    actions: Labels
    choices: Indices
    start_value: float
    interval: tuple[float, float]
    behaviour_value: float
    naive_value: float
    values: Floats
    tries: Indices
    runners_up: Indices
    margins: Floats
    confidence: Floats
    stakes: Floats
    unknown: Flags
    steps: int
    episodes: int
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def policy(self) -> Policy:
        return Policy(self.mdp.states, self.actions, self.choices)

    @cached_property
    def counts(self) -> Indices:
        """How often each action was tried, as states x actions."""
        return np.asarray(self.mdp.by_action(self.tries, 0)[:, : len(self.actions)])

    @property
    def visits(self) -> Indices:
        """The steps from each state."""
        return self._per_state(self.tries)

    def tries_of(self, choices: Indices) -> Indices:
        """How often each state's action in `choices` was tried."""
        sets = self.mdp.action_sets
        return self._per_state(self.tries * (sets.action == choices[sets.state]))

    def _per_state(self, tries: Indices) -> Indices:
        return np.bincount(self.mdp.action_sets.state, tries, len(self.choices)).astype(np.int64)

    @property
    def unknown_states(self) -> list[Any]:
        """Those that were arrived at without ending the episode, and never acted in."""
        return [self.mdp.states[state] for state in np.flatnonzero(self.unknown)]

    @property
    def ranking(self) -> Indices:
        """The positions of the states in which more data could help, the most useful first."""
        order = np.argsort(-self.stakes, kind="stable")
        return order[~self.mdp.terminal[order]]

    def to_frame(self) -> pd.DataFrame:
        """One row per state. `data_rank` is 1 where more data would help most."""

        def tries(choices: Indices) -> Any:
            return pd.arrays.IntegerArray(self.tries_of(choices), choices < 0)

        ranks = np.zeros(len(self.choices), np.int64)
        ranks[self.ranking] = np.arange(len(self.ranking)) + 1
        return self.policy.to_frame().assign(
            value=self.values,
            visits=self.visits,
            count=tries(self.choices),
            runner_up=Policy(self.mdp.states, self.actions, self.runners_up).to_frame()["action"],
            runner_up_count=tries(self.runners_up),
            margin=self.margins,
            confidence=self.confidence,
            data_rank=pd.arrays.IntegerArray(ranks, ranks == 0),
            status=np.where(self.unknown, "unknown", np.where(self.choices < 0, "ending", "seen")),
        )

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Advice(start_value={self.start_value:.4g}, interval=({low:.4g}, {high:.4g}), "
            f"behaviour_value={self.behaviour_value:.4g}, {self.steps:,} steps)"
        )
