"""Timing and reporting that the benchmarks share."""

import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pandas as pd


def best_seconds(action, repeats=3):
    """The shortest of several timings, which is the one least disturbed."""
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        timings.append(time.perf_counter() - start)
    return min(timings)


def peak_megabytes():
    if sys.platform == "linux":  # there, getrusage counts the peak of the process that started this one
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def in_fresh_process(function, *arguments, **environment):
    """Call a top-level function in a new interpreter, for another Keras backend or a peak memory of its own."""
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(title, rows):
    table = pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4g}".format)
    print(f"\n{title}\n{table}", flush=True)
