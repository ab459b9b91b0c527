"""A seeded search to interrupt. It logs each evaluation, and kills itself or its worker when a marker file says so."""

import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from evosent.search.driver import run_search
from evosent.search.genetic import GeneticSearch, redraw_one_gene


@dataclass(eq=False)
class Problem:
    folder: Path
    fingerprint: str = "invented"

    def __setstate__(self, state):
        vars(self).update(state)
        log(self.folder / "received", os.getpid())


def log(path, line):
    with path.open("a") as file:
        print(line, file=file)
    return len(path.read_text().splitlines())


def die_once(marker):
    with suppress(FileNotFoundError):  # another worker got there first
        marker.unlink()
        os.kill(os.getpid(), signal.SIGKILL)


def objective(problem, candidate):
    count = log(problem.folder / "evaluated", candidate)
    for marker in problem.folder.glob("die-at-*"):
        if count >= int(marker.name.removeprefix("die-at-")):
            die_once(marker)
    return {"score": float(np.random.default_rng(candidate).random())}


def history(folder):
    rng = np.random.default_rng(0)
    mutate = partial(redraw_one_gene, share=0.7, low=[1] * 4, high=[50] * 4)
    search = GeneticSearch(rng.integers(1, 50, (8, 4)), 3, mutate, rng)
    found = run_search(search, objective, Problem(folder), evaluations=33, memory=str(folder / "cache"))
    return found.drop(columns="seconds").to_csv()


if __name__ == "__main__":
    import resumable_search  # by its own name, as a cache knows it from any process

    print(resumable_search.history(Path(sys.argv[1])), end="")
