"""What planning returns: plain data, with labels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bellmark.model.arrays import EPS, Flags, Floats, Indices
from bellmark.model.display import Displayed
from bellmark.model.errors import BellmarkError, whole_number
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy
from bellmark.planning.backups import action_values
from bellmark.planning.problem import NONE, Problem
from bellmark.planning.stages import distance_to_limit, last_choice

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
    def sweeps(self) -> int | None:
        """The k of a result that is V^k and not the limit."""
        return self.iterations if self.criterion == "sweeps" else None

    @property
    def horizon(self) -> int | None:
        return self.iterations if self.criterion == "horizon" else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What was changed in the model as it was read."""
        return self.mdp.notes

    def value(self, state: Any) -> float:
        return float(self.values[self.mdp.states.index(state)])

    @property
    def start_value(self) -> float:
        """The value averaged over the model's start."""
        return self.mdp.at_start(self.values)

    @cached_property
    def q(self) -> Floats:
        """The value of each action in each state; NaN where it is unavailable. After k sweeps this is Q^k."""
        if self.gain is not None:
            return action_values(self.mdp, self.values, 1.0) - self.gain
        if self.history is None:
            return action_values(self.mdp, self.values, self.mdp.discount)
        if len(self.history) == 1:
            return np.where(self.mdp.available, 0.0, np.nan)
        return action_values(self.mdp, self.history[-2], self.mdp.discount)

    def to_frame(self) -> pd.DataFrame:
        """One row per state."""
        import pandas as pd

        return pd.DataFrame({"state": list(self.mdp.states), "value": self.values})

    def __repr__(self) -> str:
        headline = f"start_value={self.start_value:.10g}" if self.gain is None else f"gain={self.gain:.10g}"
        kind = f"sweeps={self.sweeps}" if self.criterion == "sweeps" else self.criterion
        return f"{type(self).__name__}({kind}, {headline}, error_bound={self.error_bound:.2g})"


class Evaluation(Values):
    """What a given policy is worth."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Values):
    """Optimal values, and a policy that loses at most twice `error_bound`."""

    choices: Indices
    """One position in `mdp.actions` per state; −1 for a terminal state."""

    @property
    def policy(self) -> Policy:
        return Policy(self.mdp.states, self.mdp.actions, self.choices)

    @cached_property
    def best(self) -> Flags:
        """Which actions cannot be told from the best one within the bound, as states × actions."""
        best = near_best(self.mdp.reported(self.q), 0.0 if self.criterion == "sweeps" else 2 * self.error_bound)
        acting = np.flatnonzero(self.choices >= 0)
        best[acting, self.choices[acting]] = True
        return best

    @cached_property
    def regret(self) -> Floats:
        """What each action loses against the policy's if it is taken once, as states × actions. NaN if unavailable."""
        q = self.mdp.reported(self.q)
        chosen = np.take_along_axis(q, self.choices[:, None], axis=1)
        losses: Floats = np.subtract(chosen, q, out=np.zeros(q.shape), where=q != chosen)
        return losses.clip(0.0)

    def best_actions(self, state: Any) -> list[Any]:
        """Every action that ties for best in `state`, in the order of `mdp.actions`."""
        return [self.mdp.actions[action] for action in np.flatnonzero(self.best[self.mdp.states.index(state)])]

    def mistakes(self, choices: Any) -> Flags:
        """The states in which another policy's `choices`, or a run's, are not among the best actions."""
        choices = getattr(choices, "choices", choices)
        return np.asarray((choices >= 0) & ~self.best[np.arange(len(choices)), choices])

    def after_sweeps(self, sweeps: int) -> Solution:
        """The solution as it stood after fewer sweeps: V^k, Q^k and the best first action with k steps left."""
        rows = self._history_until("sweeps", sweeps, self.iterations)
        return staged_solution(self.mdp, rows, self.method, self.error_bound if self.horizon is not None else None)

    def at_step(self, step: int) -> Solution:
        """The values and policy of a finite horizon at a later step. The first step is 0."""
        self._history_until("step", step, self.iterations - 1)
        return self.after_sweeps(self.iterations - step)

    def _history_until(self, name: str, count: int, most: int) -> Floats:
        if self.history is None:
            raise BellmarkError("This solution is the same at every step. Solve with horizon= or sweeps= for stages.")
        if whole_number(name, count) > most:
            raise BellmarkError(f"{name} is {count}; give a number from 0 to {most}.")
        return self.history[: int(count) + 1]

    def to_frame(self) -> pd.DataFrame:
        """One row per state, with its action and value. A terminal state has no action."""
        return self.policy.to_frame().assign(value=self.values)


def staged_solution(mdp: MDP, history: Floats, method: str, rounding: float | None) -> Solution:
    """The last row of `history`: as the optimum of a horizon, given its `rounding`, or else as a stage of iteration."""
    problem, rows = Problem.of(mdp, mdp.discount), mdp.reported(history[-2:])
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


def near_best(q: Floats, slack: float) -> Flags:
    """Which entries of each row are within `slack`, and rounding, of its greatest."""
    top = np.fmax.reduce(q, axis=1, keepdims=True)
    return np.asarray(q >= top - slack - 16 * EPS * np.abs(np.nan_to_num(top, posinf=0.0, neginf=0.0)))
