"""Experience for features that are computed from observations in Python, one step at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from bellmark._jit.rng import SplitMix64, new_splitmix64
from bellmark._util.arrays import Flags, Indices
from bellmark.envs.adapters import SimulatorEnv
from bellmark.errors import BellmarkError
from bellmark.features.basis import Basis, Writer
from bellmark.kernels.state import LearnerState
from bellmark.kernels.value_functions import LinearValues
from bellmark.labels import Labels
from bellmark.model.mdp import default_limit
from bellmark.model.simulator import Simulator
from bellmark.model.spaces import Space, plain_label
from bellmark.runs.run import Run
from bellmark.sources.gym_source import GymSource
from bellmark.sources.simulator_source import SLOTS, check_simulator, describe_simulator


class FeatureGymSource(GymSource):
    """`look`, if given, takes the place of the observation."""

    def __init__(
        self,
        env: Any,
        gamma: float | None,
        limit: int | None,
        randomness: np.random.Generator,
        basis: Basis,
        look: Callable[[], Any] | None,
    ) -> None:
        super().__init__(env, Labels("state", range(SLOTS)), gamma, limit, randomness)
        self._basis, self._look = basis, look
        self._seen: list[Any] = [()] * SLOTS
        self._store: Any = None
        self._slot, self._everything = 0, np.ones(len(self._space.actions), np.int8)
        self._write: Writer

    @property
    def space(self) -> Space:
        return Space(Labels("state", list(map(plain_label, self._seen))), self._basis.actions)

    def enumerated(self, setting: str) -> Space:
        raise BellmarkError(f"{setting} cannot be a table, as these observations cannot be listed. Leave it out.")

    def states_after(self, steps: int) -> int:
        return SLOTS

    def index_of(self, learner: LearnerState, observation: Any) -> int:
        if learner.value_function is not self._store:
            self._store, self._write = (
                learner.value_function,
                self._basis.writer(cast("LinearValues", learner.value_function)),
            )
        slot = self._slot = (self._slot + 1) % SLOTS
        seen = self._look() if self._look else observation
        self._write(seen, slot)
        # An environment may write its next observation over this one.
        self._seen[slot] = seen if self._look else seen.copy() if type(seen) is np.ndarray else plain_label(seen)
        if self._masks:  # a slot stands for another state each time, which may come with no mask
            self._set_mask(learner, slot, self._everything)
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

    def __init__(self, simulator: Simulator, limit: int | None, randomness: np.random.Generator, basis: Basis) -> None:
        env = _SingleStreamEnv(simulator)
        env.random, env.over = new_splitmix64(randomness), False
        limit = limit or default_limit(simulator)
        super().__init__(env, simulator.gamma, limit, randomness, basis, lambda: env.label)
        self.simulator, self.description = simulator, describe_simulator(simulator)
        self.stepper = _SimulatorState(env.state, env.random, env.allowed)

    def restore(self, run: Run) -> None:
        check_simulator(run, self.env.simulator)
        self._slot = int(run.state_dict["counters"]["state"][0])
        self._seen = [plain_label(run.state_dict["world.state"])] * SLOTS
