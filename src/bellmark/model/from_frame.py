"""Models to and from tables that have one outcome per row."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bellmark._util.arrays import Flags, Floats, Indices, flags_at
from bellmark.errors import BellmarkError
from bellmark.labels import Labels, label_text, plain_number
from bellmark.model.dynamics import SUM_TOLERANCE, Outcomes, validate_outcomes
from bellmark.model.endings import dead_ends, declared_final, final_keyword, near_miss, past_the_edge
from bellmark.model.mdp import MDP, Start, start_probabilities
from bellmark.tabledata.columns import Table
from bellmark.tabledata.lookalikes import near_duplicate_labels
from bellmark.tabledata.numbering import numbered_cells
from bellmark.tabledata.schema import TableSchema
from bellmark.tabledata.titles import ENDINGS

_MOST_REMEMBERED = 20_000
OUTCOMES = TableSchema(
    required=("state", "action", "next_state", "probability", "reward or cost"),
    optional=(*ENDINGS, "truncated"),
    watched=("terminated",),
    numbers=("probability", "reward", "cost"),
    remedy="Name the columns state, action, next_state, probability and reward or cost, or map them with columns=.",
)
REMEMBERED = ("states", "actions", "rows", "start", "final", "max_episode_steps")
"""What `to_frame` may note in a frame's `attrs`."""


def from_frame(
    frame: pd.DataFrame, gamma: float | None, start: Start, final: Any, schema: TableSchema = OUTCOMES
) -> MDP:
    if final_keyword(final) == "last":
        raise BellmarkError("final is 'last', which is for logs. Give all, or the names of states.")
    table = Table(frame, schema)
    filled = _fill_outline(table)
    states, (state, next_state) = table.labels("state", "state", "next_state", gaps=("next_state",))
    if next_state.min() < 0:
        if (gap := (next_state < 0) & ~table.endings()[0]).any():
            table.refuse(gap.argmax(), "the next_state is empty. Fill it in, or mark the row as terminated.")
        next_state = np.where(next_state < 0, state, next_state)
    actions, (action,) = table.labels("action", "action")
    states, (state, next_state) = _as_remembered(frame, states, state, next_state)
    actions, (action,) = _as_remembered(frame, actions, action)
    numbers = table.numbers()
    costs, acting = "cost" in numbers, flags_at(state, len(states))
    terminated, doubtful = _endings(table, states, acting, next_state, final)
    notes = filled + near_duplicate_labels(states) + near_duplicate_labels(actions)
    reward = -numbers["cost"] if costs else numbers["reward"]
    chances = numbers["probability"]
    # Cells that are written or formatted as 80% are 0.8 already.
    percent = "%" in table.titles["probability"] and chances.max() > 1 + SUM_TOLERANCE
    rows = Outcomes(state, action, next_state, chances / 100 if percent else chances, reward, terminated)
    try:
        dynamics, rescaled = validate_outcomes(states, actions, rows, table.place)
    except BellmarkError as error:  # a label that is spelt two ways shows up as a short sum
        raise BellmarkError(" ".join([str(error), *notes])) from None
    # The least number is often an ending, such as a gambler's 0, where nobody starts.
    first = states[acting.argmax()] if start is None and not acting[0] and "start" not in states else start
    chances, past_edge = start_probabilities(states, first), past_the_edge(states, acting, doubtful)
    _refuse_stray_state(table, states, rows, acting, chances * (start is not None or "start" in states))
    mdp = MDP(states, actions, dynamics, gamma, chances, costs, notes=(*rescaled, *notes), past_edge=past_edge)
    if costs:
        mdp.refuse_undeclared_edges()
    # The frame may have been edited since `to_frame`, so what it remembers is used only if it still fits.
    with suppress(BellmarkError):
        mdp = replace(mdp, max_episode_steps=frame.attrs.get("max_episode_steps"))
    with suppress(BellmarkError, OverflowError):
        mdp = mdp.replace(start=frame.attrs.get("start") if start is None else None)
    return mdp


def _endings(
    table: Table, states: Labels, acting: Flags, next_state: Indices, final: Any
) -> tuple[Flags | None, Flags]:
    """Which rows are declared to end the episode, and which states end it only because they have no rows."""
    terminated, cut = table.endings()
    if final is not None:
        terminated |= declared_final(states, final, ~acting)[next_state]
    doubtful = dead_ends(acting, next_state, ~terminated)
    with suppress(BellmarkError):  # as `to_frame` noted them, if they still fit
        doubtful &= ~declared_final(states, table.frame.attrs.get("final"), ~acting)
    if table.resembling("terminated"):  # which spares most tables a pass over their rows
        table.refuse_unread_endings(terminated | cut | ~acting[next_state])
    if typo := near_miss(states, acting, doubtful):
        written, meant = (states[at] for at in typo)
        table.refuse(
            np.argmax((next_state == typo[0]) & ~terminated),
            f"the next_state {written!r:.60} has no rows, so it would end the episode, but it is nearly {meant!r:.60}. "
            f"Write them alike or, if it is a real ending, give --final (final=) {label_text(written):.60}.",
        )
    return terminated if terminated.any() else None, doubtful


def _refuse_stray_state(table: Table, states: Labels, rows: Outcomes, acting: Flags, start: Floats) -> None:
    """A typo in the state column takes actions away from a state, and gives them to one that nothing leads to."""
    stray = acting & (start == 0)
    stray[rows.next_state] = False
    if not stray.any():
        return
    own, width = stray[rows.state], int(rows.action.max()) + 1
    pairs = pd.unique(rows.state[own] * np.int64(width) + rows.action[own])
    stray &= np.bincount(pairs // width, minlength=len(states)) < width  # one that has every action took none
    if typo := near_miss(states, acting & ~stray, stray):
        written, meant = (rows.state == at for at in typo)
        if not np.isin(rows.action[written], rows.action[meant]).any():
            table.refuse(
                written.argmax(),
                f"nothing leads to this state, and it is nearly {states[typo[1]]!r:.60}, which lacks its actions. "
                "Write them alike or, if it is another state, rename it or give it as --start (start=).",
            )


def _fill_outline(table: Table) -> list[str]:
    """Fill down a table that writes each state and action only on its first row, as merged cells do in a CSV file."""
    frame = table.frame
    if not frame["state"].hasnans or frame["next_state"].hasnans:
        return []
    filled = frame.assign(state=frame["state"].ffill(), action=frame["action"].ffill())
    heads = frame["action"].notna()
    # Where a pair is also written twice, or an action is left out without its state, a gap is more likely a typo.
    if heads.all() or frame["state"][~heads].notna().any() or filled[heads].duplicated(["state", "action"]).any():
        return []
    table.frame = filled
    return ["An empty state or action was taken to be that of the row above."]


def _as_remembered(frame: pd.DataFrame, labels: Labels, *columns: Indices) -> tuple[Labels, tuple[Indices, ...]]:
    """The labels in the order that `to_frame` noted, with any that no row mentions, if the frame still fits that."""
    noted = frame.attrs.get(f"{labels.kind}s")
    if not isinstance(noted, list) or len(frame) != frame.attrs.get("rows"):
        return labels, columns
    remembered, _ = numbered_cells(labels.kind, noted)
    places = [remembered.match(label) for label in labels]
    return (labels, columns) if None in places else (remembered, tuple(np.array(places)[column] for column in columns))


def to_frame(mdp: MDP, *, rows_only: bool = False) -> pd.DataFrame:
    """With `rows_only`, the endings do not rely on `attrs`, which most files lose."""
    rows, states, actions = mdp.outcomes(), _lookup(mdp.states), _lookup(mdp.actions)
    cells = states.take(rows.state), actions.take(rows.action), states.take(rows.next_state), rows.probability
    frame = pd.DataFrame(dict(zip(Outcomes._fields, cells, strict=False)))
    frame["cost" if mdp.costs else "reward"] = mdp.to_user_sign(rows.reward)
    # An ending that reading would doubt is declared by the column, and one that is still in doubt stays so.
    sure, acting = mdp.terminal.copy(), ~mdp.terminal
    sure[list(mdp.past_edge)] = False
    edges = past_the_edge(mdp.states, acting, sure)
    differs = np.any(rows.terminated != mdp.terminal[rows.next_state])
    if differs or near_miss(mdp.states, acting, sure) or (edges and (mdp.costs or rows_only)):
        frame["terminated"] = (mdp.dynamics.successor >= len(sure)) & (sure | acting)[rows.next_state]
    elif edges:
        frame.attrs["final"] = [label_text(mdp.states[state]) for state in edges]
    for labels, mentions in ((mdp.states, np.append(rows.state, rows.next_state)), (mdp.actions, rows.action)):
        if len(labels) <= _MOST_REMEMBERED and not np.array_equal(pd.unique(mentions), np.arange(len(labels))):
            with suppress(TypeError):  # attributes must be JSON, or the frame could not be saved as Parquet
                frame.attrs |= {f"{labels.kind}s": json.loads(json.dumps(list(labels))), "rows": len(frame)}
    # Reading never starts in a terminal state by default, and it sorts labels that spell numbers.
    default = start_probabilities(mdp.states, None)
    first = int(default.argmax())
    spelt = not isinstance(mdp.states[first], int) and plain_number(mdp.states[first]) is not None
    if not np.array_equal(mdp.start_probabilities, default) or mdp.terminal[first] or spelt:
        frame.attrs["start"] = {label_text(state): chance for state, chance in mdp.start.items()}
    if mdp.max_episode_steps is not None:
        frame.attrs["max_episode_steps"] = int(mdp.max_episode_steps)
    return frame


def _lookup(labels: Labels) -> pd.Index[Any]:
    mixed = len(set(map(type, labels))) > 1  # pandas would turn the 1 beside a 0.5 into 1.0
    return pd.Index(list(labels), dtype=object if mixed else None, tupleize_cols=False)
