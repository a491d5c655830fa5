"""From the setting `features` and a problem to a basis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmark._util.arrays import Floats
from bellmark.errors import BellmarkError
from bellmark.features.basis import Basis, numbers_of
from bellmark.features.custom import CustomBasis
from bellmark.features.named import NamedBasis
from bellmark.features.spec import GIVEN, NAMED, ONE_HOT, TileCoding
from bellmark.features.tile_coding import TileBasis
from bellmark.labels import Labels
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.model.spaces import Space


def inner_problem(problem: Any) -> Any:
    """The model or simulator inside one of our environments; anything else as it is."""
    inner = getattr(getattr(problem, "unwrapped", None), "problem", None)
    return inner if isinstance(inner, MDP | Simulator) else problem


def simulator_of(problem: Any) -> Simulator | None:
    inner = inner_problem(problem)
    return inner.simulator if isinstance(inner, MDP) else inner if isinstance(inner, Simulator) else None


def suitable(problem: Any) -> Any:
    """The problem's own features, if it has any; else tiles where there are very many states; else one-hot."""
    if (simulator := simulator_of(problem)) and simulator.feature_names:
        return NAMED
    is_box = hasattr(getattr(problem, "observation_space", None), "is_bounded")
    return TileCoding() if is_box or isinstance(problem, Simulator) else ONE_HOT


def basis_for(features: Any, problem: Any, actions: Labels, names: Sequence[str] = ()) -> Basis:
    """`names` are those that an earlier run found for the user's features."""
    if features == GIVEN:
        raise BellmarkError(
            "This run's features are your own function, which no file holds. "
            "Give it back with: bm.resume(run, problem, steps=0, agent=agent)."
        )
    if callable(features):
        return CustomBasis(features, actions, names)
    if isinstance(features, TileCoding):
        given = None if None in (features.low, features.high) else np.zeros(len(features.low or ()))
        return TileBasis(features, actions, *(_bounds(problem) if given is None else (given, given)))
    simulator = simulator_of(problem)
    if simulator is None or not simulator.feature_names:
        raise BellmarkError(
            f"This problem has no named features{'' if features == NAMED else f', such as {features[-1]!r:.60}'}. "
            "Give a board of cat and mouse, or use one-hot, tiles or a function."
        )
    return NamedBasis(simulator.feature_names if features == NAMED else features, simulator)


def _bounds(problem: Any) -> tuple[Floats, Floats]:
    if isinstance(problem, Simulator):
        return np.zeros(len(problem.sizes)), np.array(problem.sizes) - 1.0
    if isinstance(problem, MDP | Space):
        numbers = numbers_of(problem.states.sequence)
        return numbers.min(axis=0), numbers.max(axis=0)
    from bellmark.envs.gym_spaces import bounds

    if (ends := bounds(space := problem.observation_space)) is None:
        raise BellmarkError(f"Tile coding needs a Box of numbers, not {space!s:.80}. Give features of your own.")
    return np.ravel(ends[0]).astype(np.float64), np.ravel(ends[1]).astype(np.float64)
