"""Timing and reporting that the benchmarks share."""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import psutil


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


def measure(command, folder):
    """The time and peak memory of a command and its workers together. The cache starts empty.

    RSS counts a shared page in every process that has it, and PSS, which only Linux gives, counts it once.
    """
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as log:
        start, before, environment = time.perf_counter(), os.times(), os.environ | {"EVOSENT_CACHE": cache}
        process = psutil.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=log, stderr=log)
        rss = pss = 0
        while process.poll() is None:
            with suppress(psutil.Error):
                held = [each.memory_full_info() for each in [process, *process.children(recursive=True)]]
                rss = max(rss, sum(each.rss for each in held))
                pss = max(pss, sum(getattr(each, "pss", 0) for each in held))
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read())
    seconds, after = time.perf_counter() - start, os.times()
    busy = after.children_user + after.children_system - before.children_user - before.children_system
    times = {"seconds": round(seconds, 1), "processor seconds": round(busy, 1)}
    return times | {"RSS MB": rss // 2**20, "PSS MB": pss // 2**20 or None}


def report(title, rows):
    table = pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4g}".format)
    print(f"\n{title}\n{table}", flush=True)
