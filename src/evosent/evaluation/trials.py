"""Fit and score each model on each split."""

import time
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from evosent.data import Dataset, Split
from evosent.errors import InputError
from evosent.evaluation.metrics import confusion, scores
from evosent.models.base import class_probabilities, class_weights, fit, fit_again, head_and_last, learns_more, seeded
from evosent.models.calibration import Calibrated, Calibration, calibrate_confidence, confidence
from evosent.models.stack import out_of_fold
from evosent.tasks import run_tasks, share


@dataclass(frozen=True, eq=False)
class Trial:
    """One model on one split. `estimator` is the fitted model, where it was kept, and a stack has `members`."""

    model: str
    split: Split
    probabilities: np.ndarray
    validation_probabilities: np.ndarray
    seconds: float
    history: pd.DataFrame | None
    summary: dict[str, Any]
    estimator: Any
    class_weights: np.ndarray | float = 1.0
    members: tuple[str, ...] = ()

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

    def held_out(self, rows: np.ndarray) -> np.ndarray:
        """Its probabilities for some of its validation rows."""
        return self.validation_probabilities[pd.Index(self.split.validation).get_indexer(rows)]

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

    def task(name: str, split: Split) -> tuple:
        is_kept = name in fitted and split.repeat == 0
        return seeded(models[name], split.seed), split.data, split.train, split.validation, split.test, is_kept

    trials = []
    for spreading in (False, True):
        pairs = [(name, split) for split in splits for name, model in models.items() if _spreads(model) == spreading]
        tasks = [task(name, split) for name, split in pairs]
        with share([] if spreading else list({split.data for _, split in pairs})):
            outcomes = run_tasks(_fit_and_score, tasks, label=label, memory=memory, threads=threads, here=spreading)
        trials += [Trial(name, split, **outcome) for (name, split), outcome in zip(pairs, outcomes, strict=True)]
    return trials


def search_only(searches: Sequence[BaseEstimator], split: Split, **options: Any) -> list[SimpleNamespace]:
    """Each search's `history_` and `summary_`, with no winner trained again or tested."""
    tasks = [(seeded(search, split.seed), split.data, split.train, split.validation) for search in searches]
    spreading = any(map(_spreads, searches))
    with share([] if spreading else [split.data]):
        return run_tasks(_search, tasks, label="Searching", here=spreading, **options)


def fit_for_use(trial: Trial, label: str = "Training", **options: Any) -> tuple[Calibrated, Dataset]:
    """The trial's own model and calibration, and the rows that it knows.

    A model that `learns_more` goes on to learn from the rest of the split, though never from a user's own test rows.
    """
    model, split = trial.calibrated(), trial.split
    rows = np.union1d(split.train, split.validation)
    if learns_more(model.estimator):
        rows = np.union1d(rows, split.test) if split.data.parts is None else rows
        [model.estimator] = run_tasks(_fit_again, [(model.estimator, split.data, rows)], label=label, **options)
    return model, split.data.take(rows)


def _spreads(model: Any) -> bool:
    """A search over costly candidates stays here and spreads those. Any other fit is itself the task to spread."""
    return getattr(head_and_last(model)[1], "spreads_candidates", False)


def _search(search: Any, data: Dataset, train: np.ndarray, validation: np.ndarray) -> SimpleNamespace:
    search = search.set_params(refit=False) if "refit" in search.get_params() else search
    _, last = head_and_last(fit(search, data.X[train], data.y[train], data.X[validation], data.y[validation]))
    return SimpleNamespace(history_=last.history_, summary_=last.summary_)


def _fit_and_score(
    model: Any, data: Dataset, train: np.ndarray, validation: np.ndarray, test: np.ndarray, is_kept: bool
) -> dict[str, Any]:
    """The fields of a `Trial` that take a fit."""
    is_cross_validated = np.array_equal(validation, train)
    apart = validation[:0] if is_cross_validated else validation
    start = time.perf_counter()
    model = fit(model, data.X[train], data.y[train], data.X[apart], data.y[apart])
    _, last = head_and_last(model)
    seconds = getattr(last, "fit_seconds_", time.perf_counter() - start)
    tested = _probabilities(model, data, test)
    if is_cross_validated:
        validated = out_of_fold(model, data.X[train], data.y[train])
    else:
        validated = tested if np.array_equal(validation, test) else _probabilities(model, data, validation)
    return {
        "probabilities": tested,
        "validation_probabilities": validated,
        "seconds": seconds,
        "history": getattr(last, "history_", None),
        "summary": getattr(last, "summary_", {}),
        "estimator": model if is_kept else None,
        "class_weights": class_weights(model),
    }


def _fit_again(model: Any, data: Dataset, rows: np.ndarray) -> Any:
    return fit_again(deepcopy(model), data.X[rows], data.y[rows])


def _probabilities(model: Any, data: Dataset, rows: np.ndarray) -> np.ndarray:
    return class_probabilities(model, data.X[rows]) if len(rows) else np.empty((0, len(data.classes)))
