"""Rules that count what happens, and plan in the model that the counts make."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import unsigned
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Indices
from bellmark.kernels.state import NONE, IndexedTransition, LearnerState, UpdateRecord

OUTCOME = np.dtype(
    [(name, np.int64) for name in ("pair", "next_state", "terminated", "count", "link")] + [("reward", np.float64)]
)


@with_methods
class CountedModel(NamedTuple):
    """Each tried key's outcomes as a linked list, with their counts and mean rewards. Links count from 1."""

    used: Indices  # how many outcomes, and how many keys, have been seen
    outcomes: NDArray[np.void]
    head: Indices
    tried: Indices

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        link = self.head[transition.pair]
        while link and (
            self.outcomes[link - 1]["next_state"] != transition.next_state
            or self.outcomes[link - 1]["terminated"] != transition.terminated
        ):
            link = self.outcomes[link - 1]["link"]
        if not link:
            if not self.head[transition.pair]:
                self.tried[self.used[1]] = transition.pair
                self.used[1] += 1
            new = self.outcomes[self.used[0]]
            new["pair"], new["next_state"], new["terminated"] = (
                transition.pair,
                transition.next_state,
                transition.terminated,
            )
            self.used[0] += 1
            new["link"], self.head[transition.pair], link = self.head[transition.pair], self.used[0], self.used[0]
        outcome = self.outcomes[link - 1]
        outcome["count"] += 1
        outcome["reward"] += (transition.reward - outcome["reward"]) / outcome["count"]

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        pass

    def sample_model(self, learner: LearnerState) -> IndexedTransition:
        """A tried key at random, with an outcome drawn as often as it was seen."""
        pair = unsigned(self.tried[learner.random.integers(self.used[1])])
        left, outcome = learner.random.random() * learner.visits[pair], self.outcomes[self.head[pair] - 1]
        while outcome["link"] and left >= outcome["count"]:
            left -= outcome["count"]
            outcome = self.outcomes[outcome["link"] - 1]
        return IndexedTransition(NONE, pair, outcome["reward"], outcome["next_state"], outcome["terminated"] != 0, NONE)


def new_counted_model(pairs: int, outcomes: int) -> CountedModel:
    return CountedModel(
        np.zeros(2, np.int64), np.zeros(outcomes, OUTCOME), np.zeros(pairs, np.int64), np.zeros(pairs, np.int64)
    )
