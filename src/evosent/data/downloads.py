"""Fetch the files of a named dataset. A file enters the data folder whole and verified, or not at all."""

import bz2
import hashlib
import os
import re
import sys
import time
import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast
from urllib.parse import quote

import pooch
import requests

from evosent.data.catalogue import CATALOGUE, File, data_folder, expand
from evosent.errors import InputError
from evosent.progress import is_terminal

TIMEOUT = (3, 30)  # seconds to connect, and between two packets
WAITS = (1, 4, 15)  # seconds before each new try at a busy server, unless it names its own time
LONGEST_WAIT = 60
_LINES = Path(__file__).with_name("checksums.txt").read_text(encoding="utf-8").splitlines()[1:]
CHECKSUMS = {path: checksum for checksum, path in (line.split(maxsplit=1) for line in _LINES)}


def download(name: str) -> list[Path]:
    """Fetch whichever files of a dataset or group are absent, and return the paths of them all."""
    return [file.find() or _fetch(member, file) for member in expand(name) for file in CATALOGUE[member].files]


def labr5_members(path: Path) -> dict[str, bytes]:
    """LABR's reviews by name, from the source's whole archive or from a zip of its `labr5` folder."""
    with zipfile.ZipFile(path) as archive:
        matches = (re.fullmatch(r"(?:[^/]+/data/)?(labr5/.+\.txt)", name) for name in sorted(archive.namelist()))
        return {match[1]: archive.read(match[0]) for match in matches if match}


def _fetch(name: str, file: File) -> Path:
    mirror = os.environ.get("EVOSENT_MIRROR", "").rstrip("/")
    sources = {form: f"{mirror}/{quote(form)}" for form in (file.path, *file.other_forms)}
    target = data_folder() / file.path
    print(f"Downloading {file.path}", file=sys.stderr, flush=True)
    problems = []
    for form, url in (sources if mirror else {file.path: file.url}).items():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=target.parent) as scratch:
                partial = Path(scratch, Path(form).name)
                _transfer(url, partial)
                if _verified(partial, CHECKSUMS[form.removesuffix(".bz2")]):
                    return partial.replace(data_folder() / form)
            problems.append(f"{url}: the file that came has the wrong checksum")
        except requests.HTTPError as error:  # a mirror may hold the file in another form
            problems.append(f"{url}: {error}")
        except requests.RequestException as error:
            problems.append(f"{url}: {_first_cause(error)}")
            break
        except OSError as error:
            raise InputError(
                f"Could not save '{name}' in {target.parent}: {error.strerror}. Point EVOSENT_DATA at another folder."
            ) from error
    raise InputError(
        f"Could not download '{name}' from {'; '.join(problems)}. Try again, or fetch the file yourself and save it "
        f"as '{target.name}' in {target.parent}."
    )


def _transfer(url: str, path: Path) -> None:
    fetch = pooch.HTTPDownloader(progressbar=is_terminal(), timeout=TIMEOUT, chunk_size=2**16)
    for wait in (*WAITS, None):
        try:
            return fetch(url, str(path), None)
        except requests.HTTPError as error:
            answer = cast(requests.Response, error.response)
        status, asked = f"HTTP {answer.status_code} {answer.reason}", answer.headers.get("Retry-After", "")
        if wait is None or not (answer.status_code == 429 or answer.status_code >= 500):
            raise requests.HTTPError(status)
        seconds = min(int(asked), LONGEST_WAIT) if asked.isdecimal() else wait
        print(f"{status}: trying again in {seconds} s", file=sys.stderr, flush=True)
        time.sleep(seconds)


def _first_cause(error: BaseException) -> str:
    """Such as a refused connection, an unknown host, a bad certificate or a transfer cut short."""
    kind = type(error).__name__
    while cause := error.__cause__ or error.__context__:
        error = cause
    return f"{kind}, {error}"


def _verified(path: Path, checksum: str) -> bool:
    kind, expected = checksum.split(":")
    try:
        if kind == "members":  # GitHub builds its archives on demand, so their bytes may change
            reviews = labr5_members(path).items()
            kind, content = "sha256", b"".join(name.encode() + b"\0" + text for name, text in reviews)
        else:
            content = bz2.decompress(path.read_bytes()) if path.suffix == ".bz2" else path.read_bytes()
    except OSError, ValueError, zipfile.BadZipFile, zlib.error:  # such as a login page in place of an archive
        return False
    if kind == "git":
        kind, content = "sha1", b"blob %d\0" % len(content) + content
    return hashlib.new(kind, content, usedforsecurity=False).hexdigest() == expected
