"""The run of an agent that keeps a table."""

from functools import cached_property
from typing import Any

import numpy as np

from bellmark._util.arrays import Floats, Indices
from bellmark.agents.base import CompiledAgent
from bellmark.errors import BellmarkError
from bellmark.model.action_sets import ActionSets
from bellmark.model.policy import Policy, weighted_policy
from bellmark.model.spaces import pair_indices, plain_label, stored_pairs
from bellmark.planning.greedy import gap_evaluator
from bellmark.planning.results import action_choices
from bellmark.runs.run import Run
from bellmark.runs.scoring import Scorer


class TableRun(Run):
    agent: CompiledAgent

    def check(self) -> None:
        super().check()
        keys = len(stored_pairs(self.space).action)
        needed = len(self.states) if self.agent.learns_v else keys
        weights, policy = self.state_dict["value_function.weights"], self.state_dict["policy"]
        shaped = all(array.ndim == 1 and array.dtype == np.float64 for array in (weights, policy))
        fits = len(self._estimates) == needed if self.mdp else len(self._estimates) >= needed
        fits &= len(self.state_dict["visits"]) == keys or not (self.mdp or self.is_of_log)
        guided = len(policy) == len(self.state_dict["visits"]) or not (len(policy) or self.agent.is_prediction)
        if not (shaped and fits and guided and np.isfinite(weights).all()):
            raise ValueError("its values do not fit its states")
        self._by_pair(self.state_dict["visits"])  # raises if they do not fit either

    @cached_property
    def _estimates(self) -> Floats:
        """Per pair, in rewards."""
        return np.ascontiguousarray(self.state_dict["value_function.weights"])

    def _by_pair(self, per_key: Any) -> Any:
        return per_key[pair_indices(self.space)]

    @cached_property
    def pair_values(self) -> Floats:
        if self.agent.learns_v:
            raise BellmarkError(f"{self.agent.name} learns V and not Q. Use `values`, or bm.SarsaPrediction.")
        return self._by_pair(self._estimates)  # type: ignore[no-any-return]

    @cached_property
    def q(self) -> Floats:
        q = self.space.to_user_sign(self.pair_values)
        return self.space.action_sets.table(q, np.nan)  # type: ignore[no-any-return]

    @cached_property
    def values(self) -> Floats:
        if not self.agent.learns_v:
            return super().values
        return self.space.to_user_sign(self._estimates[: len(self.states)]) * (self.space.action_sets.sizes > 0)  # type: ignore[no-any-return]

    @property
    def visits(self) -> Indices:
        return self.space.action_sets.table(self._by_pair(self.state_dict["visits"]), 0)  # type: ignore[no-any-return]

    @property
    def visited_states(self) -> Indices:
        return np.flatnonzero(self.state_dict["state_visits"])

    @cached_property
    def best_sets(self) -> ActionSets:
        return self._followed.support if self.agent.learns_v else super().best_sets

    @cached_property
    def _followed(self) -> Policy:
        """Whose values an agent that learns V has learned: the given policy, or that of a log."""
        weights = self._by_pair(self.state_dict["visits" if self.is_of_log else "policy"]).astype(np.float64)
        return weighted_policy(self.states, self.actions, self.space.action_sets, weights)

    def _policy(self) -> Policy:
        return self._followed if self.agent.learns_v else super()._policy()

    @property
    def is_stochastic(self) -> bool:
        return self.agent.learns_v and self._followed.is_stochastic

    @cached_property
    def choices(self) -> Indices:
        """An agent that learns V has no policy but the one that it followed, whose likeliest actions these then are."""
        if self.agent.learns_v:
            return self._followed.choices
        q, sets, preferred = self.pair_values, self.space.action_sets, self.state_dict["policy"]
        if self.mdp is not None:
            return action_choices(self.mdp, gap_evaluator(self.mdp).choice(self._estimates, preferred))
        return sets.argmax(
            (q == sets.greatest(q)[sets.state]) * (1.0 + (self._by_pair(preferred) if len(preferred) else 0))
        )

    @cached_property
    def _scorer(self) -> Scorer | None:
        return None if self.mdp is None else Scorer(self.mdp, self.agent, self.state_dict["policy"])

    @cached_property
    def _score(self) -> Floats:
        return self._scorer.scores(self._estimates[None])[0] if self._scorer else np.full(2, np.nan)

    @property
    def unscored(self) -> str | None:
        return self._scorer.fault if self._scorer and np.isnan(self._score).all() else None

    @cached_property
    def _ranking(self) -> Floats:
        """Per pair: a number of which the policy's action has the highest. A stochastic one has log probabilities."""
        sets = self.space.action_sets
        if self.agent.learns_v:
            with np.errstate(divide="ignore"):
                return np.log(self._followed.on_pairs(sets))
        return np.where(sets.action == self.choices[sets.state], np.inf, self.pair_values)

    def preferences(self, observation: Any) -> tuple[Floats, bool]:
        label, sample = plain_label(observation), self.states[0] if len(self.states) else ()
        if self.is_of_log and isinstance(sample, str) and "," in sample:  # a tuple, as a file holds it
            sample = tuple(sample.split(","))
        if isinstance(observation, tuple | dict):  # a batch of tuples is a tuple of arrays
            batched = _depth(label[0]) > _depth(sample[0] if isinstance(sample, tuple) and sample else None)
            labels = list(zip(*label, strict=True)) if batched else [label]
        else:
            batched = _depth(label) > (0 if self.mdp else _depth(sample))
            labels = list(label) if batched else [label]
        rows = np.array(list(map(self._row, labels)), np.int64)
        ranks = self.space.action_sets.table(self._ranking, -np.inf, rows)
        ranks[ranks.max(axis=1) == -np.inf] = 0.0  # in a state that was never seen or acted in, all actions are alike
        return ranks, batched

    def _row(self, label: Any) -> int:
        states = self.states
        if self.mdp and isinstance(label, int):
            if not 0 <= label < len(states):
                raise BellmarkError(f"The observation is {label}. Give a position from 0 to {len(states) - 1}.")
            return label
        if self.mdp or (isinstance(states.sequence, range) and not self.is_of_log):
            return states.index(label)
        return -1 if (row := (states.match if self.is_of_log else states.find)(label)) is None else row


def _depth(label: Any) -> int:
    return 1 + _depth(label[0]) if isinstance(label, tuple) and label else 0
