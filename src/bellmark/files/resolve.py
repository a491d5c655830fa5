"""From a name and its settings, as a user types them, to a model, an environment, a run or a policy."""

from __future__ import annotations

import ast
import os
import re
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from bellmark._util.calls import has_version
from bellmark.errors import BellmarkError, suggestion

if TYPE_CHECKING:
    from bellmark.model.mdp import MDP
    from bellmark.runs.run import Run


@dataclass(frozen=True)
class OpenedProblem:
    """A model or an environment. `with` closes an environment afterwards."""

    problem: Any
    title: str
    description: dict[str, Any] | None = None
    """For a Gymnasium id: how to make its environment again."""
    gamma: float | None = None
    """For an environment, which has none of its own."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if hasattr(self.problem, "close"):
            self.problem.close()


def open_problem(problem: str, assignments: list[str] | None, /, **flags: Any) -> tuple[Any, str]:
    """The model or simulator, and a title that says where it came from. A flag of None was not given."""
    from bellmark.worlds.registry import WORLDS, world

    settings = _settings(assignments, flags)
    if problem in WORLDS:
        return world(problem, **settings), problem
    if is_id(problem):
        return _imported(problem, settings), f"{problem} (Gymnasium's table, imported)"
    if not _exists(problem) and not re.search(r"[./\\]", problem):
        from gymnasium import registry

        ids = [name for name, spec in registry.items() if spec.name.casefold() == problem.casefold()]
        remedy = f"Did you mean {ids[-1]!r}?" if ids else suggestion(problem, WORLDS)
        raise BellmarkError(f"{problem!r} is no file, built-in world or Gymnasium id with its version. {remedy}")
    from bellmark.files.model_files import read_model

    if "path" in settings:
        raise BellmarkError(f"{problem} has no setting 'path'. Give the file's name as the problem.")
    return read_model(problem, **settings), problem


def open_any(problem: str, assignments: list[str] | None, limit: int | None = None, /, **flags: Any) -> OpenedProblem:
    """As `open_problem`, but an id with no usable table gives its environment, with `limit` in place of its own."""
    if not is_id(problem):
        return OpenedProblem(*open_problem(problem, assignments, **flags))
    from bellmark.envs.import_table import make_environment, table_or_environment
    from bellmark.envs.inspection import describe
    from bellmark.model.mdp import GYMNASIUM_GAMMA

    settings = _settings(assignments, flags | {"max_episode_steps": limit or None})
    gamma, start = settings.pop("gamma", GYMNASIUM_GAMMA), settings.pop("start", None)
    env = make_environment(problem, **settings)
    if (mdp := table_or_environment(env, gamma, start)) is not env:
        return OpenedProblem(mdp, f"{problem} (Gymnasium's table, imported and compiled)", describe(env))
    if start is not None:
        raise BellmarkError(f"{problem} is stepped, and chooses its own start. Leave out --start.")
    return OpenedProblem(env, f"{problem} (stepped, as it has no usable table)", describe(env), gamma)


def open_run(path: str) -> Run:
    from bellmark.files.saving import load
    from bellmark.runs.run import Run

    if not path.lower().endswith(".npz") or not isinstance(run := load(path), Run):
        raise BellmarkError(f"{path} is not a saved run. Make one with: bellmark learn PROBLEM --out run.npz")
    return run


def own_problem(
    run: Run, path: str, assignments: list[str] | None, limit: int | None, /, **flags: Any
) -> OpenedProblem:
    """The problem that a saved run carries."""
    if given := _settings(assignments, flags):
        raise BellmarkError(f"{path} carries its own problem. To change {next(iter(given))}, name the problem too.")
    if run.environment and run.environment.get("simulated"):
        return OpenedProblem(run.problem(), "its saved simulator", run.environment)
    name = run.environment["id"] if run.environment else "its saved model"
    title = f"{name} (stepped)" if run.mdp is None else name
    return OpenedProblem(run.problem(**{"max_episode_steps": limit} if limit else {}), title, run.environment)


def open_policy(source: str) -> Any:
    """The word uniform, a saved run or a table."""
    if source == "uniform":
        return source
    if source.lower().endswith(".npz"):
        return open_run(source)
    if not _exists(source) and "." not in source:
        raise BellmarkError(f"There is no policy {source!r}. Give the word uniform, a saved run or a table.")
    from bellmark.files.policy_files import read_policy

    return read_policy(source)


def _exists(name: str) -> bool:
    return os.path.exists(name)  # noqa: PTH110 - Path.exists raises on a name that is too long


def is_id(problem: str) -> bool:
    return has_version(problem) and not _exists(problem)


def _settings(assignments: list[str] | None, flags: dict[str, Any]) -> dict[str, Any]:
    return dict(map(_assignment, assignments or [])) | {name: flag for name, flag in flags.items() if flag is not None}


def _imported(name: str, settings: dict[str, Any]) -> MDP:
    from bellmark.envs.import_table import from_gymnasium, make_environment
    from bellmark.model.mdp import GYMNASIUM_GAMMA

    gamma, start = settings.pop("gamma", GYMNASIUM_GAMMA), settings.pop("start", None)
    with closing(make_environment(name, **settings)) as env:
        return from_gymnasium(env, gamma, start)


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise BellmarkError(f"--set is {text!r}. Give NAME=VALUE, such as --set heads=0.25.")
    return name.replace("-", "_"), literal(value)


def literal(value: str) -> Any:
    """A number, true, false, a Python literal or else text. A number may be a fraction, such as 2/3."""
    if parts := re.fullmatch(r"([+-]?\d*\.?\d+) */ *(\d*\.?\d+)", value.strip()):
        return float(parts[1]) / float(parts[2]) if float(parts[2]) else value
    try:
        return ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    except (ValueError, SyntaxError, TypeError):
        return value
