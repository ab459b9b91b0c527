"""Progress on slow loops: a bar where someone is watching, plain lines in a log."""

import multiprocessing
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
SECONDS_BETWEEN_LINES = 20


def progress(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield `steps`, reporting on standard error. A loop that ends quickly reports nothing."""
    if is_watched():
        yield from tqdm(steps, desc=label, total=total, delay=2, mininterval=0.5, leave=False)
        return
    start = reported = time.monotonic()
    for done, step in enumerate(steps, 1):
        yield step
        if (now := time.monotonic()) - reported > SECONDS_BETWEEN_LINES:
            print(f"{label}: {done} of {total} after {tqdm.format_interval(now - start)}", file=sys.stderr, flush=True)
            reported = now


def is_watched() -> bool:
    if multiprocessing.parent_process():
        return False
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):  # JupyterLab lets a cell ask for input, and papermill does not
        return bool(shell.get_parent()["content"].get("allow_stdin"))  # type: ignore[union-attr]
    return sys.stderr.isatty()
