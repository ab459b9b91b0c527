"""Point joblib at this machine's cores or at a Dask cluster."""

import sys

import joblib

from evosent.errors import InputError


def use_workers(jobs: int = 0, threads: int = 1, scheduler: str = "") -> None:
    """From now on, spread tasks over `jobs` processes (0: all that the cores allow), or over `scheduler`'s workers."""
    if not scheduler:
        joblib.parallel_config(
            "loky", n_jobs=jobs or max(1, joblib.cpu_count() // threads), inner_max_num_threads=threads
        )
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("The scheduler parameter needs the cluster extra: pip install '.[cluster]'") from None
    try:
        client = Client(scheduler, timeout=5)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Start one with 'dask scheduler'.") from error
    client.amm.stop()  # Dask's memory manager would delete all but one worker's copy of the data
    if not client.nthreads():
        print(f"Waiting for a worker to join {scheduler}", file=sys.stderr, flush=True)
        client.wait_for_workers(1)
    joblib.parallel_config("dask", n_jobs=-1, client=client)
