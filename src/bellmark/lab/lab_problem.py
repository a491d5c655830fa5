"""From the page's choice of a world to a problem, its optimum and its layout."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from bellmark.errors import BellmarkError
from bellmark.lab.jobs import check_cancelled
from bellmark.lab.limits import MAX_OUTCOMES, MAX_Q_VALUES, MAX_SIDE
from bellmark.lab.page_layout import ChaseLayout, GridLayout, PageLayout, TableLayout
from bellmark.lab.requests import WorldParams, WorldSetup
from bellmark.model.mdp import MDP
from bellmark.planning.results import Solution
from bellmark.planning.solve import solve
from bellmark.views.board_layout import board_layout
from bellmark.worlds.cat_and_mouse.rules import CatAndMouse
from bellmark.worlds.grid import grid
from bellmark.worlds.map_parser import is_chase, read_drawing
from bellmark.worlds.maps import map_problem
from bellmark.worlds.registry import WORLDS, world

FIRST_GAMMA = 0.9
"""Where the slider starts for a table, which has no discount of its own."""
_GRID_PARAMS, _CHASE_PARAMS = ("gamma", "slip", "step_reward", "reward_on"), ("gamma", "step_reward", "pursuit", "cats")


class StartupProblem(NamedTuple):
    """The problem that the lab was started with."""

    source: MDP | CatAndMouse
    title: str
    changed: bool = False
    """Whether settings came with it."""

    @property
    def built_in(self) -> bool:
        return self.title in WORLDS and not self.changed


class LabProblem:
    """The problem that a tab is looking at. `mdp` is None for a game that is too large to list."""

    def __init__(self, setup: WorldSetup, startup: StartupProblem | None) -> None:
        self.setup, self.token = setup, uuid4().hex
        self.source, settings = _built(setup, startup)
        if setup.map and setup.name != "map":
            self.source = _painted(self.source, setup.map)
        self.mdp = self.source if isinstance(self.source, MDP) else None
        game = self.source.simulator if isinstance(self.source, MDP) else self.source
        self._game = game if isinstance(game, CatAndMouse) else None
        self._check_size()
        self.layout = self._layout()
        self.rules = self._rules()
        """The settings that a map of it would need."""
        self.params = {name: (settings | self.rules)[name] for name in WorldParams.model_fields if name in settings}

    @cached_property
    def optimum(self) -> Solution | None:
        return solve(self.mdp, progress=check_cancelled) if self.mdp else None

    def focus(self, position: int | None = None) -> Any:
        """The label of the state at that position, or else of the start."""
        if not isinstance(problem := self.source, MDP):
            return tuple(problem.rules.opening.tolist())
        known = position is not None and position < len(problem.states)
        return problem.states[position if known else int(np.argmax(problem.start_probabilities))]

    def describe(self, focus: Any) -> dict[str, Any]:
        """What every answer about this problem holds. Colours span the optimum, so they stay put as values move."""
        values = self.optimum.values if self.optimum else np.empty(0)
        return self.layout.facts(focus, self.source) | {
            "costs": bool(self.mdp and self.mdp.costs),
            "dials": self.params,
            "rules": self.rules,
            "notes": self.mdp.notes if self.mdp else [],
            "scale": (np.abs(values[np.isfinite(values)]).max(initial=0.0) or 1.0) if self.optimum else None,
        }

    def _check_size(self) -> None:
        drawn = self._game or (self.mdp and self.mdp.board)
        if drawn and max(shape := drawn.walls.shape) > MAX_SIDE:
            fault = f"The map is {shape[0]}×{shape[1]}, and the lab draws up to {MAX_SIDE}×{MAX_SIDE}."
            raise BellmarkError(f"{fault} Make it smaller, or use the command line.")
        if self.mdp and (size := len(self.mdp.dynamics.successor)) > MAX_OUTCOMES:
            raise BellmarkError(f"The model has {size:,} outcomes; the lab takes {MAX_OUTCOMES:,}. Use bellmark solve.")
        if self.mdp and (size := len(self.mdp.states) * len(self.mdp.actions)) > MAX_Q_VALUES:
            fault = f"The model's states × actions are {size:,}; the lab takes {MAX_Q_VALUES:,}."
            raise BellmarkError(f"{fault} Use bellmark solve.")

    def _layout(self) -> PageLayout:
        if self._game:
            return ChaseLayout(self._game, self.mdp)
        assert self.mdp
        cells = board_layout(self.mdp)
        if cells is None or max(cells.board.walls.shape) > MAX_SIDE:
            return TableLayout(self.mdp)
        return GridLayout(cells, self.focus(), painted=bool(self.setup.map))

    def _rules(self) -> dict[str, Any]:
        rules: dict[str, Any] = {"gamma": self.source.gamma}
        if self._game and self._game.recipe:
            return {name: (self._game.recipe | rules)[name] for name in _CHASE_PARAMS}
        if self.mdp and self.mdp.board:
            rules |= zip(("slip", "step_reward"), self.mdp.board.moves.tolist(), strict=False)
            rules["reward_on"] = "entry" if self.mdp.terminal.any() else "action"
        return rules


def _built(setup: WorldSetup, startup: StartupProblem | None) -> tuple[MDP | CatAndMouse, dict[str, Any]]:
    """The problem, and the settings that it takes."""
    params = setup.dials.model_dump(exclude_none=True)
    if setup.name == "map":
        # A map of one kind may be opened with the parameters of the other.
        known = _CHASE_PARAMS if is_chase(setup.map) else _GRID_PARAMS
        settings = {name: params.get(name) for name in known}
        return map_problem(setup.map, **settings), settings  # type: ignore[return-value]
    if setup.name != "given":
        return world(setup.name, **params), WORLDS[setup.name].settings | params
    if startup is None or startup.built_in:
        raise BellmarkError("This link is for a lab that was started on a file. Run bellmark lab FILE.")
    gamma = params.get("gamma", FIRST_GAMMA if startup.source.gamma is None else startup.source.gamma)
    return startup.source.replace(gamma=gamma), {"gamma": gamma}


def _painted(problem: MDP | CatAndMouse, text: str) -> MDP:
    """A map has no sign for a cliff or for wind, so they stay where the world has them. Floor bridges a cliff."""
    if not isinstance(problem, MDP) or (old := problem.board) is None or not (old.cliff.size or old.wind.size):
        raise BellmarkError("Only a world with a cliff or wind is painted over. Choose “Your map” for any other map.")
    board, start, _ = read_drawing(text)

    def fitted(terrain: Any, shape: tuple[int, ...]) -> Any:
        return np.pad(terrain, [(0, side) for side in shape])[tuple(map(slice, shape))]

    if old.cliff.size:
        board = replace(board, cliff=fitted(old.cliff, board.walls.shape) & board.walls)
    if old.wind.size:
        board = replace(board, wind=fitted(old.wind, board.walls.shape[1:]))
    slip, step_reward = old.moves.tolist()
    return grid(board, gamma=problem.discount, start=start, slip=slip, step_reward=step_reward, reward_on="entry")


def opening(startup: StartupProblem | None) -> dict[str, Any]:
    """The world to open on. A map is passed as its text, so that it can be edited and its links work anywhere."""
    if startup is None or startup.built_in:
        return {"name": startup.title if startup else "lecture"}
    problem = LabProblem(WorldSetup(name="given"), startup)
    drawn = problem.layout.describe(problem.focus())
    plain = drawn.get("editable") and not drawn["terrain"]
    if plain and "S" in drawn["map"] and problem.mdp and len(problem.mdp.start) == 1:
        return {"name": "map", "map": drawn["map"], "dials": problem.rules}
    return {"name": "given"}
