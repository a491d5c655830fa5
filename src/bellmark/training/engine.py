"""What `Learner` asks of the engine that runs an agent."""

from typing import Any, Protocol

from bellmark.runs.run import Run
from bellmark.runs.update import Update


class Engine(Protocol):
    """What a kind of agent provides for `Learner` to drive."""

    @property
    def counters(self) -> Any:
        """A record of `mind.CLOCK`."""

    def recent_return(self) -> float | None: ...
    def state(self) -> Any: ...
    def step(self, action: Any) -> Update: ...
    def advance(self, steps: int, episodes: int) -> None:
        """Go some way towards those totals, and return within a fraction of a second."""

    def start_recording(self) -> None: ...
    def restore(self, run: Run) -> None: ...
    def result(self) -> Run: ...
