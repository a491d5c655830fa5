"""Reading a model from whichever kind of file holds it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bellmark.errors import BellmarkError
from bellmark.files.byte_input import FilePath, about, as_utf8, format_suffix, read_bytes
from bellmark.model.endings import declared
from bellmark.model.mdp import MDP, Start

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
) -> Any:
    """Read a table of outcomes, a map (.txt, .map) or a saved model (.npz). `grid_settings` are for maps.

    `final` names states that end an episode, or is "all" of those with no rows. `columns` maps our names to a table's
    own titles, as in {"state": "Condition"}, or to None where it has no such column. `sheet` picks one of a workbook.
    The result is an MDP, but for a board of cat and mouse that is too large to list, which gives a Simulator.
    """
    settings = grid_settings | {"columns": columns, "sheet": sheet}
    with about(path) as file:
        if file.suffix.lower() == ".npz":
            from bellmark.files.archived_models import KIND, VERSION, from_archive
            from bellmark.storage.archives import read_archive

            _refuse_settings(settings, "a saved model")
            return _declaring(from_archive(read_archive(file, {KIND: VERSION})), final).replace(
                gamma=gamma, start=start
            )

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
    chosen = declared(mdp.states, final, mdp.terminal)
    if (acting := chosen & ~mdp.terminal).any():
        raise BellmarkError(
            f"The state {mdp.states[acting.argmax()]!r:.60} has actions in this saved model, so it cannot be final. "
            "Declare it when reading the table."
        )
    return replace(mdp, past_edge=tuple(state for state in mdp.past_edge if not chosen[state]))


def _refuse_settings(settings: dict[str, Any], what: str) -> None:
    for name, value in settings.items():
        if value is not None:
            raise BellmarkError(
                f"This is {what}, to which that setting does not apply. Leave out {name} (--{name.replace('_', '-')})."
            )
