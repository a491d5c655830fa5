"""TD targets: what one is computed from, and how a plain function becomes one."""

from collections import namedtuple
from collections.abc import Callable
from typing import NamedTuple, Protocol

from bellmark._jit.compile import inline
from bellmark._jit.tuple_methods import with_methods
from bellmark._util.arrays import Floats

VALUES, NEXT_ACTION, PROBABILITIES = range(3)
"""What a target `needs` of the next state: its action values alone, the next action too, or each one's probability."""


class Step(NamedTuple):
    """What an agent's `target` may look at. Rewards are always to be maximised: a model's costs arrive negated.

    Attributes
    ----------
    value
        The present estimate for the state and action.
    reward, discount
        The step's reward r, and gamma.
    next_values
        One value for each action that is available in the next state, or a single 0 if the episode has ended.
    next_action
        For SARSA and its subclasses, the position in `next_values` of the action that will be taken.
    next_chances
        For Expected SARSA and its subclasses, the probability of each next action.

    Examples
    --------
    >>> step = bm.Step(0.0, 1.0, 0.5, np.array([2.0, 4.0]), 0, np.array([0.5, 0.5]))
    >>> print(bm.QLearning().target(step))
    3.0
    """

    value: float
    reward: float
    discount: float
    next_values: Floats
    next_action: int
    next_chances: Floats


class TDTarget(Protocol):
    """What a value is moved towards. The same code runs compiled and in `explain`."""

    def needs(self) -> int: ...
    def target(self, step: Step) -> float: ...


def td_target(needs: int) -> Callable[[Callable[[Step], float]], TDTarget]:
    """Kernels take tuples and not functions, so this makes a function the method of a named tuple of its own."""

    def decorate(function: Callable[[Step], float]) -> TDTarget:
        compiled, name = inline(function), function.__name__
        members: dict[str, object] = {"needs": lambda self: needs, "target": lambda self, step: compiled(step)}
        # Numba's disk cache finds a class by its name, and cannot call a method on an empty tuple.
        members |= {"__module__": function.__module__, "__qualname__": f"{name}.__class__", "__doc__": function.__doc__}
        return with_methods(type(name, (namedtuple(name, "filler"),), members))(False)  # type: ignore[no-any-return]

    return decorate
