"""Run notebooks through papermill, one at a time, and render their reports and the index."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
import papermill
from filelock import FileLock
from nbclient.exceptions import DeadKernelError

from evosent.errors import InputError
from evosent.report.html import RUN_FILES, render, with_links
from evosent.runs.folder import locked, read_record, scratch, working_folder, write_record
from evosent.runs.kernel import execute
from evosent.runs.notebook import project_folder
from evosent.runs.overview import FinishedRun, finished_runs, newest
from evosent.runs.plan import Job
from evosent.runs.written import LEDGER, REPORT_FILES, is_own, move_in, read_ledger, require_own


def run_batch(jobs: Sequence[Job], out: Path, say: Callable[[str], None]) -> int:
    """Returns the number of runs that failed."""
    require_own(out, ["index.html"], "choose another --out")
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
    with tempfile.TemporaryDirectory() as temporary, FileLock(out / ".index.lock"):
        executed = Path(temporary) / "overview.ipynb"
        execute(project_folder() / "notebooks" / "00_overview.ipynb", executed, {"runs_dir": str(out.absolute())})
        require_own(out, ["index.html"], "choose another --out")
        render(nbformat.read(executed, 4).cells, out / "index.html")
        for run in finished_runs(out):
            if is_own(run.folder, "report.html"):
                _link_report(run.folder, out)


def _link_report(folder: Path, out: Path) -> None:
    """Lead from a report to the index and to the newest of the others."""
    others = {run.short_title: run.link for run in newest(finished_runs(out, folder)) if run.folder != folder}
    index = quote(Path(os.path.relpath(out.resolve() / "index.html", folder)).as_posix())
    html = (folder / "report.html").read_text(encoding="utf-8")
    if (linked := with_links(html, {"All the answers": index} | others)) == html:
        return
    if not read_ledger(folder):  # a published report
        (folder / "report.html").write_text(linked, encoding="utf-8")
        return
    with scratch(folder) as staging, locked(folder):
        (staging / "report.html").write_text(linked, encoding="utf-8")
        move_in(staging, folder, sparing=read_ledger(folder))


def _run(job: Job, out: Path) -> tuple[Path, str]:
    # A later success of the same job clears its failure from the index.
    failed = out / f"{job.notebook.stem}-failed-{hashlib.sha256(job.label.encode()).hexdigest()[:8]}"
    _clear_failure(failed)
    with tempfile.TemporaryDirectory() as temporary:
        executed, folder, failure = Path(temporary) / "notebook.ipynb", failed, job.problem
        if not failure:
            try:
                folder = _execute_and_report(job, executed, out)
            except InputError as error:
                failure = str(error)
            except papermill.PapermillExecutionError as error:
                failure = error.evalue if error.ename == "InputError" else f"{error.ename}: {error.evalue}"
            except DeadKernelError:
                failure = "The kernel died, most often for lack of memory. Run it again to resume."
        if failure:
            with suppress(InputError):  # the report of an earlier failure, which someone has edited
                _write_report(executed, failed, failure)
            write_record(failed / "failure.json", {"run": job.label, "error": failure})
    return folder, failure


def _execute_and_report(job: Job, executed: Path, out: Path) -> Path:
    if output_dir := job.parameters().get("output_dir"):
        require_own(Path(output_dir).expanduser(), REPORT_FILES, "choose another output_dir")
    folder = working_folder() / _saved_folder(execute(job.notebook, executed, job.values))
    _write_report(executed, folder)
    return folder


def _write_report(executed: Path, folder: Path, failure: str = "") -> None:
    with scratch(folder) as staging, locked(folder):
        if executed.exists():
            subject = "" if failure else FinishedRun(folder, "", read_record(folder / "run.json")).subject
            render(
                nbformat.read(executed, 4).cells,
                staging / "report.html",
                failure,
                () if failure else RUN_FILES,
                subject,
            )
            shutil.copyfile(executed, staging / "notebook.ipynb")
        move_in(staging, folder, sparing=read_ledger(folder))


def _clear_failure(folder: Path) -> None:
    for name in [*(name for name in REPORT_FILES if is_own(folder, name)), "failure.json"]:
        (folder / name).unlink(missing_ok=True)
    if all(path.name in (".lock", LEDGER) for path in folder.glob("*")):
        shutil.rmtree(folder, ignore_errors=True)


def _saved_folder(notebook: Any) -> str:
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    return next(output.metadata["run_folder"] for output in outputs if "run_folder" in output.get("metadata", ()))
