"""Which files evosent wrote. It replaces and deletes no other, nor one of its own that someone has edited since."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

from evosent.errors import InputError

REPORT_FILES = ("report.html", "notebook.ipynb")
LEDGER = ".written"  # a line for each file: its digest, a space and its name
# What the pages of every release hold. They are committed and copied about, where no ledger follows them.
_MARKS = {
    ".html": b'<nav aria-label="Contents"><strong>Contents</strong>',
    ".md": b"`evosent publish` writes this page",
}


def require_own(folder: Path, names: Iterable[str], remedy: str) -> None:
    for name in names:
        if (folder / name).exists() and not is_own(folder, name):
            raise InputError(f"{folder / name} is not as evosent wrote it, so it was kept. Move it, or {remedy}.")


def is_own(folder: Path, name: str) -> bool:
    path, ledger = folder / name, read_ledger(folder)
    if not path.is_file():
        return False
    if name in ledger:
        return _digest(path) in ledger[name]
    if path.suffix in _MARKS:
        return _MARKS[path.suffix] in path.read_bytes()
    # Published runs and those of format 1 have no ledger, so their files are known by the company that they keep.
    if name == "notebook.ipynb":
        return is_own(folder, "report.html")
    return not ledger and (folder / "run.json").exists()


def move_in(staging: Path, folder: Path, sparing: Collection[str]) -> None:
    """Put the files of `staging` in place of those written before, except `sparing`. `run.json` goes in last."""
    names = [path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()]
    require_own(folder, names, "choose another output_dir")
    outdated = [name for name in {*read_ledger(folder), *names} if name not in sparing and is_own(folder, name)]
    # Old and new are both listed before anything moves, so an interrupted save can be repeated.
    entries = [(staging, name) for name in names] + [(folder, name) for name in outdated]
    with (folder / LEDGER).open("a", encoding="utf-8") as ledger:
        ledger.writelines(f"{_digest(place / name)} {name}\n" for place, name in entries)
    for name in sorted(outdated, key=lambda name: name != "run.json"):
        (folder / name).unlink()
    for name in sorted(names, key=lambda name: name == "run.json"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)


def read_ledger(folder: Path) -> dict[str, set[str]]:
    """The digests that each file has been written with."""
    path, ledger = folder / LEDGER, dict[str, set[str]]()
    for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else []:
        digest, _, name = line.partition(" ")
        if (folder / name).resolve().is_relative_to(folder.resolve()):  # a folder may come from anyone
            ledger.setdefault(name, set()).add(digest)
    return ledger


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
