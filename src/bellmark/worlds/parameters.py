"""Checks of the settings that worlds share."""

from numbers import Real
from typing import Any

from bellmark.errors import BellmarkError, whole_number
from bellmark.model.dynamics import MAX_REWARD


def amount(name: str, value: Any, least: float = -MAX_REWARD, most: float = MAX_REWARD) -> float:
    """Return `value` as a float, or refuse it."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        raise BellmarkError(f"{name} is {value!r:.60}; give a number from {least:g} to {most:g}.")
    return float(value)


def count(name: str, value: object, least: int, most: int) -> int:
    """Return `value` as an int, or refuse it. `most` keeps the model within memory."""
    number = whole_number(name, value, least)
    if number > most:
        raise BellmarkError(f"{name} is {value!r:.60}; give a whole number from {least} to {most:,}.")
    return number
