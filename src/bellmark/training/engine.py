"""What `Learner` asks of the engine that runs an agent. An agent names its engine in `engine_path`."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

from bellmark.data.transitions import Transition
from bellmark.runs.run import Run
from bellmark.runs.update import Update


class RunOptions(NamedTuple):
    """None stands for the problem's own, or for what suits it."""

    seed: int
    gamma: float | None
    max_episode_steps: int | None
    score_every: int | None


class Engine(Protocol):
    run_class: ClassVar[type[Run]]
    """What `result` returns, and what a saved run is opened as."""

    def __init__(self, problem: Any, agent: Any, options: RunOptions) -> None: ...

    @property
    def counters(self) -> Any:
        """One record of `kernels.state.COUNTERS`."""

    def advance(self, steps: int, episodes: int) -> None:
        """Go some way towards those totals, and return within a fraction of a second."""

    def step(self, action: Any) -> Update: ...
    def state(self) -> Any: ...
    def recent_return(self) -> float | None: ...
    def snapshot(self) -> Run:
        """As `result`, but it may leave out what only resuming needs."""

    def result(self) -> Run: ...
    def restore(self, run: Run) -> None: ...


@runtime_checkable
class TransitionEngine(Protocol):
    """What an engine may offer besides, where it can list the states."""

    is_enumerated: bool

    def observe(self, transition: Transition, next_action: Any) -> Update: ...
    def replay(self, given: Any, final: Any, columns: Any) -> Iterator[None]:
        """Learn from a log, a part at each turn."""

    def start_recording(self) -> None: ...
    def early_stopping(self, episodes: int) -> Callable[[], bool]:
        """A test, for after each episode, of whether the greedy policy has stood for that many."""
