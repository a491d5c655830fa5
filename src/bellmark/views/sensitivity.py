"""Regrets and break-even ranges, as text and JSON."""

from dataclasses import replace
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from bellmark.labels import label_text
from bellmark.planning.sensitivity import Sensitivity
from bellmark.views.formats import label, line, numbers, open_table

_MOST_ROWS = 120


def first_rows(result: Sensitivity, count: int) -> Any:
    """The head of its frame. The whole of a large one takes seconds to build."""
    parts = {name: getattr(result, name) for name in ("pairs", "ranges", "rivals")}
    return replace(result, **{name: part[:count] for name, part in parts.items() if part is not None}).to_frame()


def sensitivity_view(result: Sensitivity) -> RenderableType:
    whole, mdp = result.pairs, result.solution.mdp
    frame, word = first_rows(result, _MOST_ROWS), "cost" if mdp.costs else "reward"
    table = open_table("state", "action")
    columns = [
        [label(state) for state in frame["state"]],
        [label(action) + " *" * chosen for action, chosen in zip(frame["action"], frame["chosen"], strict=True)],
    ]
    for name in ("q", "regret", word):
        table.add_column("Q" if name == "q" else name, justify="right")
        columns.append(numbers(frame[name].tolist(), 3, result.solution.error_bound))
    remarks = ["* The policy's action. Regret is what another loses if it is taken once."]
    if result.ranges is not None:
        table.add_column(f"the policy holds while this {word} is")
        columns.append([_range(row) for row in frame.to_dict("records")])
        remarks.append(f"One expected {word} moves at a time. In brackets: what takes over beyond that point.")
    for cells in zip(*columns, strict=True):
        table.add_row(*map(Text, cells))
    if len(whole) > len(frame):
        remarks.append(f"{len(frame)} of {len(whole):,} actions. --state picks states; --out FILE or --json gives all.")
    return Group(line(""), table, *(line(remark, "dim") for remark in remarks))


def _range(row: dict[Any, Any]) -> str:
    if np.isnan(row["low"]):
        return ""
    ends = []
    for words, end, rival in (("at least", "low", "below"), ("at most", "high", "above")):
        if np.isfinite(row[end]):
            where = "" if row[f"{rival}_in"] == row["state"] else f" in {label(row[f'{rival}_in'])}"
            ends.append(f"{words} {row[end]:z.6g} ({label(row[rival])}{where})")
    return " and ".join(ends) or "anything"


def sensitivity_facts(result: Sensitivity) -> dict[str, Any]:
    """For the JSON object: {state: {action: …}}."""
    frame, facts = result.to_frame(), dict[str, Any]()
    for row in frame.to_dict("records"):
        state, action = label_text(row["state"]), label_text(row["action"])
        facts.setdefault("regret", {}).setdefault(state, {})[action] = row["regret"]
        if result.ranges is not None:
            facts.setdefault("break_even", {}).setdefault(state, {})[action] = [row["low"], row["high"]]
    return facts
