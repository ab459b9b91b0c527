"""Intervals and tests. Every interval is 95%, and every p-value is two-sided."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from evosent.evaluation.metrics import scores

ALPHA = 0.05
POWER = 0.8
RESAMPLES = 10_000


@dataclass(frozen=True)
class Estimate:
    """A measured value. `p` tests it against zero, and all but `value` are NaN where no interval can be had."""

    value: float
    low: float = np.nan
    high: float = np.nan
    error: float = np.nan
    degrees: float = np.inf
    p: float = np.nan

    def p_against(self, reference: float, reference_error: float = 0.0) -> float:
        """Test against another figure, which may have a standard error of its own."""
        error = np.hypot(self.error, reference_error)
        if error == 0:
            return float(self.value == reference)
        # Satterthwaite: the better known the total error, the more degrees of freedom.
        degrees = self.degrees * (error / self.error) ** 4 if self.error else np.inf
        return float(2 * stats.t.sf(abs(self.value - reference) / error, degrees))

    def detectable(self, alpha: float) -> float:
        """The smallest true gap that a test at `alpha` would find four times in five."""
        return float(self.error * stats.t.ppf([1 - alpha / 2, POWER], self.degrees).sum())


Estimates = dict[tuple[str, str], Estimate]
"""One estimate for each (dataset, protocol)."""


def corrected_t(values: Sequence[float], n_train: int, n_test: int) -> Estimate:
    """The mean over J splits that share rows. Nadeau and Bengio scale the variance by 1/J + n_test/n_train."""
    mean, n_splits = float(np.mean(values)), len(values)
    if n_splits < 2:
        return Estimate(mean)
    # Scores move in steps of one test row, so a few splits can agree exactly. That is rounding, not certainty.
    variance = max(float(np.var(values, ddof=1)), 1 / (12 * n_test**2))
    error = float(np.sqrt(variance * (1 / n_splits + n_test / n_train)))
    reach = error * stats.t.ppf(1 - ALPHA / 2, n_splits - 1)
    estimate = Estimate(mean, mean - reach, mean + reach, error, n_splits - 1)
    return replace(estimate, p=estimate.p_against(0))


def proportion(share: float, n: int) -> Estimate:
    """A share of `n` rows, with Wilson's interval."""
    low, high = stats.binomtest(round(share * n), n).proportion_ci(1 - ALPHA, "wilson")
    return Estimate(share, low, high, (high - low) / 2 / stats.norm.ppf(1 - ALPHA / 2))


def gap_of_shares(gap: float, n: int) -> Estimate:
    """Two shares of the same `n` rows, where the rows' own outcomes are unknown: the error is the largest possible."""
    error = float(np.sqrt((1 - gap**2) / n))
    reach = error * stats.norm.ppf(1 - ALPHA / 2)
    estimate = Estimate(gap, gap - reach, gap + reach, error)
    return replace(estimate, p=estimate.p_against(0))


def from_resamples(value: float, resampled: np.ndarray) -> Estimate:
    low, high = np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2])
    rarer_side = min((resampled <= 0).sum(), (resampled >= 0).sum())
    estimate = Estimate(float(value), low, high, float(resampled.std(ddof=1)))
    p = min(1.0, 2 * (rarer_side + 1) / (len(resampled) + 1))
    # Beyond the last resample, counting would give a floor that Holm's adjustment could lift above ALPHA.
    return replace(estimate, p=p if rarer_side else min(p, estimate.p_against(0)))


def bootstrap(statistic: Callable[[np.ndarray], float], rows: np.ndarray, resamples: int = 2000) -> Estimate:
    rng = np.random.default_rng(0)
    return from_resamples(statistic(rows), np.array([statistic(rng.choice(rows, len(rows))) for _ in range(resamples)]))


def on_one_test_set(metric: str, truth: np.ndarray, first: np.ndarray, second: np.ndarray | None = None) -> Estimate:
    """One model's score, or its gap over a second, by a paired bootstrap. A gap in accuracy takes exact McNemar's p."""
    if second is None and metric == "accuracy":
        return proportion(float(np.mean(first == truth)), len(truth))
    # Rows with the same truth and predictions are interchangeable, so resampling rows is a multinomial draw.
    columns = [truth, first] if second is None else [truth, first, second]
    kinds, counts = np.unique(columns, axis=1, return_counts=True)
    draws = np.vstack([counts, np.random.default_rng(0).multinomial(len(truth), counts / len(truth), RESAMPLES)])
    one_hot = np.eye(kinds.max() + 1)[kinds]
    each = [scores(np.tensordot(draws, one_hot[0][:, :, None] * model[:, None, :], 1))[metric] for model in one_hot[1:]]
    values = each[0] if second is None else each[0] - each[1]
    estimate = from_resamples(values[0], values[1:])
    estimate = replace(estimate, error=max(estimate.error, 1 / len(truth)))  # agreeing on every row is not certainty
    if second is not None and metric == "accuracy":
        return replace(estimate, p=mcnemar(first == truth, second == truth))
    return estimate


def mcnemar(first_right: np.ndarray, second_right: np.ndarray) -> float:
    disagreements = int((first_right != second_right).sum())
    return stats.binomtest(int((first_right & ~second_right).sum()), disagreements).pvalue if disagreements else 1.0


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's adjustment. A NaN is not a test, and stays NaN."""
    p, adjusted = np.asarray(p_values, dtype=float), np.full(len(p_values), np.nan)
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


def weakest(*gaps: Estimates) -> Estimates:
    """The gap that decides whether ALL of them are positive."""
    return _deciding(gaps, sign=-1)


def strongest(*gaps: Estimates) -> Estimates:
    """The gap that decides whether ANY of them is positive."""
    return _deciding(gaps, sign=1)


def _deciding(gaps: Sequence[Estimates], sign: int) -> Estimates:
    decided = {}
    for key in gaps[0]:
        chosen = max((each[key] for each in gaps), key=lambda gap: sign * np.sign(gap.value) * -np.log(gap.p + 1e-300))
        # Finding one gap of that sign among many is a multiple test. Finding all of the other sign is not.
        decided[key] = replace(chosen, p=min(chosen.p * len(gaps), 1.0)) if sign * chosen.value > 0 else chosen
    return decided
