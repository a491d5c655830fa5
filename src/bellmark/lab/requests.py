"""What the page may ask for. Nothing here names a file."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from bellmark._util.settings import Settings
from bellmark.errors import BellmarkError
from bellmark.lab.limits import MAX_COUNT, MAX_SIDE

Method = Literal["value-iteration", "policy-iteration", "optimum"]
Position = Annotated[int, Field(ge=0, le=MAX_COUNT)]


class WorldParams(Settings):
    """The settings of worlds that the page can turn. A world takes those that it knows."""

    layout: Literal["small", "small-dead-ends", "large", "large-dead-ends"] | None = Field(default=None, title="Board")
    gamma: float | None = Field(default=None, ge=0, le=1, title="Discount γ")
    slip: float | None = Field(default=None, ge=0, le=1, title="Slip")
    step_reward: float | None = Field(default=None, title="Step reward")
    pursuit: float | None = Field(default=None, ge=0, le=1, title="Pursuit")
    cats: int | None = Field(default=None, ge=0, le=32, title="Cats")
    heads: float | None = Field(default=None, ge=0, le=1, title="Chance of heads")
    size: int | None = Field(default=None, ge=3, le=MAX_SIDE, title="Size")
    loops: float | None = Field(default=None, ge=0, le=1, title="Loops")
    pits: float | None = Field(default=None, ge=0, le=1, title="Pits")
    seed: int | None = Field(default=None, ge=0, le=MAX_COUNT, title="Maze number")
    reward_on: Literal["action", "entry"] | None = Field(default=None, title="Exits pay on")


class WorldSetup(Settings):
    name: str = Field(default="lecture", max_length=100)
    """A built-in world, "map" for the text below, or "given" for the problem that the lab was started with."""
    map: str = ""
    """Beside a world that has a cliff or wind, this is what was painted over it."""
    dials: WorldParams = WorldParams()


class AgentSetup(Settings):
    name: str = Field(max_length=100)
    settings: dict[str, Any] = Field(default_factory=dict)


class LabRequest(Settings):
    tab: str = Field(min_length=8, max_length=64)
    world: WorldSetup = WorldSetup()
    focus: Position | None = None
    """A state that must be in view, where not all of them can be."""
    place: Position | None = None
    """The cell, in reading order, or the row of a table, to explain."""

    @classmethod
    def read(cls, body: bytes) -> Self:
        try:
            # Such large numbers would be floats in the page too. Half a character cannot be encoded, and is refused.
            parts = json.loads(body, parse_int=lambda digits: int(digits) if len(digits) < 17 else float(digits))
            json.dumps(parts, ensure_ascii=False).encode()
            return cls(**parts)
        except BellmarkError:
            raise
        except ValueError, TypeError, RecursionError:
            raise BellmarkError("The lab cannot read this request. Send one JSON object, as its page does.") from None


class PlanRequest(LabRequest):
    method: Method = "optimum"
    step: int = Field(default=0, ge=0, le=10_000)


class ComparisonRequest(LabRequest):
    agents: list[AgentSetup] = Field(min_length=1, max_length=2)
    seed: Position = 0
    run: Position = 0
    """Another number starts afresh."""


class BandsRequest(ComparisonRequest):
    steps: int = Field(default=0, ge=0)


class LearnRequest(ComparisonRequest):
    command: Literal["look", "steps", "episode", "burst"] = "look"
    steps: int = Field(default=1, ge=1, le=100_000)
    action: Position | None = None
    """Steers a single step."""
