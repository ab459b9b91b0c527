"""Where a run goes, and how it gets there without harming what is already there."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from evosent.errors import InputError, suggest
from evosent.runs.written import REPORT_FILES, move_in, read_ledger, require_own

FORMAT_VERSION = 2
_ALWAYS_SAVED = ("metrics.csv", "claims.csv", "predictions.csv", "choices.csv", "summary.html", "model/model.json")


def working_folder() -> Path:
    """JupyterLab starts a kernel in `notebooks`, so that means its parent."""
    return Path.cwd().parent if Path.cwd().name == "notebooks" else Path.cwd()


def runs_folder() -> Path:
    return Path(os.environ.get("EVOSENT_RUNS") or working_folder() / "outputs" / "runs")


def find_run(name: str | Path) -> Path:
    """A run's folder, from its path, or from its name under the runs folder."""
    for folder in (Path(name).expanduser(), working_folder() / name, runs_folder() / name):
        if folder.is_dir():
            return folder.absolute()
    runs = [path.parent.name for path in runs_folder().glob("*/run.json")]
    raise InputError(f"There is no run folder '{name}'.{suggest(Path(name).name, runs) if runs else ''}")


def note_elsewhere(folder: Path) -> None:
    """Let the overview find a run that `output_dir` has put outside the runs folder."""
    if (folder := folder.resolve()).parent != runs_folder().resolve():
        with suppress(OSError):  # the run itself is safe
            runs_folder().mkdir(parents=True, exist_ok=True)
            name = f"elsewhere-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}.json"
            write_record(runs_folder() / name, {"folder": str(folder)})


def read_record(path: Path) -> dict[str, Any]:
    """A `run.json` or `model.json`, in a format that this release knows."""
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        found = record["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged, so its folder is not a finished evosent run.") from error
    if found not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} has format {found}, and this release reads up to {FORMAT_VERSION}. Upgrade evosent.")
    return record


def write_record(path: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION} | record, indent=2, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")


def locked(folder: Path) -> FileLock:
    return FileLock(folder / ".lock")


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write the run to {folder}, as {nearest} is not a writable folder. Change output_dir.")


def check_free(folder: Path, settings: dict[str, Any]) -> None:
    """Refuse a folder that holds a run with other settings, or someone's own files under the names that a run uses."""
    if (folder / "run.json").exists():
        theirs = read_record(folder / "run.json")["settings"]
        # A parameter that one of them lacks counts as left empty.
        ours, theirs = ({name: value for name, value in each.items() if value} for each in (settings, theirs))
        if differing := sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name)):
            raise InputError(
                f"{folder} holds a run with other settings ({', '.join(differing)}). "
                "Choose another run_name or output_dir."
            )
    require_own(folder, sorted({*_ALWAYS_SAVED, *read_ledger(folder)} - {*REPORT_FILES}), "choose another output_dir")


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """Somewhere to write files before they move into `folder`, on the same disk."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".saving-", dir=folder) as staging:
        yield Path(staging)


def save_run(staging: Path, folder: Path) -> None:
    """Move a finished run into `folder`. It replaces only an earlier save of itself."""
    folder.mkdir(exist_ok=True)
    with locked(folder):
        check_free(folder, read_record(staging / "run.json")["settings"])
        if (folder / "run.json").exists() and _outcome(folder) != _outcome(staging):
            raise InputError(
                f"{folder} holds a run with the same settings and other results, so a model or a library has changed. "
                "Choose another output_dir. Finished work is not repeated."
            )
        move_in(staging, folder, sparing=REPORT_FILES)


def save_run_beside(staging: Path, folder: Path) -> Path:
    """Move a finished run into the first that will take it of `folder`, `folder-2`, `folder-3` and so on."""
    candidate, numbers = folder, count(2)
    while True:
        with suppress(InputError):
            save_run(staging, candidate)
            return candidate
        candidate = folder.with_name(f"{folder.name}-{next(numbers)}")


def _outcome(folder: Path) -> tuple[str, list[bytes]]:
    """Settings say nothing of a notebook's own code, so a run is also known by its saved model and its predictions."""
    path, record = folder / "predictions.csv", read_record(folder / "run.json")
    return record.get("saved_model", record["featured"]), sorted(
        path.read_bytes().splitlines() if path.exists() else []
    )
