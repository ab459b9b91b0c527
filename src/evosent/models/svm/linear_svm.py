"""The linear SVM, and what every SVM here shares: input checks, and probabilities from margins."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.svm import LinearSVC
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evosent.errors import InputError
from evosent.models.base import Classifier
from evosent.models.calibration import calibrate
from evosent.models.settings import require_fractions

ARRAYS = {"accept_sparse": "csr", "accept_large_sparse": False, "dtype": np.float64}
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
TOLERANCE = 0.01  # LIBLINEAR's own default is 0.1 for its dual solvers and 0.01 for its primal ones


class MarginClassifier(Classifier):
    """A classifier of dense or sparse rows. Its probabilities are a softmax of its margins times `sharpness_`."""

    sharpness_: float

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._margins(validate_data(self, X, reset=False, **ARRAYS))

    def predict(self, X: Any) -> np.ndarray:
        margins = self.decision_function(X)
        return self.classes_[by_class(margins).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(by_class(self.decision_function(X)) * self.sharpness_, axis=1)

    def _margins(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def _calibrate(self, margins: np.ndarray, codes: np.ndarray) -> None:
        """With no offsets, so that the likeliest class is always the one with the widest margin."""
        self.sharpness_ = float(calibrate([by_class(margins)], codes, offset_spread=0).weights[0])

    def _checked_split(self, X: Any, y: Any, X_val: Any, y_val: Any, fraction: float, seed: int) -> tuple:
        X, y = validate_data(self, X, y, **ARRAYS)
        if X_val is not None:
            X_val = validate_data(self, X_val, reset=False, **ARRAYS)
        else:
            require_fractions(self, "validation_fraction")
        return self._training_and_validation(X, y, X_val, y_val, fraction, seed)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class TunedLinearSVC(MarginClassifier):
    """A linear SVM with the best of `penalties` as its C. Validation rows that it held out itself join the last fit."""

    def __init__(
        self, penalties: Sequence[float] = PENALTIES, *, validation_fraction: float = 0.25, random_state: Any = None
    ) -> None:
        self.penalties = penalties
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        if not len(self.penalties) or min(self.penalties) <= 0:
            raise InputError(f"penalties must be one or more positive numbers, not {self.penalties}.")
        seed = self._seed()
        split = self._checked_split(X, y, X_val, y_val, self.validation_fraction, seed)
        self.svm_, margins, errors = best_linear_svm(*split, seed=seed, penalties=self.penalties)
        self._calibrate(margins, split[3])
        self.history_ = pd.DataFrame({"C": self.penalties, "error": errors})
        self.summary_ = {"C": float(self.svm_.C), "validation_error": min(errors)}
        return self.fit_again(X, y) if X_val is None else self

    def fit_again(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, **ARRAYS)
        self.svm_.fit(X, self._learn_classes(y))
        return self

    def _margins(self, X: Any) -> np.ndarray:
        return self.svm_.decision_function(X)


def best_linear_svm(
    X: Any,
    codes: np.ndarray,
    X_val: Any,
    val_codes: np.ndarray,
    *,
    seed: int,
    penalties: Sequence[float] = PENALTIES,
) -> tuple[LinearSVC, np.ndarray, list[float]]:
    """The SVM of least validation error, its margins there, and each penalty's error."""
    svms = [LinearSVC(C=C, tol=TOLERANCE, random_state=seed).fit(X, codes) for C in penalties]
    margins = [svm.decision_function(X_val) for svm in svms]
    errors = [error_rate(margin, val_codes) for margin in margins]
    best = np.argmin(errors)
    return svms[best], margins[best], errors


def by_class(margins: np.ndarray) -> np.ndarray:
    """A column per class. With two classes, scikit-learn gives only the second's margin."""
    return np.column_stack([np.zeros_like(margins), margins]) if margins.ndim == 1 else margins


def error_rate(margins: np.ndarray, codes: np.ndarray) -> float:
    return float(np.mean(by_class(margins).argmax(axis=1) != codes))  # equation 7
