"""Saving figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bellmark.errors import BellmarkError
from bellmark.files.byte_input import FilePath, as_path
from bellmark.storage.atomic import atomic_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure_format(path: FilePath) -> str:
    suffix = as_path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise BellmarkError(f"Cannot save a figure as {path}. End the name in .png, .svg or .pdf.")
    return suffix[1:]


def write_figure(figure: Figure, path: FilePath) -> None:
    kind = figure_format(path)
    with atomic_file(as_path(path)) as stream:
        figure.savefig(stream, format=kind, dpi=150)
