"""AACO-SVM: an ant colony chooses an SVM's penalty C and kernel width g.

The kernels (equations 4 to 6) are in `svm.py`, and the ants' rules (equations 8 and 9) in `search/colony.py`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, Self

import joblib
import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, PositiveInt

from evosent.checks import Fraction, Share
from evosent.errors import InputError
from evosent.models.base import sample_rows
from evosent.models.svm import ExactSVM, Kernel, KernelName, MarginClassifier, error_rate, fit_svm
from evosent.search.colony import AntColony
from evosent.search.controls import control_search
from evosent.search.driver import Candidate, Outcome, Search, run_search

Positive = Annotated[FiniteFloat, Field(gt=0)]
Range = Annotated[Sequence[Positive], Field(min_length=2, max_length=2)]


class AntColonySVC(MarginClassifier):
    """An SVM whose settings had the least validation error among `ants * iterations` candidates.

    `search` swaps the colony for a control with the same space and budget, or for your own: see `control_search`. With
    "grid", `history_` maps the whole error surface. Validation rows that it held out itself join the last fit; those
    passed to `fit` do not. With more than `max_exact_rows` training rows, it searches on a sample of that size, and
    then fits all rows with the settings that it found, on an approximate kernel.
    """

    ants: PositiveInt = 10
    iterations: PositiveInt = 10
    _: KW_ONLY
    kernel: KernelName = "rbf"
    degree: PositiveInt = 3
    evaporation: Share = 0.3
    intensity: Positive = 1.0
    initial_pheromone: Positive = 0.5
    evaporate_all: bool = False
    digits: Annotated[int, Field(ge=1, le=15)] = 2  # a float holds no more
    c_range: Range = (0.1, 1000)
    gamma_range: Range = (0.01, 10)
    search: Literal["colony", "random", "grid", "tpe"] | Callable = "colony"
    max_exact_rows: PositiveInt = 3000
    validation_fraction: Fraction = 0.25
    memory: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed = self._seed()
        search = self._new_search(np.random.default_rng(seed))
        rows, codes, val_rows, val_codes = self._split(X, y, X_val, y_val, self.validation_fraction, seed)

        sampler = np.random.default_rng([seed, 1])  # its own stream, so that every search gets the same sample
        some, val_some = (sample_rows(part, self.max_exact_rows, sampler) for part in (codes, val_codes))
        kernel, ranges = Kernel(self.kernel, degree=self.degree), np.array([self.c_range, self.gamma_range], float)
        pairs, val_pairs = (kernel.compact_pairs(part, rows[some]) for part in (rows[some], val_rows[val_some]))
        tuning = Tuning(kernel, ranges, self.digits, pairs, codes[some], val_pairs, val_codes[val_some])
        self.history_ = self._run(search, tuning)
        self.pheromones_ = np.array(search.trail) if isinstance(search, AntColony) else None

        best = self.history_.loc[self.history_["score"].idxmax()]
        (kernel, C), exact = tuning.settings(best["candidate"]), len(some) == len(codes)
        svm: Any = (
            ExactSVM(kernel, C, pairs, codes, rows.copy()) if exact else fit_svm(kernel, C, rows, codes, False, seed)
        )
        is_at_hand = exact and len(val_some) == len(val_codes)
        margins = svm.margins(val_pairs) if is_at_hand else svm.decision_function(val_rows)
        self.svm_ = svm
        self._calibrate(margins, val_codes)
        self.summary_: dict[str, Any] = {name: float(best[name]) for name in ("C", "g", "gamma")} | {
            "validation_error": error_rate(margins, val_codes),
            "route": "exact" if exact else "approximate",
            "search_rows": len(some),
        }
        return self.fit_again(X, y) if X_val is None else self

    def fit_again(self, X: Any, y: Any) -> Self:
        kernel, exact = Kernel(self.kernel, self.summary_["gamma"], self.degree), self.summary_["route"] == "exact"
        rows, codes = self._checked(X, training=True), self._learn_classes(y)
        self.svm_ = fit_svm(kernel, self.summary_["C"], rows, codes, exact, self._seed())
        return self

    def check_settings(self) -> None:
        super().check_settings()
        for name, (low, high) in {"c_range": self.c_range, "gamma_range": self.gamma_range}.items():
            if low > high:
                raise InputError(f"{name} must have its lower end first, not {low} and then {high}.")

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


@dataclass
class Tuning:
    """What the search scores its candidates on. The distances between rows are computed once, for all of them."""

    kernel: Kernel
    ranges: np.ndarray  # the lowest and highest C, then the lowest and highest gamma
    digits: int
    pairs: np.ndarray
    codes: np.ndarray
    val_pairs: np.ndarray
    val_codes: np.ndarray
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        self.fingerprint = joblib.hash(vars(self))

    def settings(self, candidate: Candidate) -> tuple[Kernel, float]:
        """The kernel and C at these positions on the log ranges. The linear kernel has no position of its own."""
        low, high = self.ranges[: len(candidate)].T
        C, *gamma = (low * (high / low) ** (np.array(candidate) / (10**self.digits - 1))).tolist()
        return replace(self.kernel, gamma=gamma[0] if gamma else np.nan), C

    @contextmanager
    def shared_with(self, n_jobs: int | None) -> Iterator[Tuning]:
        """A copy that workers map from a file. Sending them the distances would cost as much as scoring a candidate."""
        if joblib.effective_n_jobs(n_jobs) == 1:
            yield self
            return
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            joblib.dump(self, Path(folder, "tuning"))
            yield joblib.load(Path(folder, "tuning"), mmap_mode="r")


def validation_score(tuning: Tuning, candidate: Candidate) -> Outcome:
    kernel, C = tuning.settings(candidate)
    error = error_rate(ExactSVM(kernel, C, tuning.pairs, tuning.codes).margins(tuning.val_pairs), tuning.val_codes)
    g = (2 * kernel.gamma) ** -0.5 if kernel.name == "rbf" else np.nan
    return {"C": C, "g": g, "gamma": kernel.gamma, "error": error, "score": 1 - error}
