"""What a search over an SVM's settings scores: the validation error, on distances that are computed once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np

from evosent.models.svm.kernel_svm import ExactSVM
from evosent.models.svm.kernels import Kernel
from evosent.models.svm.linear_svm import error_rate
from evosent.search.driver import Candidate


@dataclass
class Tuning:
    kernel: Kernel
    ranges: np.ndarray
    """The lowest and highest C, then the lowest and highest gamma."""
    digits: int
    pairs: np.ndarray
    codes: np.ndarray
    val_pairs: np.ndarray
    val_codes: np.ndarray
    fingerprint: str

    @classmethod
    def of(cls, split: tuple, kernel: Kernel, ranges: Any, digits: int) -> "Tuning":
        X, codes, X_val, val_codes = split
        ranges = np.array(ranges, dtype=float)
        parts = (kernel, ranges, digits, kernel.compact_pairs(X, X), codes, kernel.compact_pairs(X_val, X), val_codes)
        return cls(*parts, fingerprint=joblib.hash(parts))

    def settings(self, candidate: Candidate) -> tuple[Kernel, float]:
        """The kernel and C at these positions on the log ranges. The linear kernel has no position of its own."""
        low, high = self.ranges[: len(candidate)].T
        C, *gamma = (low * (high / low) ** (np.array(candidate) / (10**self.digits - 1))).tolist()
        return replace(self.kernel, gamma=gamma[0] if gamma else np.nan), C

    @contextmanager
    def shared_with(self, n_jobs: int | None) -> Iterator["Tuning"]:
        """A copy that workers map from a file. Sending them the distances would cost as much as scoring a candidate."""
        if joblib.effective_n_jobs(n_jobs) == 1:
            yield self
            return
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            joblib.dump(self, Path(folder, "tuning"))
            yield joblib.load(Path(folder, "tuning"), mmap_mode="r")


def validation_score(tuning: Tuning, candidate: Candidate) -> dict[str, float]:
    kernel, C = tuning.settings(candidate)
    error = error_rate(ExactSVM(kernel, C, tuning.pairs, tuning.codes).margins(tuning.val_pairs), tuning.val_codes)
    g = (2 * kernel.gamma) ** -0.5 if kernel.name == "rbf" else np.nan
    return {"C": C, "g": g, "gamma": kernel.gamma, "error": error, "score": 1 - error}
