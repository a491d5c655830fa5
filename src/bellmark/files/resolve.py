"""From a name, as a user types it, to a problem, a saved run or a policy."""

import ast
import os
import re
from typing import TYPE_CHECKING, Any

from bellmark._util.calls import has_version
from bellmark.errors import BellmarkError, suggestion
from bellmark.problem_names import NamedProblem, named_problem

if TYPE_CHECKING:
    from bellmark.runs.run import Run


def open_problem(
    name: str, settings: dict[str, Any], limit: int | None = None, *, needs_model: bool = False
) -> NamedProblem:
    """As `named_problem`, but the name may also be a file's."""
    from bellmark.worlds.registry import WORLDS

    if name in WORLDS or is_id(name):
        return named_problem(name, settings, limit, needs_model=needs_model)
    if not _exists(name) and not re.search(r"[./\\]", name):
        from gymnasium import registry

        ids = [key for key, spec in registry.items() if spec.name.casefold() == name.casefold()]
        remedy = f"Did you mean {ids[-1]!r}?" if ids else suggestion(name, WORLDS)
        raise BellmarkError(f"{name!r} is no file, built-in world or Gymnasium id with its version. {remedy}")
    from bellmark.files.model_files import read_model

    if "path" in settings:
        raise BellmarkError(f"{name} has no setting 'path'. Give the file's name as the problem.")
    return NamedProblem(read_model(name, **settings), name)


def open_run(path: str) -> Run:
    from bellmark.files.saving import load
    from bellmark.runs.run import Run

    if not path.lower().endswith(".npz") or not isinstance(run := load(path), Run):
        raise BellmarkError(f"{path} is not a saved run. Make one with: bellmark learn PROBLEM --out run.npz")
    return run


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


def literal(value: str) -> Any:
    """A number, true, false, a Python literal or else text. A number may be a fraction, such as 2/3."""
    if parts := re.fullmatch(r"([+-]?\d*\.?\d+) */ *(\d*\.?\d+)", value.strip()):
        return float(parts[1]) / float(parts[2]) if float(parts[2]) else value
    try:
        return ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    except ValueError, SyntaxError, TypeError:
        return value
