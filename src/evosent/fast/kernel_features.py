"""A kernel SVM for rows too many to compare in pairs: a linear SVM on features that stand for the kernel."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot


class ApproximateSVM:
    def __init__(self, kernel: Any, C: float, X: Any, codes: np.ndarray, seed: int) -> None:
        self.features = KernelFeatures(kernel).fit(X, np.random.default_rng(seed))
        shared, scale = self.features.transform(X), self.features.scale
        # A private column for each row restores the kernel's diagonal, so that C means what it does to the exact SVM.
        private = sparse.diags_array(np.sqrt(self.features.unexplained(X, shared) / scale**2), format="csr")
        self.linear = LinearSVC(C=C * scale**2, loss="hinge", tol=0.1, random_state=seed)
        self.linear.fit(sparse.hstack([shared, private], format="csr"), codes)
        self.linear.coef_, self.linear.n_features_in_ = self.linear.coef_[:, : shared.shape[1]], shared.shape[1]

    def decision_function(self, X: Any) -> np.ndarray:
        return self.linear.decision_function(self.features.transform(X))


class KernelFeatures:
    """Features whose dot products approximate a kernel: its linear term exactly, and the rest by Nyström's method.

    Two reviews share few words, so nearly all that an RBF kernel says of them is in its linear term. That term has
    too high a rank for Nyström's method alone. On dense data the remainder matters, and a few landmarks capture it.
    """

    def __init__(self, kernel: Any, n_landmarks: int = 256) -> None:
        self.kernel, self.n_landmarks = kernel, n_landmarks

    def fit(self, X: Any, rng: np.random.Generator) -> Self:
        self.landmarks = X[rng.permutation(X.shape[0])[: self.n_landmarks]]
        remainder = self._remainder(self.landmarks, self.landmarks)
        strengths, directions = np.linalg.eigh(remainder)
        kept = strengths > 1e-9 * self._diagonal(self.landmarks).sum()  # the others are rounding error
        self.projection = directions[:, kept] / np.sqrt(strengths[kept])
        # An SVM's intercept absorbs any shift, and its solver is many times faster on centred features.
        sample = X[rng.permutation(X.shape[0])[: 4 * self.n_landmarks]]
        self.centre = np.median(self._remainder(sample, self.landmarks) @ self.projection, axis=0)
        # The solver's tolerance suits rows of about unit length.
        lengths = row_norms(self._features(sample))
        self.scale = float(max(np.median(lengths), 1e-6 * lengths.max())) or 1.0
        return self

    def transform(self, X: Any) -> sparse.csr_array:
        batches = gen_batches(X.shape[0], 10_000)
        return sparse.vstack([self._features(X[rows]) / self.scale for rows in batches], format="csr")

    def unexplained(self, X: Any, features: sparse.csr_array) -> np.ndarray:
        """How much of the kernel between each row and itself its `features` miss."""
        nystroem = features[:, X.shape[1] :].toarray() * self.scale + self.centre
        explained = row_norms(self._linear_term(X), squared=True) + row_norms(nystroem, squared=True)
        return np.maximum(self._diagonal(X) - explained, 0)

    def _features(self, X: Any) -> sparse.csr_array:
        nystroem = self._remainder(X, self.landmarks) @ self.projection - self.centre
        return sparse.hstack([sparse.csr_array(self._linear_term(X)), sparse.csr_array(nystroem)], format="csr")

    def _diagonal(self, X: Any) -> np.ndarray:
        """The kernel between each row and itself."""
        return self.kernel.values(np.zeros(X.shape[0]) if self.kernel.name == "rbf" else row_norms(X, squared=True))

    def _linear_term(self, X: Any) -> Any:
        """Rescaled rows whose dot products are the first-order term of the kernel's series in x·y."""
        if self.kernel.name == "rbf":  # exp(-γ|x - y|²) = exp(-γ|x|²) exp(-γ|y|²) (1 + 2γ x·y + ...)
            weights = np.sqrt(2 * self.kernel.gamma) * np.exp(-self.kernel.gamma * row_norms(X, squared=True))
        else:
            slope = self.kernel.degree * self.kernel.gamma if self.kernel.name == "poly" else 1.0
            weights = np.full(X.shape[0], np.sqrt(slope))
        return sparse.diags_array(weights) @ X

    def _remainder(self, A: Any, B: Any) -> np.ndarray:
        """The kernel less its linear term, which is itself a kernel."""
        linear = safe_sparse_dot(self._linear_term(A), self._linear_term(B).T, dense_output=True)
        return self.kernel.values(self.kernel.pairs(A, B)) - linear
