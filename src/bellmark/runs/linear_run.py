"""The run of a linear agent. Its weights can act on any problem that has the same features."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bellmark._util.arrays import Floats
from bellmark.agents.linear import LinearAgent
from bellmark.errors import BellmarkError
from bellmark.features.basis import Basis
from bellmark.features.basis_factory import basis_for, inner_problem
from bellmark.features.custom import CustomBasis
from bellmark.features.named import NamedBasis
from bellmark.features.spec import GIVEN, ONE_HOT, TileCoding
from bellmark.kernels.rollout_loop import GreedyInFeatures
from bellmark.kernels.value_functions import LinearValues
from bellmark.labels import Labels
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy
from bellmark.model.spaces import Space, stored_pairs
from bellmark.planning.greedy import gap_evaluator
from bellmark.planning.results import action_choices
from bellmark.runs.run import ActionFunction, Run
from bellmark.runs.table_run import TableRun

NAMES, VALUES, RANK = "features.names", "features.values", "features.rank"
"""In a run's `state_dict`: the weights' names; each pair's value if states are listed; else an observation's axes."""


def pair_rows(basis: Basis, space: Space | MDP, labels: Labels) -> LinearValues:
    if len(labels) != len(space.states):
        raise BellmarkError("A wrapper has changed the observations, so named features do not fit. Leave it off.")
    sets = stored_pairs(space)
    return basis.enumerated(labels.sequence, sets.state.astype(np.int32), sets.action.astype(np.int32))


class LinearRun(TableRun):
    """Where states are listed it has `q` and `policy` as well. Elsewhere `predict` gives its actions."""

    agent: LinearAgent

    @property
    def features(self) -> Any:
        return self.agent.features

    @property
    def is_enumerated(self) -> bool:
        return self.agent.features == ONE_HOT or VALUES in self.state_dict

    @property
    def weight_array(self) -> Floats:
        """Every weight, in the order of the features."""
        weights = self.state_dict["value_function.weights"]
        return self.space.to_user_sign(weights[: len(self.state_dict.get(NAMES, ())) or None])  # type: ignore[no-any-return]

    @cached_property
    def weights(self) -> dict[str, float]:
        if self.features == ONE_HOT:
            states, actions = self.states.texts(), self.actions.texts()
            sets, q = self.space.action_sets, self.space.to_user_sign(self.pair_values).tolist()
            pairs = zip(sets.state.tolist(), sets.action.tolist(), q, strict=True)
            return {f"{states[state]}: {actions[action]}": value for state, action, value in pairs}
        weights = self.weight_array
        if not isinstance(self.features, TileCoding):
            return dict(zip(self.state_dict[NAMES].tolist(), weights.tolist(), strict=True))
        name = self._basis(None).name
        return {name(weight): float(weights[weight]) for weight in np.flatnonzero(weights).tolist()}

    def check(self) -> None:
        super().check() if self.is_enumerated else Run.check(self)
        weights, features = self.state_dict["value_function.weights"], self.features
        if features != ONE_HOT:
            names = self.state_dict[NAMES]
            needed = self._basis(None).size if isinstance(features, TileCoding) else len(names)
            named = (
                names.ndim == 1 and names.dtype.kind == "U" and (type(features) is not tuple or features == (*names,))
            )
            if not (named and weights.ndim == 1 and weights.dtype == np.float64 and len(weights) >= needed > 0):
                raise ValueError("its weights do not fit its features")

    @cached_property
    def _estimates(self) -> Floats:
        if not self.is_enumerated:
            raise BellmarkError("This run's states are not listed, so it has no table. Use `predict` or `weights`.")
        return np.ascontiguousarray(self.state_dict.get(VALUES, self.state_dict["value_function.weights"]), np.float64)

    def to_frame(self) -> Any:
        """One row per state; or, where they are not listed, per weight."""
        import pandas as pd

        if self.is_enumerated:
            return super().to_frame()
        return pd.DataFrame(self.weights.items(), columns=["feature", "weight"])

    def policy_on(self, problem: Any) -> Policy:
        features = self.features
        by_label = type(features) is tuple or self.mdp is not None or not self.is_enumerated
        if self.is_enumerated and (problem is self.mdp or features in (ONE_HOT, GIVEN) or not by_label):
            return self.policy
        if not isinstance(problem, MDP):
            raise BellmarkError(f"The problem is {problem!r:.60}. Give an MDP; elsewhere, use bm.evaluate or predict.")
        value_function = pair_rows(self._basis(problem), problem, problem.states)
        values = value_function.estimates(self._fitted(len(value_function.weights)))
        choices = action_choices(problem, gap_evaluator(problem).choice(values, np.empty(0)))
        return Policy(problem.states, problem.actions, choices)

    def actor(self, env: Any) -> ActionFunction | None:
        features, is_builtin = self.features, inner_problem(env) is not env
        if features == ONE_HOT or (self.is_enumerated and (features == GIVEN or not (is_builtin or self.mdp is None))):
            return None
        if env.action_space.n != len(self.actions):
            raise BellmarkError(f"This run has {len(self.actions)} actions, and the problem {env.action_space.n}.")
        by_label = is_builtin and (type(features) is tuple or self.mdp is not None or "world.state" in self.state_dict)
        values, first, inner = self._valuer(self._basis(env)), int(env.action_space.start), env.unwrapped

        def act(observation: Any, mask: Any, _: int) -> int:
            found = values(inner.label if by_label else observation)
            return first + int((found if mask is None else np.where(mask, found, -np.inf)).argmax())

        return act

    def compiled_actor(self, env: Any) -> GreedyInFeatures | None:
        if self.actor(env) is None or (basis := self._basis(env)).encoder is None:
            return None
        value_function = basis.empty(len(self.actions))._replace(weights=self._fitted(basis.size))
        return GreedyInFeatures(basis.encoder, value_function)

    def preferences(self, observation: Any) -> tuple[Floats, bool]:
        if self.is_enumerated:
            return super().preferences(observation)
        basis, values = self._own
        rows: Sequence[Any]
        if isinstance(basis, NamedBasis):
            rows, batched = basis.simulator.validate_states(observation).tolist(), np.ndim(observation) > 1
        else:
            rank = int(self.state_dict[RANK][0])
            batched = isinstance(observation, np.ndarray | list) and np.ndim(observation) > rank
            rows = observation if batched else [observation]
        return np.array(list(map(values, rows))), batched

    @cached_property
    def _own(self) -> tuple[Basis, Callable[[Any], Floats]]:
        basis = self._basis((self.simulator or self.problem()) if type(self.features) is tuple else None)
        return basis, self._valuer(basis)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_own", "_scorer")}

    def _basis(self, problem: Any) -> Basis:
        basis = basis_for(self.features, problem, self.actions, self.state_dict[NAMES].tolist())
        actions = getattr(problem, "actions", self.actions)
        if len(actions) != len(self.actions) or (self.mdp and actions != self.actions):
            raise BellmarkError(f"This run's actions are {self.actions}, and the problem's are {actions}.")
        return basis

    def _fitted(self, size: int) -> Floats:
        """The weights, and 0 for features that the run never met."""
        weights = self.state_dict["value_function.weights"][:size]
        return np.pad(weights, (0, size - len(weights)))

    def _valuer(self, basis: Basis) -> Callable[[Any], Floats]:
        if isinstance(basis, CustomBasis):
            basis.leave_room()
        value_function = basis.empty(len(self.actions))
        write, weights = basis.writer(value_function), self._fitted(basis.size)

        def values(observation: Any) -> Floats:
            write(observation, 0)
            return value_function.estimates(weights)

        return values
