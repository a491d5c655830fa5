"""Experience for features that are computed from observations in Python, one step at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bellmark._jit.rng import SplitMix64, new_splitmix64
from bellmark._util.arrays import Flags, Indices
from bellmark.envs.adapters import SimulatorEnv
from bellmark.errors import BellmarkError
from bellmark.features.basis import Basis, Writer
from bellmark.kernels.state import LearnerState
from bellmark.labels import Labels
from bellmark.model.mdp import default_limit
from bellmark.model.simulator import Simulator
from bellmark.model.spaces import Space, plain_label
from bellmark.runs.run import Run
from bellmark.sources.gym_source import GymSource
from bellmark.sources.simulator_source import SLOTS, check_simulator, describe_simulator

Reader = Callable[[], Any]


class FeatureGymSource(GymSource):
    """`read_state`, if given, takes the place of the observation."""

    def __init__(
        self, env: Any, gamma: float | None, limit: int | None, rng: Generator, basis: Basis, read_state: Reader | None
    ) -> None:
        super().__init__(env, Labels("state", range(SLOTS)), gamma, limit, rng)
        self._basis, self._read_state = basis, read_state
        self._observations: list[Any] = [()] * SLOTS
        self._value_function: Any = None
        self._slot, self._all_actions = 0, np.ones(len(self._space.actions), np.int8)
        self._write: Writer

    @property
    def space(self) -> Space:
        return Space(Labels("state", list(map(plain_label, self._observations))), self._basis.actions)

    def enumerated(self, setting: str) -> Space:
        raise BellmarkError(f"{setting} cannot be a table, as these observations cannot be listed. Leave it out.")

    def states_after(self, steps: int) -> int:
        return SLOTS

    def index_of(self, learner: LearnerState, observation: Any) -> int:
        if learner.value_function is not self._value_function:
            self._value_function = learner.value_function
            self._write = self._basis.writer(self._value_function)
        slot = self._slot = (self._slot + 1) % SLOTS
        obs = self._read_state() if self._read_state else observation
        self._write(obs, slot)
        # An environment may write its next observation over this one.
        kept = obs if self._read_state else obs.copy() if type(obs) is np.ndarray else plain_label(obs)
        self._observations[slot] = kept
        if self._masks:  # a slot stands for another state each time, which may come with no mask
            self._set_mask(learner, slot, self._all_actions)
        return slot


class _SimulatorState(NamedTuple):
    state: Indices
    random: SplitMix64
    allowed: Flags


class _SingleStreamEnv(SimulatorEnv):
    """Keeps one stream of random numbers for all episodes, so that its arrays are all there is to save."""

    def _reseed(self) -> None:
        pass


class CustomFeatureSimulatorSource(FeatureGymSource):
    """A simulator with features that are written in Python."""

    def __init__(self, simulator: Simulator, limit: int | None, rng: Generator, basis: Basis) -> None:
        env = _SingleStreamEnv(simulator)
        env.random, env.over = new_splitmix64(rng), False
        limit = limit or default_limit(simulator)
        super().__init__(env, simulator.gamma, limit, rng, basis, lambda: env.label)
        self.simulator, self.description = simulator, describe_simulator(simulator)
        self.stepper = _SimulatorState(env.state, env.random, env.allowed)

    def restore(self, run: Run) -> None:
        check_simulator(run, self.env.simulator)
        self._slot = int(run.state_dict["counters"]["state"][0])
        self._observations = [plain_label(run.state_dict["world.state"])] * SLOTS
