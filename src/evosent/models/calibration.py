"""From margins to probabilities that can be trusted, with rare classes given their due."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.metrics import f1_score

from evosent.tasks import one_thread

BALANCES = (0.0, 0.25, 0.5, 0.75)  # at 1, a text that gives no clue would be as likely to get the rarest class
LEAST_WEIGHT = 0.05  # above 0, so that the rows keep their order however poor the model seems


@dataclass
class Calibration:
    """Platt's scaling for any number of classes and models. `margins` is always (model, row, class)."""

    weights: np.ndarray
    offsets: np.ndarray
    class_weights: np.ndarray
    balance: float
    loss: float

    def probabilities(self, margins: Any) -> np.ndarray:
        return softmax(np.tensordot(self.weights, margins, 1) + self.offsets, axis=1)

    def balanced(self, margins: Any, codes: np.ndarray, class_sizes: np.ndarray) -> Self:
        """With each class weighted by its size to the power of minus the balance that has the best macro-F1."""
        probabilities = self.probabilities(margins)
        balance = max(
            BALANCES, key=lambda each: f1_score(codes, (probabilities * class_sizes**-each).argmax(1), average="macro")
        )
        return replace(self, class_weights=class_sizes**-balance, balance=balance)


@one_thread()
def calibrate(margins: Any, codes: np.ndarray, offset_spread: float = 0.05**0.5) -> Calibration:
    """Fit on validation rows.

    The offsets have a normal prior. Its default spread is narrow, so that a few rows cannot move the boundary far.
    It widens for a class of unusual size, whose margins do not show just how rare or common it is.
    """
    n_models, n_rows, n_classes = np.shape(margins)
    scales = np.std(margins, axis=2).mean(axis=1).clip(1e-6)  # some models' margins are a thousandth of others'
    scaled = np.divide(margins, scales[:, None, None])
    # Platt's targets stop short of 0 and 1, or a few rows without a mistake would make every prediction certain.
    targets = (n_rows * np.eye(n_classes)[codes] + 1) / (n_rows + n_classes)

    spreads = offset_spread + np.abs(np.log(n_classes * targets.mean(axis=0)))

    def loss_and_gradient(settings: np.ndarray) -> tuple[float, np.ndarray]:
        weights, offsets = np.split(settings, [n_models])
        logs = log_softmax(np.tensordot(weights, scaled, 1) + spreads * offsets, axis=1)
        errors = np.exp(logs) - targets
        gradient = np.append(np.tensordot(scaled, errors), offsets + spreads * errors.sum(axis=0))
        return offsets @ offsets / 2 - np.sum(targets * logs), gradient

    start = np.append(np.ones(n_models) / n_models, np.zeros(n_classes))
    bounds = [(LEAST_WEIGHT / n_models, None)] * n_models + [(None, None)] * n_classes
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds)
    weights, offsets = np.split(best.x, [n_models])
    return Calibration(weights / scales, spreads * offsets, np.ones(n_classes), 0.0, float(best.fun) / n_rows)


@dataclass
class Calibrated:
    """A fitted estimator, and what turns its probabilities into confidence."""

    estimator: Any
    calibration: Calibration | None

    def predict(self, X: Any) -> np.ndarray:
        return self.estimator.predict(X)


def calibrate_confidence(probabilities: np.ndarray, codes: np.ndarray) -> Calibration:
    """From any model's probabilities for validation rows. It changes no prediction, so its offsets may range widely."""
    return calibrate(_evidence(probabilities), codes, offset_spread=1.0)


def confidence(probabilities: np.ndarray, predicted: np.ndarray, calibration: Calibration | None) -> np.ndarray:
    """The chance that each predicted class is right. For a rare class that is favoured, it can be under a half."""
    if calibration is not None:
        probabilities = calibration.probabilities(_evidence(probabilities))
    return probabilities[np.arange(len(predicted)), predicted].round(4)


def _evidence(probabilities: np.ndarray) -> list[np.ndarray]:
    """The probabilities; a double logarithm that still ranks those of a model that is always sure; and each class's
    own logarithm, since a rare class's margins can be on another scale than a common one's.

    A saved calibration has a weight for each of these, so a change here is a change of format.
    """
    [logs] = as_margins([probabilities])
    by_class = [(logs - logs.mean(axis=1, keepdims=True)) * column for column in np.eye(logs.shape[1])]
    return [probabilities, -np.log1p(-np.log(probabilities.clip(np.finfo(float).tiny))), *by_class]


def as_margins(probabilities: Sequence[np.ndarray]) -> np.ndarray:
    """Logarithms, with a floor, so that one model's certainty cannot outvote all the others."""
    return np.log(np.clip(probabilities, 1e-4, None))
