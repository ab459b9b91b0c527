"""Fetch the files of a named dataset. A file enters the data folder whole and verified, or not at all."""

import bz2
import hashlib
import os
import re
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pooch

from evosent.data.catalogue import CATALOGUE, File, data_folder, expand
from evosent.errors import InputError
from evosent.progress import is_watched

TIMEOUT = (3, 30)  # seconds to connect, and between two packets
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
    fetch = pooch.HTTPDownloader(progressbar=is_watched(), timeout=TIMEOUT, chunk_size=2**16)
    print(f"Downloading {file.path}", file=sys.stderr, flush=True)
    problems = []
    for form, url in (sources if mirror else {file.path: file.url}).items():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=target.parent) as scratch:
                partial = Path(scratch, Path(form).name)
                fetch(url, str(partial), None)
                if not _verified(partial, CHECKSUMS[form.removesuffix(".bz2")]):
                    raise OSError("the file that came has the wrong checksum")
                return partial.replace(data_folder() / form)
        except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            offline = type(error).__module__.startswith("requests")
            problems.append(f"{url}: " + (f"HTTP {status}" if status else "no connection" if offline else str(error)))
            if status != 404:  # a mirror may hold the file in another form
                break
    raise InputError(
        f"Could not download '{name}' from {'; '.join(problems)}. Fetch the file yourself and save it as "
        f"'{target.name}' in {target.parent}, or point EVOSENT_DATA at a writable folder or one that holds it."
    )


def _verified(path: Path, checksum: str) -> bool:
    kind, expected = checksum.split(":")
    if kind == "members":  # GitHub builds its archives on demand, so their bytes may change
        kind, content = "sha256", b"".join(name.encode() + b"\0" + text for name, text in labr5_members(path).items())
    else:
        content = bz2.decompress(path.read_bytes()) if path.suffix == ".bz2" else path.read_bytes()
    if kind == "git":
        kind, content = "sha1", b"blob %d\0" % len(content) + content
    return hashlib.new(kind, content, usedforsecurity=False).hexdigest() == expected
