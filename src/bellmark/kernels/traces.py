"""Eligibility traces, kept as a list of the live ones, so that a step costs the same in a table of any size."""

from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.compile import unsigned
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices
from bellmark.kernels.index_checks import require, within
from bellmark.kernels.state import LearnerState

CUTOFF = 1e-6


@with_methods
class Traces(NamedTuple):
    decay: float  # γλ
    replacing: bool
    live: Indices  # one number
    weight: Indices  # the rest, but for `place`, is per live trace
    eligibility: Floats
    rate: Floats  # as of the weight's last use, since a rate may go by visits
    place: Indices  # per weight: its position in the list plus 1, or 0

    def visit(self, value_function: Any, pair: int, rate: float) -> None:
        for index in range(value_function.n_active()):
            weight, feature = value_function.feature(pair, index)
            if feature == 0:
                continue
            if self.place[weight] == 0:
                self.weight[self.live[0]], self.eligibility[self.live[0]] = weight, 0.0
                self.live[0] += 1
                self.place[weight] = self.live[0]
            at = unsigned(self.place[weight] - 1)
            self.eligibility[at] = feature if self.replacing else self.eligibility[at] + feature
            self.rate[at] = rate

    def apply(self, weights: Floats, error: float) -> None:
        """Share out the error, fade the traces, and drop those that no longer matter."""
        at, live = unsigned(0), unsigned(self.live[0])
        while at < live:
            eligibility = self.eligibility[at]
            weights[self.weight[at]] += self.rate[at] * error * eligibility
            self.eligibility[at] = eligibility * self.decay
            if abs(eligibility * self.decay) >= CUTOFF:
                at += unsigned(1)
                continue
            live -= unsigned(1)
            self.place[self.weight[live]] = at + unsigned(1)
            self.place[self.weight[at]] = 0
            self.weight[at], self.rate[at] = self.weight[live], self.rate[live]
            self.eligibility[at] = self.eligibility[live]
        self.live[0] = live

    def reset(self) -> None:
        for at in range(self.live[0]):
            self.place[self.weight[at]] = 0
        self.live[0] = 0

    def validate(self, learner: LearnerState) -> None:
        live = self.weight[: within(self.live, len(self.weight) + 1)]
        within(live, len(learner.value_function.weights))
        require(
            np.array_equal(self.place[live], np.arange(len(live)) + 1) and np.count_nonzero(self.place) == len(live)
        )


def new_traces(decay: float, replacing: bool, weights: int) -> Traces:
    weights = weights if decay else 0
    weight, place = np.zeros(weights, np.uint32), np.zeros(weights, np.uint32)
    return Traces(decay, replacing, np.zeros(1, np.int64), weight, np.zeros(weights), np.zeros(weights), place)
