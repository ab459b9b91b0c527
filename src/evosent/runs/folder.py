"""Where a run goes, and how it gets there without harming what is already there."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from evosent.errors import InputError

FORMAT_VERSION = 2
_STAGING = ".saving"
_SAVED = ("metrics.csv", "claims.csv", "predictions.csv", "choices.csv", "histories", "tables", "figures", "model")


def runs_folder() -> Path:
    """`EVOSENT_RUNS`, or else `outputs/runs`. JupyterLab starts a kernel in `notebooks`, so that means its parent."""
    project = Path.cwd().parent if Path.cwd().name == "notebooks" else Path.cwd()
    return Path(os.environ.get("EVOSENT_RUNS") or project / "outputs" / "runs")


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


def check_free(folder: Path, settings: dict[str, Any]) -> None:
    """Refuse a folder that holds a run with other settings, or someone's own files under the names that a run uses."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write the run to {folder}, as {nearest} is not a writable folder. Change output_dir.")
    if (folder / "run.json").exists():
        theirs = read_record(folder / "run.json")["settings"]
        if differing := sorted(
            name for name in settings.keys() | theirs.keys() if settings.get(name) != theirs.get(name)
        ):
            raise InputError(
                f"{folder} holds a run with other settings ({', '.join(differing)}). Choose another output_dir."
            )
    elif not (folder / _STAGING).exists():
        for name in _SAVED:
            if (folder / name).exists():
                raise InputError(
                    f"{folder} already holds '{name}', which is not from a run. Choose another output_dir."
                )


@contextmanager
def saving(folder: Path, record: dict[str, Any]) -> Iterator[Path]:
    """Give a scratch folder to write in, then move its files into `folder`, with `run.json` last."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        check_free(folder, record["settings"])
        staging = folder / _STAGING  # it stays after an interruption, and marks what lies beside it as a run's
        staging.mkdir(exist_ok=True)
        for name in _SAVED:
            _remove(staging / name)
        yield staging
        write_record(staging / "run.json", record)
        (folder / "run.json").unlink(missing_ok=True)
        for name in (*_SAVED, "run.json"):
            _remove(folder / name)
            if (staging / name).exists():
                (staging / name).replace(folder / name)
        shutil.rmtree(staging)


def _remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
