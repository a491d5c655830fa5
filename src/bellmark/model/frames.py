"""Models to and from tables that have one outcome per row."""

import json
import unicodedata
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bellmark.model.arrays import Indices
from bellmark.model.columns import Table
from bellmark.model.dynamics import SUM_TOLERANCE, Outcomes, checked_outcomes
from bellmark.model.errors import BellmarkError
from bellmark.model.headers import Layout
from bellmark.model.labels import Labels, label_text
from bellmark.model.mdp import MDP, Start, start_probabilities
from bellmark.model.numbering import numbered

_MOST_REMEMBERED = 20_000
_LIKE_TERMINATED = ("done", "terminal", "terminate", "terminates")
OUTCOMES = Layout(
    required=("state", "action", "next_state", "probability", "reward or cost"),
    optional=("terminated", *_LIKE_TERMINATED),
    numbers=("probability", "reward", "cost"),
    remedy="Name the columns state, action, next_state, probability and reward or cost, or map them with columns=.",
)
REMEMBERED = ("states", "actions", "rows", "start", "max_episode_steps")
"""What `to_frame` may note in a frame's `attrs`."""


def from_frame(frame: pd.DataFrame, gamma: float | None, start: Start) -> MDP:
    table = Table(frame, OUTCOMES)
    filled = _fill_outline(table)
    states, (state, next_state) = table.labels("state", "state", "next_state")
    actions, (action,) = table.labels("action", "action")
    states, (state, next_state) = _as_remembered(frame, states, state, next_state)
    actions, (action,) = _as_remembered(frame, actions, action)
    numbers = table.numbers()
    costs = "cost" in numbers
    terminated = table.flags("terminated") if "terminated" in table else None
    notes = filled + twins(table, states, (state, next_state)) + twins(table, actions, None)
    if terminated is None:
        notes += [
            f"The column {name!r} was ignored. If it marks the outcomes that end an episode, name it 'terminated'."
            for name in _LIKE_TERMINATED
            if name in table
        ]
    reward = -numbers["cost"] if costs else numbers["reward"]
    chances = numbers["probability"]
    # Cells that are written or formatted as 80% are 0.8 already.
    percent = "%" in table.titles["probability"] and chances.max() > 1 + SUM_TOLERANCE
    rows = Outcomes(state, action, next_state, chances / 100 if percent else chances, reward, terminated)
    try:
        dynamics, rescaled = checked_outcomes(states, actions, rows, table.place)
    except BellmarkError as error:  # a label that is spelt two ways shows up as a short sum
        raise BellmarkError(" ".join([str(error), *notes])) from None
    mdp = MDP(states, actions, dynamics, gamma, start_probabilities(states, start), costs, notes=(*rescaled, *notes))
    # The frame may have been edited since `to_frame`, so what it remembers is used only if it still fits.
    with suppress(BellmarkError):
        mdp = replace(mdp, max_episode_steps=frame.attrs.get("max_episode_steps"))
    with suppress(BellmarkError, OverflowError):
        mdp = mdp.replace(start=frame.attrs.get("start") if start is None else None)
    return mdp


def _fill_outline(table: Table) -> list[str]:
    """Fill down a table that writes each state and action only on its first row, as merged cells do in a CSV file."""
    frame = table.frame
    if not frame["state"].hasnans or frame["next_state"].hasnans:
        return []
    filled = frame.assign(state=frame["state"].ffill(), action=frame["action"].ffill())
    heads = frame["action"].notna()
    # Where a pair is also written twice, or an action is left out without its state, a gap is more likely a slip.
    if heads.all() or frame["state"][~heads].notna().any() or filled[heads].duplicated(["state", "action"]).any():
        return []
    table.frame = filled
    return ["An empty state or action was taken to be that of the row above."]


def _as_remembered(frame: pd.DataFrame, labels: Labels, *columns: Indices) -> tuple[Labels, tuple[Indices, ...]]:
    """The labels in the order that `to_frame` noted, with any that no row mentions, if the frame still fits that."""
    noted = frame.attrs.get(f"{labels.kind}s")
    if not isinstance(noted, list) or len(frame) != frame.attrs.get("rows"):
        return labels, columns
    remembered, _ = numbered(labels.kind, noted)
    places = [remembered.find(label) for label in labels]
    return (labels, columns) if None in places else (remembered, tuple(np.array(places)[column] for column in columns))


def twins(table: Table, labels: Labels, moves: tuple[Indices, Indices] | None) -> list[str]:
    """Note labels that are nearly the same. Given the `moves` from and to states, refuse such a terminal state."""
    if not any(isinstance(label, str) for label in labels):
        return []
    keys = ["".join(unicodedata.normalize("NFKC", text).casefold().split()) for text in labels.texts()]
    loose_keys = [key.removesuffix(".") for key in keys]
    if len(set(loose_keys)) == len(keys):
        return []
    has_rows = np.bincount(moves[0], minlength=len(labels)) > 0 if moves else np.ones(len(labels), np.bool_)
    # States without rows come last, so of two twins the later one is the suspect.
    if moves and (slips := [(first, later) for first, later in _repeats(keys) if not has_rows[later]]):
        first, later = slips[0]
        table.refuse(
            int(np.argmax(moves[1] == later)),
            f"the next_state {labels[later]!r} has no rows, so it would be terminal, but it differs from "
            f"{labels[first]!r} only in case, spacing or type. Write them alike, or rename one.",
        )
    first, later = _repeats(loose_keys)[0]
    return [f"The {labels.kind}s {labels[first]!r} and {labels[later]!r} look alike, but count as different ones."]


def _repeats(keys: list[str]) -> list[tuple[int, int]]:
    firsts: dict[str, int] = {}
    return [(firsts[key], later) for later, key in enumerate(keys) if firsts.setdefault(key, later) != later]


def to_frame(mdp: MDP) -> pd.DataFrame:
    rows = mdp.outcomes()
    states = _lookup(mdp.states)
    frame = pd.DataFrame(
        {
            "state": states.take(rows.state),
            "action": _lookup(mdp.actions).take(rows.action),
            "next_state": states.take(rows.next_state),
            "probability": rows.probability,
            "cost" if mdp.costs else "reward": mdp.reported(rows.reward),
        }
    )
    if np.any(rows.terminated != mdp.terminal[rows.next_state]):
        frame["terminated"] = rows.terminated
    for labels, mentions in ((mdp.states, np.append(rows.state, rows.next_state)), (mdp.actions, rows.action)):
        if len(labels) <= _MOST_REMEMBERED and not np.array_equal(pd.unique(mentions), np.arange(len(labels))):
            with suppress(TypeError):  # attributes must be JSON, or the frame could not be saved as Parquet
                frame.attrs |= {f"{labels.kind}s": json.loads(json.dumps(list(labels))), "rows": len(frame)}
    # Reading puts terminal states last, so a terminal first state would not be the default start again.
    default = start_probabilities(mdp.states, None)
    if not np.array_equal(mdp.start_probabilities, default) or mdp.terminal[default.argmax()]:
        frame.attrs["start"] = {label_text(state): chance for state, chance in mdp.start.items()}
    if mdp.max_episode_steps is not None:
        frame.attrs["max_episode_steps"] = int(mdp.max_episode_steps)
    return frame


def _lookup(labels: Labels) -> "pd.Index[Any]":
    mixed = len(set(map(type, labels))) > 1  # pandas would turn the 1 beside a 0.5 into 1.0
    return pd.Index(list(labels), dtype=object if mixed else None, tupleize_cols=False)
