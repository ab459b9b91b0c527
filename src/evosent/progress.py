"""Progress on slow loops: a banner in JupyterLab, a bar in a terminal, and plain lines in a log."""

import json
import multiprocessing
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from html import escape

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 20
# Run All scrolls away from the running cell, so its line is copied to a corner of the window, where it soon expires.
_BANNER = """<div class="evosent-progress"><progress value="{done}" max="{total}"></progress> {line}</div><script>{{
document.getElementById("evosent-banner")?.remove();
const banner = document.body.appendChild(document.createElement("div"));
banner.id = "evosent-banner";
banner.innerHTML = {quoted};
banner.style = "position:fixed;left:4em;bottom:3em;z-index:999;padding:.6em 1em;background:#0a5fa0;color:#fff";
setTimeout(() => banner.remove(), 2500);
}}</script>"""


def progress[T](steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield `steps`, saying how many are done and about how long is left. A loop that ends quickly says nothing."""
    if is_live():
        yield from _in_jupyterlab(steps, label, total)
    elif is_terminal():
        yield from tqdm(steps, desc=label, total=total, delay=2, mininterval=0.5, leave=False)
    else:
        start = reported = time.monotonic()
        for done, step in enumerate(steps, 1):
            yield step
            if time.monotonic() - reported > SECONDS_BETWEEN_LINES:
                print(_line(label, done, total, start), file=sys.stderr, flush=True)
                reported = time.monotonic()


def is_live() -> bool:
    """Whether someone is at this notebook: JupyterLab lets a cell ask for input, and papermill and nbval do not."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") and bool(shell.get_parent().get("content", {}).get("allow_stdin"))  # type: ignore[union-attr]


def is_terminal() -> bool:
    return not multiprocessing.parent_process() and sys.stderr.isatty()


def _line(label: str, done: int, total: int, start: float) -> str:
    spent = time.monotonic() - start
    left = spent * (total - done) / max(done, 1)
    estimate = f", about {left / 60:.0f} min left" if left > 90 else f", about {max(left, 1):.0f} s left"
    return f"{label}: {done} of {total} done after {tqdm.format_interval(spent)}{estimate if done else ''}"


def _in_jupyterlab[T](steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    from IPython.display import HTML, DisplayHandle

    if any(thread.name == __name__ for thread in threading.enumerate()):  # an outer loop is being shown
        yield from steps
        return
    start, done, finished = time.monotonic(), 0, threading.Event()

    def tick() -> None:
        place, is_shown = DisplayHandle(), False
        while not finished.wait(1):
            line = escape(_line(label, done, total, start))
            (place.update if is_shown else place.display)(
                HTML(_BANNER.format(done=done, total=total, line=line, quoted=json.dumps(line)))
            )
            is_shown = True
        if is_shown:
            place.update(HTML(""))

    (ticker := threading.Thread(target=tick, name=__name__, daemon=True)).start()
    try:
        for step in steps:
            yield step
            done += 1
    finally:
        finished.set()
        ticker.join()
