"""How far one reward or cost can move before a solution's policy changes.

Adding δ to the reward of the action taken in state s adds δ·u to the policy's values, where u counts the discounted
visits to s. Every other action's regret is then linear in δ, and the first to reach 0 ends the range.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark._util.arrays import Floats, Indices, row_ids
from bellmark._util.display import Displayed
from bellmark.errors import BellmarkError
from bellmark.planning.core.iterate import Progress
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.reachability import end_components
from bellmark.planning.linalg.policy_system import LinearSystems
from bellmark.planning.results import Solution, chosen_pairs

if TYPE_CHECKING:
    import pandas as pd

MAX_WORK = 2e9  # states asked about × outcomes × steps
# The long-run average is the limit of discounting, and this is as near to it as rounding allows.
_AVERAGE_GAMMA = 1 - 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Displayed):
    """One entry for each action of the states that were asked about. For a model of costs, amounts are costs."""

    solution: Solution
    pairs: Indices
    ranges: Floats | None
    """The least and the greatest expected reward or cost at which the policy stays the best."""
    rivals: Indices | None
    """The pair that takes over beyond each end; −1 where none ever does."""

    def range(self, state: Any, action: Any) -> tuple[float, float]:
        mdp = self.solution.mdp
        found = (self.states == mdp.states.index(state)) & (self.actions == mdp.actions.index(action))
        if self.ranges is None or not found.any():
            raise BellmarkError(f"There is no range for action {action!r} in state {state!r}. See to_frame().")
        low, high = self.ranges[found.argmax()].tolist()
        return low, high

    @property
    def states(self) -> Indices:
        return row_ids(self.solution.mdp.dynamics.first_pair)[self.pairs]

    @property
    def actions(self) -> Indices:
        return self.solution.mdp.dynamics.action[self.pairs]

    def to_frame(self) -> pd.DataFrame:
        """Beyond `low` the action `below` takes over in the state `below_in`, and likewise for `high`."""
        import pandas as pd

        solution, mdp = self.solution, self.solution.mdp

        def named(labels: Any, positions: Indices, present: Any = True) -> Any:
            return pd.Series([labels[position] for position in positions.tolist()], dtype=object).where(
                np.broadcast_to(present, len(positions)), None
            )

        columns = {
            "state": named(mdp.states, self.states),
            "action": named(mdp.actions, self.actions),
            "chosen": solution.choices[self.states] == self.actions,
            "q": mdp.to_user_sign(solution.pair_values[self.pairs]),
            "regret": solution.pair_regrets[self.pairs],
            "cost" if mdp.costs else "reward": mdp.to_user_sign(mdp.dynamics.reward[self.pairs]),
        }
        if self.ranges is not None and self.rivals is not None:
            columns |= {"low": self.ranges[:, 0], "high": self.ranges[:, 1]}
            for name, rivals in zip(("below", "above"), self.rivals.T, strict=True):
                columns[name] = named(mdp.actions, mdp.dynamics.action[rivals], rivals != NONE)
                columns[f"{name}_in"] = named(mdp.states, row_ids(mdp.dynamics.first_pair)[rivals], rivals != NONE)
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        return f"Sensitivity({len(self.pairs):,} actions, {'regrets' if self.ranges is None else 'break-even ranges'})"


def regrets(solution: Solution, *, states: Any = None) -> Sensitivity:
    """What each action loses against the best, if it is taken once and the policy is followed after it."""
    if not isinstance(solution, Solution):
        raise BellmarkError(f"A solution is needed, not {solution!r:.60}. Give what bm.solve returns.")
    mdp = solution.mdp
    asked = np.full(len(mdp.states), states is None)
    if states is not None:
        asked[[mdp.states.index(state) for state in (states if isinstance(states, list) else [states])]] = True
    return Sensitivity(solution, np.flatnonzero(asked[row_ids(mdp.dynamics.first_pair)]), None, None)


def break_even(solution: Solution, *, states: Any = None, progress: Progress | None = None) -> Sensitivity:
    """For each action, the range of its expected reward or cost in which the whole policy stays the best.

    One amount moves at a time. `states` is a state or a list of them, and by default all.
    """
    pairs, mdp = regrets(solution, states=states).pairs, solution.mdp
    owner = row_ids(mdp.dynamics.first_pair).astype(np.int64)
    steps = 1 if solution.history is None else solution.iterations
    moved = np.unique(owner[pairs]) if solution.history is None else pairs
    if len(moved) * (len(mdp.dynamics.successor) + 100 * len(mdp.states)) * steps > MAX_WORK:
        raise BellmarkError(
            f"Break-even ranges for {len(np.unique(owner[pairs])):,} states of this model would take too long. "
            "Name fewer with --state (states=)."
        )
    shifts, rivals = np.tile([-np.inf, np.inf], (len(owner), 1)), np.full((len(owner), 2), NONE)
    lines = _stationary_lines if solution.history is None else _staged_lines
    for pair, rival, regret, slope in lines(solution, pairs):
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = regret / slope
        for side, sign in enumerate((-1, 1)):
            reach = np.where((sign * slope > 0) & np.isfinite(regret), sign * crossing, np.inf)
            if reach[first := reach.argmin()] < sign * shifts[pair, side]:
                shifts[pair, side], rivals[pair, side] = crossing[first], rival[first]
        if progress:
            progress(f"break-even range {pair + 1:,} of {len(owner):,}", np.inf)
    ranges = mdp.to_user_sign(mdp.dynamics.reward[:, None] + shifts)
    ranges[np.isinf(solution.values)[owner]] = np.nan
    order = slice(None, None, -1 if mdp.costs else 1)
    return Sensitivity(solution, pairs, ranges[pairs, order], rivals[pairs, order])


Lines = Iterator[tuple[int, Indices, Floats, Floats]]
"""A pair, then some rivals: their regrets, and how fast each falls as the pair's reward rises."""


def _chosen_pairs(solution: Solution) -> Indices:
    return chosen_pairs(solution.mdp.action_sets, solution.choices)


def _stationary_lines(solution: Solution, pairs: Indices) -> Lines:
    mdp, choice = solution.mdp, _chosen_pairs(solution)
    problem = SparseMDP.of(mdp, mdp.discount if solution.gain is None else _AVERAGE_GAMMA)
    owner, regret = row_ids(problem.first_pair).astype(np.int64), solution.pair_regrets
    everyone, unpaid = np.arange(len(owner)), problem.with_rewards(np.zeros(len(owner)))
    systems = LinearSystems(problem, lambda: None, np.inf)
    # At γ = 1, idling for ever at no reward is a rival that no single action's regret shows.
    idle = np.flatnonzero(end_components(problem, problem.reward == 0)[1] & (problem.gamma == 1))
    idle_regret = np.maximum(mdp.to_user_sign(solution.values)[owner[idle]], 0)
    for pair in pairs.tolist():
        if choice[owner[pair]] != pair:
            yield pair, everyone[[pair]], regret[[pair]], np.ones(1)
            continue
        visits = systems.solve(choice, (choice == pair).astype(np.float64), 1e-12)
        gains = unpaid.q_values(visits) + (everyone == pair)
        slope = gains - gains[choice[owner]]
        slope[np.abs(slope) < 1e-9 + 1e-14 * visits.max()] = 0.0
        yield pair, everyone, regret, slope
        if len(idle):
            yield pair, idle, idle_regret, -np.where(visits > 1e-9, visits, 0.0)[owner[idle]]


def _staged_lines(solution: Solution, pairs: Indices) -> Lines:
    """With a horizon, the policy of every step must stay as it is."""
    mdp = solution.mdp
    owner = row_ids(mdp.dynamics.first_pair).astype(np.int64)
    everyone, unpaid = np.arange(len(owner)), SparseMDP.of(mdp, mdp.discount).with_rewards(np.zeros(len(owner)))
    stages = map(solution.after_sweeps, range(1, solution.iterations + 1))
    plans = [(_chosen_pairs(stage), stage.pair_regrets) for stage in stages]
    for pair in pairs.tolist():
        uses = np.zeros(len(mdp.states))
        for choice, regret in plans:
            gains = unpaid.q_values(uses) + (everyone == pair)
            uses = np.where(choice == NONE, 0.0, gains[choice])
            slope = gains - uses[owner]
            yield pair, everyone, regret, np.where(np.abs(slope) < 1e-9, 0.0, slope)
