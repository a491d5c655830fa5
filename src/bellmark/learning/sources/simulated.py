"""Experience from a simulator, stepped in compiled code."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.learning.engines.restoring import within
from bellmark.learning.kernels.mind import Mind
from bellmark.learning.results.runs import Run
from bellmark.learning.sources.base import MAX_KEYS, CompiledSource
from bellmark.learning.sources.spaces import Space
from bellmark.model.arrays import Indices
from bellmark.model.compiled import unsigned
from bellmark.model.errors import BellmarkError
from bellmark.model.hints import short_loop
from bellmark.model.labels import Labels, Vectors
from bellmark.model.mdp import default_limit
from bellmark.model.methods import with_methods
from bellmark.model.randomness import Stream, new_stream
from bellmark.model.simulator import Simulator
from bellmark.model.stepping import Census, new_census, restart

SLOTS = 3
"""Without a table, the mind has this many states, used in turn: the last, the present and a new episode's first."""


@with_methods
class Counting(NamedTuple):
    """Gives each state a row of a table."""

    census: Census

    def perceive(self, mind: Mind, state: Indices, ended: bool) -> int:
        return self.census.number(state)


@with_methods
class Encoding(NamedTuple):
    """Writes each state's features into the next slot."""

    rules: Any  # an encoder
    slot: Indices  # one number
    seen: Indices  # the state in each slot

    def perceive(self, mind: Mind, state: Indices, ended: bool) -> int:
        slot = self.slot[0] = (self.slot[0] + 1) % SLOTS
        for part in range(unsigned(len(state))):
            short_loop()
            self.seen[slot, part] = state[part]
        if not ended:
            self.rules.encode(state, mind.store, slot)
        return slot  # type: ignore[no-any-return]


@with_methods
class SimulatedWorld(NamedTuple):
    rules: Any
    state: Indices
    random: Stream
    eyes: Any  # Counting or Encoding

    def begin(self, mind: Mind) -> int:
        restart(self.rules, self.state, self.random)
        row: int = self.eyes.perceive(mind, self.state, False)
        self.offer(mind, row)
        return row

    def respond(self, mind: Mind, state: int, key: int) -> tuple[int, float, bool]:
        reward, terminated = self.rules.step(self.state, mind.layout.action(key), self.random)
        row = self.eyes.perceive(mind, self.state, terminated)
        return row, float(reward), bool(terminated or not self.offer(mind, row))

    def offer(self, mind: Mind, row: int) -> bool:
        """List the available actions, and say whether there are any."""
        available, count = mind.layout.available[row], 0
        for action in range(mind.layout.action_count):
            short_loop()
            if self.rules.allows(self.state, action):
                count += 1
                available[0], available[count] = count, action
        return count > 0


def describe(simulator: Simulator) -> dict[str, Any] | None:
    """As for an environment; `Run.problem` takes the simulator out of it."""
    if simulator.recipe is None:
        return None
    settings = simulator.recipe | {"gamma": simulator.gamma, "listed": False}
    return {"id": "bellmark/CatAndMouse-v0", "settings": settings, "simulated": True}


def check_simulator(run: Run, simulator: Simulator) -> None:
    """Refuse to go on from a run that stands somewhere else."""
    state = run.memory.get("world.state", np.empty(0))
    if run.environment != describe(simulator) or state.shape != (len(simulator.sizes),):
        raise BellmarkError("This run learned on another problem. Resume it on that, or start a new run.")
    if run.memory["clock"]["state"][0] >= 0:
        simulator.checked(state)


class SimulatorSource(CompiledSource):
    def __init__(self, simulator: Simulator, limit: int | None, randomness: np.random.Generator, eyes: Any) -> None:
        super().__init__(
            Space(Labels("state", ()), simulator.actions), simulator.gamma, limit or default_limit(simulator)
        )
        self.simulator, self.description = simulator, describe(simulator)
        state = np.zeros(len(simulator.sizes), np.int64)
        self.world = SimulatedWorld(simulator.compiled_rules, state, new_stream(randomness), eyes)

    def adopt(self, run: Run) -> None:
        assert self.simulator
        check_simulator(run, self.simulator)

    def listed(self, setting: str) -> Space:
        raise BellmarkError(f"{setting} cannot be a table on a simulator. List its states first, with to_mdp().")


class CountedSource(SimulatorSource):
    """For a table, which gains a row for each new state."""

    longest_chunk = chunk = 20_000  # room is made for every step to bring a new state

    def __init__(self, simulator: Simulator, limit: int | None, randomness: np.random.Generator) -> None:
        nothing = np.empty((0, len(simulator.sizes)), np.int64)
        super().__init__(simulator, limit, randomness, Counting(new_census(nothing, 0)))

    @property
    def _known(self) -> Indices:
        census: Census = self.world.eyes.census
        return census.states[: census.used[0]]

    @property
    def space(self) -> Space:
        return Space(Labels("state", Vectors(self._known)), self._space.actions)

    def states_after(self, steps: int) -> int:
        return len(self._known) + 2 * steps + 2

    def layout(self, states: int) -> tuple[Any, int]:
        if states * len(self._space.actions) > MAX_KEYS:
            raise BellmarkError(
                f"The table has {len(self._known):,} states, and cannot grow further. Use features (linear-q)."
            )
        self._count(self._known, states)
        return super().layout(states)

    def adopt(self, run: Run) -> None:
        super().adopt(run)
        known = np.reshape(getattr(run.states.sequence, "rows", ()), (-1, len(self.world.state)))
        self._count(known, len(known))
        within(run.memory.get("world.eyes.census.used", -1) - len(self._known), 1)

    def _count(self, known: Indices, room: int) -> None:
        self.world = self.world._replace(eyes=Counting(new_census(known, room)))


class EncodedSource(SimulatorSource):
    """For compiled features."""

    def __init__(self, simulator: Simulator, limit: int | None, randomness: np.random.Generator, encoder: Any) -> None:
        seen = np.zeros((SLOTS, len(simulator.sizes)), np.int64)
        super().__init__(simulator, limit, randomness, Encoding(encoder, np.zeros(1, np.int64), seen))
        self._space = Space(Labels("state", Vectors(seen)), simulator.actions)
