"""A kernel SVM with given settings: exact while its kernel matrix is small, and approximate beyond."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.svm import SVC, LinearSVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import validate_data

from evosent.errors import InputError
from evosent.models.settings import require_choice, require_counts
from evosent.models.svm.kernels import KERNELS, Kernel, KernelFeatures
from evosent.models.svm.linear_svm import ARRAYS, MarginClassifier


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


class ApproximateSVM:
    """A linear SVM on a kernel's features."""

    def __init__(self, features: KernelFeatures, linear: LinearSVC) -> None:
        self.features, self.linear = features, linear

    def decision_function(self, X: Any) -> np.ndarray:
        return self.linear.decision_function(self.features.transform(X))


class KernelSVC(MarginClassifier):
    """scikit-learn's `SVC`, with its defaults, but fast on sparse rows and usable on any number of them.

    It sees no validation rows, so its probabilities rank rows correctly but are not calibrated.
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        *,
        kernel: str = "rbf",
        degree: int = 3,
        max_exact_rows: int = 10_000,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.kernel = kernel
        self.degree = degree
        self.max_exact_rows = max_exact_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        require_choice("kernel", self.kernel, KERNELS)
        require_counts(self, "degree", "max_exact_rows")
        if self.gamma != "scale" and (isinstance(self.gamma, str) or self.gamma <= 0):
            raise InputError(f"gamma must be 'scale' or a positive number, not {self.gamma!r}.")
        X, y = validate_data(self, X, y, **ARRAYS)
        codes = self._learn_classes(y)
        kernel = Kernel(self.kernel, scaled_gamma(X) if self.gamma == "scale" else float(self.gamma), self.degree)
        exact = len(codes) <= self.max_exact_rows
        self.svm_: ExactSVM | ApproximateSVM = (
            ExactSVM(kernel, self.C, kernel.compact_pairs(X, X), codes, X.copy())
            if exact
            else self._approximate(kernel, X, codes)
        )
        self.sharpness_ = 2.0
        self.summary_ = {"C": self.C, "gamma": kernel.gamma, "route": "exact" if exact else "approximate"}
        return self

    def _approximate(self, kernel: Kernel, X: Any, codes: np.ndarray) -> ApproximateSVM:
        seed = self._seed()
        features = KernelFeatures(kernel).fit(X, np.random.default_rng(seed))
        shared = features.transform(X)
        # A private column for each row restores the kernel's diagonal, so that C means what it does to the exact SVM.
        private = sparse.diags_array(np.sqrt(features.unexplained(X, shared) / features.scale**2), format="csr")
        linear = LinearSVC(C=self.C * features.scale**2, loss="hinge", tol=0.1, random_state=seed)
        linear.fit(sparse.hstack([shared, private], format="csr"), codes)
        linear.coef_, linear.n_features_in_ = linear.coef_[:, : shared.shape[1]], shared.shape[1]
        return ApproximateSVM(features, linear)

    def _margins(self, X: Any) -> np.ndarray:
        return self.svm_.decision_function(X)


def untuned_svc() -> KernelSVC:
    """The control that shows what any search is worth."""
    return KernelSVC()


def scaled_gamma(X: Any) -> float:
    """What `SVC` means by gamma="scale"."""
    variance = row_norms(X, squared=True).mean() / X.shape[1] - X.mean() ** 2
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
