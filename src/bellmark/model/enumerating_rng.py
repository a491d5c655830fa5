"""A stand-in for a simulator's random numbers, which goes through every way in which the draws can fall."""

from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.rng import SplitMix64, checked_total
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices

MAX_DRAWS = 64
_INTEGERS, _CHANCE, _CHOICE = range(3)
_BRANCH = np.dtype(
    [(name, np.int64) for name in ("drawn", "length")]
    + [(name, np.float64) for name in ("probability", "total", "least")]  # the last two are of invalid probabilities
    + [(name, np.bool_) for name in ("endless", "invalid")],
    align=True,
)


@with_methods
class EnumeratingRNG(NamedTuple):
    """It gives the draws of one branch, or sequence of draws, and visits the branches depth first."""

    branch: Any  # one record of _BRANCH
    draws: Indices
    counts: Indices
    kinds: Indices
    totals: Floats  # of the probabilities of a choice, which are checked only when a branch first comes to it
    spare: SplitMix64  # lets rules that draw without end come to a stop

    def pick(self, count: int, kind: int) -> int:
        branch = self.branch
        if branch["drawn"] == len(self.draws):
            branch["endless"] = True
            return self.spare.integers(count)
        if branch["drawn"] == branch["length"]:
            self.draws[branch["drawn"]], self.counts[branch["drawn"]], self.kinds[branch["drawn"]] = 0, count, kind
            branch["length"] += 1
        branch["drawn"] += 1
        return self.draws[branch["drawn"] - 1]  # type: ignore[no-any-return]

    def integers(self, count: int) -> int:
        self.branch["probability"] /= max(count, 1)
        return self.pick(count, _INTEGERS)

    def chance(self, probability: float) -> bool:
        if not 0 < probability < 1:
            return probability >= 1
        happens = self.pick(2, _CHANCE) == 0
        self.branch["probability"] *= probability if happens else 1 - probability
        return happens

    def choice(self, probabilities: Floats) -> int:
        branch, at, count = self.branch, self.branch["drawn"], len(probabilities)
        if branch["invalid"] or at == len(self.draws):
            branch["endless"] = at == len(self.draws)
            return self.spare.integers(count)
        if at == branch["length"]:
            self.totals[at] = checked_total(probabilities)
            if not self.totals[at] > 0:
                branch["invalid"], branch["total"], branch["least"] = True, 0.0, 0.0
                for position in range(count):
                    branch["total"] += probabilities[position]
                    branch["least"] = min(branch["least"], probabilities[position])
                return 0
            while probabilities[count - 1] == 0:
                count -= 1
        index = self.pick(count, _CHOICE)
        while index < len(probabilities) - 1 and probabilities[index] == 0:  # the rules never see what cannot happen
            index += 1
        self.draws[at] = index
        branch["probability"] *= probabilities[index] / self.totals[at]
        return index

    def random(self) -> float:
        self.branch["endless"] = True
        return self.spare.random()

    def next_branch(self) -> bool:
        """Move on to the next branch. After the last, returns False and stands at the first again."""
        branch = self.branch
        branch["drawn"], branch["probability"] = 0, 1.0
        while branch["length"] and self.draws[branch["length"] - 1] + 1 >= self.counts[branch["length"] - 1]:
            branch["length"] -= 1
        if branch["length"]:
            self.draws[branch["length"] - 1] += 1
        return bool(branch["length"] > 0)


def new_enumerating_rng() -> EnumeratingRNG:
    branch = np.zeros(1, _BRANCH)[0]
    branch["probability"] = 1.0
    draws, counts, kinds = np.zeros((3, MAX_DRAWS), np.int64)
    return EnumeratingRNG(branch, draws, counts, kinds, np.zeros(MAX_DRAWS), SplitMix64(np.zeros(1, np.uint64)))


def draws_text(rng: EnumeratingRNG) -> str:
    """What the rules have drawn so far in this branch, in words."""
    drawn = zip(rng.kinds[: rng.branch["drawn"]].tolist(), rng.draws.tolist(), strict=False)
    words = [(f"integers gave {draw}", f"chance gave {draw == 0}", f"choice gave {draw}")[kind] for kind, draw in drawn]
    return ", ".join(f"rng.{each}" for each in words[:8]) + ", …" * (len(words) > 8)
