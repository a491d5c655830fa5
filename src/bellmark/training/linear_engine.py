"""The compiled loop with linear weights. Where states can be listed, their features are computed once."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from itertools import islice
from typing import Any, cast

import numpy as np

from bellmark._util.arrays import Floats, frozen
from bellmark.agents.exploration import ExplorationBonus
from bellmark.agents.linear import LinearAgent
from bellmark.data.transitions import is_log
from bellmark.errors import BellmarkError, suggestion
from bellmark.features.basis import Basis
from bellmark.features.basis_factory import basis_for, inner_problem, simulator_of, suitable
from bellmark.features.custom import CustomBasis
from bellmark.features.named import NamedBasis
from bellmark.features.spec import ONE_HOT
from bellmark.features.tile_coding import TileBasis
from bellmark.kernels.index_checks import within
from bellmark.kernels.update_record import UpdateRecord
from bellmark.kernels.value_functions import LinearValues
from bellmark.labels import Labels
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.model.spaces import Space
from bellmark.runs.linear_run import NAMES, RANK, VALUES, LinearRun, pair_rows
from bellmark.runs.run import Run
from bellmark.runs.scoring import Scorer
from bellmark.runs.update import CHANGES_KEPT, Update, WeightChange
from bellmark.sources.simulator_source import SLOTS, FeatureSimulatorSource
from bellmark.sources.source import Source
from bellmark.sources.source_factory import open_source
from bellmark.training.engine import RunOptions
from bellmark.training.tabular_engine import TabularEngine


class LinearEngine(TabularEngine):
    """With one-hot features the weights are a table, and there is no basis."""

    run_class = LinearRun
    agent: LinearAgent

    def __init__(self, problem: Any, agent: LinearAgent, options: RunOptions) -> None:
        seed, gamma, limit, _ = options
        features, randomness = agent.features or suitable(problem), np.random.default_rng([seed, 1])
        self.basis: Basis | None = None
        self.is_enumerated = features == ONE_HOT or _can_enumerate(problem)
        if self.is_enumerated:
            source = open_source(problem, gamma, limit, randomness)
        if features == ONE_HOT:
            if agent.initial_weights is not None:
                raise BellmarkError("With one-hot features the weights are Q. Give initial_q, not initial_weights.")
            self._start(source, agent.completed(ONE_HOT, {}), options)
            return
        if self.is_enumerated:
            basis = basis_for(features, problem if simulator_of(problem) else source.space, source.space.actions)
            labels = (inner_problem(problem) if isinstance(basis, NamedBasis) else source.space).states
            sample = pair_rows(basis, source.space, labels)
            rows = LinearValues(sample.weights, frozen(sample.indices, np.uint32), frozen(sample.features, np.float64))
        else:
            source, basis, sample, self._rank = _open_unenumerated(problem, features, gamma, limit, randomness)
            rows = basis.empty(SLOTS * len(basis.actions))
        agent, self.basis = agent.completed(basis.features, basis.defaults(sample)), basis
        if not self.is_enumerated and _counts_visits(agent):
            raise BellmarkError(
                "These states are not listed, so visits to them cannot be counted. "
                "Let schedules go by step or episode, and explore by epsilon or temperature."
            )
        source.value_function = rows._replace(weights=_initial_weights(agent, basis, source, seed))
        self._reach = float(np.abs(sample.features).sum(axis=1).max())
        self._start(source, agent, options)

    @property
    def _linear(self) -> LinearValues:
        return cast("LinearValues", self.learner.value_function)

    def _begin(self) -> None:
        super()._begin()
        self._initial_size *= self._reach if self.basis else 1.0

    def _scorer(self, mdp: MDP) -> Scorer:
        return Scorer(mdp, self.agent, self.learner.policy, self._linear.estimates if self.basis else None)

    def _recorded_step(self, step: Callable[[UpdateRecord], None]) -> Update:
        self._before = self._linear.weights.copy() if self.basis else np.empty(0)
        return super()._recorded_step(step)

    def _update(self, record: UpdateRecord) -> Update:
        update, linear, before = super()._update(record), self._linear, self._before
        if self.basis is None:
            return update
        pair, signed = record.step[0]["pair"], self.source.space.to_user_sign
        features = zip(linear.indices[pair].tolist(), linear.features[pair].tolist(), strict=True)
        changes = (
            WeightChange(self.basis.name(weight), feature, signed(before[weight]), signed(linear.weights[weight]))
            for weight, feature in features
            if feature
        )
        return replace(update, weights=tuple(islice(changes, CHANGES_KEPT)))

    def restore(self, run: Run) -> None:
        names = run.state_dict.get(NAMES, np.empty(0)).tolist()
        if isinstance(self.basis, CustomBasis) and self.basis.size > len(self.basis.names):
            self.basis.know(names)
        if not isinstance(run, LinearRun) or names != getattr(self.basis, "names", []):
            raise BellmarkError("This run learned with other features. Resume with the agent that made it.")
        self.source.restore(run)
        space = run.space if self.is_enumerated else replace(run.space, states=self.source.space.states)
        state_dict = {name: array for name, array in run.state_dict.items() if name not in (NAMES, VALUES, RANK)}
        super().restore(replace(run, space=space, state_dict=state_dict))
        if self.basis:
            within(self._linear.indices, len(self._linear.weights))

    def result(self) -> LinearRun:
        run = super().result()
        parts = {part.name: getattr(run, part.name) for part in fields(run)}
        if self.basis:
            run.state_dict[NAMES] = np.array(getattr(self.basis, "names", []), np.str_)
        if self.basis and self.is_enumerated:
            run.state_dict[VALUES] = self._linear.estimates(self._linear.weights)
        elif self.basis:
            run.state_dict[RANK] = np.array([self._rank])
            parts["space"] = Space(Labels("state", ()), run.actions)
        return LinearRun(**parts)


def _can_enumerate(problem: Any) -> bool:
    if isinstance(problem, MDP | Simulator) or is_log(problem):
        return not isinstance(problem, Simulator)
    from gymnasium.spaces import Discrete

    from bellmark.envs.inspection import action_labels
    from bellmark.sources.gym_source import LISTED_STATES

    action_labels(problem)
    return isinstance(problem.observation_space, Discrete) and problem.observation_space.n <= LISTED_STATES


def _open_unenumerated(
    problem: Any, features: Any, gamma: float | None, limit: int | None, randomness: np.random.Generator
) -> tuple[Source, Basis, LinearValues, int]:
    """The source, the basis, the features of a first state, and the number of an observation's axes."""
    from bellmark.envs.adapters import SimulatorEnv
    from bellmark.envs.inspection import action_labels
    from bellmark.sources.feature_source import CustomFeatureSimulatorSource, FeatureGymSource

    is_simulator = isinstance(problem, Simulator)
    env: Any = SimulatorEnv(problem) if is_simulator else problem
    basis = basis_for(features, problem, problem.actions if is_simulator else action_labels(env))
    look = (lambda: env.unwrapped.label) if is_simulator or isinstance(basis, NamedBasis) else None
    first, _ = env.reset(seed=int(randomness.integers(2**31)))
    count, rank = len(basis.actions), len(env.observation_space.shape or ())
    sample = basis.enumerated([look() if look else first], np.zeros(count, np.int64), np.arange(count))
    if isinstance(basis, CustomBasis):
        basis.leave_room()
    if not is_simulator:
        source = FeatureGymSource(env, gamma, limit, randomness, basis, look)
        source.simulator = simulator_of(env)
        return source, basis, sample, rank
    simulator = problem if gamma is None else problem.replace(gamma=gamma)
    if basis.encoder is None:
        return CustomFeatureSimulatorSource(simulator, limit, randomness, basis), basis, sample, rank
    return FeatureSimulatorSource(simulator, limit, randomness, basis.encoder), basis, sample, rank


def _counts_visits(agent: LinearAgent) -> bool:
    schedules = (agent.learning_rate, *dict(agent.exploration or {}).values())
    by_visit = any(getattr(schedule, "by", "") == "visit" for schedule in schedules)
    return by_visit or isinstance(agent.exploration, ExplorationBonus)


def _initial_weights(agent: LinearAgent, basis: Basis, source: Source, seed: int) -> Floats:
    given, weights = agent.initial_weights, np.zeros(basis.size)
    if given is None:
        given = _uniform_weights(agent.initial_q, basis)
    elif isinstance(given, LinearRun):
        given = given.weight_array if isinstance(basis, TileBasis) else given.weights
    if isinstance(given, str) and given in ("random", "given"):
        return np.random.default_rng([seed, 2]).random(basis.size)
    try:
        if isinstance(given, Mapping):
            if isinstance(basis, CustomBasis) and basis.size > len(basis.names):
                basis.know(given)
            names = getattr(basis, "names", [])
            if unknown := [name for name in given if name not in names]:
                raise BellmarkError(
                    f"initial_weights: there is no feature {unknown[0]!r}. {suggestion(unknown[0], names)}"
                )
            weights[list(map(names.index, given))] = list(given.values())
        else:
            weights[:] = given
    except BellmarkError:
        raise
    except TypeError, ValueError:
        weights[:] = np.nan
    if not np.abs(weights).max() <= 1e100:
        raise BellmarkError(
            f"initial_weights is {given!r:.60}. Give a finite number, {basis.size:,} of them, or {{name: number}}."
        )
    return source.space.to_user_sign(weights)  # type: ignore[no-any-return]


def _uniform_weights(initial_q: Any, basis: Basis) -> Any:
    """Weights under which every value is `initial_q`."""
    if isinstance(initial_q, str) or (isinstance(initial_q, int | float) and initial_q == 0):
        return initial_q
    if isinstance(initial_q, int | float) and isinstance(basis, TileBasis):
        return initial_q / basis.n_active
    if isinstance(initial_q, int | float) and "bias" in basis.names:
        return {"bias": initial_q}
    raise BellmarkError(f"These features cannot start from initial_q={initial_q!r:.60}. Give initial_weights instead.")
