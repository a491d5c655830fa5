"""Arrays and JSON in one .npz file that says what it holds. Nothing is ever pickled."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.errors import BellmarkError
from bellmark.storage.atomic import atomic_file

MAX_GROWTH = 2 * 2**30
"""How many bytes unpacking may add. Our own archives are not compressed, so they can be of any size."""

_HEADER = "bellmark"


class Archive(NamedTuple):
    """`version` counts the changes to the format of this `kind`."""

    kind: str
    version: int
    metadata: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def write_archive(path: str | os.PathLike[str], archive: Archive) -> None:
    header = json.dumps({"kind": archive.kind, "version": archive.version, "metadata": archive.metadata})
    members = {_HEADER: np.frombuffer(header.encode(), np.uint8), **archive.arrays}
    with atomic_file(path) as stream, zipfile.ZipFile(stream, "w") as packed:
        for name, array in members.items():
            with packed.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_archive(path: str | os.PathLike[str], newest: Mapping[str, int]) -> Archive:
    """`newest` gives the kinds that the caller reads, and the latest version of each."""
    try:
        with zipfile.ZipFile(path) as packed:
            _check_members(packed, Path(path).stat().st_size)
            header = json.loads(_array(packed, f"{_HEADER}.npy").tobytes())
            kind, version = header["kind"], header["version"]
            if kind not in newest:
                raise BellmarkError(f"This file holds a {kind!s:.40}. Give one that holds a {' or a '.join(newest)}.")
            if version > newest[kind]:
                raise BellmarkError(
                    f"This {kind} is in format {version}; the newest known here is {newest[kind]}. Upgrade Bellmark."
                )
            arrays = {name.removesuffix(".npy"): _array(packed, name) for name in packed.namelist()}
            del arrays[_HEADER]
            return Archive(kind, version, dict(header["metadata"]), arrays)
    except BellmarkError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BellmarkError(f"{error.strerror}. Check the file's name and permissions.") from None
    except Exception as error:  # zipfile, zlib, NumPy and json fail in a dozen ways on damaged bytes
        raise damaged(error) from None


def damaged(reason: object) -> BellmarkError:
    remedy = "Save it again from its source."
    return BellmarkError(f"This file is damaged, or is not Bellmark's ({reason!s:.200}). {remedy}")


@contextmanager
def decoding() -> Iterator[None]:
    """Whatever is missing from an archive, or has the wrong form, means that it is damaged."""
    try:
        yield
    except KeyError as error:
        raise damaged(f"{error} is missing") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        raise damaged(error) from None


def _check_members(packed: zipfile.ZipFile, file_size: int) -> None:
    if f"{_HEADER}.npy" not in packed.namelist():
        raise BellmarkError(
            "This .npz file was not saved by Bellmark. Open it with numpy.load and give its arrays to MDP.from_arrays."
        )
    # zipfile stops at the size that a member declares, so the declarations can be trusted as a limit.
    unpacked = sum(member.file_size for member in packed.infolist())
    if unpacked > file_size + MAX_GROWTH:
        raise BellmarkError(
            f"This file would unpack to {unpacked:,} bytes, and may grow by {MAX_GROWTH:,} at most. "
            "Save it without compression."
        )


def _array(packed: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with packed.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)
