"""Bytes from users' files, folders and archives, within the size limits."""

import bz2
import gzip
import lzma
import math
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath

import chardet

from evosent.data.labels import PARTS
from evosent.errors import InputError

MAX_BYTES = 2 * 2**30  # of one file or archive, unpacked
MAX_FILES = 1_000_000
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1256", "cp1252"]
OPENERS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif", ".avif", ".webp"),
    *(".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm"),
}
Members = dict[PurePosixPath, Callable[[], bytes]]


def decode(raw: bytes, encoding: str = "") -> tuple[str, str]:
    """The text in `raw`, and the name of the encoding that it was read with."""
    if not encoding:
        telling = b"".join(
            islice((line for line in BytesIO(raw) if not line.isascii()), 2000)
        )  # ASCII lines would drown these
        encoding = chardet.detect(telling, include_encodings=ENCODINGS, compat_names=False)["encoding"] or "utf-8"
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"It cannot be read as {encoding} ({error}). If it is text, set `encoding`.") from error
    if text.count("\0") > len(text) / 500 + 1:
        raise InputError("It is not plain text. Save it as CSV or .xlsx, or set `encoding`.")
    return text, encoding


def split_lines(text: str) -> list[str]:
    """The lines with their ends. `splitlines` also breaks at separators in a text, and `StringIO` quadruples it."""
    return re.findall(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text)


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is read."""
    damage = (OSError, EOFError, ValueError, KeyError, SyntaxError, RuntimeError, zlib.error, lzma.LZMAError)
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except (*damage, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError(f"{name} cannot be read ({error}). If it is damaged, save or fetch it again.") from error


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"It holds more than the limit of {MAX_BYTES / 2**30:g} GB, unpacked. Use a part of it.")


def _read(path: Path) -> bytes:
    check_size(path.stat().st_size)
    return path.read_bytes()


def unpack(path: Path, enough: float = math.inf) -> tuple[bytes, str]:
    """A file's bytes out of any compression, or `enough` of them for a look, and the suffix that they go by."""
    check_size(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with members(path) as files:
            if len(files) != 1:
                raise InputError(f"It holds {len(files)} files, not one table. Unpack it and name the file to use.")
            [(name, read)] = files.items()
            return read(), name.suffix.lower()
    content = bytearray()
    with OPENERS.get(suffix, open)(path, "rb") as stream:
        while len(content) < enough and (chunk := stream.read(min(enough, 2**24))):
            content += chunk
            check_size(len(content))
    return bytes(content), (Path(path.stem).suffix.lower() if suffix in OPENERS else suffix)


@contextmanager
def members(path: Path) -> Iterator[Members]:
    """The visible files of a folder or zip in order of name, each with a function that reads it."""
    if path.is_dir():
        walk = (file for pattern in ("*", "*/**/*") for file in path.glob(pattern))  # "*/" follows linked classes
        yield _visible({file.relative_to(path).as_posix(): partial(_read, file) for file in walk if file.is_file()})
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
                raise InputError(f"Its member '{name}' lies outside the archive's folder. Zip the folder again.")
        check_size(sum(info.file_size for info in archive.infolist()))
        names = [name for name in archive.namelist() if not name.endswith(("/", "\\"))]
        yield _visible({name.replace("\\", "/"): partial(archive.read, name) for name in names})


def _visible(files: dict[str, Callable[[], bytes]]) -> Members:
    if len(files) > MAX_FILES:
        raise InputError(f"It holds more than the limit of {MAX_FILES:,} files. Use a part of it.")
    hidden = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
    return {
        PurePosixPath(name): files[name]
        for name in sorted(files)
        if not any(part.startswith(hidden) for part in name.split("/"))
    }


def split_folders(files: list[PurePosixPath]) -> list[str]:
    """The `train`, `test` or other such folder that each file is in, or ""."""
    return [next((part for part in file.parent.parts if part.lower() in PARTS), "") for file in files]


def class_folders(files: list[PurePosixPath]) -> list[str]:
    """Each file's class, or "" for none: its folder at the first level where folders differ, train and test aside."""
    folders = [[part for part in file.parent.parts if part.lower() not in PARTS] for file in files]
    depth = max(map(len, folders), default=0)
    if not depth:
        raise InputError("It has no class folders. Put the files of each class in a folder named after the class.")
    differ = (level for level in range(depth) if len({parts[level] for parts in folders if parts[level:]}) > 1)
    level = next(differ, depth - 1)
    return [parts[level] if parts[level:] else "" for parts in folders]
