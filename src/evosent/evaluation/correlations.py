"""How features correlate with the label and with each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evosent.data.splits import Split
from evosent.evaluation.statistics import Estimates, bootstrap


def correlations(columns: np.ndarray) -> np.ndarray:
    """Pearson's r between all columns. A constant column correlates with nothing."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.corrcoef(columns, rowvar=False))


def correlation_estimates(features: Any, splits: Sequence[Split]) -> tuple[Estimates, Estimates]:
    """On each first split's training rows: the features' mean |r| with the label, less that with shuffled labels, and
    the largest |r| between two features."""

    def above_chance(rows: np.ndarray) -> float:
        shuffled, real = np.abs(correlations(rows)[:-2, -2:]).mean(axis=0)
        return real - shuffled

    def largest_pair(rows: np.ndarray) -> float:
        return np.abs(np.triu(correlations(rows[:, :-2]), 1)).max()

    with_label, between = {}, {}
    for split in (split for split in splits if split.repeat == 0):
        y = split.data.y[split.train]
        rows = np.column_stack(
            [features.transform(split.data.X[split.train]), np.random.default_rng(0).permutation(y), y]
        )
        with_label[split.key[:2]], between[split.key[:2]] = bootstrap(above_chance, rows), bootstrap(largest_pair, rows)
    return with_label, between
