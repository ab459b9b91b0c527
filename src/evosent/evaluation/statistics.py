"""Estimates, and their intervals at any level."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from evosent.evaluation.metrics import confusion, scores
from evosent.tasks import one_thread

LEVEL = 0.95
RESAMPLES = 4000
SHARE, GAP = (0, 1), (-1, 1)  # the values that each can take


@dataclass(frozen=True)
class Estimate:
    """A measured value. `interval` takes a level such as 0.95, and gives NaN where none can be had."""

    value: float
    interval: Callable[[float], Any] = lambda level: (np.nan, np.nan)
    is_one_fit: bool = False  # so the interval knows nothing of a seed's luck

    @property
    def low(self) -> float:
        return self.interval(LEVEL)[0]

    @property
    def high(self) -> float:
        return self.interval(LEVEL)[1]

    @property
    def p(self) -> float:
        """Two-sided, against zero: the share that is left out by the widest interval that excludes it."""
        if np.isnan(self.low):
            return np.nan
        excluding, holding = 0.0, 1.0
        for _ in range(14):
            low, high = self.interval(level := (excluding + holding) / 2)
            excluding, holding = (excluding, level) if low <= 0 <= high else (level, holding)
        return 1 - excluding


Estimates = dict[tuple[str, str], Estimate]
"""One estimate for each (dataset, protocol)."""


def student(value: float, error: float, degrees: float, limits: tuple[int, int]) -> Estimate:
    return Estimate(value, lambda level: np.clip(stats.t.interval(level, degrees, value, error), *limits))


def corrected_t(values: Sequence[float], n_train: int, n_test: int, limits: tuple[int, int] = GAP) -> Estimate:
    """The mean over J splits that share rows. Nadeau and Bengio scale the variance by 1/J + n_test/n_train."""
    mean, n_splits = float(np.mean(values)), len(values)
    if n_splits < 2:
        return Estimate(mean, is_one_fit=True)
    # Scores move in steps of one test row, so a few splits can agree exactly. That is rounding, not certainty.
    variance = max(float(np.var(values, ddof=1)), 1 / (12 * n_test**2))
    return student(mean, np.sqrt(variance * (1 / n_splits + n_test / n_train)), n_splits - 1, limits)


def across_splits(values: Any, n_train: int, n_test: int) -> Estimate:
    """One model's share on each split, or two models', whose gap is then estimated."""
    if len(values) == 2:
        return corrected_t(np.subtract(values[0], values[1]), n_train, n_test)
    return corrected_t(values[0], n_train, n_test, SHARE)


def proportion(share: float, n: int) -> Estimate:
    """A share of `n` rows, with Wilson's interval."""
    test = stats.binomtest(round(share * n), n)
    return Estimate(share, lambda level: test.proportion_ci(level, "wilson"), is_one_fit=True)


@one_thread()
def bootstrap(statistic: Callable[[np.ndarray], float], rows: np.ndarray) -> Estimate:
    options = {"n_resamples": 1000, "vectorized": False, "method": "percentile", "rng": 0}
    resampled = stats.bootstrap([np.arange(len(rows))], lambda some: statistic(rows[some]), **options)
    return Estimate(statistic(rows), lambda level: _middle(resampled.bootstrap_distribution, level))


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of independent estimates, such as those of several datasets."""
    mean = float(np.mean([each.value for each in estimates]))

    def interval(level: float) -> np.ndarray:
        reach = np.linalg.norm([np.subtract(each.interval(level), each.value) for each in estimates], axis=0)
        return mean + reach * [-1, 1] / len(estimates)

    return Estimate(mean, interval, any(each.is_one_fit for each in estimates))


def simulated_lead(races: pd.DataFrame, search: str, rival: str) -> Estimate:
    """From `Surrogate.race`. The interval is the spread over the surrogate's refits, which more seeds cannot narrow."""
    ends = races[races["evaluation"] == races["evaluation"].max()].pivot_table("fitness", "refit", "model")
    leads = ends[search] - ends[rival]
    return student(leads.mean(), max(leads.std(), 1e-4), len(leads) - 1, GAP)


def over_splits(
    metric: str, truths: Sequence[np.ndarray], predicted: Sequence[Sequence[np.ndarray]], n_train: int, same_rows: bool
) -> Estimate:
    """One model's score, or its gap over a second. `predicted` has class codes by model, and then by split."""
    n_classes = 1 + max(codes.max() for codes in (*truths, *(codes for model in predicted for codes in model)))
    if same_rows:
        return _on_one_test_set(metric, truths[0], np.array(predicted), max(2, n_classes))
    values = [
        [scores(confusion(truth, codes, n_classes))[metric] for truth, codes in zip(truths, model, strict=True)]
        for model in predicted
    ]
    return across_splits(values, n_train, len(truths[0]))


def _on_one_test_set(metric: str, truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> Estimate:
    """A paired bootstrap of the test rows, and of the seeds, where there are several."""
    (n_models, n_seeds, n_rows), rng = predicted.shape, np.random.default_rng(0)
    if (n_models, n_seeds, metric) == (1, 1, "accuracy"):
        return proportion(float(np.mean(predicted == truth)), n_rows)
    # Rows with the same truth and predictions are interchangeable, so resampling rows is a multinomial draw.
    cells, counts = np.unique((truth * n_classes + predicted).reshape(-1, n_rows), axis=1, return_counts=True)
    draws = np.vstack([counts, rng.multinomial(n_rows, counts / n_rows, RESAMPLES)]).astype(float)
    places = sparse.eye_array(n_classes**2, format="csr")
    each = [scores((draws @ places[fit]).reshape(-1, n_classes, n_classes))[metric] for fit in cells]
    by_model = np.reshape(each, (n_models, n_seeds, -1))
    by_seed = by_model[0] - by_model[1] if n_models == 2 else by_model[0]
    resampled = np.take_along_axis(by_seed[:, 1:], rng.integers(n_seeds, size=(n_seeds, RESAMPLES)), 0).mean(axis=0)
    value = float(by_seed[:, 0].mean())

    def interval(level: float) -> np.ndarray:
        (low, high), least = _middle(resampled, level), -np.log1p(-level) / n_rows  # no mistake is not certainty
        return np.clip([min(low, value - least), max(high, value + least)], *(GAP if n_models == 2 else SHARE))

    return Estimate(value, interval, is_one_fit=n_seeds == 1)


def _middle(values: np.ndarray, level: float) -> np.ndarray:
    return np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
