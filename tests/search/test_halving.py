import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosent.errors import InputError
from evosent.search.halving import CostAwareHalving

POOL = np.random.default_rng(0).permutation(np.arange(1, 101))[:, None]
EFFORTS = [2**power for power in range(12)]


def cost(candidate, effort):
    return candidate[0] * (effort + 1)


def climb(budget, n_entrants=18):
    """Each rung's rows, when the dearest candidate scores best."""
    search, rungs = CostAwareHalving(POOL, n_entrants, cost, budget, EFFORTS, final_effort=16), []
    while sum(map(len, rungs)) < search.evaluations:
        rungs.append(search.ask())
        search.tell(rungs[-1][:, 0] / 100)
    return rungs


def test_the_best_third_goes_on_and_trains_longer():
    first, second, last = climb(30_000)
    assert [len(first), len(second), len(last)] == [18, 6, 2]
    assert second[:, 0].tolist() == sorted(first[:, 0], reverse=True)[:6]
    assert last[:, 0].tolist() == second[:2, 0].tolist()
    assert dict(first)[last[0, 0]] < second[0, 1] < last[0, 1]


def test_entrants_are_cheap_and_the_cheaper_train_longer():
    candidates, efforts = np.array(sorted(climb(30_000)[0].tolist())).T
    assert candidates.max() <= 25
    assert (np.diff(efforts) <= 0).all() and efforts[0] > efforts[-1]


@given(st.integers(17, 10**6), st.integers(1, 40))
def test_the_budget_holds_and_finalists_get_the_final_effort(budget, n_entrants):
    rungs = climb(budget, n_entrants)
    assert sum(cost(row[:1], row[1]) for rung in rungs for row in rung) <= budget
    assert rungs[-1][:, 1].min() >= 16


def test_a_budget_that_buys_nothing_is_refused():
    with pytest.raises(InputError, match="budget is too small"):
        climb(16)
