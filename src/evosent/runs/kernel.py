"""Execute one notebook through papermill, and leave no kernel behind."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import papermill
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync


def execute(notebook: Path, executed: Path, values: dict[str, Any]) -> Any:
    """The executed notebook, which is also written to `executed`, even if a cell fails."""
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")  # it reports tidying up after stopped workers
    # In the main thread, papermill would take Ctrl-C for itself and report only a dead kernel.
    with TemporaryDirectory() as sockets, ThreadPoolExecutor(1) as thread:
        # Sockets in a private folder cannot collide with another run's ports.
        local = {"transport": "ipc", "ip": f"{sockets}/kernel"} if os.name == "posix" else {}
        kernel = AsyncKernelManager(kernel_name="python3", **local)
        options = {"progress_bar": False, "request_save_on_cell_execute": False, "stderr_file": sys.stderr}
        options["extra_arguments"] = ["--IPKernelApp.capture_fd_output=False"]  # or workers' progress shows twice
        running = thread.submit(
            papermill.execute_notebook, notebook, executed, values, kernel_name="python3", km=kernel, **options
        )
        try:
            return running.result()
        finally:
            while True:
                with suppress(RuntimeError, OSError):  # it has not started yet, or has already ended
                    run_sync(kernel.signal_kernel)(signal.SIGTERM)  # its workers share its process group
                if wait([running], timeout=0.2).done:
                    break
            run_sync(kernel.cleanup_resources)()
