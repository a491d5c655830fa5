"""The arguments and options that commands share."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

from typer import BadParameter, Option

import bellmark as bm
from bellmark.errors import BellmarkError, whole_number
from bellmark.files.resolve import literal, open_problem
from bellmark.problem_names import NamedProblem


def count(text: str) -> Any:
    """An option that takes a whole number, which may be written 2e6 or 2,000,000."""

    def whole(given: str) -> int:
        digits = given.replace(",", "")
        try:
            return whole_number("N", int(digits) if digits.isdigit() else float(digits))
        except ValueError:
            raise BadParameter(f"{given!r} is not a whole number from 0.") from None

    return Option(metavar="N", parser=whole, help=text)


def number(text: str) -> Any:
    """An option that takes a number, which may be a fraction such as 2/3."""

    def real(given: str | float) -> float:
        above, slash, below = str(given).partition("/")
        try:
            return float(above) / float(below if slash else 1)
        except ValueError, ZeroDivisionError:
            raise BadParameter(f"{given!r} is not a number such as 0.25 or 1/4.") from None

    return Option(metavar="X", parser=real, help=text)


def chosen_seed(seed: int | None) -> int:
    """The user's seed, or else a fresh one that is short enough to print and type again."""
    return int.from_bytes(os.urandom(3)) if seed is None else seed


def assigned(flag: str, texts: list[str] | None, form: str, example: str) -> Iterator[tuple[str, str]]:
    """The name and the value in each NAME=VALUE that a flag was given."""
    for text in texts or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and (value or flag == "--set")):  # a setting may be empty text
            raise BellmarkError(f"{flag} is {text!r}. Give {form}, such as {flag} {example}.")
        yield name.replace("-", "_"), value


def column_titles(texts: list[str] | None) -> dict[str, str | None]:
    """What --columns says, as `columns=` takes it."""
    titles = assigned("--columns", texts, "NAME=TITLE", "reward=profit")
    return {name: None if title.casefold() == "none" else title for name, title in titles}


def final_states(texts: list[str] | None) -> str | list[str] | None:
    """What --final says, as `final=` takes it."""
    return texts[0] if texts and len(texts) == 1 else texts or None


def read_log(path: str, columns: list[str] | None, sheet: str | None) -> Any:
    """Here --columns may give several titles for one name."""
    from bellmark.files import log_files

    titles = {name: title and re.split(r"\s*,\s*", title) for name, title in column_titles(columns).items()}
    return log_files.read_log(path, columns=titles, sheet=sheet)


PROBLEM = "A table, map or .npz file, a built-in world's name, or a Gymnasium id."
POLICY = "A table of state, action and optionally probability; a saved run; or the word uniform."
GAMMA = "The discount, from 0 to 1."
START = "Where episodes begin."
SEED = "The same seed gives the same result."
_COLUMNS = "Tables: a column's own title, such as reward=profit, or none. May be repeated."
_SHEET = "Workbooks: the sheet. Default: the first with the columns."
_REWARD_ON = "Maps: an exit pays on acting in it (default) or on entry."
_FINAL = "Tables: a state that ends an episode, or all with no rows. May be repeated."
_SET = "Another setting of a world or an environment. May be repeated."

Tol = Annotated[float | None, number("The error bound to prove. Default 1e-6.")]
Sweeps = Annotated[int | None, count("Show V^0 to V^N, sweep by sweep, in place of the limit.")]
Horizon = Annotated[int | None, count("Count only N steps, at each of which the policy may differ.")]
Average = Annotated[bool, Option("--average", help="Go by the long-run average per step.")]
Seed = Annotated[int | None, count(f"{SEED} Default: a new one, which is printed.")]
ColumnTitles = Annotated[list[str] | None, Option(metavar="NAME=TITLE", help=_COLUMNS)]
SheetName = Annotated[str | None, Option(metavar="NAME", help=_SHEET)]
MaxEpisodeSteps = Annotated[int | None, count("Cut each episode short after N steps. Default: the problem's limit.")]


@dataclass(frozen=True)
class ProblemOptions:
    """The flags that shape a problem, and the ways to open one with them."""

    heading: ClassVar[str] = "Problem"

    gamma: Annotated[float | None, number(f"{GAMMA} Tables need it; drawn maps default to 0.9, ids to 0.99.")] = None
    start: Annotated[str | None, Option(metavar="STATE", help=f"{START} On a map: row,column.")] = None
    goal: Annotated[str | None, Option(metavar="ROW,COLUMN", help="Maps: add an exit. MovingAI maps need it.")] = None
    slip: Annotated[float | None, number("Maps: the chance of going sideways, split equally. Default 0.")] = None
    step_reward: Annotated[float | None, number("Maps: what each move pays. Default 0; -1 on MovingAI maps.")] = None
    reward_on: Annotated[str | None, Option(metavar="action|entry", help=_REWARD_ON)] = None
    final: Annotated[list[str] | None, Option(metavar="all|STATE", help=_FINAL)] = None
    columns: ColumnTitles = None
    sheet: SheetName = None
    assignments: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help=_SET)] = None

    @property
    def given(self) -> bool:
        return self != ProblemOptions()

    def open(self, name: str, limit: int | None = None, *, needs_model: bool = False) -> NamedProblem:
        return open_problem(name, self._settings, limit, needs_model=needs_model)

    def log(self, path: str) -> NamedProblem:
        """The steps of a log, to learn from."""
        from bellmark.data.transitions import read_transitions
        from bellmark.files.byte_input import about

        if replace(self, gamma=None, final=None, columns=None, sheet=None).given:
            raise BellmarkError("A log takes --gamma, --final, --columns and --sheet. Leave out the other settings.")
        frame = read_log(path, self.columns, self.sheet)
        with about(path):
            return NamedProblem(read_transitions(frame, final_states(self.final)), path, gamma=self.gamma)

    def of_run(self, run: bm.Run, path: str, limit: int | None) -> NamedProblem:
        """The problem that a saved run carries, which no flag may change."""
        if given := self._settings:
            raise BellmarkError(f"{path} carries its own problem. To change {next(iter(given))}, name the problem too.")
        if run.environment and run.environment.get("simulated"):
            return NamedProblem(run.problem(), "its saved simulator", run.environment)
        name = run.environment["id"] if run.environment else "its saved model"
        title = f"{name} (stepped)" if run.mdp is None else name
        return NamedProblem(run.problem(**{"max_episode_steps": limit} if limit else {}), title, run.environment)

    @property
    def _settings(self) -> dict[str, Any]:
        """Those of --set, and then the flags that were given."""
        flags = vars(self) | {"columns": column_titles(self.columns) or None, "final": final_states(self.final)}
        texts = assigned("--set", self.assignments, "NAME=VALUE", "heads=0.25")
        given = {name: flag for name, flag in flags.items() if flag is not None and name != "assignments"}
        return {name: literal(text) for name, text in texts} | given
