"""Reading a policy from a table."""

from collections.abc import Mapping
from typing import Any

from bellmark.files.byte_input import FilePath, about
from bellmark.files.tables import read_table
from bellmark.model.policy_frames import POLICY, from_frame


def read_policy(path: FilePath) -> Mapping[str, Any]:
    """{state: action}, or {state: {action: probability}} if there is a probability column. Labels are text.

    With a step column it is a `Policy` that has a `horizon`. A row with no action is skipped, since that is how a
    solution lists a terminal state.
    """
    with about(path) as file:
        return from_frame(read_table(file, POLICY), as_text=True)
