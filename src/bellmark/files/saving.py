"""Saving models and results, and loading archives."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bellmark.errors import BellmarkError
from bellmark.files import archived_models
from bellmark.files.byte_input import FilePath, about, as_path, format_suffix
from bellmark.labels import Labels
from bellmark.model.mdp import MDP
from bellmark.storage.archives import read_archive, write_archive
from bellmark.tabledata.numbering import numbered_cells

TABLE_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")


def save(thing: Any, path: FilePath) -> None:
    """Write a model or a run (.npz or a table), or a result (a table or .json). A failure leaves an old file whole."""
    file = as_path(path)
    if isinstance(thing, MDP) and file.suffix.lower() == ".npz":
        write_archive(file, archived_models.to_archive(thing))
        return
    if hasattr(thing, "state_dict") and file.suffix.lower() == ".npz":
        from bellmark.files import archived_runs

        write_archive(file, archived_runs.to_archive(thing))
        return

    import pandas as pd

    from bellmark.files.export import write_table
    from bellmark.model.from_frame import to_frame

    if isinstance(thing, MDP):
        _check_format(file, "model", ".npz")
        frame = to_frame(
            replace(thing, states=_writable(thing.states), actions=_writable(thing.actions)), rows_only=True
        )
    elif isinstance(thing, pd.DataFrame) or hasattr(thing, "to_frame"):
        _check_format(file, "result", ".json")
        frame = thing if isinstance(thing, pd.DataFrame) else thing.to_frame()
    else:
        raise BellmarkError(f"A {type(thing).__name__} cannot be saved. Give a model, a result or a DataFrame.")
    write_table(frame, file)


def load(path: FilePath) -> Any:
    """Read the model or the run in a .npz file that `save` wrote."""
    with about(path) as file:
        if file.suffix.lower() != ".npz":
            raise BellmarkError("load reads .npz files. Use read_model for a table or a map, read_policy for a policy.")
        from bellmark.files import archived_runs

        formats = {module.KIND: module for module in (archived_models, archived_runs)}
        archive = read_archive(file, {kind: module.VERSION for kind, module in formats.items()})
        return formats[archive.kind].from_archive(archive)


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
            twin = repr(labels[first]) if first != position else "an error" if cells[position] else "an empty cell"
            raise BellmarkError(
                f"In a table the {labels.kind} {labels[position]!r} would look like {twin}. Rename it, or save as .npz."
            )
    return Labels(labels.kind, texts)
