"""An update as a worked example. No formula is written here: the agent's own rule is run on `TracedFloat`s."""

import re
from functools import partial
from typing import Any

import numpy as np

from bellmark.errors import BellmarkError
from bellmark.kernels.step import Step
from bellmark.runs.update import Change, Update
from bellmark.views.formats import label
from bellmark.views.traced_float import TracedFloat, figure

Equation = tuple[str, list[str], str]
"""A symbol, its arguments, and the arithmetic that gives its value."""

_LONGEST_TARGET = 200
_MOST_LINES, _MOST_WEIGHTS = 6, 12
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"−": "$-$", "<": "$<$", ">": "$>$"} | {letter: "\\" + letter for letter in "&%$#_{}"}


def explain(update: Update, format: str = "text") -> str:
    """Work out one step of learning as a textbook would, with the numbers in the agent's own rule.

    Parameters
    ----------
    update
        What `Learner.step` returns.
    format
        Either "text" or "latex".

    Returns
    -------
    str
        The step, and the arithmetic of each value that it changed. It prints on a cp1252 stream too.

    Examples
    --------
    >>> learner = bm.Learner(bm.world("cliff"), bm.QLearning(learning_rate=0.5), rng=0)
    >>> print(bm.explain(learner.step("north")))
    Step 1: from (3,0), north leads to (2,0) and pays -1.
    Q((3,0), north) = 0 + 0.5 × (-1 + 1 × 0 - 0) = -0.5
    """
    return typeset(update, format).replace("−", "-").replace("\nδ = ", "\ndelta = ")


def typeset(update: Update, format: str = "text") -> str:
    """With the true minus sign and Greek letters, for the lab."""
    if not isinstance(update, Update) or format not in ("text", "latex"):
        got = f"{update!r:.40} and {format!r}"
        raise BellmarkError(f"explain takes what learner.step() returns, and 'text' or 'latex'; got {got}.")
    equations, remarks = _by_weights(update) if update.weights else (_by_table(update), [])
    prose, written = (str, _line) if format == "text" else (_escaped, _formula)
    lines = [written(*equation) for equation in equations]
    return "\n".join([prose(_step_text(update)), *lines, *map(prose, remarks + _remarks(update))])


def _by_table(update: Update) -> list[Equation]:
    changes = enumerate(update.changes[:_MOST_LINES])
    return [(change.table, _names(change), _arithmetic(update, change, first=at == 0)) for at, change in changes]


def _by_weights(update: Update) -> tuple[list[Equation], list[str]]:
    """The value as Σ w f, the error, and what that does to each weight; and remarks on them."""
    change, shown, sign = update.changes[0], update.weights[:_MOST_WEIGHTS], -1 if update.costs else 1
    more = len(update.weights) > len(shown)
    products = [(TracedFloat(each.old) * each.feature).text for each in shown] + ["…"] * more
    target, error = _worked_target(update, sign), change.target - change.old
    difference = (TracedFloat(change.target) if target is None else target) - TracedFloat(change.old)
    summed = " + ".join(f"({text})" if text.startswith("−") else text for text in products)
    rows = [("Q", _names(change), f"{summed} = {figure(change.old)}")]
    rows.append(("δ", [], f"{difference.text} = {figure(error)}"))
    for each in shown:
        step = change.rate * error
        # An accumulating trace takes the feature's place.
        exact = np.isclose(each.old + step * each.feature, each.new, rtol=1e-9, atol=1e-12)
        factor = each.feature if exact else (each.new - each.old) / step
        moved = TracedFloat(each.old) + TracedFloat(change.rate) * error * factor
        rows.append(("w", [label(each.name)], f"{moved.text} = {figure(each.new)}"))
    remarks = ["More weights change in the same way."] * more + [f"Q is now {figure(change.new)}."]
    return rows, remarks


def _line(symbol: str, names: list[str], arithmetic: str) -> str:
    return f"{symbol}({', '.join(names)}) = {arithmetic}" if names else f"{symbol} = {arithmetic}"


def _name(name: Any) -> str:
    if isinstance(name, tuple) and any(isinstance(part, float) for part in name):  # an observation
        return f"({', '.join(figure(part) if isinstance(part, float) else label(part) for part in name)})"
    return f"({label(name)})" if isinstance(name, tuple) else label(name)


def _names(change: Change) -> list[str]:
    return [_name(change.state)] + [_name(change.action)] * (change.table != "V")


def _step_text(update: Update) -> str:
    ending = " The episode ends." if update.terminated else " Time is up." if update.truncated else ""
    move = f"from {_name(update.state)}, {_name(update.action)} leads to {_name(update.next_state)}"
    return f"Step {update.number:,}: {move} and {'costs' if update.costs else 'pays'} {figure(update.reward)}.{ending}"


def _amount(sign: int, reward: float) -> TracedFloat:
    """Rules work in rewards, but a model of costs is shown in costs."""
    return TracedFloat(reward, figure(sign * reward))


def _arithmetic(update: Update, change: Change, *, first: bool) -> str:
    sign = -1 if update.costs else 1
    old, target = _amount(sign, sign * change.old), _worked_target(update, sign) if first else None
    error = (_amount(sign, sign * change.target) if target is None else target) - old
    moved = old + TracedFloat(change.rate) * error
    if np.isclose(sign * moved, change.new, rtol=1e-9, atol=1e-12):
        return f"{moved.text} = {figure(change.new)}"
    # An accumulating trace, or a feature that is not 1, moves the value by another multiple of the error.
    share = TracedFloat((change.new - change.old) / (change.rate * sign * float(error)))
    return f"{(old + TracedFloat(change.rate) * share * error).text} = {figure(change.new)}"


def _worked_target(update: Update, sign: int) -> TracedFloat | None:
    """The target with its working, or None where that cannot be shown."""
    if (given := update.inputs) is None:
        return None
    amount = partial(_amount, sign)
    step = Step(
        value=amount(given.value),
        reward=amount(given.reward),
        discount=TracedFloat(given.discount),
        next_values=np.array(list(map(amount, given.next_values)), object),
        next_action=given.next_action,
        next_chances=np.array(list(map(TracedFloat, given.next_chances)), object),
    )
    try:
        target = update.agent.target(step)
    except TypeError, AttributeError:  # a user's rule may call NumPy functions that take only plain numbers
        return None
    if not isinstance(target, TracedFloat) or len(target.text) > _LONGEST_TARGET:
        return None
    # A rule may move the value towards something else than the agent's one-step target.
    return target if np.isclose(sign * target, update.changes[0].target, rtol=1e-9, atol=1e-12) else None


def _remarks(update: Update) -> list[str]:
    remarks = [] if update.changes else [update.agent.when_unchanged.format(visits=update.visits)]
    if update.changes and update.agent.updates_per_step > 1:
        remarks.append("All but the first are from imagined steps.")
    if update.change_count > _MOST_LINES:
        remarks.append(f"{update.change_count - _MOST_LINES:,} more values change in the same way.")
    if update.traced > 1:
        kind = "weights" if update.weights else "estimates"
        remarks.append(f"{update.traced:,} {kind} share this error, each in proportion to its trace.")
    return remarks


def _formula(symbol: str, names: list[str], arithmetic: str) -> str:
    arithmetic = re.sub(r"e\+?(−?)0*(\d+)", r" \\cdot 10^{\1\2}", arithmetic).replace("×", r"\times").replace("−", "-")
    names, arithmetic = [rf"\text{{{_escaped(name)}}}" for name in names], arithmetic.replace("…", r"\dots")
    symbol = r"\delta" if symbol == "δ" else "_".join(symbol)  # a second letter is a subscript
    return rf"\[ {_line(symbol, names, arithmetic)} \]"


def _escaped(text: str) -> str:
    return "".join(_LATEX.get(letter, letter) for letter in text)
