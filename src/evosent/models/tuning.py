"""Choosing one setting on validation rows."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from evosent.checks import Fraction
from evosent.models.base import Classifier, seeded


def least_loss(
    name: str, values: Sequence, attempt: Callable[[Any], tuple[Any, float]]
) -> tuple[Any, Any, pd.DataFrame]:
    """The first of `values` whose model has the least loss, that model, and a table of the losses.

    `attempt` takes a value, and gives a fitted model and its loss on validation rows.
    """
    losses = []
    for value in values:
        model, loss = attempt(value)
        losses.append(loss)
        if np.argmin(losses) == len(losses) - 1:
            best = value, model
    return *best, pd.DataFrame({name: values, "validation_loss": losses})


class BestSetting(Classifier):
    """`estimator` with the first of `values` that is most accurate on validation rows as its `setting`.

    Validation rows that it held out itself join the last fit.
    """

    estimator: Any
    setting: str
    values: Annotated[Sequence, Field(min_length=1)]
    _: KW_ONLY
    validation_fraction: Fraction = 0.2

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed, holds_out, name = self._seed(), X_val is None, self.setting.rpartition("__")[2]
        rows, codes, X_val, val_codes = self._split(X, y, X_val, y_val, self.validation_fraction, seed)
        if holds_out and sparse.issparse(rows):
            # The vectoriser saw the held-out texts too. A new text's unseen n-grams are dropped, so theirs must be.
            X_val = X_val @ sparse.diags((np.bincount(rows.indices, minlength=rows.shape[1]) > 0).astype(float))

        def attempt(value: Any) -> tuple[Any, float]:
            model = seeded(self.estimator, seed).set_params(**{self.setting: value}).fit(rows, codes)
            return model, 1 - model.score(X_val, val_codes)

        chosen, self.estimator_, self.history_ = least_loss(name, self.values, attempt)
        self.summary_ = {name: chosen, "validation_accuracy": 1 - float(self.history_["validation_loss"].min())}
        return self.fit_again(X, y) if holds_out else self

    def fit_again(self, X: Any, y: Any) -> Self:
        self.estimator_.fit(self._checked(X, training=True), self._learn_classes(y))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict_proba(self._checked(X))
