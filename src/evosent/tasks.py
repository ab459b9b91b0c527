"""Pure tasks on shared data: seeded, remembered on disk, and spread over cores or a cluster."""

import hashlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import joblib
import psutil
from joblib.externals.loky import process_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from evosent import devices
from evosent.cache import Result, open_cache, remembered, task_key
from evosent.progress import progress

task_threads: ContextVar[int | None] = ContextVar("task_threads", default=None)
"""The threads that the running task may use. None outside a task, where a fit may use every core."""

# False once the running task has used a stand-in for a subtask that ran out of memory.
_is_lasting: ContextVar[bool] = ContextVar("is_lasting", default=True)

# Seeds and thread limits belong to a process, so the threads of one Dask worker take turns.
_one_task_at_a_time = threading.RLock()


def derive_seed(*parts: object) -> int:
    """A 31-bit seed that depends only on its parts, in any process."""
    return int.from_bytes(hashlib.sha256(" ".join(map(str, parts)).encode()).digest()[:4]) >> 1


def share(data: Sequence[object]) -> AbstractContextManager:
    """Within this context a Dask cluster receives each object once per worker, not once per task."""
    backend, n_jobs = get_active_backend()
    if not data or not hasattr(backend, "client"):
        return nullcontext()
    return joblib.parallel_config("dask", n_jobs=n_jobs, client=backend.client, scatter=list(data))


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small products. On busy cores their threads wait for one another, and take up to 80 times as long."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        yield


def run_tasks(
    function: Callable[..., Any],
    tasks: Sequence[tuple],
    *,
    label: str,
    memory: joblib.Memory | str | None = None,
    n_jobs: int | None = None,
    threads: int | None = 1,
    here: bool = False,
    if_out_of_memory: Any = None,
) -> list:
    """`[function(*task) for task in tasks]`, computing only what `memory` lacks.

    An argument with a `fingerprint` is known by it, which spares hashing the data for every task. Only the calling
    process touches `memory`, so a cluster needs no shared disk. Tasks that spread tasks of their own run `here`.
    `if_out_of_memory` stands in for a task that runs out even when it runs alone; without it, that is an error.
    Neither the stand-in nor anything computed from it is remembered.
    """
    cache = open_cache(memory)
    store, device = cache.cache(remembered, ignore=["result"]), cache.location and devices.device()
    known_by = [[getattr(argument, "fingerprint", argument) for argument in task] for task in tasks]
    named = [task_key((function, arguments, threads, device)) for arguments in known_by]
    keys = [key for key, _ in named]
    edits = {key: [source.digest for source in code if source.is_edited] for key, code in named}
    results, pending = {}, {}
    for key, task in dict(zip(keys, tasks, strict=True)).items():
        try:
            results[key] = store(key)
        except KeyError:
            pending[key] = task

    def compute(batch: dict[str, tuple]) -> None:
        finished: Iterator[tuple[str, Result | None]]
        if here:
            finished = ((key, _call(function, task)) for key, task in batch.items())
        else:
            finished = _spread(function, batch, n_jobs, threads, {edit for key in batch for edit in edits[key]})
        for key, result in progress(finished, label, len(batch)):
            if result:
                results[key] = store(key, result) if result.lasting and not edits[key] else result

    if pending:
        with suppress(TerminatedWorkerError):
            compute(pending)
    for key in [key for key in pending if key not in results]:  # its neighbours may have taken the memory
        try:
            compute({key: pending[key]})
        except TerminatedWorkerError as error:
            if "SIGKILL" not in str(error):
                raise
        if key not in results and if_out_of_memory is None:
            raise MemoryError(f"{label}: a task ran out of memory, even alone. Try a smaller model, batch or dataset.")
        results.setdefault(key, Result(if_out_of_memory, lasting=False))
    if not all(result.lasting for result in results.values()):
        _is_lasting.set(False)
    return [results[key].value for key in keys]


def _spread(
    function: Callable[..., Any], tasks: dict[str, tuple], n_jobs: int | None, threads: int | None, edits: set[str]
) -> Iterator[tuple[str, Result | None]]:
    start = {"initializer": _start_worker, "initargs": (os.getpid(), edits)}
    pool = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None, **start)
    run = joblib.delayed(_run)
    return pool(run(key, threads, devices.requested, function, *map(_pack, task)) for key, task in tasks.items())


def _start_worker(parent_id: int, edits: set[str]) -> None:
    """joblib replaces its workers when these arguments change, so none goes on with a module that has been edited."""
    # joblib restarts a worker that grows by 300 MB, and importing Keras is enough for that.
    process_executor._MAX_MEMORY_LEAK_SIZE = 3 * 2**30
    threading.Thread(target=end_with, args=(parent_id,), daemon=True).start()


def end_with(parent_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)


@dataclass(slots=True)
class _Packed:
    """Travels inside its task. joblib would park a bare array on one Dask worker, and lose it with that worker."""

    value: Any


def _pack(argument: Any) -> Any:
    return argument if hasattr(argument, "fingerprint") else _Packed(argument)  # `share` has sent the former to all


def _run(
    key: str, threads: int | None, device: str, function: Callable[..., Any], *arguments: Any
) -> tuple[str, Result | None]:
    # A task spreads nothing further. On Dask, its subtasks would wait for ever for the turn that it holds.
    with (
        _one_task_at_a_time,
        _thread_pools(len(sys.modules)).limit(limits=threads),
        joblib.parallel_config("sequential"),
    ):
        devices.requested = device
        outer = task_threads.set(threads)
        try:
            return key, _call(function, [each.value if isinstance(each, _Packed) else each for each in arguments])
        finally:
            task_threads.reset(outer)


def _call(function: Callable[..., Any], arguments: Sequence[Any]) -> Result | None:
    """None if it runs out of memory."""
    outer = _is_lasting.set(True)
    try:
        return Result(function(*arguments), _is_lasting.get())
    except MemoryError:
        return None
    finally:
        _is_lasting.reset(outer)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding them takes a sixth as long as scoring an SVM, so it is done again only after an import."""
    return ThreadpoolController()
