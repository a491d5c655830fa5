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
from bellmark.planning.graph.end_components import end_components
from bellmark.planning.linalg.policy_system import LinearSystems
from bellmark.planning.near_one import AVERAGE_REWARD_GAMMA
from bellmark.planning.results import Solution, chosen_pairs

if TYPE_CHECKING:
    import pandas as pd

MAX_WORK = 2e9  # states asked about × outcomes × steps


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Displayed):
    """What `regrets` and `break_even` return: one entry for each action of the states that were asked about.

    Read it with `to_frame()` or `range(state, action)`. For a model of costs, all amounts are costs.

    Attributes
    ----------
    solution : Solution
        The solution that was examined.
    states, actions, pairs : ndarray
        Each entry's position among the model's states, its actions, and its state-action pairs.
    ranges : ndarray or None
        After `break_even`, the least and the greatest expected reward or cost at which the policy stays the best.
    rivals : ndarray or None
        After `break_even`, the pair that takes over beyond each end of the range, or -1 where none ever does.

    Examples
    --------
    >>> shop = bm.MDP.from_arrays(np.ones((2, 1, 1)), [[5.0, 3.0]], gamma=0.9)  # one state, and two actions
    >>> bm.break_even(bm.solve(shop)).ranges.round(6).tolist()
    [[3.0, inf], [-inf, 5.0]]
    """

    solution: Solution
    pairs: Indices
    ranges: Floats | None
    rivals: Indices | None

    def range(self, state: Any, action: Any) -> tuple[float, float]:
        """The least and the greatest expected reward or cost of this action at which the policy stays the best."""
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
            column = pd.Series([labels[position] for position in positions.tolist()], dtype=object)
            return column.where(np.broadcast_to(present, len(positions)), None)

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
    """Find what each action loses against the best, if it is taken once and the policy is followed after it.

    This is V(s) - Q(s, a), the negative of the action's advantage.

    Parameters
    ----------
    solution : Solution
        What `solve` returned.
    states : state or list of states, optional
        The states whose actions are examined. By default all are.

    Returns
    -------
    Sensitivity
        Its `to_frame()` has a row for each action, with its value and its regret.

    Examples
    --------
    >>> shop = bm.MDP.from_arrays(np.ones((2, 1, 1)), [[5.0, 3.0]], gamma=0.9)  # one state, and two actions
    >>> bm.regrets(bm.solve(shop)).to_frame()["regret"].round(6).tolist()
    [0.0, 2.0]
    """
    if not isinstance(solution, Solution):
        raise BellmarkError(f"A solution is needed, not {solution!r:.60}. Give what bm.solve returns.")
    mdp = solution.mdp
    asked = np.full(len(mdp.states), states is None)
    if states is not None:
        asked[[mdp.states.index(state) for state in (states if isinstance(states, list) else [states])]] = True
    return Sensitivity(solution, np.flatnonzero(asked[row_ids(mdp.dynamics.first_pair)]), None, None)


def break_even(solution: Solution, *, states: Any = None, progress: Progress | None = None) -> Sensitivity:
    """Find the range of each action's expected reward or cost in which the whole policy stays the best.

    One amount moves at a time, as in the ranging of a linear program's objective.

    Parameters
    ----------
    solution : Solution
        What `solve` returned.
    states : state or list of states, optional
        The states whose actions are examined. By default all are.
    progress : callable, optional
        It is called now and then with a description of the work, and infinity in place of an error bound.

    Returns
    -------
    Sensitivity
        The regrets, the ranges, and the action that takes over beyond each end.

    Examples
    --------
    >>> shop = bm.MDP.from_arrays(np.ones((2, 1, 1)), [[5.0, 3.0]], gamma=0.9)  # one state, and two actions
    >>> low, high = bm.break_even(bm.solve(shop)).range(0, 0)
    >>> round(low, 6), high
    (3.0, inf)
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
    for pair, candidate, regret, slope in lines(solution, pairs):
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = regret / slope
        for side, sign in enumerate((-1, 1)):
            reach = np.where((sign * slope > 0) & np.isfinite(regret), sign * crossing, np.inf)
            if reach[first := reach.argmin()] < sign * shifts[pair, side]:
                shifts[pair, side], rivals[pair, side] = crossing[first], candidate[first]
        if progress:
            progress(f"break-even range {pair + 1:,} of {len(owner):,}", np.inf)
    ranges = mdp.to_user_sign(mdp.dynamics.reward[:, None] + shifts)
    ranges[np.isinf(solution.values)[owner]] = np.nan
    order = slice(None, None, -1 if mdp.costs else 1)
    return Sensitivity(solution, pairs, ranges[pairs, order], rivals[pairs, order])


Lines = Iterator[tuple[int, Indices, Floats, Floats]]
"""A pair, then some candidates to take over: their regrets, and how fast each falls as the pair's reward rises."""


def _stationary_lines(solution: Solution, pairs: Indices) -> Lines:
    mdp, choice = solution.mdp, chosen_pairs(solution.mdp.action_sets, solution.choices)
    problem = SparseMDP.of(mdp, mdp.discount if solution.gain is None else AVERAGE_REWARD_GAMMA)
    owner, regret = row_ids(problem.first_pair).astype(np.int64), solution.pair_regrets
    all_pairs, unpaid = np.arange(len(owner)), problem.with_rewards(np.zeros(len(owner)))
    systems = LinearSystems(problem)
    # At γ = 1, staying in a zero-reward end component is an alternative that no single action's regret shows.
    looping = np.flatnonzero(end_components(problem, problem.reward == 0)[1] & (problem.gamma == 1))
    loop_regret = np.maximum(mdp.to_user_sign(solution.values)[owner[looping]], 0)
    for pair in pairs.tolist():
        if choice[owner[pair]] != pair:
            yield pair, all_pairs[[pair]], regret[[pair]], np.ones(1)
            continue
        visits = systems.solve(choice, (choice == pair).astype(np.float64), 1e-12)
        q_slope = unpaid.q_values(visits) + (all_pairs == pair)
        slope = q_slope - q_slope[choice[owner]]
        slope[np.abs(slope) < 1e-9 + 1e-14 * visits.max()] = 0.0
        yield pair, all_pairs, regret, slope
        if len(looping):
            yield pair, looping, loop_regret, -np.where(visits > 1e-9, visits, 0.0)[owner[looping]]


def _staged_lines(solution: Solution, pairs: Indices) -> Lines:
    """With a horizon, the policy of every step must stay as it is."""
    mdp = solution.mdp
    owner = row_ids(mdp.dynamics.first_pair).astype(np.int64)
    all_pairs, unpaid = np.arange(len(owner)), SparseMDP.of(mdp, mdp.discount).with_rewards(np.zeros(len(owner)))
    stages = map(solution.after_sweeps, range(1, solution.iterations + 1))
    plans = [(chosen_pairs(mdp.action_sets, stage.choices), stage.pair_regrets) for stage in stages]
    for pair in pairs.tolist():
        uses = np.zeros(len(mdp.states))
        for choice, regret in plans:
            q_slope = unpaid.q_values(uses) + (all_pairs == pair)
            uses = np.where(choice == NONE, 0.0, q_slope[choice])
            slope = q_slope - uses[owner]
            yield pair, all_pairs, regret, np.where(np.abs(slope) < 1e-9, 0.0, slope)
