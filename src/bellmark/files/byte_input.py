"""From a path to bytes or text: opening, unpacking and decoding. Maps pass through here, so imports stay light."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bellmark.errors import BellmarkError

MAX_BYTES = 2 * 2**30
MAX_RATIO, FREE_BYTES = 500, 2**27
"""A file may unpack to this many times its size, or to so many bytes. Real tables shrink by 5 to 50 times."""
_LONGEST_MESSAGE = 1000
COMPRESSED = (".gz", ".bz2", ".xz", ".zip", ".zst")
_WINDOWS_ENCODINGS = ["cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "utf_16", "utf_16_le", "utf_16_be"]

FilePath = str | os.PathLike[str]


@contextmanager
def about(path: FilePath) -> Iterator[Path]:
    """Put the file's name before any refusal from the block."""
    file = as_path(path)
    try:
        yield file
    except BellmarkError as error:
        message, half = str(error), _LONGEST_MESSAGE // 2  # it may quote a cell of any length
        shown = message if len(message) <= _LONGEST_MESSAGE else f"{message[:half]}…{message[-half:]}"
        raise BellmarkError(f"{file}: {shown}") from None
    except MemoryError:
        raise BellmarkError(f"{file}: What this file holds does not fit in memory. Give a smaller one.") from None


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise BellmarkError(f"The path is a {type(path).__name__}. Give the name of a file.")
    if "\0" in str(path):
        raise BellmarkError(f"The path {path!r:.80} has a null character. Give the name of a file.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises on a name such as ~$book.xlsx


def format_suffix(path: Path) -> str:
    """`.csv` for both MODEL.CSV and model.csv.gz."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """What the file holds, unpacked. Compression is told by the first bytes, since downloads often change the name."""
    try:
        with path.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            check_size(size)
            data = stream.read() if size else _drain(stream)  # a pipe does not know its size
    except OSError as error:
        raise BellmarkError(f"{error.strerror}. Check the file's name and permissions.") from None
    with parsing("compressed file"):
        if unpacking := _unpacking(data, packed := io.BytesIO(data)):
            data = _drain(unpacking, packed)
    if not data or data.isspace():
        raise BellmarkError("The file is empty. Save or export it again.")
    return data


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Turn a library's failure on damaged bytes, whatever it raises, into a refusal."""
    try:
        yield
    except BellmarkError, MemoryError:
        raise
    except Exception as error:
        raise BellmarkError(
            f"This {what} cannot be read ({error!s:.120}). Save or download it again, with no password."
        ) from None


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise BellmarkError(
            f"The file holds more than {MAX_BYTES:,} bytes, which is the limit. "
            "Drop the columns that are not needed, or load it yourself and pass a frame."
        )


def check_growth(packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_BYTES, MAX_RATIO * packed):
        raise BellmarkError(
            f"The file unpacks to more than {MAX_RATIO} times its size, which is the limit. "
            "If you trust it, save it without compression, or load it yourself and pass a frame."
        )


def is_workbook(data: bytes) -> bool:
    if not data.startswith(b"PK\x03\x04"):
        return data.startswith(b"\xd0\xcf\x11\xe0")
    with parsing("workbook"), zipfile.ZipFile(io.BytesIO(data)) as packed:
        check_size(size := sum(member.file_size for member in packed.infolist()))
        check_growth(len(data), size)
        return not {"[Content_Types].xml", "content.xml"}.isdisjoint(packed.namelist())


def as_utf8(data: bytes) -> bytes:
    """Text as UTF-8, with no byte-order mark."""
    # Valid UTF-8 is never left to a guess: a few accents can pass for Korean. UTF-16 shows in its zeros.
    with suppress(UnicodeDecodeError):
        if b"\0" not in data[:4] and (data.isascii() or data.decode()):
            return data.removeprefix(codecs.BOM_UTF8)
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_WINDOWS_ENCODINGS, threshold=0.5)
    if not matches:
        raise BellmarkError("This is not text in any known encoding. Save it as CSV UTF-8, .xlsx or .parquet.")
    # Labels are too short to show their language, so a tie goes to the commonest code page.
    return str(min(matches, key=lambda match: (match.chaos, "cp1252" not in match.could_be_from_charset))).encode()


def _unpacking(data: bytes, stream: io.BytesIO) -> Any:
    """A stream of what `data` holds, or None if it is not compressed. It draws on `stream`, of the same bytes."""
    if data.startswith(b"\x1f\x8b"):
        return gzip.open(stream)
    if re.match(rb"BZh\d(1AY|\x17rE)", data):
        return bz2.open(stream)
    if data.startswith(b"\xfd7zXZ"):
        return lzma.open(stream)
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return zstd.open(stream)
    if data.startswith(b"PK\x03\x04") and not is_workbook(data):
        with zipfile.ZipFile(stream) as packed:
            names = [name for name in packed.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
            if len(names) != 1:
                raise BellmarkError(f"This archive holds {len(names)} files. Unpack it, and give the one to read.")
            return packed.open(names[0])
    return None


def _drain(stream: Any, packed: io.BytesIO | None = None) -> bytes:
    """Growth is measured against the `packed` bytes that are used so far, so that a swelling file is refused early."""
    data = io.BytesIO()
    with stream:
        while chunk := stream.read(2**24):
            data.write(chunk)
            check_size(data.tell())
            check_growth(packed.tell() if packed else MAX_BYTES, data.tell())
    return data.getvalue()
