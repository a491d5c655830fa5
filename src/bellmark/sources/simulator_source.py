"""Experience from a simulator, stepped in compiled code."""

from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.compile import unsigned
from bellmark._jit.intrinsics import no_unroll
from bellmark._jit.rng import SplitMix64, new_splitmix64
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Indices
from bellmark.errors import BellmarkError
from bellmark.kernels.index_checks import within
from bellmark.kernels.state import LearnerState
from bellmark.labels import Labels, Vectors
from bellmark.model.mdp import default_limit
from bellmark.model.simulator import Simulator
from bellmark.model.simulator_kernels import StateIndex, new_state_index, restart
from bellmark.model.spaces import Space
from bellmark.runs.run import Run
from bellmark.sources.source import MAX_KEYS, CompiledSource

SLOTS = 3
"""Where states are not listed, features are kept for only three: the last, the present and a new episode's first."""


@with_methods
class StateIndexer(NamedTuple):
    """Gives each state a row of a table."""

    state_index: StateIndex

    def index_of(self, learner: LearnerState, state: Indices, ended: bool) -> int:
        return self.state_index.number(state)


@with_methods
class FeatureEncoder(NamedTuple):
    """Writes each state's features into the next slot."""

    rules: Any  # an encoder
    slot: Indices  # one number
    seen: Indices  # the state in each slot

    def index_of(self, learner: LearnerState, state: Indices, ended: bool) -> int:
        slot = self.slot[0] = (self.slot[0] + 1) % SLOTS
        for part in range(unsigned(len(state))):
            no_unroll()
            self.seen[slot, part] = state[part]
        if not ended:
            self.rules.encode(state, learner.value_function, slot)
        return slot  # type: ignore[no-any-return]


@with_methods
class SimulatorStepper(NamedTuple):
    rules: Any
    state: Indices
    random: SplitMix64
    indexer: Any  # Counting or Encoding

    def reset(self, learner: LearnerState) -> int:
        restart(self.rules, self.state, self.random)
        row: int = self.indexer.index_of(learner, self.state, False)
        self.set_mask(learner, row)
        return row

    def step(self, learner: LearnerState, state: int, pair: int) -> tuple[int, float, bool]:
        reward, terminated = self.rules.step(self.state, learner.indexing.action(pair), self.random)
        row = self.indexer.index_of(learner, self.state, terminated)
        return row, float(reward), bool(terminated or not self.set_mask(learner, row))

    def set_mask(self, learner: LearnerState, row: int) -> bool:
        """List the available actions, and say whether there are any."""
        indexing: Any = learner.indexing
        available, count = indexing.available[row], 0
        for action in range(indexing.action_count):
            no_unroll()
            if self.rules.allows(self.state, action):
                count += 1
                available[0], available[count] = count, action
        return count > 0


def describe_simulator(simulator: Simulator) -> dict[str, Any] | None:
    """As for an environment; `Run.problem` takes the simulator out of it."""
    if simulator.recipe is None:
        return None
    settings = simulator.recipe | {"gamma": simulator.gamma, "listed": False}
    return {"id": simulator.gymnasium_id, "settings": settings, "simulated": True}


def check_simulator(run: Run, simulator: Simulator) -> None:
    """Refuse to go on from a run that stands somewhere else."""
    state = run.state_dict.get("world.state", np.empty(0))
    if run.environment != describe_simulator(simulator) or state.shape != (len(simulator.sizes),):
        raise BellmarkError("This run learned on another problem. Resume it on that, or start a new run.")
    if run.state_dict["counters"]["state"][0] >= 0:
        simulator.validate_states(state)


class SimulatorSource(CompiledSource):
    def __init__(self, simulator: Simulator, limit: int | None, randomness: np.random.Generator, indexer: Any) -> None:
        super().__init__(
            Space(Labels("state", ()), simulator.actions), simulator.gamma, limit or default_limit(simulator)
        )
        self.simulator, self.description = simulator, describe_simulator(simulator)
        state = np.zeros(len(simulator.sizes), np.int64)
        self.stepper = SimulatorStepper(simulator.compiled_rules, state, new_splitmix64(randomness), indexer)

    def restore(self, run: Run) -> None:
        assert self.simulator
        check_simulator(run, self.simulator)

    def enumerated(self, setting: str) -> Space:
        raise BellmarkError(f"{setting} cannot be a table on a simulator. List its states first, with to_mdp().")


class TabularSimulatorSource(SimulatorSource):
    """For a table, which gains a row for each new state."""

    longest_chunk = chunk = 20_000  # room is made for every step to bring a new state

    def __init__(self, simulator: Simulator, limit: int | None, randomness: np.random.Generator) -> None:
        nothing = np.empty((0, len(simulator.sizes)), np.int64)
        super().__init__(simulator, limit, randomness, StateIndexer(new_state_index(nothing, 0)))

    @property
    def _known(self) -> Indices:
        state_index: StateIndex = self.stepper.indexer.state_index
        return state_index.states[: state_index.used[0]]

    @property
    def space(self) -> Space:
        return Space(Labels("state", Vectors(self._known)), self._space.actions)

    def states_after(self, steps: int) -> int:
        return len(self._known) + 2 * steps + 2

    def indexing(self, states: int) -> tuple[Any, int]:
        if states * len(self._space.actions) > MAX_KEYS:
            raise BellmarkError(
                f"The table has {len(self._known):,} states, and cannot grow further. Use features (linear-q)."
            )
        self._count(self._known, states)
        return super().indexing(states)

    def restore(self, run: Run) -> None:
        super().restore(run)
        known = np.reshape(getattr(run.states.sequence, "rows", ()), (-1, len(self.stepper.state)))
        self._count(known, len(known))
        within(run.state_dict.get("world.indexer.state_index.used", -1) - len(self._known), 1)

    def _count(self, known: Indices, capacity: int) -> None:
        self.stepper = self.stepper._replace(indexer=StateIndexer(new_state_index(known, capacity)))


class FeatureSimulatorSource(SimulatorSource):
    """For compiled features."""

    def __init__(self, simulator: Simulator, limit: int | None, randomness: np.random.Generator, encoder: Any) -> None:
        seen = np.zeros((SLOTS, len(simulator.sizes)), np.int64)
        super().__init__(simulator, limit, randomness, FeatureEncoder(encoder, np.zeros(1, np.int64), seen))
        self._space = Space(Labels("state", Vectors(seen)), simulator.actions)
