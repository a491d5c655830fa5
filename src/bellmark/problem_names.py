"""From a built-in world's name or a Gymnasium id to its problem. Files are for `files/resolve.py`."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

from bellmark._util.calls import has_version
from bellmark.errors import BellmarkError


@dataclass(frozen=True)
class NamedProblem:
    """A model, a simulator, an environment or a log. `with` closes an environment afterwards."""

    problem: Any
    title: str
    """It says where the problem came from."""
    description: dict[str, Any] | None = None
    """For a Gymnasium id: how to make its environment again."""
    gamma: float | None = None
    """For an environment or a log, which has none of its own."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if hasattr(self.problem, "close"):
            self.problem.close()


def named_problem(
    name: str, settings: dict[str, Any], limit: int | None = None, *, needs_model: bool = False, described: bool = True
) -> NamedProblem:
    """An id gives its table if that imports, and else its environment, with `limit` in place of its time limit."""
    from bellmark.model.mdp import GYMNASIUM_GAMMA
    from bellmark.worlds.registry import world

    if not has_version(name):
        return NamedProblem(world(name, **settings), name)
    from bellmark.envs.import_table import from_gymnasium, make_environment, table_or_environment
    from bellmark.envs.inspection import describe

    settings = settings | ({"max_episode_steps": limit} if limit else {})
    gamma, start = settings.pop("gamma", GYMNASIUM_GAMMA), settings.pop("start", None)
    env = make_environment(name, **settings)
    if needs_model:
        with closing(env):
            return NamedProblem(from_gymnasium(env, gamma, start), f"{name} (Gymnasium's table, imported)")
    problem = table_or_environment(env, gamma, start)
    description = describe(env) if described else None
    if problem is not env:
        return NamedProblem(problem, f"{name} (Gymnasium's table, imported and compiled)", description)
    if start is not None:
        raise BellmarkError(f"{name} is stepped, and chooses its own start. Leave out --start.")
    return NamedProblem(env, f"{name} (stepped, as it has no usable table)", description, gamma)
