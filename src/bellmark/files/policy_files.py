"""Reading a policy from a table."""

from collections.abc import Mapping
from typing import Any

from bellmark.files.byte_input import FilePath, about
from bellmark.files.tables import read_table
from bellmark.model.policy_frames import POLICY, from_frame


def read_policy(path: FilePath) -> Mapping[str, Any]:
    """Read a policy from a table, such as a solution that `save` wrote.

    Parameters
    ----------
    path : str or Path
        A table with the columns state and action, and optionally probability and step. A row with no action is skipped,
        since that is how a solution lists a terminal state.

    Returns
    -------
    mapping
        {state: action}, or {state: {action: probability}} if there is a probability column. With a step column it is a
        `Policy` that has a `horizon`. Labels are text, which `evaluate` matches to those of the model.

    Examples
    --------
    >>> bm.save(bm.solve(bm.world("six-rooms")), "policy.csv")
    >>> bm.read_policy("policy.csv")["s2"]
    'south'
    """
    with about(path) as file:
        return from_frame(read_table(file, POLICY), as_text=True)
