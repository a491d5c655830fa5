"""The features of a move in cat and mouse, which mean the same on every board."""

from typing import NamedTuple

import numpy as np

from bellmark._jit.compile import signed, unsigned
from bellmark._jit.intrinsics import no_unroll
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats, Indices, frozen
from bellmark.worlds.cat_and_mouse.rules import Chase

CROSSINGS_WATCHED = 6


@with_methods
class ChaseFeatures(NamedTuple):
    """A crossing is where loops meet. A mouse that can reach one ahead of every cat has a choice of ways to flee."""

    chase: Chase
    cheese: Indices  # the cell of each
    nearby: Indices  # per cell: the numbers of all cheese, nearest first
    crossings: Indices  # per cell: the nearest few

    def describe(self, state: Indices, out: Floats) -> None:
        """In the order of `rules.FEATURES`. Each is from 0 to 1, and is about the cell that the move leads to."""
        chase = self.chase
        here = chase.where(state, 0)
        safe, last = self.safe_cheese(state, here), chase.cheese_left(state) == 1
        for action in range(unsigned(4)):
            no_unroll()
            there = unsigned(chase.moves[here, action])
            cheese, cat = self.nearest_cheese(state, there), chase.nearest_cat(state, there)
            way = signed(chase.distances[there, cheese])
            # A mouse that no cat can stop on its way to the last cheese needs no way out.
            sure = last and chase.nearest_cat(state, cheese) > way + (way > 0)
            out[action, 0] = 1.0
            out[action, 1] = (way == 0) & (cat > 0)
            out[action, 2] = way / (way + 5.0)
            out[action, 3] = (cat <= 1) & (not sure)
            out[action, 4] = not (sure or (cat > 1 and self.reaches_crossing(state, there, 0)))
            out[action, 5] = (cat > 1) & (chase.distances[there, safe] < chase.distances[here, safe])
            out[action, 6] = sure

    def nearest_cheese(self, state: Indices, cell: int) -> int:
        for rank in range(unsigned(len(self.cheese))):
            if self.chase.is_left(state, self.nearby[cell, rank]):
                return unsigned(self.cheese[self.nearby[cell, rank]])
        return cell

    def safe_cheese(self, state: Indices, cell: int) -> int:
        """The nearest that can be taken with a way out; else `cell` itself."""
        for rank in range(unsigned(len(self.cheese))):
            if self.chase.is_left(state, self.nearby[cell, rank]):
                cheese = unsigned(self.cheese[self.nearby[cell, rank]])
                way = signed(self.chase.distances[cell, cheese])
                if self.chase.nearest_cat(state, cheese) > way and self.reaches_crossing(state, cheese, way - 1):
                    return cheese
        return cell

    def reaches_crossing(self, state: Indices, cell: int, delay: int) -> bool:
        """Whether a mouse is first at some crossing by way of `cell`, which is `delay` moves beyond this one."""
        for watched in range(unsigned(self.crossings.shape[1])):
            crossing = unsigned(self.crossings[cell, watched])
            if self.chase.nearest_cat(state, crossing) > delay + signed(self.chase.distances[cell, crossing]) + 1:
                return True
        return bool(self.crossings.shape[1] == 0)  # with no loops at all, there is nothing to tell


def chase_features(chase: Chase) -> ChaseFeatures:
    def by_distance(cells: Indices, most: int | None) -> Indices:
        return np.array([np.argsort(row[cells], kind="stable")[:most].astype(np.uint16) for row in chase.distances])

    cheese, crossings = np.flatnonzero(chase.cheese_at >= 0), _crossings(chase.moves)
    parts = cheese, by_distance(cheese, None), crossings[by_distance(crossings, CROSSINGS_WATCHED)]
    return ChaseFeatures(chase, *(frozen(part, np.uint16) for part in parts))


def _crossings(moves: Indices) -> Indices:
    """Peel off the dead ends, and find the forks in what is left. A single ring has none, so all of it will do."""
    is_move, looped = moves != np.arange(len(moves))[:, None], np.ones(len(moves), np.bool_)
    while True:
        ways = np.count_nonzero(is_move & looped[moves], axis=1) * looped
        if not (looped & (ways < 2)).any():
            return np.flatnonzero(ways > 2 if (ways > 2).any() else looped)
        looped = ways >= 2
