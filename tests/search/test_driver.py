import os
import signal
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

from evosent.search.controls import control_search
from evosent.search.driver import run_search

PROBLEM = SimpleNamespace(fingerprint="invented")


def search(name="random", high=(9, 9), budget=20, seed=0):
    return control_search(name, [0, 0], list(high), 5, budget, np.random.default_rng(seed))


def hill(problem, candidate):
    return {"score": 1 - (abs(candidate[0] - 70) + abs(candidate[1] - 20)) / 200}


def test_a_repeated_candidate_is_scored_once():
    calls = []
    history = run_search(
        search(high=(1, 1)), lambda _, each: calls.append(each) or {"score": 0.5}, PROBLEM, evaluations=18
    )
    assert len(history) == 18
    assert sorted(calls) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert history["repeated"].sum() == 14


def test_a_search_ends_after_the_round_that_reaches_its_target():
    history = run_search(search(high=(99, 99)), hill, PROBLEM, evaluations=500, target=0.95)
    assert history.groupby("round")["score"].max().ge(0.95).tolist() == [False] * (history["round"].max() - 1) + [True]


@pytest.mark.parametrize(("error", "failure"), [(FloatingPointError, "diverged"), (MemoryError, "out of memory")])
def test_a_failed_candidate_is_recorded_and_the_search_goes_on(error, failure):
    def objective(problem, candidate):
        if candidate[0] < 5:
            raise error
        return {"score": 0.9}

    history = run_search(search(), objective, PROBLEM, evaluations=20)
    outcomes = {(row.candidate[0] < 5, row.failure, row.score) for row in history.itertuples()}
    assert outcomes == {(True, failure, 0), (False, "", 0.9)}


def test_a_candidate_that_the_system_kills_is_recorded_and_its_neighbours_are_not():
    def objective(problem, candidate):
        if candidate == (0, 0):
            os.kill(os.getpid(), signal.SIGKILL)
        return {"score": 0.9}

    with joblib.parallel_config("loky", n_jobs=2):
        history = run_search(search("grid", high=(1, 1), budget=4), objective, PROBLEM, evaluations=4)
    failures = dict(zip(history["candidate"], history["failure"], strict=True))
    assert failures == {(0, 0): "out of memory", (0, 1): "", (1, 0): "", (1, 1): ""}


def test_a_bug_in_the_objective_is_not_swallowed():
    with pytest.raises(KeyError, match="typo"):
        run_search(search(), lambda *_: {}["typo"], PROBLEM, evaluations=5)


def test_the_grid_is_even_and_repeats_nothing():
    history = run_search(search("grid", high=(99, 99), budget=25), hill, PROBLEM, evaluations=25)
    assert set(history["candidate"]) == {(a, b) for a in range(10, 100, 20) for b in range(10, 100, 20)}


@pytest.mark.parametrize("name", ["random", "grid", "tpe"])
def test_a_control_follows_its_seed(name):
    first, again, other = (
        run_search(search(name, (99, 99), seed=seed), hill, PROBLEM, evaluations=12) for seed in (0, 0, 1)
    )
    assert first["candidate"].tolist() == again["candidate"].tolist() != other["candidate"].tolist()
