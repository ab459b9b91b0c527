"""Pure tasks on shared data: seeded, remembered on disk, and spread over cores or a cluster."""

import hashlib
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cloudpickle
import joblib
from joblib.externals.loky import process_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.hashing import NumpyHasher
from joblib.parallel import get_active_backend
from sklearn.utils.validation import check_memory
from threadpoolctl import ThreadpoolController

from evosent.progress import progress

task_threads: ContextVar[int | None] = ContextVar("task_threads", default=None)
"""The threads that the running task may use. None outside a task, where a fit may use every core."""

# joblib restarts a worker that grows by 300 MB, and importing Keras is enough for that.
process_executor._MAX_MEMORY_LEAK_SIZE = 3 * 2**30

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


def run_tasks(
    function: Callable[..., Any],
    tasks: Sequence[tuple],
    *,
    label: str,
    memory: joblib.Memory | str | None = None,
    n_jobs: int | None = None,
    threads: int | None = 1,
    here: bool = False,
    if_killed: Any = None,
) -> list:
    """`[function(*task) for task in tasks]`, computing only what `memory` lacks.

    An argument with a `fingerprint` is known by it, which spares hashing the data for every task. Only the calling
    process touches `memory`, so a cluster needs no shared disk. Tasks that spread tasks of their own run `here`.
    `if_killed` is the result of a task that the system kills for its memory even when it runs alone; without it,
    that is an error.
    """
    remembered = check_memory(memory).cache(_remembered, ignore=["result"])
    keys = [_key(function, task, threads) for task in tasks]
    results, pending = {}, {}
    for key, task in dict(zip(keys, tasks, strict=True)).items():
        try:
            results[key] = remembered(key)
        except KeyError:
            pending[key] = task

    def compute(batch: list[str]) -> None:
        if here:
            finished = ((key, function(*pending[key])) for key in batch)
        else:
            pool = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
            finished = pool(joblib.delayed(_run)(key, threads, function, *map(_pack, pending[key])) for key in batch)
        for key, result in progress(finished, label, len(batch)):
            results[key] = remembered(key, result)

    try:
        if pending:
            compute(list(pending))
    except TerminatedWorkerError:
        for key in [key for key in pending if key not in results]:
            try:
                compute([key])
            except TerminatedWorkerError as error:
                if if_killed is None or "SIGKILL" not in str(error):
                    raise
                results[key] = remembered(key, if_killed)
    return [results[key] for key in keys]


@dataclass(slots=True)
class _Packed:
    """Travels inside its task. joblib would park a bare array on one Dask worker, and lose it with that worker."""

    value: Any


def _pack(argument: Any) -> Any:
    return argument if hasattr(argument, "fingerprint") else _Packed(argument)  # `share` has sent the former to all


def _run(key: str, threads: int | None, function: Callable[..., Any], *arguments: Any) -> tuple[str, Any]:
    # A task spreads nothing further. On Dask, its subtasks would wait for ever for the turn that it holds.
    with (
        _one_task_at_a_time,
        _thread_pools(len(sys.modules)).limit(limits=threads),
        joblib.parallel_config("sequential"),
    ):
        outer = task_threads.set(threads)
        try:
            return key, function(*(each.value if isinstance(each, _Packed) else each for each in arguments))
        finally:
            task_threads.reset(outer)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding them takes a sixth as long as scoring an SVM, so it is done again only after an import."""
    return ThreadpoolController()


def _remembered(key: str, result: Any = None) -> Any:
    """Through `Memory`: store a result when given one, and otherwise look it up."""
    if result is None:
        raise KeyError(key)
    return result


class _Hasher(NumpyHasher):
    """joblib sorts a set before hashing it, but not a frozenset, whose order differs from process to process."""

    dispatch = NumpyHasher.dispatch | {frozenset: NumpyHasher.save_set}


def _key(function: Callable[..., Any], task: tuple, threads: int | None) -> str:
    call = (function, [getattr(argument, "fingerprint", argument) for argument in task], threads)
    pickled = cloudpickle.dumps(call)
    # Code written in a notebook can change under the same name, so it is known by its bytecode.
    return _Hasher().hash(pickled if b"cloudpickle" in pickled else call)
