"""A saved model's work on a stream of batches, spread over this machine's cores while few batches are in memory."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Any

import joblib
from joblib.externals import loky
from threadpoolctl import threadpool_limits

from evosent.progress import progress
from evosent.tasks import end_with

# A forked worker starts at once, and shares the model's and the libraries' memory. Elsewhere it must import them.
CAN_FORK = sys.platform == "linux"
SECONDS_WORTH_SPREADING = 0.5 if CAN_FORK else 10
_work: Callable


def on_all_cores[Batch, Answer](
    work: Callable[[Batch], Answer], batches: Iterator[Batch], count: int
) -> Iterator[Answer]:
    """`map(work, batches)`, with progress. The time that the first batch takes says whether workers would pay."""

    def answers() -> Iterator[Answer]:
        first, start = next(batches), time.perf_counter()
        answer = work(first)
        seconds_left = (time.perf_counter() - start) * (count - 1)
        yield answer
        n_workers = min(joblib.cpu_count(), count - 1)
        # torch has threads of its own, and a worker's siblings have the other cores.
        is_busy = "torch" in sys.modules or multiprocessing.parent_process()
        if n_workers < 2 or seconds_left < SECONDS_WORTH_SPREADING or is_busy:
            yield from map(work, batches)
        else:
            yield from _in_workers(work, batches, n_workers)

    return progress(answers(), "Labelling batches of rows", count)


def _in_workers[Batch, Answer](
    work: Callable[[Batch], Answer], batches: Iterator[Batch], n_workers: int
) -> Iterator[Answer]:
    """joblib's `Parallel` would run ahead of a slow reader of the answers, and hold them all."""
    start: dict[str, Any] = {"initializer": _start_worker, "initargs": (work, os.getpid())}
    if CAN_FORK:
        pool = ProcessPoolExecutor(n_workers, multiprocessing.get_context("fork"), **start)
    else:  # loky's workers do not run the caller's script again
        pool = loky.ProcessPoolExecutor(n_workers, **start)
    running: deque[Future] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(_do, batch))
            if len(running) > 2 * n_workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenExecutor as error:
        raise MemoryError("A worker was ended, perhaps for want of memory. LOKY_MAX_CPU_COUNT=1 uses none.") from error
    finally:
        for future in running:
            future.cancel()
        pool.shutdown()


def _start_worker(work: Callable, parent_id: int) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers a Ctrl-C
    gc.freeze()  # a collection would write to the shared pages, and so copy them
    threadpool_limits(1)
    threading.Thread(target=end_with, args=(parent_id,), daemon=True).start()


def _do(batch: Any) -> Any:
    return _work(batch)
