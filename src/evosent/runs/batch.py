"""Run notebooks through papermill, one at a time, and render their reports and the index."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import papermill
from filelock import FileLock
from nbclient.exceptions import DeadKernelError

from evosent.report.html import render
from evosent.runs.folder import locked, write_record
from evosent.runs.kernel import execute
from evosent.runs.plan import Job, project_folder


def run_batch(jobs: Sequence[Job], out: Path, say: Callable[[str], None]) -> int:
    """Returns the number of runs that failed."""
    out.mkdir(parents=True, exist_ok=True)
    os.environ["EVOSENT_RUNS"] = str(out.absolute())
    failures = 0
    for number, job in enumerate(jobs, 1):
        say(f"[{number}/{len(jobs)}] {job.label}")
        start = time.monotonic()
        folder, failure = _run(job, out)
        failures += bool(failure)
        say(f"  failed: {failure}" if failure else f"  {folder / 'report.html'} ({time.monotonic() - start:.0f} s)")
    write_index(out)
    say(f"Index: {out / 'index.html'}")
    return failures


def write_index(out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, FileLock(out / ".index.lock"):
        executed = Path(scratch) / "overview.ipynb"
        execute(project_folder() / "notebooks" / "00_overview.ipynb", executed, {"runs_dir": str(out.absolute())})
        render(executed, out / "index.html")


def _run(job: Job, out: Path) -> tuple[Path, str]:
    # A later success of the same job clears its failure from the index.
    failed = out / f"{job.notebook.stem}-failed-{hashlib.sha256(job.label.encode()).hexdigest()[:8]}"
    shutil.rmtree(failed, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        executed, folder, failure = Path(scratch) / "notebook.ipynb", failed, job.problem
        if not failure:
            try:
                folder = out / _saved_folder(execute(job.notebook, executed, job.values))
            except papermill.PapermillExecutionError as error:
                failure = error.evalue if error.ename == "InputError" else f"{error.ename}: {error.evalue}"
            except DeadKernelError:
                failure = "The kernel died, most often for lack of memory. Run it again to resume."
        folder.mkdir(exist_ok=True)
        with locked(folder):
            if executed.exists():
                render(executed, folder / "report.html", failure)
                shutil.copyfile(executed, folder / "notebook.ipynb")
            if failure:
                write_record(folder / "failure.json", {"run": job.label, "error": failure})
    if folder.resolve().parent != out.resolve():  # output_dir put it elsewhere, and the index must still find it
        write_record(out / f"elsewhere-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}.json", {"folder": str(folder)})
    return folder, failure


def _saved_folder(notebook: Any) -> str:
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    return next(output.metadata["run_folder"] for output in outputs if "run_folder" in output.get("metadata", ()))
