"""Where a result goes: the terminal, JSON, a file or a figure."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from typer import Option

import bellmark as bm
from bellmark.cli.messages import flag_of
from bellmark.cli.terminal import output_width, say, show
from bellmark.errors import BellmarkError
from bellmark.files.byte_input import as_path, format_suffix
from bellmark.storage.attempts import UnsavedWarning

if TYPE_CHECKING:
    from rich.console import RenderableType

# Named here too, since help must not wait for the libraries that write them.
TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
FIGURES = (".png", ".svg", ".pdf")


def file_option(what: str) -> Any:
    return Option(metavar="FILE", help=f"Also save {what}.")


A_TABLE = f"a table ({', '.join(TABLES)})"
OR_JSON = "or the JSON object (.json)"


@dataclass(frozen=True)
class Output:
    """The flags for a result. A command with more to save adds a field, and its `endings`."""

    heading: ClassVar[str] = "Output"
    endings: ClassVar[dict[str, tuple[str, ...]]] = {"out": (*TABLES, ".json"), "plot": FIGURES}

    as_json: Annotated[bool, Option("--json", help="Print one JSON object, with every state and digit.")] = False
    out: Annotated[Path | None, file_option(f"the result as {A_TABLE}, {OR_JSON}")] = None
    plot: Annotated[Path | None, file_option(f"a figure ({', '.join(FIGURES)})")] = None

    def check(self, *inputs: str | Path | None) -> None:
        """Refuse a file that could not be written, before the long work and not after it."""
        taken = {as_path(name): "the input" for name in inputs if name}
        for name, endings in self.endings.items():
            if path := getattr(self, name):
                check_file(flag_of(name), path, endings, taken)
                taken[as_path(path)] = f"the file of {flag_of(name)}"

    def check_rows(self, name: str, rows: float) -> None:
        """Refuse a workbook for the field `name`, if it would need more rows than a sheet has."""
        if (path := getattr(self, name)) and format_suffix(path) == ".xlsx":
            from bellmark.files.export import MAX_SHEET_ROWS

            if rows > MAX_SHEET_ROWS:
                fault = f"A sheet holds {MAX_SHEET_ROWS:,} rows, and this may need more."
                raise BellmarkError(f"{flag_of(name)} {path}: {fault} End the name in .csv or .parquet.")

    def check_states(self, problem: Any) -> None:
        self.check_rows("out", len(problem.states) if isinstance(problem, bm.MDP) else 0)

    def deliver(
        self,
        result: Any,
        report: Callable[[int], RenderableType],
        to_json: Callable[[], Iterable[str]],
        savers: Mapping[str, Callable[[Path], object]] | None = None,
        **drawing: Any,
    ) -> None:
        """Save, then print: a closed pipe must not lose the files, nor a full disk the printed result.

        `report` takes the width, `to_json` gives the pieces of the JSON object, and `drawing` holds the keywords for
        `bm.plot`. `savers` write the files of further fields, or that of `out` in another way.
        """
        is_json = self.out is not None and self.out.suffix.lower() == ".json"
        usual: dict[str, Callable[[Path], object]] = {
            "out": partial(_write_pieces, to_json) if is_json else lambda path: bm.save(result, path),
            "plot": lambda path: bm.plot(result, path, **drawing),
        }
        saved, fault = [], None
        for name, save in {**usual, **(savers or {})}.items():
            if path := getattr(self, name):
                try:
                    save(path)
                    saved.append(path)
                except BellmarkError as error:
                    fault = fault or error
        try:
            if self.as_json:
                sys.stdout.writelines(to_json())
                sys.stdout.flush()
            else:
                show(report(output_width()))
            for path in saved:
                say(f"Saved {path}.")
        finally:
            if fault:
                raise fault


@contextmanager
def failing_if_unsaved() -> Iterator[None]:
    """A checkpoint, a folder or a log that could not be written is told at once, and fails the command at its end."""
    unsaved = []
    with warnings.catch_warnings():
        warnings.simplefilter("always", UnsavedWarning)
        usual = warnings.showwarning

        def tell(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
            if category is UnsavedWarning:
                unsaved.append(message)
                say(f"Warning: {message}")
            else:
                usual(message, category, *place, **more)

        warnings.showwarning = tell
        yield
    if unsaved:
        raise BellmarkError("The work is done, but a file could not be written on the way, as the warning above says.")


def check_file(flag: str, path: Path, endings: tuple[str, ...], taken: Mapping[Path, str]) -> None:
    """`taken` says what each file is that must not be overwritten. A table may be compressed."""
    file = as_path(path)
    if (format_suffix(file) if format_suffix(file) in TABLES else file.suffix.lower()) not in endings:
        choices = " or ".join(filter(None, [", ".join(endings[:-1]), endings[-1]]))
        raise BellmarkError(f"{flag} {path}: Cannot save in that format. End the name in {choices}.")
    file = Path(os.path.realpath(file))
    if file.is_dir() or not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise BellmarkError(f"{flag} {path}: Cannot write there. Name a file in a folder that exists and is yours.")
    for other, what in taken.items():
        if _is_same(file, other):
            raise BellmarkError(f"{flag} {path} would overwrite {what}. Choose another name.")


def _is_same(file: Path, other: Path) -> bool:
    with suppress(OSError):
        return file.samefile(other)  # which also knows where case does not count
    return str(file) == os.path.realpath(other)


def _write_pieces(pieces: Callable[[], Iterable[str]], path: Path) -> None:
    from bellmark.storage.atomic import atomic_file

    with atomic_file(as_path(path)) as stream:
        stream.writelines(piece.encode() for piece in pieces())
