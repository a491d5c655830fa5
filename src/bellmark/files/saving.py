"""Saving models and results, and loading archives."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bellmark.errors import BellmarkError
from bellmark.files import archived_models
from bellmark.files.byte_input import FilePath, about, as_path, format_suffix
from bellmark.labels import Labels
from bellmark.model.mdp import MDP
from bellmark.storage.archives import read_archive, write_archive
from bellmark.tabledata.numbering import numbered_cells

if TYPE_CHECKING:
    from bellmark.runs.run import Run

TABLE_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")


def save(thing: Any, path: FilePath) -> None:
    """Write a model, a run or a result to a file. If that fails, an older file of the same name is left whole.

    Parameters
    ----------
    thing : MDP, Run, result or DataFrame
        What to save. A result is anything with a `to_frame`, such as a solution or a study.
    path : str or Path
        Its suffix gives the format. A .npz file keeps all of a model or a run, for `load`. The tables are .csv, .tsv,
        .xlsx and .parquet, and anything but a model can also be saved as .json.

    Examples
    --------
    >>> bm.save(bm.solve(bm.world("cliff")), "solution.csv")
    >>> bm.read_policy("solution.csv")["3,0"]
    'north'
    """
    file = as_path(path)
    if file.suffix.lower() == ".npz" and isinstance(thing, MDP):
        write_archive(file, archived_models.to_archive(thing))
    elif file.suffix.lower() == ".npz" and hasattr(thing, "state_dict"):
        from bellmark.files import archived_runs

        write_archive(file, archived_runs.to_archive(thing))
    else:
        _save_table(thing, file)


def _save_table(thing: Any, file: Path) -> None:
    import pandas as pd

    from bellmark.files.export import write_table
    from bellmark.model.from_frame import to_frame

    if isinstance(thing, MDP):
        _check_format(file, "model", ".npz")
        writable = replace(thing, states=_writable(thing.states), actions=_writable(thing.actions))
        frame = to_frame(writable, rows_only=True)
    elif isinstance(thing, pd.DataFrame) or hasattr(thing, "to_frame"):
        _check_format(file, "result", ".json")
        frame = thing if isinstance(thing, pd.DataFrame) else thing.to_frame()
    else:
        raise BellmarkError(f"A {type(thing).__name__} cannot be saved. Give a model, a result or a DataFrame.")
    write_table(frame, file)


def load(path: FilePath) -> MDP | Run:
    """Read back a model or a run that `save` wrote. Nothing is unpickled, so a file cannot run code.

    Parameters
    ----------
    path : str or Path
        A .npz file. Tables are read by `read_model`, `read_log` and `read_policy`.

    Returns
    -------
    MDP or Run
        Whichever the file holds. `resume` goes on from a run.

    Examples
    --------
    >>> bm.save(bm.world("cliff"), "cliff.npz")
    >>> bm.load("cliff.npz").start
    {(3, 0): 1.0}
    """
    with about(path) as file:
        if file.suffix.lower() != ".npz":
            raise BellmarkError("load reads .npz files. Use read_model for a table or a map, read_policy for a policy.")
        from bellmark.files import archived_runs

        archive = read_archive(file, {module.KIND: module.VERSION for module in (archived_models, archived_runs)})
        is_run = archive.kind == archived_runs.KIND
        return archived_runs.from_archive(archive) if is_run else archived_models.from_archive(archive)


def _check_format(file: Path, what: str, other: str) -> None:
    if format_suffix(file) not in (*TABLE_FORMATS, other) or format_suffix(file) == ".npz":
        raise BellmarkError(f"Cannot save a {what} as {file}. End the name in {', '.join(TABLE_FORMATS)} or {other}.")


def _writable(labels: Labels) -> Labels:
    """Whole numbers as they are and other labels as text, provided that reading will still tell them apart."""
    from bellmark.files.tables import tidy
    from bellmark.tabledata.columns import ERROR_CELLS

    if all(type(label) is int for label in labels):
        return labels
    texts = labels.texts()
    cells = list(map(tidy, texts))
    firsts: dict[int, int] = {}
    for position, read in enumerate(numbered_cells(labels.kind, cells)[1].tolist()):
        if (first := firsts.setdefault(read, position)) != position or cells[position] in ("", *ERROR_CELLS):
            alias = repr(labels[first]) if first != position else "an error" if cells[position] else "an empty cell"
            label = f"{labels.kind} {labels[position]!r}"
            raise BellmarkError(f"In a table the {label} would look like {alias}. Rename it, or save as .npz.")
    return Labels(labels.kind, texts)
