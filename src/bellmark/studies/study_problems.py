"""The problems of a study."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from bellmark._util.env_copies import copied
from bellmark.errors import BellmarkError, whole_number
from bellmark.model.mdp import MDP
from bellmark.problem_names import named_problem


class StudyProblem(NamedTuple):
    """A model, a simulator or an environment, with the discount and the time limit for all agents."""

    source: Any
    gamma: float | None = None
    max_episode_steps: int | None = None

    @property
    def mdp(self) -> MDP | None:
        return self.source if isinstance(self.source, MDP) else None

    @property
    def stepped(self) -> bool:
        return hasattr(self.source, "action_space")

    @contextmanager
    def fresh(self) -> Iterator[Any]:
        """The problem for one run. An environment has a state, so each run gets its own copy."""
        if self.stepped:
            with closing(copied(self.source)) as env:
                yield env
        else:
            yield self.source


def read_problems(given: Any, gamma: float | None, max_episode_steps: int | None) -> dict[str, StudyProblem]:
    """`given` is one problem, world's name or Gymnasium id, a list of them, or a mapping from names."""
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) and not isinstance(given, StudyProblem) else [given]
        names = [_name(source) for source in listed]
        given = {
            name if names.count(name) == 1 else f"{name} {position + 1}": source
            for position, (name, source) in enumerate(zip(names, listed, strict=True))
        }
    if not given:
        raise BellmarkError("There is no problem to learn. Give one, such as bm.world('cliff').")
    return {str(name): _problem(source, gamma, max_episode_steps) for name, source in given.items()}


def _name(source: Any) -> str:
    return source if isinstance(source, str) else getattr(getattr(source, "spec", None), "id", "problem")


def _problem(source: Any, gamma: float | None, limit: int | None) -> StudyProblem:
    if isinstance(source, StudyProblem):
        gamma, limit = source.gamma if gamma is None else gamma, source.max_episode_steps if limit is None else limit
        source = source.source
    limit = None if limit is None else whole_number("max_episode_steps", limit, least=1)
    if isinstance(source, str):
        # To be described, an environment caches its spec, and that would change the fingerprint of stored studies.
        named = named_problem(source, {}, limit, described=False)
        source, gamma = named.problem, named.gamma if gamma is None else gamma
    problem = StudyProblem(source, gamma, limit)
    if problem.stepped:
        with problem.fresh():  # one that cannot be copied is refused before any run
            return problem
    if not hasattr(source, "gamma"):
        raise BellmarkError(f"The problem is {source!r:.60}. Give an MDP, a world's name or a Gymnasium environment.")
    # The discount is changed here, once, so that all runs share one exact solution.
    source = source if gamma in (None, source.gamma) else source.replace(gamma=gamma)
    return StudyProblem(source, source.discount if isinstance(source, MDP) else source.gamma, limit)
