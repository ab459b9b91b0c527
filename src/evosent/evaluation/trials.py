"""Fit and score each model on each split."""

import inspect
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from evosent.data.dataset import Dataset
from evosent.data.splits import Split
from evosent.evaluation.metrics import confusion, scores
from evosent.models.base import seeded
from evosent.tasks import run_tasks, share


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

    @property
    def truth(self) -> np.ndarray:
        return self.split.data.y[self.split.test]

    @property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @cached_property
    def scores(self) -> dict[str, Any]:
        return scores(confusion(self.truth, self.predicted, len(self.split.data.classes)))

    @cached_property
    def validation_scores(self) -> dict[str, Any]:
        data, predicted = self.split.data, self.validation_probabilities.argmax(axis=1)
        return scores(confusion(data.y[self.split.validation], predicted, len(data.classes)))

    @property
    def identity(self) -> dict[str, Any]:
        split = self.split
        return {"dataset": split.data.name, "model": self.model, "protocol": split.protocol, "repeat": split.repeat}


def compare(
    models: Mapping[str, BaseEstimator],
    splits: Sequence[Split],
    *,
    keep: Collection[str] = (),
    memory: joblib.Memory | None = None,
    threads: int = 1,
) -> list[Trial]:
    """Every model on every split, in parallel under joblib's settings and resuming from `memory`.

    A model sees the test rows only to predict them. Its `random_state` comes from the split. The models named in
    `keep` also come back fitted, for each first split.
    """
    trials = []
    for spreading in (False, True):
        # A search over costly candidates stays here and spreads those. Any other fit is itself the task to spread.
        pairs = [
            (name, split)
            for split in splits
            for name, model in models.items()
            if getattr(_last_step(model), "spreads_candidates", False) == spreading
        ]
        tasks = [
            (seeded(models[name], split.seed), split.data, split.train, split.validation, split.test)
            + (name in keep and split.repeat == 0,)
            for name, split in pairs
        ]
        with share([] if spreading else list({split.data for _, split in pairs})):
            outcomes = run_tasks(_fit_and_score, tasks, label="fits", memory=memory, threads=threads, here=spreading)
        trials += [Trial(name, split, *outcome) for (name, split), outcome in zip(pairs, outcomes, strict=True)]
    return trials


def fit(model: Any, data: Dataset, train: np.ndarray, validation: np.ndarray) -> Any:
    """Fit a copy of `model`, handing the validation rows to a last step that asks for them."""
    model = clone(model)
    last, X, y = _last_step(model), data.X[train], data.y[train]
    if not len(validation) or "X_val" not in inspect.signature(last.fit).parameters:
        return model.fit(X, y)
    X_val = data.X[validation]
    if last is not model and len(model) > 1:
        head = model[:-1]
        X, X_val = head.fit_transform(X, y), head.transform(X_val)
        model.steps[:-1] = head.steps
    last.fit(X, y, X_val=X_val, y_val=data.y[validation])
    return model


def _fit_and_score(
    model: Any, data: Dataset, train: np.ndarray, validation: np.ndarray, test: np.ndarray, keep: bool
) -> tuple:
    start = time.perf_counter()
    model = fit(model, data, train, validation)
    last = _last_step(model)
    seconds = getattr(last, "fit_seconds_", time.perf_counter() - start)
    tested = _probabilities(model, data, test)
    validated = tested if np.array_equal(validation, test) else _probabilities(model, data, validation)
    history, summary = getattr(last, "history_", None), getattr(last, "summary_", {})
    return tested, validated, seconds, history, summary, model if keep else None


def _probabilities(model: Any, data: Dataset, rows: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.empty((0, len(data.classes)))
    if hasattr(model, "predict_proba"):
        return model.predict_proba(data.X[rows])
    return np.eye(len(data.classes))[model.predict(data.X[rows])]


def _last_step(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model
