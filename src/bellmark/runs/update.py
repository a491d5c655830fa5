"""One watched step, by label."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.agents.base import CompiledAgent
from bellmark.kernels.state import LearnerState
from bellmark.kernels.step import Step
from bellmark.kernels.update_record import CHANGE, RECORDED_STEP, UpdateRecord
from bellmark.model.mdp import MDP
from bellmark.model.spaces import Space

CHANGES_KEPT = 200


class Change(NamedTuple):
    """new = old + rate × (target − old), for one value."""

    table: str  # Q or V; Q1 or Q2 in Double Q-learning
    state: Any
    action: Any  # None for V
    old: float
    rate: float
    target: float
    new: float


class WeightChange(NamedTuple):
    """new = old + rate × error × feature, but for what an accumulating trace adds."""

    name: str
    feature: float
    old: float
    new: float


@dataclass(frozen=True, eq=False)
class Update:
    """What one step of a `Learner` did. For a model of costs, `reward` and all values are costs.

    Attributes
    ----------
    state, action, reward, next_state, terminated, truncated
        The transition, by label.
    old, new
        The step's own value, before and after. Both are None if nothing changed.
    changes
        Each value that moved, with its `old`, `rate`, `target` and `new`.

    Examples
    --------
    >>> update = bm.Learner(bm.world("cliff"), bm.QLearning(learning_rate=0.5), rng=0).step("north")
    >>> update.next_state, update.changes[0].target, update.new
    ((2, 0), -1.0, -0.5)
    """

    agent: CompiledAgent
    number: int
    episode: int
    """Both count from 1."""
    state: Any
    action: Any
    reward: float
    next_state: Any
    terminated: bool
    truncated: bool
    changes: tuple[Change, ...]
    """The step's own first; then any from simulated steps. Monte Carlo and batches change many at once, or none."""
    change_count: int
    traced: int
    """How many values shared the error through an eligibility trace."""
    visits: int
    inputs: Step | None
    """What the agent's `target` was given for the first change, in rewards."""
    costs: bool
    weights: tuple[WeightChange, ...] = ()
    """With features: the weights that the step's own value rests on."""

    @property
    def old(self) -> float | None:
        return self.changes[0].old if self.changes else None

    @property
    def new(self) -> float | None:
        return self.changes[0].new if self.changes else None


def new_update_record(actions: int, steps: int = 1) -> UpdateRecord:
    return UpdateRecord(
        np.zeros(steps, RECORDED_STEP), np.zeros(CHANGES_KEPT, CHANGE), np.zeros(actions), np.zeros(actions)
    )


def read_update(record: UpdateRecord, learner: LearnerState, agent: CompiledAgent, space: Space | MDP) -> Update:
    step = record.step[0]

    def labels(pair: int) -> tuple[Any, Any]:
        return space.states[learner.indexing.state_of(pair)], space.actions[learner.indexing.actions_of(pair)]

    def change(entry: int, old: float, rate: float, target: float, new: float) -> Change:
        entry, table = divmod(entry, len(agent.table_names))
        state, action = (space.states[entry], None) if agent.learns_v else labels(entry)
        old, target, new = map(space.to_user_sign, (old, target, new))
        return Change(agent.table_names[table], state, action, old, rate, target, new)

    written, count, inputs = record.changes[: step["changes"]].tolist(), step["next_count"], None
    if count and written:
        ahead = (record.next_values[:count].copy(), int(step["next_action"]), record.next_chances[:count].copy())
        inputs = Step(written[0][1], float(step["reward"]), learner.params.gamma, *ahead)
    state, action = labels(int(step["pair"]))
    return Update(
        agent=agent,
        number=int(learner.counters["steps"]),
        episode=int(learner.counters["episodes"]) + (not (step["terminated"] or step["truncated"])),
        state=state,
        action=action,
        reward=space.to_user_sign(float(step["reward"])),
        next_state=space.states[step["next_state"]],
        terminated=bool(step["terminated"]),
        truncated=bool(step["truncated"]),
        changes=tuple(change(*row) for row in written),
        change_count=int(step["changes"]),
        traced=int(step["traced"]),
        visits=int(learner.visits[step["pair"]]),
        inputs=inputs,
        costs=space.costs,
    )
