"""Numbers that remember how they were worked out."""

import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np

_SUM, _PRODUCT, _ATOM = range(3)


def figure(value: float) -> str:
    return f"{value:z.6g}".replace("-", "−")


def _operation(symbol: str, rank: int, apply: Callable[[float, float], float], *, reflected: bool = False) -> Any:
    def operate(self: TracedFloat, other: Any) -> Any:
        if not isinstance(other, float | int | np.number):
            return NotImplemented
        if not isinstance(other, TracedFloat):
            if symbol == "+" and other == 0:  # the empty beginning of a sum
                return self
            other = TracedFloat(other)
        left, right = (other, self) if reflected else (self, other)
        first = f"({left.text})" if left.rank < rank else left.text
        binds_loosely = right.rank < rank + (symbol in "−/")
        second = f"({right.text})" if binds_loosely or right.text.startswith("−") else right.text
        return TracedFloat(apply(float(left), float(right)), f"{first} {symbol} {second}", rank)

    return operate


class TracedFloat(float):
    """Arithmetic on these also builds their `text`. Any other function sees a plain float, and returns one."""

    __array_ufunc__ = None  # makes NumPy's scalars hand their arithmetic over
    text: str
    rank: int

    def __new__(cls, value: Any, text: str | None = None, rank: int = _ATOM) -> Self:
        traced = super().__new__(cls, value)
        traced.text, traced.rank = text or figure(value), rank
        return traced

    __add__, __radd__ = (_operation("+", _SUM, operator.add, reflected=side) for side in (False, True))
    __sub__, __rsub__ = (_operation("−", _SUM, operator.sub, reflected=side) for side in (False, True))
    __mul__, __rmul__ = (_operation("×", _PRODUCT, operator.mul, reflected=side) for side in (False, True))
    __truediv__, __rtruediv__ = (_operation("/", _PRODUCT, operator.truediv, reflected=side) for side in (False, True))
