"""AACO-SVM: an ant colony chooses an SVM's penalty C and kernel width g."""

from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from evosent.errors import InputError
from evosent.models.base import sample_rows
from evosent.models.settings import require_choice, require_counts
from evosent.models.svm.kernel_svm import ApproximateSVM, ExactSVM
from evosent.models.svm.kernels import KERNELS, Kernel, KernelFeatures
from evosent.models.svm.linear_svm import ARRAYS, MarginClassifier, best_linear_svm, error_rate
from evosent.models.svm.svm_tuning import Tuning, validation_score
from evosent.search.colony import AntColony
from evosent.search.controls import control_search
from evosent.search.driver import Search, run_search

SEARCHES = ("colony", "random", "grid", "tpe")


class AntColonySVC(MarginClassifier):
    """An SVM whose settings had the least validation error among `ants * iterations` candidates.

    `search` swaps the colony for a control with the same space and budget. With "grid", `history_` maps the whole
    error surface. Validation rows that it held out itself join the last fit; those passed to `fit` do not.

    With more than `max_exact_rows` training rows, it searches on a sample of that size. It then fits all rows on
    `KernelFeatures` at the chosen gamma, and chooses the penalty again, since the best one depends on their number.
    """

    def __init__(
        self,
        ants: int = 10,
        iterations: int = 10,
        *,
        kernel: str = "rbf",
        degree: int = 3,
        evaporation: float = 0.3,
        intensity: float = 1.0,
        initial_pheromone: float = 0.5,
        evaporate_all: bool = False,
        digits: int = 2,
        c_range: tuple[float, float] = (0.1, 1000),
        gamma_range: tuple[float, float] = (0.01, 10),
        search: str = "colony",
        max_exact_rows: int = 3000,
        validation_fraction: float = 0.25,
        memory: joblib.Memory | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.ants = ants
        self.iterations = iterations
        self.kernel = kernel
        self.degree = degree
        self.evaporation = evaporation
        self.intensity = intensity
        self.initial_pheromone = initial_pheromone
        self.evaporate_all = evaporate_all
        self.digits = digits
        self.c_range = c_range
        self.gamma_range = gamma_range
        self.search = search
        self.max_exact_rows = max_exact_rows
        self.validation_fraction = validation_fraction
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self._check_settings()
        seed, refit, given = self._seed(), X_val is None, (X, y)
        rng = np.random.default_rng(seed)
        search = self._new_search(rng)
        X, codes, X_val, val_codes = self._checked_split(X, y, X_val, y_val, self.validation_fraction, seed)

        sampler = np.random.default_rng([seed, 1])  # its own stream, so that every search gets the same sample
        rows, val_rows = (sample_rows(part, self.max_exact_rows, sampler) for part in (codes, val_codes))
        exact = len(rows) == len(codes)
        tuning = Tuning.of(
            (X[rows], codes[rows], X_val[val_rows], val_codes[val_rows]),
            Kernel(self.kernel, degree=self.degree),
            (self.c_range, self.gamma_range),
            self.digits,
        )
        self.history_ = self._run(search, tuning)
        self.pheromones_ = np.array(search.trail) if isinstance(search, AntColony) else None

        best = self.history_.loc[self.history_["score"].idxmax()]
        kernel, C = tuning.settings(best["candidate"])
        self.summary_: dict[str, Any] = {name: float(best[name]) for name in ("C", "g", "gamma")}
        self.svm_: ExactSVM | ApproximateSVM
        if exact:
            self.svm_ = ExactSVM(kernel, C, tuning.pairs, codes, X.copy())
            # The distances are at hand unless the validation rows were sampled.
            whole = len(val_rows) == len(val_codes)
            margins = self.svm_.margins(tuning.val_pairs) if whole else self.svm_.decision_function(X_val)
        else:
            features = KernelFeatures(kernel).fit(X, sampler)
            split = (features.transform(X), codes, features.transform(X_val), val_codes)
            linear, margins, _ = best_linear_svm(*split, seed=seed)
            self.svm_ = ApproximateSVM(features, linear)
            self.summary_["linear_C"] = float(linear.C)
        self._calibrate(margins, val_codes)
        self.summary_ |= {
            "validation_error": error_rate(margins, val_codes),
            "route": "exact" if exact else "approximate",
            "search_rows": len(rows),
        }
        return self.fit_again(*given) if refit else self

    def fit_again(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, **ARRAYS)
        svm, codes = self.svm_, self._learn_classes(y)
        if isinstance(svm, ExactSVM):
            self.svm_ = ExactSVM(svm.kernel, svm.svc.C, svm.kernel.compact_pairs(X, X), codes, X.copy())
        else:
            svm.linear.fit(svm.features.fit(X, np.random.default_rng(self._seed())).transform(X), codes)
        return self

    def _margins(self, X: Any) -> np.ndarray:
        return self.svm_.decision_function(X)

    def _check_settings(self) -> None:
        require_counts(self, "ants", "iterations", "degree", "digits", "max_exact_rows")
        require_choice("kernel", self.kernel, KERNELS)
        require_choice("search", self.search, SEARCHES)
        if self.digits > 15:
            raise InputError(f"digits must be at most 15, which is all that a float holds, not {self.digits}.")
        for name, ends in {"c_range": self.c_range, "gamma_range": self.gamma_range}.items():
            if np.shape(ends) != (2,) or not 0 < ends[0] <= ends[1] < np.inf:
                raise InputError(f"{name} must be two positive numbers, the lower first, not {ends}.")

    def _new_search(self, rng: np.random.Generator) -> Search:
        n_parameters = 1 if self.kernel == "linear" else 2
        if self.search != "colony":
            low, high = [0] * n_parameters, [10**self.digits - 1] * n_parameters
            return control_search(self.search, low, high, self.ants, self.ants * self.iterations, rng)
        rules = ("evaporation", "intensity", "initial_pheromone", "evaporate_all")
        return AntColony(n_parameters, self.digits, self.ants, rng, **{name: getattr(self, name) for name in rules})

    def _run(self, search: Search, tuning: Tuning) -> pd.DataFrame:
        n_jobs = 1 if self.search == "tpe" else self.n_jobs  # TPE asks for one candidate at a time
        with tuning.shared_with(n_jobs) as problem:
            history = run_search(
                search,
                validation_score,
                problem,
                evaluations=self.ants * self.iterations,
                memory=self.memory,
                n_jobs=n_jobs,
            )
        history.insert(1, "iteration", (history["evaluation"] - 1) // self.ants + 1)
        return history.drop(columns="round")
