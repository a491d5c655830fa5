"""Reading a model from whichever kind of file holds it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bellmark.errors import BellmarkError
from bellmark.files.byte_input import FilePath, about, as_utf8, format_suffix, read_bytes
from bellmark.model.endings import declared_final
from bellmark.model.mdp import MDP, Start
from bellmark.model.simulator import Simulator

# No map has these words on one line. They tell a table saved as .txt, without the table reader's slow imports.
_TABLE_WORDS = re.compile(rb"(?im)^(?=.*state|.*obs|.*\bs\b)(?=.*act|.*\ba\b)(?=.*next|.*prob|.*\bp\b)")


def read_model(
    path: FilePath,
    *,
    gamma: float | None = None,
    start: Start = None,
    final: Any = None,
    columns: Mapping[str, str | None] | None = None,
    sheet: str | None = None,
    **grid_settings: Any,
) -> MDP | Simulator:
    """Read a model from a table of outcomes, a map or a saved model.

    Parameters
    ----------
    path : str or Path
        A table (.csv, .tsv, .xlsx or .parquet) with the columns state, action, next_state, probability, and reward or
        cost; a map (.txt or .map); or a .npz file that `save` wrote.
    gamma : float, optional
        The discount, from 0 to 1. A table has none of its own.
    start : label, mapping or array, optional
        A state, {state: probability}, or one probability per state.
    final : label, list or "all", optional
        The states that end an episode. "all" declares every state that has no rows.
    columns : mapping, optional
        From the names above to a table's own titles, as in {"state": "Condition"}, or to None where it has none.
    sheet : str, optional
        The sheet of a workbook. The default is the first that has the columns.
    **grid_settings
        The settings of a map, such as `slip`, `step_reward` and `goal`.

    Returns
    -------
    MDP or Simulator
        It is a Simulator only for a map of cat and mouse, if that is too large to list or has `listed=False`.

    Examples
    --------
    >>> bm.save(bm.world("six-rooms"), "rooms.csv")
    >>> bm.read_model("rooms.csv", gamma=0.8)
    MDP(6 states, 4 actions, 11 outcomes, gamma=0.8)
    """
    settings = grid_settings | {"columns": columns, "sheet": sheet}
    with about(path) as file:
        if file.suffix.lower() == ".npz":
            from bellmark.files.archived_models import KIND, VERSION, from_archive
            from bellmark.storage.archives import read_archive

            _refuse_settings(settings, "a saved model")
            mdp = from_archive(read_archive(file, {KIND: VERSION}))
            return _declaring(mdp, final).replace(gamma=gamma, start=start)

        data = read_bytes(file)
        if format_suffix(file) in (".txt", ".map"):
            data = as_utf8(data)
            if columns is None and not _TABLE_WORDS.search(data, 0, 2**16):
                from bellmark.worlds.maps import map_problem

                return map_problem(data.decode(), gamma=gamma, start=start, final=final, **settings)

        from bellmark.files.tables import parse_table
        from bellmark.model.from_frame import OUTCOMES, from_frame

        _refuse_settings(grid_settings, "a table")
        frame = parse_table(data, OUTCOMES.mapped(columns), sheet)
        del data  # the model needs the room
        mdp = from_frame(frame, gamma, start, final)
        return replace(mdp, notes=(*frame.attrs.get("notes", ()), *mdp.notes))


def _declaring(mdp: MDP, final: Any) -> MDP:
    chosen = declared_final(mdp.states, final, mdp.terminal)
    if (acting := chosen & ~mdp.terminal).any():
        raise BellmarkError(
            f"The state {mdp.states[acting.argmax()]!r:.60} has actions in this saved model, so it cannot be final. "
            "Declare it when reading the table."
        )
    return replace(mdp, past_edge=tuple(state for state in mdp.past_edge if not chosen[state]))


def _refuse_settings(settings: dict[str, Any], what: str) -> None:
    for name, value in settings.items():
        if value is not None:
            flag = f"--{name.replace('_', '-')}"
            raise BellmarkError(f"This is {what}, to which that setting does not apply. Leave out {name} ({flag}).")
