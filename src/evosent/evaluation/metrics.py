"""Scores from confusion matrices, so that a thousand bootstrap samples cost one call."""

import numpy as np


def confusion(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts with a row for each true class and a column for each predicted one."""
    return np.bincount(truth * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, n_classes)


def class_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    hits, actual, called = np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(-1), counts.sum(-2)
    return {
        "precision": hits / np.maximum(called, 1),
        "recall": hits / np.maximum(actual, 1),
        "f1": 2 * hits / np.maximum(actual + called, 1),
    }


def scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1 are the positive class's where there are two classes, and otherwise macro averages."""
    by_class = class_scores(counts)
    return {
        "accuracy": np.trace(counts, axis1=-2, axis2=-1) / counts.sum((-2, -1)),
        **{name: each[..., 1] if counts.shape[-1] == 2 else each.mean(-1) for name, each in by_class.items()},
        "macro_f1": by_class["f1"].mean(-1),
    }
