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
    """A policy recommended from a log. Arrays follow `mdp.states` and `actions`; a log of costs gives costs."""

    mdp: MDP
    """The log's frequencies and mean rewards. An unknown state has the one action `(unknown)`, at a cautious price."""
    actions: Labels
    choices: Indices
    """One position in `actions` per state; −1 for a state in which the log never acts."""
    start_value: float
    """What the policy is worth at the start, without the luck of having been picked."""
    interval: tuple[float, float]
    """95%, for the policy's true value at the start. An end that the data cannot bound is infinite."""
    behaviour_value: float
    naive_value: float
    """What solving `mdp` claims, which is too good."""
    values: Floats
    """The policy's values by the counts alone, luck included. NaN for an unknown state."""
    tries: Indices
    """How often each state-action pair of `mdp` was tried."""
    runners_up: Indices
    margins: Floats
    confidence: Floats
    """About how likely each choice is to be the best of those tried. NaN where only one was."""
    stakes: Floats
    """How much of the start's value hangs on what is not known about each state."""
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
        """How often each action was tried, as states × actions."""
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
