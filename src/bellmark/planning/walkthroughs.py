"""Value iteration and policy iteration as a lecture shows them: one stage at a time, forwards and back."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bellmark._util.arrays import Flags, Floats
from bellmark.errors import whole_number
from bellmark.model.mdp import MDP
from bellmark.planning.core.bellman import action_values, bellman_backup
from bellmark.planning.core.iterate import Progress
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.policy_evaluation import evaluate
from bellmark.planning.policy_extraction import GreedyPolicy
from bellmark.planning.results import Solution, near_best
from bellmark.planning.solve_certified import DEFAULT_TOL

_KEEP_EVERY = 32


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    """What is on the blackboard after `step` steps."""

    kind: Literal["start", "sweep", "evaluation", "improvement", "optimum"]
    step: int
    values: Floats
    q: Floats
    policy: Flags
    """The actions in use, as states × actions. Several in one state are tied, or are taken equally often."""
    ahead: Floats | None = None
    """The values from which `q` looks one step ahead."""
    switched: Flags | None = None
    """The states whose action an improvement changed."""
    last: bool = False

    @classmethod
    def of(cls, solution: Solution) -> Stage:
        values = solution.values
        return cls(kind="optimum", step=0, values=values, q=solution.q, policy=solution.best, ahead=values, last=True)


def distance(values: Floats, others: Floats) -> float:
    """The largest difference. Equal infinities do not differ."""
    differs = values != others
    return float(np.abs(values[differs] - others[differs]).max(initial=0.0))


def _start(mdp: MDP, policy: Flags) -> Stage:
    zeros = np.where(mdp.available, 0.0, np.nan)
    return Stage(kind="start", step=0, values=np.zeros(len(mdp.states)), q=zeros, policy=policy)


class ValueIteration:
    """Step k is `solve(mdp, sweeps=k)`. The last is the first sweep that moves no value by more than 1e-6."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp, self._problem = mdp, SparseMDP.of(mdp, mdp.discount)
        self.changes: list[float] = []
        """The largest change in each sweep so far."""
        self._behind = self._front = self._problem.padded()
        self._kept = [self._front]

    def stage(self, step: int, progress: Progress | None = None) -> Stage:
        """The stage after `step` sweeps, or the last one if that comes first."""
        while len(self.changes) < whole_number("step", step) and not self._settled(len(self.changes)):
            self._behind, self._front = self._front, bellman_backup(self._problem, self._front)
            self.changes.append(distance(self._behind, self._front))
            if len(self.changes) % _KEEP_EVERY == 0:
                self._kept.append(self._front)
            if progress:
                progress(f"sweep {len(self.changes):,}", np.inf)
        step, mdp = min(step, len(self.changes)), self.mdp
        if step == 0:
            return _start(mdp, np.zeros_like(mdp.available))
        before, after = self._behind, self._front
        if step < len(self.changes):
            kept, since = divmod(step - 1, _KEEP_EVERY)
            before = bellman_backup(self._problem, self._kept[kept], since)
            after = bellman_backup(self._problem, before)
        ahead, values = (mdp.to_user_sign(row[: len(mdp.states)].copy()) for row in (before, after))
        q = action_values(mdp, ahead, mdp.discount)
        policy = near_best(mdp.to_user_sign(q), 0.0)
        return Stage(kind="sweep", step=step, values=values, q=q, policy=policy, ahead=ahead, last=self._settled(step))

    def _settled(self, step: int) -> bool:
        return step > 0 and self.changes[step - 1] <= DEFAULT_TOL


class PolicyIteration:
    """From the uniformly random policy: odd steps evaluate exactly, even steps improve, until nothing changes."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self.changes: list[float] = []
        """How many states each improvement so far has changed."""
        self._policies = [mdp.available]
        self._latest: tuple[int, Stage, float] | None = None

    def stage(self, step: int, progress: Progress | None = None) -> Stage:
        """The stage after `step` steps, or the last one if that comes first."""
        while len(self.changes) < whole_number("step", step) // 2 and self.changes[-1:] != [0]:
            self._improve(progress)
        if self.changes[-1:] == [0]:
            step = min(step, 2 * len(self.changes))
        if step == 0:
            return _start(self.mdp, self._policies[0])
        evaluated, _ = self._evaluated((step - 1) // 2, progress)
        if step % 2:
            return evaluated
        policy = self._policies[step // 2]
        switched = np.asarray((policy != evaluated.policy).any(axis=1))
        last = not switched.any()
        return replace(evaluated, kind="improvement", step=step, policy=policy, switched=switched, last=last)

    def _evaluated(self, number: int, progress: Progress | None) -> tuple[Stage, float]:
        """Only policies are kept, as a large model's values would not fit for every round."""
        if self._latest is None or self._latest[0] != number:
            policy = self._policies[number]
            worth = evaluate(self.mdp, policy / np.maximum(policy.sum(axis=1, keepdims=True), 1), progress=progress)
            step, values = 2 * number + 1, worth.values
            stage = Stage(kind="evaluation", step=step, values=values, q=worth.q, policy=policy, ahead=values)
            self._latest = number, stage, worth.error_bound
        return self._latest[1:]

    def _improve(self, progress: Progress | None) -> None:
        mdp, (stage, error) = self.mdp, self._evaluated(len(self.changes), progress)
        q = mdp.to_user_sign(stage.q)
        greedy = GreedyPolicy(mdp, mdp.by_pair(q)).choices[:, None] == np.arange(len(mdp.actions))
        # An action stays unless another is surely better, or ties would be swapped for ever.
        stays = (stage.policy.sum(axis=1) == 1) & (stage.policy & near_best(q, 2 * error)).any(axis=1)
        policy = np.where(stays[:, None], stage.policy, greedy)
        self._policies.append(policy)
        self.changes.append(int((policy != stage.policy).any(axis=1).sum()))
        if progress:
            progress(f"improvement {len(self.changes):,}", np.inf)
