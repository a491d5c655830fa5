"""Files that are replaced whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bellmark.errors import BellmarkError

_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` when the block ends. After any failure the old file is still there."""
    target = Path(os.path.realpath(path))  # write through a symbolic link, not over it
    # Not `tempfile`: its files are private to their owner, whatever the umask.
    draft = target.parent / f".bellmark-{os.urandom(8).hex()}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise OSError("It is a folder or a device")
        nameless = _nameless_file(target.parent)
        with nameless or draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(number := stream.fileno())
            if nameless:  # `src_dir_fd` is not used, but only with one does Python follow the link
                os.link(_OPEN_FILES / str(number), draft, src_dir_fd=number)
        with suppress(OSError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise BellmarkError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that exists, has room and is yours to write in, and close the file if it is open."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _nameless_file(folder: Path) -> BinaryIO | None:
    """A file that vanishes if the process is killed. Only Linux has them, and not on every kind of disk."""
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
