"""Reading a policy from a table."""

from typing import Any

from bellmark.files.sources import FilePath, about
from bellmark.files.tables import read_table
from bellmark.model.columns import Table
from bellmark.model.headers import Layout

POLICY = Layout(
    required=("state", "action"),
    optional=("probability",),
    numbers=("probability",),
    remedy="Name the columns state and action.",
)


def read_policy(path: FilePath) -> dict[str, Any]:
    """{state: action}, or {state: {action: probability}} if there is a probability column. Labels are text.

    A row with no action is skipped, since that is how a solution lists a terminal state.
    """
    with about(path) as file:
        frame = read_table(file, POLICY)
        idle = frame["action"].isna()
        if "probability" in frame:
            idle &= frame["probability"].astype("string").fillna("").str.strip() == ""
        table = Table(frame[~idle], POLICY)
        policy: dict[str, Any] = {}
        rows = enumerate(zip(_texts(table, "state"), _texts(table, "action"), strict=True))
        if "probability" not in table:
            for row, (state, action) in rows:
                if policy.setdefault(state, action) != action:
                    table.refuse(
                        row,
                        f"the state already has the action {policy[state]!r}. Keep one, or add a probability column.",
                    )
            return policy
        chances = table.numbers()["probability"].tolist()
        for row, (state, action) in rows:
            if action in policy.setdefault(state, {}):
                table.refuse(row, "an earlier row has the same state and action. Keep one of them.")
            if not 0 <= chances[row] <= 1:
                table.refuse(row, f"the probability is {chances[row]:g}. Give a number from 0 to 1.")
            policy[state][action] = chances[row]
        return policy


def _texts(table: Table, name: str) -> list[str]:
    labels, (positions,) = table.labels(name, name)
    texts = labels.texts()
    return [texts[position] for position in positions.tolist()]
