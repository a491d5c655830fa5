"""A model that is counted from experience, for Dyna-Q and the model-based agent."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.compile import unsigned
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Indices
from bellmark.kernels.index_checks import require, within
from bellmark.kernels.state import NONE, IndexedTransition, LearnerState
from bellmark.kernels.update_record import UpdateRecord

OUTCOME = np.dtype(
    [(name, np.int64) for name in ("pair", "next_state", "terminated", "count", "link")] + [("reward", np.float64)]
)


@with_methods
class CountedModel(NamedTuple):
    """Each tried pair's outcomes as a linked list, with their counts and mean rewards. Links count from 1."""

    used: Indices  # how many outcomes, and how many pairs, have been seen
    outcomes: NDArray[np.void]
    head: Indices
    tried: Indices

    def learn(self, learner: LearnerState, transition: IndexedTransition, record: UpdateRecord | None) -> None:
        pair, next_state, terminated = transition.pair, transition.next_state, transition.terminated
        link = self.head[pair]
        while link and (
            self.outcomes[link - 1]["next_state"] != next_state or self.outcomes[link - 1]["terminated"] != terminated
        ):
            link = self.outcomes[link - 1]["link"]
        if not link:
            if not self.head[pair]:
                self.tried[self.used[1]] = pair
                self.used[1] += 1
            new = self.outcomes[self.used[0]]
            new["pair"], new["next_state"], new["terminated"] = pair, next_state, terminated
            self.used[0] += 1
            new["link"], self.head[pair], link = self.head[pair], self.used[0], self.used[0]
        outcome = self.outcomes[link - 1]
        outcome["count"] += 1
        outcome["reward"] += (transition.reward - outcome["reward"]) / outcome["count"]

    def finish(self, learner: LearnerState, state: int, terminated: bool, record: UpdateRecord | None) -> None:
        pass

    def validate(self, learner: LearnerState) -> None:
        seen, pairs = self.outcomes[: within(self.used[:1], len(self.outcomes) + 1)], len(learner.visits)
        tried = self.tried[: within(self.used[1:], pairs + 1)]
        within(seen["pair"], pairs)
        within(seen["next_state"], len(learner.state_visits))
        within(seen["terminated"], 2)
        within(self.head, len(seen) + 1)
        require(np.all((seen["link"] >= 0) & (seen["link"] <= np.arange(len(seen)))))
        require(np.array_equal(np.sort(tried), np.flatnonzero(self.head)))
        require(np.all(np.diff(learner.indexing.available_pairs()[0])[seen["next_state"]] + seen["terminated"] > 0))
        require(np.array_equal(np.bincount(seen["pair"], seen["count"], pairs), learner.visits))

    def sample_model(self, learner: LearnerState) -> IndexedTransition:
        """A tried pair at random, with an outcome drawn as often as it was seen."""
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
