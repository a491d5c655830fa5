"""Experience for features that are computed from observations in Python, one step at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bellmark.envs.models import SimulatorEnv
from bellmark.learning.engines.bases import Basis, Writer
from bellmark.learning.kernels.mind import Mind
from bellmark.learning.results.runs import Run
from bellmark.learning.sources.environments import SteppedSource
from bellmark.learning.sources.simulated import SLOTS, check_simulator, describe
from bellmark.learning.sources.spaces import Space, plain_label
from bellmark.model.arrays import Flags, Indices
from bellmark.model.errors import BellmarkError
from bellmark.model.labels import Labels
from bellmark.model.mdp import default_limit
from bellmark.model.randomness import Stream, new_stream
from bellmark.model.simulator import Simulator


class ObservedSource(SteppedSource):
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

    def listed(self, setting: str) -> Space:
        raise BellmarkError(f"{setting} cannot be a table, as these observations cannot be listed. Leave it out.")

    def states_after(self, steps: int) -> int:
        return SLOTS

    def perceive(self, mind: Mind, observation: Any) -> int:
        if mind.store is not self._store:
            self._store, self._write = mind.store, self._basis.writer(mind.store)
        slot = self._slot = (self._slot + 1) % SLOTS
        seen = self._look() if self._look else observation
        self._write(seen, slot)
        # An environment may write its next observation over this one.
        self._seen[slot] = seen if self._look else seen.copy() if type(seen) is np.ndarray else plain_label(seen)
        if self._masks:  # a slot stands for another state each time, which may come with no mask
            self._offer(mind, slot, self._everything)
        return slot


class _Standing(NamedTuple):
    state: Indices
    random: Stream
    allowed: Flags


class _UnbrokenEnv(SimulatorEnv):
    """Keeps one stream of random numbers for all episodes, so that its arrays are all there is to save."""

    def _reseed(self) -> None:
        pass


class ObservedSimulatorSource(ObservedSource):
    """A simulator with features that are written in Python."""

    def __init__(self, simulator: Simulator, limit: int | None, randomness: np.random.Generator, basis: Basis) -> None:
        env = _UnbrokenEnv(simulator)
        env.random, env.over = new_stream(randomness), False
        limit = limit or default_limit(simulator)
        super().__init__(env, simulator.gamma, limit, randomness, basis, lambda: env.label)
        self.simulator, self.description = simulator, describe(simulator)
        self.world = _Standing(env.state, env.random, env.allowed)

    def adopt(self, run: Run) -> None:
        check_simulator(run, self.env.simulator)
        self._slot = int(run.memory["clock"]["state"][0])
        self._seen = [plain_label(run.memory["world.state"])] * SLOTS
