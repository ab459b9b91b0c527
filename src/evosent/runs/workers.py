"""The processes that a run's tasks go to: this machine's, or a Dask cluster's."""

import sys
from typing import Any

import joblib

from evosent.devices import gpu_count
from evosent.errors import InputError


class Workers:
    """`jobs` processes (0: all that the cores allow), or else `scheduler`'s workers."""

    def __init__(self, jobs: int = 0, threads: int = 1, scheduler: str = "") -> None:
        self.jobs, self.threads = jobs, threads
        self.client = _connect(scheduler) if scheduler else None

    def __call__(self, nets: bool = True) -> joblib.parallel_config:
        """A context in which tasks go to them. With `jobs` at 0, `nets` get one worker for each GPU."""
        if self.client:
            return joblib.parallel_config("dask", n_jobs=-1, client=self.client)
        gpus = gpu_count() if nets else 0
        n_jobs = self.jobs or gpus or max(1, joblib.cpu_count() // self.threads)
        return joblib.parallel_config("loky", n_jobs=n_jobs, inner_max_num_threads=self.threads)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("The scheduler parameter needs the cluster extra: pip install '.[cluster]'") from None
    try:
        client = Client(scheduler, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Start one with 'dask scheduler'.") from error
    client.amm.stop()  # Dask's memory manager would delete all but one worker's copy of the data
    if not client.nthreads():
        print(f"Waiting for a worker to join {scheduler}", file=sys.stderr, flush=True)
        client.wait_for_workers(1)
    return client
