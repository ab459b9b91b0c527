"""Run a search against a costly objective, scoring no candidate twice."""

import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import joblib
import numpy as np
import pandas as pd

from evosent.progress import progress
from evosent.tasks import run_tasks, share

Candidate = tuple[int, ...]
Outcome = dict[str, Any]
"""A `score` from 0 to 1, and anything else worth a column of history."""
Objective = Callable[[Any, Candidate], Outcome]
"""Takes the problem and a candidate."""


class Search(Protocol):
    def ask(self) -> np.ndarray:
        """The next candidates, one a row."""

    def tell(self, scores: np.ndarray) -> None:
        """Their scores in the order asked. Higher is better."""


def drive(
    search: Search,
    evaluate: Callable[[list[Candidate]], list[Outcome]],
    *,
    evaluations: int,
    target: float | None = None,
) -> pd.DataFrame:
    """The history of a search, a row per evaluation. It ends early after a round that reaches `target`."""
    scored: dict[Candidate, Outcome] = {}
    rows: list[dict[str, Any]] = []
    round_number = 0
    for done in progress(range(evaluations), "Scoring candidates", evaluations):
        if done < len(rows):  # it was in the last round
            continue
        round_number += 1
        batch = search.ask()
        asked = [tuple(candidate) for candidate in batch[: evaluations - len(rows)].tolist()]
        new = [candidate for candidate in dict.fromkeys(asked) if candidate not in scored]
        fresh = dict(zip(new, evaluate(new) if new else [], strict=True))
        scored |= fresh
        for candidate in asked:
            repeated = fresh.pop(candidate, None) is None
            row = {"evaluation": len(rows) + 1, "round": round_number, "candidate": candidate, "repeated": repeated}
            rows.append(row | scored[candidate] | ({"seconds": 0.0} if repeated else {}))
        scores = np.array([scored[candidate]["score"] for candidate in asked])
        if len(scores) == len(batch):  # the budget may cut the last one short
            search.tell(scores)
        if len(rows) == evaluations or (target is not None and scores.max() >= target):
            break
    history = pd.DataFrame(rows)
    return history.assign(best_score=history["score"].cummax())


def run_search(
    search: Search,
    objective: Objective,
    problem: Any,
    *,
    evaluations: int,
    target: float | None = None,
    known: Mapping[Candidate, Outcome] | None = None,
    memory: joblib.Memory | str | None = None,
    n_jobs: int | None = None,
    threads: int | None = 1,
) -> pd.DataFrame:
    """`drive` a search, with each candidate that is not `known` scored by `objective` as a task of its own.

    `problem` is whatever the objective needs besides the candidate, with a `fingerprint` of all that affects a score.
    """
    outcomes = dict(known or {})

    def evaluate(candidates: list[Candidate]) -> list[Outcome]:
        unknown = [candidate for candidate in candidates if candidate not in outcomes]
        computed = run_tasks(
            _score,
            [(objective, problem, candidate) for candidate in unknown],
            label="Scoring a round",
            memory=memory,
            n_jobs=n_jobs,
            threads=threads,
            if_out_of_memory={"score": 0.0, "failure": "out of memory", "seconds": 0.0},
        )
        outcomes.update(zip(unknown, computed, strict=True))
        return [outcomes[candidate] for candidate in candidates]

    with share([problem] if n_jobs != 1 else []):
        return drive(search, evaluate, evaluations=evaluations, target=target)


def _score(objective: Objective, problem: Any, candidate: Candidate) -> Outcome:
    start = time.perf_counter()
    try:
        outcome = objective(problem, candidate) | {"failure": ""}
    except FloatingPointError:
        outcome = {"score": 0.0, "failure": "diverged"}
    return outcome | {"seconds": time.perf_counter() - start}
