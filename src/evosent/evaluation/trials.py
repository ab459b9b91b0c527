"""Fit and score each model on each split."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from evosent.data import Dataset, Split, distinct_rows
from evosent.errors import InputError
from evosent.evaluation.metrics import confusion, scores
from evosent.models.base import class_probabilities, class_weights, fit, fit_again, head_and_last, sample_rows, seeded
from evosent.models.calibration import Calibrated, Calibration, calibrate_confidence, confidence
from evosent.tasks import run_tasks, share

CALIBRATION_SHARE, MOST_CALIBRATION_ROWS = 0.15, 2000


@dataclass(frozen=True, eq=False)
class Trial:
    """One model on one split. `estimator` is the fitted model, where it was kept."""

    model: str
    split: Split
    probabilities: np.ndarray
    validation_probabilities: np.ndarray
    seconds: float
    history: pd.DataFrame | None
    summary: dict[str, Any]
    estimator: Any
    class_weights: np.ndarray | float = 1.0

    @property
    def truth(self) -> np.ndarray:
        return self.split.data.y[self.split.test]

    @property
    def predicted(self) -> np.ndarray:
        return (self.probabilities * self.class_weights).argmax(axis=1)

    @cached_property
    def calibration(self) -> Calibration | None:
        """None without validation rows apart from the test rows, as under some papers' protocols."""
        validation = self.split.validation
        if not len(validation) or np.array_equal(validation, self.split.test):
            return None
        return calibrate_confidence(self.validation_probabilities, self.split.data.y[validation])

    @property
    def confidence(self) -> np.ndarray:
        """The chance that each prediction is right, or NaN where nothing could calibrate it."""
        if self.calibration is None:
            return np.full(len(self.truth), np.nan)
        return confidence(self.probabilities, self.predicted, self.calibration)

    def calibrated(self) -> Calibrated:
        """The fitted model, as it is saved."""
        if not hasattr(self.estimator, "predict"):
            raise InputError(f"'{self.model}' was not kept, so it cannot be saved. Name it in run.compare's `fitted`.")
        return Calibrated(self.estimator, self.calibration)

    @cached_property
    def scores(self) -> dict[str, Any]:
        return scores(confusion(self.truth, self.predicted, len(self.split.data.classes)))

    def validation_score(self, metric: str) -> float:
        """On the split's validation rows. Without any, a model that held out its own knows its accuracy there."""
        data, rows = self.split.data, self.split.validation
        if not len(rows):
            return self.summary[f"validation_{metric}"]
        predicted = (self.validation_probabilities * self.class_weights).argmax(axis=1)
        return float(scores(confusion(data.y[rows], predicted, len(data.classes)))[metric])

    @property
    def identity(self) -> dict[str, Any]:
        split = self.split
        return {"dataset": split.data.name, "model": self.model, "protocol": split.protocol, "repeat": split.repeat}


def compare(
    models: Mapping[str, BaseEstimator],
    splits: Sequence[Split],
    *,
    fitted: Collection[str] = (),
    label: str = "Training",
    memory: joblib.Memory | None = None,
    threads: int = 1,
) -> list[Trial]:
    """Every model on every split, in parallel under joblib's settings and resuming from `memory`.

    A model sees the test rows only to predict them. Its `random_state` comes from the split. The models named in
    `fitted` also come back fitted, for each first split.
    """
    trials = []
    for spreading in (False, True):
        pairs = [(name, split) for split in splits for name, model in models.items() if _spreads(model) == spreading]
        tasks = [
            (seeded(models[name], split.seed), split.data, split.train, split.validation, split.test)
            + (name in fitted and split.repeat == 0,)
            for name, split in pairs
        ]
        with share([] if spreading else list({split.data for _, split in pairs})):
            outcomes = run_tasks(_fit_and_score, tasks, label=label, memory=memory, threads=threads, here=spreading)
        trials += [Trial(name, split, *outcome) for (name, split), outcome in zip(pairs, outcomes, strict=True)]
    return trials


def search_only(searches: Sequence[BaseEstimator], split: Split, **options: Any) -> list[SimpleNamespace]:
    """Each search's `history_` and `summary_`, with no winner trained again or tested."""
    tasks = [(seeded(search, split.seed), split.data, split.train, split.validation) for search in searches]
    spreading = any(map(_spreads, searches))
    with share([] if spreading else [split.data]):
        return run_tasks(_search, tasks, label="Searching", here=spreading, **options)


def fit_for_use(model: BaseEstimator, data: Dataset, seed: int, **options: Any) -> Calibrated:
    """Fit with no test rows. Some rows are held out to choose and calibrate, and then join the fit where they can."""
    rows = distinct_rows(data)
    size = min(round(CALIBRATION_SHARE * len(rows)), MOST_CALIBRATION_ROWS)
    held = rows[sample_rows(data.y[rows], size, np.random.default_rng(seed))]
    split = Split(data, "strict", 0, seed, np.setdiff1d(rows, held), held, rows[:0])
    [trial] = compare({"all": model}, [split], fitted=["all"], **options)
    return trial.calibrated()


def _spreads(model: Any) -> bool:
    """A search over costly candidates stays here and spreads those. Any other fit is itself the task to spread."""
    return getattr(head_and_last(model)[1], "spreads_candidates", False)


def _search(search: Any, data: Dataset, train: np.ndarray, validation: np.ndarray) -> SimpleNamespace:
    search = search.set_params(refit=False) if "refit" in search.get_params() else search
    _, last = head_and_last(fit(search, data.X[train], data.y[train], data.X[validation], data.y[validation]))
    return SimpleNamespace(history_=last.history_, summary_=last.summary_)


def _fit_and_score(
    model: Any, data: Dataset, train: np.ndarray, validation: np.ndarray, test: np.ndarray, is_kept: bool
) -> tuple:
    start = time.perf_counter()
    model = fit(model, data.X[train], data.y[train], data.X[validation], data.y[validation])
    _, last = head_and_last(model)
    seconds = getattr(last, "fit_seconds_", time.perf_counter() - start)
    tested = _probabilities(model, data, test)
    validated = tested if np.array_equal(validation, test) else _probabilities(model, data, validation)
    history, summary = getattr(last, "history_", None), getattr(last, "summary_", {})
    if not len(test):
        rows = np.union1d(train, validation)
        fit_again(model, data.X[rows], data.y[rows])
    return tested, validated, seconds, history, summary, model if is_kept else None, class_weights(model)


def _probabilities(model: Any, data: Dataset, rows: np.ndarray) -> np.ndarray:
    return class_probabilities(model, data.X[rows]) if len(rows) else np.empty((0, len(data.classes)))
