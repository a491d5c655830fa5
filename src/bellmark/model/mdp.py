"""The Markov decision process that every other layer works on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bellmark._util.arrays import Flags, Floats, Indices, frozen, row_ids
from bellmark._util.calls import checked_call
from bellmark._util.display import Displayed
from bellmark.errors import BellmarkError, CallError, whole_number
from bellmark.labels import Labels, label_text
from bellmark.model.action_sets import ActionSets
from bellmark.model.dynamics import EXACT_SUM, SUM_TOLERANCE, Dynamics, Outcomes

if TYPE_CHECKING:
    import gymnasium
    import pandas as pd
    from numpy.typing import ArrayLike

    from bellmark.model.simulator import Simulator

GYMNASIUM_GAMMA = 0.99
"""For an environment, which has no discount of its own."""

Start = Hashable | Mapping[Any, float] | Sequence[float] | Floats
"""A state's label, a mapping from labels to probabilities, or one probability per state."""


@dataclass(frozen=True, eq=False)
class Board:
    """How to draw a model whose states are (row, column) cells. An array that does not apply is empty."""

    walls: Flags  # rows × columns: the cells that are not states
    exits: Floats  # rows × columns: what each exit pays; NaN elsewhere
    cliff: Flags = field(default_factory=lambda: np.empty(0, np.bool_))  # rows × columns: the walls that are a drop
    wind: Indices = field(default_factory=lambda: np.empty(0, np.int32))  # per column: cells pushed north
    moves: Floats = field(default_factory=lambda: np.empty(0))  # the slip and the step reward


@dataclass(frozen=True, eq=False, repr=False)
class MDP(Displayed):
    """A finite Markov decision process: immutable, sparse and labelled.

    Make one with `bm.world`, `bm.read_model` or a builder: `from_arrays`, `from_pairs`, `from_frame`, `from_function`
    or `from_gymnasium`. Each of them checks the numbers, so a model is always valid.

    Attributes
    ----------
    states, actions : sequence
        The labels. They give the order of every array in a result, and `index(label)` finds a position.
    gamma : float or None
        The discount. `replace(gamma=...)` gives the same model with another.
    start : dict
        The probability of each state in which an episode can begin.
    terminal : ndarray of bool
        Which states have no actions. They are worth 0.
    available : ndarray of bool
        Which actions exist in which states, as states by actions.
    costs : bool
        Whether the model was given in costs. Every value that is reported is then a cost too.
    max_episode_steps : int or None
        The number of steps after which a sampled episode is truncated.
    notes : tuple of str
        What was assumed or adjusted while the model was read.

    References
    ----------
    Puterman, Markov Decision Processes, 1994, chapter 2. Sutton and Barto, Reinforcement Learning, 2018, chapter 3.

    Examples
    --------
    >>> mdp = bm.world("six-rooms")
    >>> mdp.states, mdp.start, mdp.gamma
    (['s1', 's2', 's3', 's4', 's5', 's6'], {'s1': 1.0}, 0.8)
    """

    states: Labels
    actions: Labels
    dynamics: Dynamics
    gamma: float | None
    start_probabilities: Floats
    costs: bool = False
    max_episode_steps: int | None = None
    board: Board | None = None
    notes: tuple[str, ...] = ()
    simulator: Simulator | None = None
    """The rules that it was listed from, if any. Its states' labels are then that simulator's states."""
    past_edge: tuple[int, ...] = ()
    """The positions of states that have no rows, lie just past the numbering of the others, and are not declared."""

    def __new__(cls, *values: Any, **fields: Any) -> MDP:
        if (given := [*values, *fields.values()]) and not any(isinstance(each, Dynamics) for each in given):
            raise CallError("An MDP comes from a builder, such as bm.MDP.from_arrays(P, R, gamma=0.9).")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if self.gamma is not None:
            object.__setattr__(self, "gamma", checked_gamma(self.gamma))
        if self.max_episode_steps is not None:
            whole_number("max_episode_steps", self.max_episode_steps, least=1)

    def __repr__(self) -> str:
        sizes = f"{len(self.states):,} states, {len(self.actions):,} actions, {len(self.dynamics.successor):,} outcomes"
        return f"MDP({sizes}, gamma={self.gamma})"

    def __deepcopy__(self, _: Any) -> MDP:
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Most of pickle's protocols make an array writable, and a learner takes such a one for its own memory."""
        vars(self).update(state)
        for part in (*self.dynamics, *state.values()):
            if isinstance(part, np.ndarray):
                part.flags.writeable = False

    @classmethod
    @checked_call
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        gamma: float | None = None,
        start: Start = None,
        final: Any = None,
        columns: Mapping[str, str | None] | None = None,
    ) -> MDP:
        """Build a model from a table that has one outcome in each row.

        Parameters
        ----------
        frame : DataFrame
            Its columns are state, action, next_state, probability, reward or cost, and optionally terminated.
        gamma : float, optional
            The discount, from 0 to 1. It can also be set later, with `replace`.
        start : label, mapping or array, optional
            A state, {state: probability}, or one probability per state. The default is the first state, or one
            that is named start.
        final : label, list or "all", optional
            The states that end an episode. "all" declares every state that has no rows.
        columns : mapping, optional
            From the names above to the frame's own titles, or to None where it has no such column.

        Returns
        -------
        MDP
            The model. `to_frame` turns it back into a table.

        Examples
        --------
        >>> import pandas as pd
        >>> rows = [("on", "run", "on", 0.9, 1), ("on", "run", "off", 0.1, 0), ("off", "mend", "on", 1, -5)]
        >>> frame = pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "reward"])
        >>> bm.MDP.from_frame(frame, gamma=0.9)
        MDP(2 states, 2 actions, 3 outcomes, gamma=0.9)
        """
        from bellmark.model.from_frame import OUTCOMES, from_frame

        return from_frame(frame, gamma, start, final, OUTCOMES.mapped(columns))

    @classmethod
    @checked_call
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        *,
        layout: Literal["state_first", "action_first"] | None = None,
        gamma: float | None = None,
        start: Start = None,
    ) -> MDP:
        """Build a model from arrays of transition probabilities and rewards, for S states and A actions.

        Parameters
        ----------
        P : array, or list of sparse matrices
            Its shape is (S, A, S) when states come first. When actions do, it is (A, S, S), or A matrices of (S, S).
        R : array
            Its shape is (S, A), (S,) or that of `P`. A reward of -inf marks an action as unavailable.
        layout : "state_first" or "action_first", optional
            The order of the axes of `P`. It is needed only where S equals A.
        gamma : float, optional
            The discount, from 0 to 1. It can also be set later, with `replace`.
        start : label, mapping or array, optional
            A state, {state: probability}, or one probability per state. The default is state 0.

        Returns
        -------
        MDP
            The model, with states and actions numbered from 0. A state that only stays put, for no reward, is terminal.

        Examples
        --------
        >>> P = np.array([[[0.9, 0.1], [0.0, 1.0]], [[1.0, 0.0], [1.0, 0.0]]])
        >>> R = np.array([[1.0, -2.0], [0.0, -2.0]])
        >>> bm.solve(bm.MDP.from_arrays(P, R, layout="action_first", gamma=0.9)).policy
        {0: 0, 1: 1}
        """
        from bellmark.model.from_arrays import from_arrays

        return from_arrays(P, R, layout, gamma, start)

    @classmethod
    @checked_call
    def from_pairs(
        cls, states: ArrayLike, actions: ArrayLike, P: Any, R: Any, *, gamma: float | None = None, start: Start = None
    ) -> MDP:
        """Build a model from one row for each state-action pair, which suits states that differ in their actions.

        Parameters
        ----------
        states, actions : array
            Row i describes taking the action `actions[i]`, which may be any label, in the state numbered `states[i]`.
        P : array or sparse matrix
            It has a row for each pair and a column for each next state.
        R : array
            One reward for each row, or a matrix with the shape of `P`.
        gamma : float, optional
            The discount, from 0 to 1. It can also be set later, with `replace`.
        start : label, mapping or array, optional
            A state, {state: probability}, or one probability per state. The default is state 0.

        Returns
        -------
        MDP
            The model, with states numbered from 0.

        Examples
        --------
        >>> P = [[0.9, 0.1], [1.0, 0.0], [1.0, 0.0]]
        >>> bm.MDP.from_pairs([0, 0, 1], ["run", "rest", "mend"], P, [1, 0, -5], gamma=0.9).actions
        ['run', 'rest', 'mend']
        """
        from bellmark.model.from_arrays import from_pairs

        return from_pairs(states, actions, P, R, gamma, start)

    @classmethod
    @checked_call
    def from_function(
        cls,
        start: Start,
        actions: Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
        outcomes: Callable[[Any, Any], Iterable[tuple[Any, ...]]],
        *,
        gamma: float | None = None,
        costs: bool = False,
        max_states: int = 5_000_000,
    ) -> MDP:
        """Build a model by exploring every state that can be reached from `start`.

        Parameters
        ----------
        start : label or mapping
            The first state, or {state: probability}. A state is any hashable value, such as a tuple.
        actions : list or function
            The actions, or a function of the state that returns them, and returns none for a terminal state.
        outcomes : function
            `outcomes(state, action)` yields (probability, next_state, reward), with terminated as an optional fourth.
        gamma : float, optional
            The discount, from 0 to 1. It can also be set later, with `replace`.
        costs : bool
            Whether `outcomes` yields costs, to be minimised. Every value that is reported is then a cost too.
        max_states : int
            The search is refused once it has found more states than this.

        Returns
        -------
        MDP
            The model of the reachable states.

        Examples
        --------
        >>> def outcomes(stock, order):
        ...     for demand in (0, 1):
        ...         sold = min(stock + order, demand)
        ...         yield 0.5, stock + order - sold, 3 * sold - order
        >>> bm.MDP.from_function(0, lambda stock: range(3 - stock), outcomes, gamma=0.9).states
        [0, 1, 2]
        """
        from bellmark.model.from_function import from_function

        return from_function(start, actions, outcomes, gamma, bool(costs), max_states)

    @classmethod
    @checked_call
    def from_gymnasium(
        cls, env: gymnasium.Env[Any, Any] | str, *, gamma: float = GYMNASIUM_GAMMA, start: Start = None
    ) -> MDP:
        """Import the table `P` of a toy-text environment, after checking it against the environment's own steps.

        Parameters
        ----------
        env : gymnasium.Env or str
            The environment, or its id.
        gamma : float
            The discount, from 0 to 1.
        start : label, mapping or array, optional
            A state, {state: probability}, or one probability per state. The default is the environment's own.

        Returns
        -------
        MDP
            The model, whose states and actions are the environment's numbers.

        Examples
        --------
        >>> len(bm.MDP.from_gymnasium("FrozenLake-v1").states)
        16
        """
        from bellmark.envs.import_table import from_gymnasium

        return from_gymnasium(env, gamma, start)

    def to_frame(self) -> pd.DataFrame:
        """The table of outcomes that `from_frame` reads."""
        from bellmark.model.from_frame import to_frame

        return to_frame(self)

    @checked_call
    def replace(self, *, gamma: float | None = None, start: Start = None) -> MDP:
        """The same model with another discount or start."""
        chances = self.start_probabilities if start is None else start_probabilities(self.states, start)
        return replace(self, gamma=self.gamma if gamma is None else gamma, start_probabilities=chances)

    @property
    def start(self) -> dict[Any, float]:
        """The probability of each state in which an episode can begin."""
        chances = self.start_probabilities
        return {self.states[state]: float(chances[state]) for state in np.flatnonzero(chances)}

    @property
    def discount(self) -> float:
        """`gamma`, for work that cannot do without it."""
        return checked_gamma(self.gamma)

    @cached_property
    def terminal(self) -> Flags:
        """Which states have no actions. They are worth 0."""
        return frozen(np.diff(self.dynamics.first_pair) == 0, np.bool_)

    @cached_property
    def available(self) -> Flags:
        """Which actions exist in which states, as states × actions."""
        return frozen(self.action_sets.mask(), np.bool_)

    @cached_property
    def action_sets(self) -> ActionSets:
        """The same, in memory that follows the number of pairs."""
        return ActionSets(self.dynamics.first_pair, self.dynamics.action, len(self.actions))

    def refuse_undeclared_edges(self) -> None:
        """For work in which a forgotten last state would be a free exit, or a trap, that decides the answer."""
        if self.past_edge:
            names = [label_text(self.states[state]) for state in self.past_edge]
            raise BellmarkError(
                f"No rows say what happens in state {', '.join(names[:8])}{', …' * (len(names) > 8)}, next to "
                "those that have rows, so an episode would end there for free. Add the rows, or lead to a state that "
                f"has some; if it is a real ending, give --final (final=) {names[0] if len(names) == 1 else 'all'}."
            )

    def at_start(self, values: Floats) -> float:
        """`values` averaged over the start. An infinite one elsewhere does no harm."""
        possible = self.start_probabilities > 0
        return float(self.start_probabilities[possible] @ values[possible])

    def by_action(self, per_pair: Any, fill: object) -> Any:
        """Spread one entry per available action over a states × actions array."""
        return self.action_sets.table(per_pair, fill)

    def by_pair(self, table: Any) -> Any:
        """The inverse of `by_action`."""
        return table[self.action_sets.state, self.action_sets.action]

    def to_user_sign(self, amounts: Any) -> Any:
        """Turn rewards into the model's own terms, or back: a model of costs flips the sign."""
        return 0.0 - amounts if self.costs else amounts

    def outcomes(self) -> Outcomes:
        """One row per outcome, with rewards as they are maximised."""
        dynamics, size, pair = self.dynamics, len(self.states), row_ids(self.dynamics.first_outcome)
        state, action, successor = row_ids(dynamics.first_pair)[pair], dynamics.action[pair], dynamics.successor
        reward = dynamics.outcome_reward if len(dynamics.outcome_reward) else dynamics.reward[pair]
        return Outcomes(state, action, successor % size, dynamics.probability, reward, terminated=successor >= size)


def default_limit(problem: MDP | Simulator) -> int:
    """The steps after which an episode is cut short, unless the user says otherwise."""
    listed = len(problem.states) if isinstance(problem, MDP) else 0
    return problem.max_episode_steps or max(1000, 10 * listed)


def checked_gamma(gamma: object) -> float:
    if gamma is None:
        raise BellmarkError("There is no discount. Give gamma from 0 to 1, such as 0.95; 1 is the plain total.")
    if isinstance(gamma, bool) or not isinstance(gamma, Real) or not 0 <= float(gamma) <= 1:
        raise BellmarkError(f"gamma is {gamma!r:.60}. Give a discount from 0 to 1, such as 0.95.")
    return float(gamma)


def start_probabilities(states: Labels, start: Start) -> Floats:
    """One probability per state. Without `start`: the state named `start`, else the first."""
    chances = np.zeros(len(states))
    try:
        if start is None:
            chances[states.find("start") or 0] = 1.0
        elif hasattr(start, "items"):
            for label, chance in start.items():
                chances[states.index(label)] += chance
        elif isinstance(start, list | np.ndarray):
            chances[:] = np.reshape(start, len(states))
        else:
            chances[states.index(start)] = 1.0
    except BellmarkError as error:
        raise BellmarkError(f"The start is not in the model. {error}") from None
    except TypeError, ValueError:
        raise BellmarkError(
            f"The start must be a state, {{state: probability}} or {len(states)} probabilities; got {start!r:.80}."
        ) from None
    if not (chances.min() >= 0 and abs(chances.sum() - 1) <= SUM_TOLERANCE + EXACT_SUM):
        raise BellmarkError(
            f"The start's probabilities sum to {chances.sum():g} and the least is {chances.min():g}. "
            "Give numbers from 0 to 1 that sum to 1."
        )
    return frozen(chances if abs(chances.sum() - 1) < EXACT_SUM else chances / chances.sum(), np.float64)
