"""Learning rates and exploration that change as training goes on."""

import math
import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PlainSerializer, PlainValidator

from bellmark._util.settings import Settings
from bellmark.errors import BellmarkError, suggestion
from bellmark.kernels.compiled_schedule import BY_STEP, CONSTANT, EXPONENTIAL, HARMONIC, LINEAR, CompiledSchedule


class Schedule(Settings, kw_only=False):
    """From `start` towards `end`. Visits are to the state and action for a learning rate, else to the state."""

    name: ClassVar[str]
    shape: ClassVar[int]

    start: float = Field(ge=0, description="The first value.")
    end: float = Field(ge=0, description="The value that is approached.")
    scale: float = Field(gt=0, description="How many steps, episodes or visits the change takes.")
    by: Literal["step", "episode", "visit"] = Field(
        default="step", description="What is counted: 'step', 'episode' or 'visit'."
    )

    def __str__(self) -> str:
        numbers = (
            f"{number:g}" if float(f"{number:g}") == number else repr(number) for number in compiled_schedule(self)[2:]
        )
        return f"{self.name}({', '.join(numbers)}, {self.by})"


class LinearDecay(Schedule):
    """A schedule that goes in a line from `start` to `end` over `scale` steps, episodes or visits, as `by` says.

    Examples
    --------
    >>> bm.QLearning(epsilon=bm.LinearDecay(1, 0.1, 5000)) == bm.QLearning(epsilon="linear(1, 0.1, 5000)")
    True
    """

    name, shape = "linear", LINEAR


class HarmonicDecay(Schedule):
    """A schedule that has scale / (scale + n) of the way from `start` to `end` left after n steps, episodes or visits.

    With 1, 0, 1 by visit, a learning rate takes the plain mean.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, equation 2.7, gives the conditions that it meets.

    Examples
    --------
    >>> print(bm.HarmonicDecay(1, 0, 1, by="visit"))
    harmonic(1, 0, 1, visit)
    """

    name, shape = "harmonic", HARMONIC


class ExponentialDecay(Schedule):
    """A schedule from `start` that halves its distance from `end` every `scale` steps, episodes or visits.

    Examples
    --------
    >>> print(bm.ExponentialDecay(1, 0.05, 100, by="episode"))
    exponential(1, 0.05, 100, episode)
    """

    name, shape = "exponential", EXPONENTIAL


SCHEDULES: dict[str, Any] = {kind.name: kind for kind in (LinearDecay, HarmonicDecay, ExponentialDecay)}


def compiled_schedule(given: float | Schedule) -> CompiledSchedule:
    if not isinstance(given, Schedule):
        return CompiledSchedule(CONSTANT, BY_STEP, given, given, 1.0)
    by = ("step", "episode", "visit").index(given.by)
    return CompiledSchedule(given.shape, by, given.start, given.end, given.scale)


def read_schedule(name: str, value: Any, most: float) -> float | Schedule:
    """A number or a schedule, either of which may be text such as `linear(1, 0.1, 5000, step)`."""
    if isinstance(value, str) and (call := re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", value)):
        if call[1].lower() not in SCHEDULES:
            raise BellmarkError(f"{name}: there is no schedule {call[1]!r}. {suggestion(call[1], SCHEDULES)}")
        value = SCHEDULES[call[1].lower()](*(part.strip() for part in call[2].split(",")))
    try:
        schedule = value if isinstance(value, Schedule) else float(value)
    except TypeError, ValueError, OverflowError:
        schedule = math.nan
    _, _, start, end, _ = compiled_schedule(schedule)
    if isinstance(value, bool) or not (0 <= start <= most and 0 <= end <= most):
        shown = str(value) if isinstance(value, Schedule) else repr(value)
        raise BellmarkError(
            f"{name} is {shown:.60}. Give a number from 0 to {most:g}, or a schedule such as linear(1, 0.1, 5000)."
        )
    return schedule


_AS_TEXT = PlainSerializer(lambda schedule: str(schedule) if isinstance(schedule, Schedule) else schedule)
ProbabilitySchedule = Annotated[
    float | Schedule, PlainValidator(lambda value, info: read_schedule(info.field_name, value, 1)), _AS_TEXT
]
PositiveSchedule = Annotated[
    float | Schedule, PlainValidator(lambda value, info: read_schedule(info.field_name, value, 1e100)), _AS_TEXT
]
