"""Support vector machines with given settings: the kernels of the AACO-SVM paper, and its controls."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.special import softmax
from sklearn import config_context
from sklearn.svm import SVC, LinearSVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot
from sklearn.utils.validation import check_is_fitted

from evosent.checks import Fraction, Penalties
from evosent.fast.kernel_features import ApproximateSVM
from evosent.models.base import Classifier
from evosent.models.calibration import calibrate
from evosent.models.tuning import least_loss

KernelName = Literal["rbf", "poly", "linear"]
TOLERANCE = 0.01  # LIBLINEAR's own default is 0.1 for its dual solvers and 0.01 for its primal ones


@dataclass
class Kernel:
    """A kernel in two steps, so that the costly first one, which is the same for every `gamma`, can be reused."""

    name: str
    gamma: float = 1.0
    degree: int = 3

    def pairs(self, A: Any, B: Any) -> np.ndarray:
        """Squared distances between the rows for the RBF kernel, and their dot products for the others."""
        products = safe_sparse_dot(A, B.T, dense_output=True)
        if self.name == "rbf":
            products *= -2
            products += row_norms(A, squared=True)[:, None]
            products += row_norms(B, squared=True)
            np.maximum(products, 0, out=products)
        return np.ascontiguousarray(products)

    def compact_pairs(self, A: Any, B: Any) -> np.ndarray:
        """`pairs` in single precision, which is what LIBSVM trains on and makes the exponential much faster."""
        return self.pairs(A, B).astype(np.float32) if self.name == "rbf" else self.pairs(A, B)

    def values(self, pairs: np.ndarray) -> np.ndarray:
        if self.name == "rbf":  # equation 4, with gamma = 1 / 2g²
            return np.exp(-self.gamma * pairs, out=np.empty(pairs.shape))
        if self.name == "poly":  # equation 5 with d = 1 / gamma, times a constant
            return (self.gamma * pairs + 1) ** self.degree
        return pairs  # equation 6


class ExactSVM:
    """LIBSVM on a precomputed kernel. Left to compute it from sparse rows, LIBSVM takes many times longer."""

    def __init__(self, kernel: Kernel, C: float, pairs: np.ndarray, codes: np.ndarray, rows: Any = None) -> None:
        """Fit to the training rows' `pairs`. Only `decision_function` needs the `rows` themselves."""
        self.kernel, self.rows = kernel, rows
        # Text needs about two steps a row. The limit is for unscaled features, where a large C may never converge.
        self.svc = SVC(C=C, kernel="precomputed", max_iter=1000 * len(codes), random_state=0)
        with config_context(assume_finite=True):
            self.svc.fit(kernel.values(pairs), codes)

    def margins(self, pairs: np.ndarray) -> np.ndarray:
        return self.svc.decision_function(self.kernel.values(pairs))

    def decision_function(self, X: Any) -> np.ndarray:
        batches = gen_batches(X.shape[0], 2000)
        return np.concatenate([self.margins(self.kernel.compact_pairs(X[rows], self.rows)) for rows in batches])


def fit_svm(kernel: Kernel, C: float, X: Any, codes: np.ndarray, exact: bool, seed: int) -> ExactSVM | ApproximateSVM:
    if exact:
        return ExactSVM(kernel, C, kernel.compact_pairs(X, X), codes, X.copy())
    return ApproximateSVM(kernel, C, X, codes, seed)


class MarginClassifier(Classifier):
    """Its probabilities are a softmax of the margins of its `svm_`, times `sharpness_`."""

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.svm_.decision_function(self._checked(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(by_class(self.decision_function(X)) * self.sharpness_, axis=1)

    def _calibrate(self, margins: np.ndarray, codes: np.ndarray) -> None:
        """With no offsets, so that the likeliest class is always the one with the widest margin."""
        self.sharpness_ = float(calibrate([by_class(margins)], codes, offset_spread=0).weights[0])


class KernelSVC(MarginClassifier):
    """scikit-learn's `SVC`, with its defaults, but fast on sparse rows and usable on any number of them.

    It sees no validation rows, so its probabilities rank rows correctly but are not calibrated.
    """

    C: PositiveFloat = 1.0
    gamma: Literal["scale"] | PositiveFloat = "scale"
    _: KW_ONLY
    kernel: KernelName = "rbf"
    degree: PositiveInt = 3
    max_exact_rows: PositiveInt = 10_000

    def fit(self, X: Any, y: Any) -> Self:
        self.check_settings()
        X, codes, *_ = self._split(X, y, None, None, fraction=0, seed=0)
        kernel = Kernel(self.kernel, scaled_gamma(X) if self.gamma == "scale" else float(self.gamma), self.degree)
        exact = len(codes) <= self.max_exact_rows
        self.svm_, self.sharpness_ = fit_svm(kernel, self.C, X, codes, exact, self._seed()), 2.0
        self.summary_ = {"C": self.C, "gamma": kernel.gamma, "route": "exact" if exact else "approximate"}
        return self


class TunedLinearSVC(MarginClassifier):
    """A linear SVM with the best of `penalties` as its C. Validation rows that it held out itself join the last fit."""

    penalties: Penalties = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
    _: KW_ONLY
    validation_fraction: Fraction = 0.25

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed = self._seed()
        rows, codes, val_rows, val_codes = self._split(X, y, X_val, y_val, self.validation_fraction, seed)

        def attempt(C: float) -> tuple[LinearSVC, float]:
            svm = LinearSVC(C=C, tol=TOLERANCE, random_state=seed).fit(rows, codes)
            return svm, error_rate(svm.decision_function(val_rows), val_codes)

        C, self.svm_, self.history_ = least_loss("C", self.penalties, attempt)
        self._calibrate(self.svm_.decision_function(val_rows), val_codes)
        self.summary_ = {"C": float(C), "validation_error": float(self.history_["validation_loss"].min())}
        return self.fit_again(X, y) if X_val is None else self

    def fit_again(self, X: Any, y: Any) -> Self:
        self.svm_.fit(self._checked(X, training=True), self._learn_classes(y))
        return self


def scaled_gamma(X: Any) -> float:
    """What `SVC` means by gamma="scale"."""
    variance = row_norms(X, squared=True).mean() / X.shape[1] - X.mean() ** 2
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0


def by_class(margins: np.ndarray) -> np.ndarray:
    """A column per class. With two classes, scikit-learn gives only the second's margin."""
    return np.column_stack([np.zeros_like(margins), margins]) if margins.ndim == 1 else margins


def error_rate(margins: np.ndarray, codes: np.ndarray) -> float:
    return float(np.mean(by_class(margins).argmax(axis=1) != codes))  # equation 7
