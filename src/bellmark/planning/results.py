"""What planning returns: plain data, with labels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from bellmark._util.arrays import EPS, Flags, Floats, Indices
from bellmark._util.display import Displayed
from bellmark.errors import BellmarkError, whole_number
from bellmark.model.action_sets import ActionSets
from bellmark.model.mdp import MDP
from bellmark.model.policy import NonstationaryPolicy, Policy, policy_frame
from bellmark.model.policy_forms import as_policy
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.criteria.finite_horizon import distance_to_limit, last_choice
from bellmark.planning.time_limits import time_limit_note, value_within_limit

if TYPE_CHECKING:
    import pandas as pd

Criterion = Literal["discounted", "total", "horizon", "average", "sweeps"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Values(Displayed):
    """The values of a model's states, in the order of `mdp.states`. For a model of costs they are costs."""

    mdp: MDP
    values: Floats
    error_bound: float
    """Proven, rounding included. After `sweeps` it is the distance of V^k from the limit, which may be infinite."""
    criterion: Criterion
    method: str
    iterations: int
    history: Floats | None = None
    """With `sweeps` or `horizon`, row k is V^k: the values with k steps left."""
    gain: float | None = None

    @property
    def policy(self) -> Policy:
        raise NotImplementedError

    @property
    def sweeps(self) -> int | None:
        """The k of a result that is V^k and not the limit."""
        return self.iterations if self.criterion == "sweeps" else None

    @property
    def horizon(self) -> int | None:
        return self.iterations if self.criterion == "horizon" else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What was changed in the model as it was read, and what its time limit does to the policy."""
        if self.limited_start_value is None:
            return self.mdp.notes
        return (*self.mdp.notes, time_limit_note(self.mdp, self.limited_start_value, self.start_value))

    def value(self, state: Any) -> float:
        return float(self.values[self.mdp.states.index(state)])

    @property
    def start_value(self) -> float:
        """The value averaged over the model's start."""
        return self.mdp.at_start(self.values)

    @cached_property
    def limited_start_value(self) -> float | None:
        """What the policy earns from the start within the model's time limit, where that is not `start_value`."""
        if self.mdp.max_episode_steps is None or self.criterion in ("average", "sweeps"):
            return None
        return value_within_limit(self.mdp, self.policy, self.values, self.error_bound, self.horizon)

    @cached_property
    def pair_values(self) -> Floats:
        """Q for each available pair, in rewards."""
        mdp = self.mdp
        if self.gain is not None:
            return SparseMDP.of(mdp, 1.0).q_values(mdp.to_user_sign(self.values)) - mdp.to_user_sign(self._pair_gains)  # type: ignore[no-any-return]
        if self.history is not None and len(self.history) == 1:
            return np.zeros(len(mdp.dynamics.action))
        ahead = self.values if self.history is None else self.history[-2]
        return SparseMDP.of(mdp, mdp.discount).q_values(mdp.to_user_sign(ahead))

    @property
    def _pair_gains(self) -> Floats | float | None:
        return self.gain

    @cached_property
    def q(self) -> Floats:
        """The value of each action in each state; NaN where it is unavailable. After k sweeps this is Q^k."""
        return self.mdp.by_action(self.mdp.to_user_sign(self.pair_values), np.nan)  # type: ignore[no-any-return]

    def at_step(self, step: int) -> Self:
        """The values and policy of a finite horizon at a later step. The first step is 0."""
        self._history_until("step", step, self.iterations - 1)
        return self._with_steps_left(self.iterations - int(step))

    def _with_steps_left(self, steps: int) -> Self:
        raise NotImplementedError

    def _history_until(self, name: str, count: int, most: int) -> Floats:
        if self.history is None:
            raise BellmarkError("This result is the same at every step. Give horizon= or sweeps= for stages.")
        if whole_number(name, count) > most:
            raise BellmarkError(f"{name} is {count}; give a number from 0 to {most}.")
        return self.history[: int(count) + 1]

    def __repr__(self) -> str:
        headline = f"start_value={self.start_value:.10g}" if self.gain is None else f"gain={self.gain:.10g}"
        if self.limited_start_value is not None:
            headline += f", limited_start_value={self.limited_start_value:.10g}"
        kind = f"sweeps={self.sweeps}" if self.criterion == "sweeps" else self.criterion
        return f"{type(self).__name__}({kind}, {headline}, error_bound={self.error_bound:.2g})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Values):
    """What `evaluate` returns for a model: what a policy is worth, and what it loses against the optimum.

    For a model of costs, all values are costs.

    Attributes
    ----------
    policy : Policy
        The policy that was evaluated.
    gap, optimal_start_value : float or None
        What the policy loses at the start, or per step, and the optimum that it is measured from, if there is one.
    gains : ndarray or None
        Under the average reward, the gain from each state. `gain` is their mean over the start.
    values, start_value : ndarray, float
        The value of each state, in the order of `mdp.states`, and their mean over the start. See also `value(state)`.
    q : ndarray
        The action values, as states x actions, with NaN where an action is unavailable.
    error_bound : float
        No value is further than this from the truth. After `sweeps` it bounds the distance of V^k from the limit.
    gain, horizon, sweeps : float, int, int
        The average reward per step, the number of steps and the k of V^k. Each is None unless it was asked for.
    history : ndarray or None
        With `sweeps` or `horizon`, row k holds the values with k steps left.
    limited_start_value : float or None
        What the policy earns within the model's time limit, where that differs from `start_value`.
    mdp, criterion, method, iterations, notes
        The model, what was computed and how, and any remarks on the model.

    Examples
    --------
    >>> cliff = bm.world("cliff")
    >>> evaluation = bm.evaluate(cliff, bm.solve(cliff).policy)
    >>> round(evaluation.start_value, 6), round(evaluation.gap, 6)
    (-13.0, 0.0)
    """

    evaluated: Policy
    tol: float | None = None
    gains: Floats | None = None

    @property
    def policy(self) -> Policy:
        return self.evaluated

    @property
    def _pair_gains(self) -> Floats | float | None:
        return None if self.gains is None else self.gains[self.mdp.action_sets.state]

    @cached_property
    def optimum(self) -> Solution | BellmarkError:
        """Under the same criterion; or why there is none, as a policy can have a value where the optimum has not."""
        from bellmark.planning.solve import solve

        try:
            average = self.gain is not None
            return solve(self.mdp, tol=self.tol, sweeps=self.sweeps, horizon=self.horizon, average=average)
        except BellmarkError as error:
            return error

    @property
    def optimal_start_value(self) -> float | None:
        """What `gap` is measured from: under the average reward, the best gain."""
        if not isinstance(self.optimum, Solution):
            return None
        return self.optimum.start_value if self.gain is None else self.optimum.gain

    @property
    def gap(self) -> float | None:
        """What the policy loses against the optimum at the start, or per step. None if there is no optimum."""
        if not isinstance(self.optimum, Solution):
            return None
        own, best = (self.values, self.optimum.values) if self.gains is None else (self.gains, self.optimum.gain)
        # Nothing is lost from a state where even the optimum is infinitely bad.
        losses = np.subtract(best, own, out=np.zeros(len(own)), where=own != best)  # type: ignore[arg-type]
        return max(float(self.mdp.to_user_sign(self.mdp.at_start(losses))), 0.0)

    def _with_steps_left(self, steps: int) -> Self:
        rows, policy = self._history_until("step", steps, self.iterations), self.policy
        if policy.horizon is not None:
            policy = NonstationaryPolicy(steps, partial(_later_step, policy, self.iterations - steps))
        return replace(self, values=rows[-1], history=rows, iterations=steps, evaluated=policy)

    def to_frame(self) -> pd.DataFrame:
        """One row per state."""
        import pandas as pd

        return pd.DataFrame({"state": list(self.mdp.states), "value": self.values})


def _later_step(plan: Policy, skipped: int, step: int) -> Policy:
    return plan.at_step(skipped + step)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Values):
    """What `solve` returns: optimal values, and a policy that loses at most twice `error_bound`.

    For a model of costs, all values are costs.

    Attributes
    ----------
    policy, choices : Policy, ndarray
        A best action for each state, by label and by position in `mdp.actions`. A terminal state's position is -1.
    best, regret : ndarray
        As states x actions: which actions tie for best, and what each loses if it is taken once.
    values, start_value : ndarray, float
        The value of each state, in the order of `mdp.states`, and their mean over the start. See also `value(state)`.
    q : ndarray
        The action values, as states x actions, with NaN where an action is unavailable.
    error_bound : float
        No value is further than this from the truth. After `sweeps` it bounds the distance of V^k from the limit.
    gain, horizon, sweeps : float, int, int
        The average reward per step, the number of steps and the k of V^k. Each is None unless it was asked for.
    history : ndarray or None
        With `sweeps` or `horizon`, row k holds the values with k steps left.
    limited_start_value : float or None
        What the policy earns within the model's time limit, where that differs from `start_value`.
    mdp, criterion, method, iterations, notes
        The model, what was computed and how, and any remarks on the model.

    Examples
    --------
    >>> solution = bm.solve(bm.world("cliff"))
    >>> round(solution.start_value, 6), solution.criterion
    (-13.0, 'total')
    >>> list(solution.to_frame().columns)
    ['state', 'action', 'value']
    """

    choices: Indices

    @property
    def policy(self) -> Policy:
        return (
            self._decision_rule(0) if self.horizon is None else NonstationaryPolicy(self.horizon, self._decision_rule)
        )

    def _decision_rule(self, step: int) -> Policy:
        policy = Policy(self.mdp.states, self.mdp.actions, self.at_step(step).choices if step else self.choices)
        policy.has_all_states = True
        return policy

    @cached_property
    def best_sets(self) -> ActionSets:
        """The actions that cannot be told from the best one within the bound."""
        slack = 0.0 if self.criterion == "sweeps" else 2 * self.error_bound
        return best_sets(self.mdp.action_sets, self.pair_values, self.choices, slack)

    @cached_property
    def best(self) -> Flags:
        """Which actions cannot be told from the best one within the bound, as states x actions."""
        return self.best_sets.mask()

    @cached_property
    def pair_regrets(self) -> Floats:
        sets, q = self.mdp.action_sets, self.pair_values
        chosen = q[chosen_pairs(sets, self.choices)[sets.state]]
        return np.subtract(chosen, q, out=np.zeros(q.shape), where=q != chosen).clip(0.0)

    @cached_property
    def regret(self) -> Floats:
        """What each action loses against the policy's if it is taken once, as states x actions. NaN if unavailable."""
        return self.mdp.by_action(self.pair_regrets, np.nan)  # type: ignore[no-any-return]

    def best_actions(self, state: Any) -> list[Any]:
        """Every action that ties for best in `state`, in the order of `mdp.actions`."""
        return [self.mdp.actions[action] for action in self.best_sets[self.mdp.states.index(state)]]

    def mistakes(self, choices: Any) -> Flags:
        """The states in which another policy may take an action that is not a best one.

        It is in any form that `evaluate` takes, and may leave states out. A plan is judged at each of its steps.
        """
        policy = as_policy(self.mdp, choices, partial=True, any_action=True)
        if None not in (policy.horizon, self.horizon) and policy.horizon != self.horizon:
            raise BellmarkError(
                f"The policy is for {policy.horizon} steps, and this solution for {self.horizon}. "
                f"Solve with horizon={policy.horizon}."
            )
        wrong = np.zeros(len(self.values), np.bool_)
        for step in range(policy.horizon or 1):
            taken, best = policy.at_step(step).support, (self.at_step(step) if self.horizon else self).best_sets
            wrong[taken.state[best.find(taken.state, taken.action) < 0]] = True
        return wrong

    def after_sweeps(self, sweeps: int) -> Solution:
        """The solution as it stood after fewer sweeps: V^k, Q^k and the best first action with k steps left."""
        rows = self._history_until("sweeps", sweeps, self.iterations)
        return staged_solution(self.mdp, rows, self.method, self.error_bound if self.horizon and sweeps else None)

    def _with_steps_left(self, steps: int) -> Solution:
        return self.after_sweeps(steps)

    def to_frame(self) -> pd.DataFrame:
        """One row per state, or with a horizon per step and state, with its action and value."""
        return policy_frame(self.policy, self.history[:0:-1] if self.horizon else self.values)  # type: ignore[index]


def staged_solution(mdp: MDP, history: Floats, method: str, rounding: float | None) -> Solution:
    """The last row of `history`: as the optimum of a horizon, given its `rounding`, or else as a stage of iteration."""
    problem, rows = SparseMDP.of(mdp, mdp.discount), mdp.to_user_sign(history[-2:])
    choice = last_choice(problem, rows)
    return Solution(
        mdp=mdp,
        values=history[-1],
        choices=action_choices(mdp, choice),
        error_bound=distance_to_limit(problem, rows[-1], choice) if rounding is None else rounding,
        criterion="sweeps" if rounding is None else "horizon",
        method=method,
        iterations=len(history) - 1,
        history=history,
    )


def action_choices(mdp: MDP, choice: Indices) -> Indices:
    """From a pair per state to a position in `mdp.actions`."""
    return np.where(choice == NONE, NONE, mdp.dynamics.action[choice].astype(np.int64))


def chosen_pairs(sets: ActionSets, choices: Indices) -> Indices:
    """The inverse of `action_choices`."""
    return sets.find(np.arange(len(choices)), choices)


def best_sets(sets: ActionSets, q: Floats, choices: Indices, slack: float | None = None) -> ActionSets:
    """The `choices`, and the pairs whose `q` is the greatest of their state, or within `slack` and rounding of it."""
    floor = sets.greatest(q) if slack is None else _floor(sets.greatest(q), slack)
    return sets.subset((q >= floor[sets.state]) | (sets.action == choices[sets.state]))


def near_best(q: Floats, slack: float) -> Flags:
    """Which entries of each row are within `slack`, and rounding, of its greatest."""
    return np.asarray(q >= _floor(np.fmax.reduce(q, axis=1, keepdims=True), slack))


def _floor(top: Floats, slack: float) -> Floats:
    return top - slack - 16 * EPS * np.abs(np.nan_to_num(top, posinf=0.0, neginf=0.0))
