"""Bytes from users' files, folders and archives, within the size limits."""

import bz2
import codecs
import gzip
import lzma
import math
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO

import chardet

from evosent.data.labels import PARTS
from evosent.errors import InputError

MAX_BYTES = 2 * 2**30  # of what is held whole: a file or an archive, unpacked, or one line
MAX_FILES = 1_000_000
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1256", "cp1252"]
OPENERS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif", ".avif", ".webp"),
    *(".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm"),
}
Members = dict[PurePosixPath, Callable[[], bytes]]
Opener = Callable[[], IO[bytes]]
"""Opens the same bytes from their start, as often as it is called."""


def text_encoding(opener: Opener, encoding: str = "") -> str:
    """The encoding that is given or else detected, once all of the bytes have proved to be plain text in it."""
    with opener() as stream:
        if not encoding:  # ASCII lines would drown the others
            lines = iter(partial(stream.readline, 2**13), b"")
            telling = b"".join(islice((line for line in lines if not line.isascii()), 2000))
            encoding = chardet.detect(telling, include_encodings=ENCODINGS, compat_names=False)["encoding"] or "utf-8"
            stream.seek(0)
        length = zeros = unbroken = 0
        try:
            with _as_text(stream, encoding) as text:
                while chunk := text.read(2**16):
                    length, zeros = length + len(chunk), zeros + chunk.count("\0")
                    check_size(unbroken := 0 if "\n" in chunk or "\r" in chunk else unbroken + len(chunk))
        except (LookupError, UnicodeError) as error:
            raise InputError(f"It cannot be read as {encoding} ({error}). If it is text, set `encoding`.") from error
    if zeros > length / 500 + 1:
        raise InputError("It is not plain text. Save it as CSV or .xlsx, or set `encoding`.")
    return encoding


@contextmanager
def _as_text(stream: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    if codecs.lookup(encoding).name == "utf-16" and stream.read(2) not in (codecs.BOM_LE, codecs.BOM_BE):
        encoding = "utf-16-le"  # as `bytes.decode` assumes
    stream.seek(0)
    with TextIOWrapper(stream, encoding, newline="") as text:
        try:
            yield text
        except UnicodeDecodeError as error:  # its own position counts from the start of a buffer
            place = stream.tell() - len(error.object) + error.start
            raise UnicodeError(f"byte 0x{error.object[error.start]:02x} in position {place}: {error.reason}") from error


def text_lines(opener: Opener, encoding: str) -> Iterator[str]:
    """The lines with their ends. `str.splitlines` would also break at separators in a text."""
    with opener() as stream, _as_text(stream, encoding) as text:
        if first := text.readline().removeprefix("\ufeff"):
            yield first
        yield from text


def decode(raw: bytes, encoding: str = "") -> tuple[str, str]:
    """The text in `raw`, and the name of the encoding that it was read with."""
    encoding = text_encoding(partial(BytesIO, raw), encoding)
    return raw.decode(encoding).removeprefix("\ufeff"), encoding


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


def read_whole(opener: Opener, enough: float = math.inf) -> bytes:
    content = BytesIO()
    with opener() as stream:
        while content.tell() < enough and content.write(stream.read(int(min(enough, 2**24)))):
            check_size(content.tell())
    return content.getvalue()


def unpack(path: Path, enough: float = math.inf) -> tuple[bytes, str]:
    """A file's bytes out of any compression, or `enough` of them for a look, and the suffix that they go by."""
    check_size(path.stat().st_size)
    with _unpacking(path) as (opener, suffix):
        return read_whole(opener, enough), suffix


@contextmanager
def streaming(path: Path) -> Iterator[tuple[Opener, str]]:
    """As `unpack`, for a file of any size or `-` for standard input, which is to be read a part at a time."""
    is_input, is_packed = str(path) == "-", path.suffix.lower() in (".zip", *OPENERS)
    with ExitStack() as stack:

        def on_disk(stream: IO[bytes], name: str) -> Path:
            copy = Path(stack.enter_context(TemporaryDirectory()), name)
            with copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
            return copy

        if is_input:
            path = on_disk(sys.stdin.buffer, "input.txt")
        elif not path.is_file():  # a pipe can be read only once
            path = on_disk(stack.enter_context(path.open("rb")), path.name)
        opener, suffix = stack.enter_context(_unpacking(path))
        if is_packed and suffix == ".parquet":  # it is not read in order
            path = on_disk(stack.enter_context(opener()), "table.parquet")
            opener, suffix = stack.enter_context(_unpacking(path))
        yield opener, suffix


@contextmanager
def _unpacking(path: Path) -> Iterator[tuple[Opener, str]]:
    if (suffix := path.suffix.lower()) != ".zip":
        inner = Path(path.stem).suffix.lower() if suffix in OPENERS else suffix
        yield partial(OPENERS.get(suffix, open), path, "rb"), inner
        return
    with zipfile.ZipFile(path) as archive:
        if len(files := _archived(archive)) != 1:
            raise InputError(f"It holds {len(files)} files, not one table. Unpack it and name the file to use.")
        [(file, name)] = files.items()
        yield partial(archive.open, name), file.suffix.lower()


@contextmanager
def members(path: Path) -> Iterator[Members]:
    """The visible files of a folder or zip in order of name, each with a function that reads it."""
    if path.is_dir():
        walk = (file for pattern in ("*", "*/**/*") for file in path.glob(pattern))  # "*/" follows linked classes
        yield _visible({file.relative_to(path).as_posix(): partial(_read, file) for file in walk if file.is_file()})
        return
    with zipfile.ZipFile(path) as archive:
        check_size(sum(info.file_size for info in archive.infolist()))
        yield {file: partial(archive.read, name) for file, name in _archived(archive).items()}


def _archived(archive: zipfile.ZipFile) -> dict[PurePosixPath, str]:
    for name in archive.namelist():
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise InputError(f"Its member '{name}' lies outside the archive's folder. Zip the folder again.")
    return _visible({name.replace("\\", "/"): name for name in archive.namelist() if not name.endswith(("/", "\\"))})


def _visible[T](files: dict[str, T]) -> dict[PurePosixPath, T]:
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
