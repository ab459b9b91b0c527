"""From margins to probabilities that can be trusted, with rare classes given their due."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.metrics import f1_score
from sklearn.utils.validation import check_is_fitted

from evosent.models.base import Classifier, seeded
from evosent.tasks import run_tasks

BALANCES = (0.0, 0.25, 0.5, 0.75, 1.0)


@dataclass
class Calibration:
    """Platt's scaling for any number of classes and models. `margins` is always (model, row, class)."""

    weights: np.ndarray
    offsets: np.ndarray
    class_weights: np.ndarray
    balance: float
    loss: float

    def probabilities(self, margins: Any) -> np.ndarray:
        return tip_over(softmax(np.tensordot(self.weights, margins, 1) + self.offsets, axis=1), self.class_weights)


def calibrate(margins: Any, codes: np.ndarray, class_sizes: np.ndarray) -> Calibration:
    """Fit on validation rows. A class's weight is its size to the power of minus the balance with the best macro-F1."""
    n_models, n_rows, n_classes = np.shape(margins)
    targets = platt_targets(codes, n_classes)

    def log_probabilities(settings: np.ndarray) -> np.ndarray:
        return log_softmax(np.tensordot(settings[:n_models], margins, 1) + settings[n_models:], axis=1)

    def loss(settings: np.ndarray) -> float:
        # The offsets are drawn towards 0, so that a few rows cannot move the boundary far.
        return (10 * np.sum(settings[n_models:] ** 2) - np.sum(targets * log_probabilities(settings))) / n_rows

    start = np.append(np.ones(n_models) / n_models, np.zeros(n_classes))
    best = minimize(loss, start, bounds=[(0.1 / n_models, None)] * n_models + [(None, None)] * n_classes)
    probabilities = np.exp(log_probabilities(best.x))
    balance = max(
        BALANCES, key=lambda each: f1_score(codes, (probabilities * class_sizes**-each).argmax(1), average="macro")
    )
    return Calibration(best.x[:n_models], best.x[n_models:], class_sizes**-balance, balance, float(best.fun))


def platt_targets(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """They stop short of 0 and 1, or a few rows without a mistake would make every prediction certain."""
    return (len(codes) * np.eye(n_classes)[codes] + 1) / (len(codes) + n_classes)


def tip_over(probabilities: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
    """`probabilities`, changed only as far as makes the class that wins after weighting the likeliest.

    It shares equally with any class above it, and then leads by a hair. Every other row stays calibrated.
    """
    winner = np.eye(len(class_weights), dtype=bool)[(probabilities * class_weights).argmax(axis=1)]
    sharing = probabilities >= probabilities[winner][:, None]
    shared = np.where(sharing, probabilities.mean(axis=1, where=sharing, keepdims=True), probabilities) + 1e-9 * winner
    return shared / shared.sum(axis=1, keepdims=True)


def as_margins(probabilities: Sequence[np.ndarray]) -> np.ndarray:
    """Logarithms, with a floor, so that one model's certainty cannot outvote all the others."""
    return np.log(np.clip(probabilities, 1e-4, None))


class Stack(Classifier):
    """`members`, each fitted on all rows, joined by a `calibration` that `Results.stack` found on validation rows."""

    spreads_candidates = True

    def __init__(
        self, members: Sequence[Any], calibration: Calibration, threads: int = 1, random_state: Any = None
    ) -> None:
        self.members = members
        self.calibration = calibration
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        codes = self._learn_classes(y)
        tasks = [(seeded(member, self._seed()), X, codes) for member in self.members]
        self.members_ = run_tasks(_fitted, tasks, label="members", threads=self.threads)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "members_")
        return self.calibration.probabilities(as_margins([member.predict_proba(X) for member in self.members_]))


def _fitted(model: Any, X: Any, codes: np.ndarray) -> Any:
    return model.fit(X, codes)
