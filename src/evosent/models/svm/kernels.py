"""The three kernels of AACO-SVM: exact, and as features for rows too many to compare in pairs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

KERNELS = ("rbf", "poly", "linear")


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

    def diagonal(self, X: Any) -> np.ndarray:
        """The kernel between each row and itself."""
        return self.values(np.zeros(X.shape[0]) if self.name == "rbf" else row_norms(X, squared=True))

    def linear_term(self, X: Any) -> Any:
        """Rescaled rows whose dot products are the first-order term of the kernel's series in x·y."""
        if self.name == "rbf":  # exp(-γ|x - y|²) = exp(-γ|x|²) exp(-γ|y|²) (1 + 2γ x·y + ...)
            weights = np.sqrt(2 * self.gamma) * np.exp(-self.gamma * row_norms(X, squared=True))
        else:
            weights = np.full(X.shape[0], np.sqrt(self.degree * self.gamma) if self.name == "poly" else 1.0)
        return sparse.diags_array(weights) @ X

    def remainder(self, A: Any, B: Any) -> np.ndarray:
        """The kernel less its linear term, which is itself a kernel."""
        linear = safe_sparse_dot(self.linear_term(A), self.linear_term(B).T, dense_output=True)
        return self.values(self.pairs(A, B)) - linear


class KernelFeatures:
    """Features whose dot products approximate a kernel: its linear term exactly, and the rest by Nyström's method.

    Two reviews share few words, so nearly all that an RBF kernel says of them is in its linear term. That term has
    too high a rank for Nyström's method alone. On dense data the remainder matters, and a few landmarks capture it.
    """

    def __init__(self, kernel: Kernel, n_landmarks: int = 256) -> None:
        self.kernel, self.n_landmarks = kernel, n_landmarks

    def fit(self, X: Any, rng: np.random.Generator) -> Self:
        self.landmarks = X[rng.permutation(X.shape[0])[: self.n_landmarks]]
        remainder = self.kernel.remainder(self.landmarks, self.landmarks)
        strengths, directions = np.linalg.eigh(remainder)
        kept = strengths > 1e-9 * self.kernel.diagonal(self.landmarks).sum()  # the others are rounding error
        self.projection = directions[:, kept] / np.sqrt(strengths[kept])
        # An SVM's intercept absorbs any shift, and its solver is many times faster on centred features.
        sample = X[rng.permutation(X.shape[0])[: 4 * self.n_landmarks]]
        self.centre = np.median(self.kernel.remainder(sample, self.landmarks) @ self.projection, axis=0)
        # Rows of about unit length let one short list of penalties serve every gamma.
        lengths = row_norms(self._features(sample))
        self.scale = float(max(np.median(lengths), 1e-6 * lengths.max())) or 1.0
        return self

    def transform(self, X: Any) -> sparse.csr_array:
        batches = gen_batches(X.shape[0], 10_000)
        return sparse.vstack([self._features(X[rows]) / self.scale for rows in batches], format="csr")

    def unexplained(self, X: Any, features: sparse.csr_array) -> np.ndarray:
        """How much of the kernel between each row and itself its `features` miss."""
        nystroem = features[:, X.shape[1] :].toarray() * self.scale + self.centre
        explained = row_norms(self.kernel.linear_term(X), squared=True) + row_norms(nystroem, squared=True)
        return np.maximum(self.kernel.diagonal(X) - explained, 0)

    def _features(self, X: Any) -> sparse.csr_array:
        nystroem = self.kernel.remainder(X, self.landmarks) @ self.projection - self.centre
        return sparse.hstack([sparse.csr_array(self.kernel.linear_term(X)), sparse.csr_array(nystroem)], format="csr")
