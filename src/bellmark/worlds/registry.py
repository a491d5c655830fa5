"""The built-in worlds by name."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, overload

from bellmark._util.calls import signature_of
from bellmark.errors import BellmarkError, suggestion
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.worlds import examples
from bellmark.worlds.car_rental import car_rental
from bellmark.worlds.cat_and_mouse.boards import cat_and_mouse
from bellmark.worlds.mazes import maze

# The worlds that are an MDP whatever their settings.
GridName = Literal["lecture", "four-by-three", "cliff", "windy", "maze"]
ExampleName = Literal["six-rooms", "two-by-three", "random-walk", "gambler", "maximization-bias", "car-rental"]


class World(NamedTuple):
    build: Callable[..., MDP | Simulator]
    description: str

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords of `build`, with their defaults."""
        return {name: parameter.default for name, parameter in signature_of(self.build).parameters.items()}


WORLDS = {
    "lecture": World(examples.lecture, "A slippery 4×4 grid with one exit of +100 and three of -100"),
    "six-rooms": World(examples.six_rooms, "Six rooms with certain moves; entering s5 pays 10"),
    "two-by-three": World(examples.two_by_three, "Rooms A to F with certain moves; entering C pays 100"),
    "four-by-three": World(examples.four_by_three, "Russell and Norvig's slippery grid with exits of +1 and -1"),
    "cliff": World(examples.cliff, "The shortest path runs along a cliff, and a fall costs 100"),
    "windy": World(examples.windy, "A race across a grid in a wind that pushes north"),
    "random-walk": World(examples.random_walk, "A coin decides each step, and the right end pays 1"),
    "gambler": World(examples.gambler, "Stake money on an unfair coin to reach a target"),
    "maximization-bias": World(examples.maximization_bias, "Noisy losing bets that look good to Q-learning"),
    "car-rental": World(car_rental, "Move cars overnight between two rental sites"),
    "maze": World(maze, "A maze of any size from a seed, with loops, pits and slip if you like"),
    "cat-and-mouse": World(cat_and_mouse, "A mouse collects cheese while a cat hunts it"),
    "cat-and-mouse-large": World(partial(cat_and_mouse, layout="large"), "The same on a board too large to solve"),
}


@overload
def world(name: GridName | ExampleName, /, **settings: Any) -> MDP: ...
@overload
def world(name: str, /, *, listed: Literal[False], **settings: Any) -> Simulator: ...
@overload
def world(name: str, /, **settings: Any) -> MDP | Simulator: ...
def world(name: str, /, **settings: Any) -> MDP | Simulator:
    """Build one of the built-in problems.

    Parameters
    ----------
    name : str
        One of lecture, six-rooms, two-by-three, four-by-three, cliff, windy, random-walk, gambler, maximization-bias,
        car-rental, maze, cat-and-mouse and cat-and-mouse-large. The command `bellmark worlds` describes them.
    **settings
        The world's own settings, such as `gamma`, `start` or `slip`. A setting of None keeps its default.

    Returns
    -------
    MDP or Simulator
        It is a Simulator only for cat and mouse, on a board that is too large to list or with `listed=False`.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, examples 4.2 (car-rental), 4.3 (gambler), 6.2 (random-walk),
    6.5 (windy), 6.6 (cliff) and 6.7 (maximization-bias).

    Examples
    --------
    >>> bm.solve(bm.world("cliff")).start_value
    -13.0
    >>> bm.world("gambler", target=10, heads=0.25)
    MDP(11 states, 5 actions, 50 outcomes, gamma=1.0)
    """
    if not isinstance(name, str) or name not in WORLDS:
        raise BellmarkError(f"There is no world {name!r}. {suggestion(name, WORLDS)}")
    known = WORLDS[name].settings
    for setting in settings:
        if setting not in known:
            raise BellmarkError(f"The world {name!r} has no setting {setting!r}. {suggestion(setting, known)}")
    return WORLDS[name].build(**{setting: value for setting, value in settings.items() if value is not None})
