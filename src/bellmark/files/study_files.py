"""Study files: TOML in, the keywords of `bm.compare` out."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bellmark.agents.registry import agent_class
from bellmark.errors import BellmarkError, suggestion
from bellmark.files.byte_input import FilePath, about, as_path, read_bytes
from bellmark.files.resolve import is_id, open_policy, open_problem
from bellmark.studies.study_problems import StudyProblem
from bellmark.worlds.registry import WORLDS

VERSION = 1
MAX_BYTES = 2**20
_PASSED_ON = ("title", "steps", "seeds", "points", "near", "gamma", "max_episode_steps", "grid")
_KEYS = ("version", "problems", "agents", "seed", *_PASSED_ON)


def read_study(path: FilePath) -> dict[str, Any]:
    """Read a study file, for `bm.compare(**bm.read_study(path))`.

    Parameters
    ----------
    path : str or Path
        A TOML file that lists `problems` and `agents`, and may give settings such as `steps`, `seeds` and `seed`.
        Files that it names are looked for beside it.

    Returns
    -------
    dict
        The keywords of `compare`.

    Examples
    --------
    >>> with open("study.toml", "w") as file:
    ...     print('problems = ["cliff"]', file=file)
    ...     print('agents = ["q-learning", "sarsa"]', file=file)
    >>> study = bm.read_study("study.toml")
    >>> list(study["agents"])
    ['q-learning', 'sarsa']
    """
    with about(path) as file:
        if len(data := read_bytes(file)) > MAX_BYTES:
            raise BellmarkError(f"A study file holds at most {MAX_BYTES:,} bytes. Give larger settings in Python.")
        try:
            given = tomllib.loads(data.decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise BellmarkError(f"This is not TOML in UTF-8: {error!s:.200}. Mend it.") from None
        if given.get("version", VERSION) != VERSION:
            raise BellmarkError(f"Its version is {given['version']!r:.20}; the one known here is {VERSION}.")
        if unknown := [key for key in given if key not in _KEYS]:
            raise BellmarkError(f"A study has no setting {unknown[0]!r}. {suggestion(unknown[0], _KEYS)}")
        if huge := [key for key, value in given.items() if isinstance(value, int) and value >= 2**63 and key != "seed"]:
            raise BellmarkError(f"{huge[0]} is beyond the 64 bits of a TOML integer. Give a smaller number.")
        if not isinstance(given.get("grid", {}), dict):
            raise BellmarkError("grid must be a table. Write [grid], and under it such as learning_rate = [0.1, 0.5].")
        shared = {key: given[key] for key in ("gamma", "max_episode_steps") if key in given}
        listed = _listed(given, "problem")
        problems = {name: _problem(kind, shared | settings, file.parent) for name, kind, settings in listed}
        agents = {name: _agent(name, kind, settings, file.parent) for name, kind, settings in _listed(given, "agent")}
    passed = {key: given[key] for key in _PASSED_ON if key in given and key not in shared}
    return {"problems": problems, "agents": agents, "rng": given.get("seed")} | passed


def _listed(given: Mapping[str, Any], noun: str) -> Iterable[tuple[str, str, dict[str, Any]]]:
    """The name, kind and settings of each. They are a list of names, or tables whose name is the default kind."""
    listed = given.get(f"{noun}s")
    listed = [listed] if isinstance(listed, str) else listed
    if isinstance(listed, list) and all(isinstance(name, str) for name in listed):
        listed = {name: {} for name in listed}
    if not (listed and isinstance(listed, dict) and all(isinstance(table, dict) for table in listed.values())):
        raise BellmarkError(
            f'List the {noun}s by name, as {noun}s = ["a", "b"], or give a table [{noun}s.NAME] for each.'
        )
    for name, table in listed.items():
        yield name, str(table.get(noun, name)), {key: value for key, value in table.items() if key != noun}


def _problem(name: str, settings: dict[str, Any], beside: Path) -> StudyProblem:
    if is_id(name) and ":" in name:
        raise BellmarkError(f"The id {name!r} would import a module, which a file may not ask for. Give it in Python.")
    if name not in WORLDS and not is_id(name) and ("." in name or "/" in name):
        name = str(beside / as_path(name))
    limit = settings.pop("max_episode_steps", None)
    opened = open_problem(name, settings, limit)
    return StudyProblem(opened.problem, opened.gamma, limit)


def _agent(name: str, kind: str, settings: dict[str, Any], beside: Path) -> tuple[Any, Any]:
    grid = settings.pop("grid", None)
    try:
        for key, value in settings.items():
            if key.endswith("policy") and isinstance(value, str) and value != "uniform":
                settings[key] = open_policy(str(beside / value))
        return agent_class(kind)(**settings), grid
    except BellmarkError as error:
        raise BellmarkError(f"In the agent {name!r}: {error}") from None
