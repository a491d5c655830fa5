"""Policies from tables that have a row per state, or per step, state and action."""

from typing import Any

import numpy as np
import pandas as pd

from bellmark._util.arrays import Indices
from bellmark.errors import BellmarkError
from bellmark.model.policy import Policy
from bellmark.model.policy_forms import from_decision_rules
from bellmark.tabledata.columns import Table
from bellmark.tabledata.schema import TableSchema, known_columns

POLICY = TableSchema(
    required=("state", "action"),
    optional=("probability", "step"),
    numbers=("probability", "step"),
    remedy="Name the columns state and action.",
)


def from_frame(frame: pd.DataFrame, *, as_text: bool = False) -> dict[Any, Any] | Policy:
    """{state: action} or {state: {action: probability}}; with a column of steps, a nonstationary policy.

    A row with no action is skipped, since that is how a solution lists a terminal state. A frame with neither a state
    nor an action column has the states as its index, and the probabilities of an action in each column.
    """
    if known_columns(frame.columns, POLICY).keys().isdisjoint(POLICY.required):
        return {state: row.dropna().to_dict() for state, row in frame.iterrows()}
    whole = Table(frame, POLICY).frame
    idle = whole["action"].isna()
    if "probability" in whole:
        idle &= whole["probability"].astype("string").fillna("").str.strip() == ""
    table = Table(whole[~idle], POLICY)
    numbers = table.numbers()
    steps = _steps(table, numbers["step"]) if "step" in table else np.zeros(len(table.frame), np.int64)
    rules: list[dict[Any, Any]] = [{} for _ in range(steps.max() + 1)]
    rows = zip(steps.tolist(), _labels(table, "state", as_text), _labels(table, "action", as_text), strict=True)
    chances = numbers["probability"].tolist() if "probability" in table else None
    for row, (step, state, action) in enumerate(rows):
        rule = rules[step]
        if chances is None:
            if rule.setdefault(state, action) != action:
                remedy = "Keep one, or add a probability or step column."
                table.refuse(row, f"the state already has the action {rule[state]!r}. {remedy}")
        elif action in rule.setdefault(state, {}):
            table.refuse(row, "an earlier row has the same state and action. Keep one of them.")
        elif not 0 <= chances[row] <= 1:
            table.refuse(row, f"the probability is {chances[row]:g}. Give a number from 0 to 1.")
        else:
            rule[state][action] = chances[row]
    return from_decision_rules(rules) if "step" in table else rules[0]


def _steps(table: Table, given: Any) -> Indices:
    """Counted from 0, though the table may count them from 1."""
    distinct, steps = np.unique(given, return_inverse=True)
    expected = np.arange(len(distinct)) + (distinct[0] == 1)
    if (wrong := distinct != expected).any():
        raise BellmarkError(
            f"{table.place(int(np.argmax(steps == wrong.argmax())))}: the step is {distinct[wrong.argmax()]:g}, but no "
            f"row has the step {expected[wrong.argmax()]}. Number the steps from 0 or 1, with none left out."
        )
    return steps


def _labels(table: Table, name: str, as_text: bool) -> list[Any]:
    labels, (positions,) = table.labels(name, name)
    written = labels.texts() if as_text else list(labels)
    return [written[position] for position in positions.tolist()]
