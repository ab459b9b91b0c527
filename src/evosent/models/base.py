"""What the estimators share: labels, seeds and validation rows."""

import inspect
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from evosent.errors import InputError


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier that chooses on validation rows: `X_val, y_val` if `fit` gets them, or else some of its own."""

    random_state: Any

    def predict(self, X: Any) -> np.ndarray:
        scores = self.predict_proba(X) * class_weights(self)
        return self.classes_[scores.argmax(axis=1)]

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _learn_classes(self, y: Any) -> np.ndarray:
        """Set `classes_`, and return `y` as positions in it."""
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The training rows hold only one class, and a classifier needs at least two.")
        return codes

    def _training_and_validation(self, X: Any, y: Any, X_val: Any, y_val: Any, fraction: float, seed: int) -> tuple:
        """`(X, codes, X_val, val_codes)`. Without `X_val`, a `fraction` of each class is held out (None if it is 0)."""
        if (X_val is None) != (y_val is None):
            raise InputError("Pass both X_val and y_val, or neither.")
        check_consistent_length(X, y)
        codes = self._learn_classes(y)
        if X_val is not None:
            check_consistent_length(X_val, y_val)
            if not np.isin(y_val, self.classes_).all():
                raise InputError("y_val holds a label that y lacks.")
            return X, codes, X_val, np.searchsorted(self.classes_, y_val)
        if not fraction:
            return X, codes, None, None
        rng, held = np.random.default_rng(seed), np.zeros(len(codes), dtype=bool)
        for code in range(len(self.classes_)):
            rows = rng.permutation(np.flatnonzero(codes == code))
            held[rows[: min(len(rows) - 1, int(np.ceil(fraction * len(rows))))]] = True
        if not held.any():
            raise InputError("There are too few rows to hold some out for validation.")
        return _safe_indexing(X, ~held), codes[~held], _safe_indexing(X, held), codes[held]


def seeded(model: BaseEstimator, seed: int) -> Any:
    """A copy whose unset seeds are `seed`."""
    unset = [name for name, value in model.get_params().items() if name.endswith("random_state") and value is None]
    return clone(model).set_params(**dict.fromkeys(unset, seed))


def head_and_last(model: Any) -> tuple[Pipeline, Any]:
    """The steps that make a model's features, which may be none, and the classifier that takes them."""
    steps, last = (model.steps[:-1], model[-1]) if isinstance(model, Pipeline) else ([], model)
    # A pipeline counts as fitted if its last step does, and a user's own step may not say.
    return Pipeline([*steps, ("unchanged", FunctionTransformer())]), last


def fit(model: Any, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Any:
    """Fit a copy of `model`, handing any validation rows to a last step that asks for them."""
    model = clone(model)
    head, last = head_and_last(model)
    if X_val is None or not len(X_val) or "X_val" not in inspect.signature(last.fit).parameters:
        return model.fit(X, y)
    last.fit(head.fit_transform(X, y), y, X_val=head.transform(X_val), y_val=y_val)
    return model


def fit_again(model: Any, X: Any, y: Any) -> None:
    """Fit `model` to more rows with the settings that it chose, if it can do so and keep its calibration.

    A net cannot: trained again, it is another net, whose accuracy and sureness no rows are left to measure.
    """
    head, last = head_and_last(model)
    if hasattr(last, "fit_again"):
        last.fit_again(head.fit_transform(X, y), y)


def class_probabilities(model: Any, X: Any) -> np.ndarray:
    """A column for each class. A model that gives no probabilities is taken to be certain."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X).astype(float)
    return (model.predict(X)[:, None] == model.classes_).astype(float)


def class_weights(model: Any) -> np.ndarray | float:
    """A model predicts the class whose probability times this is highest, which lets it favour rare classes."""
    return getattr(head_and_last(model)[1], "class_weights_", 1.0)


def sample_rows(codes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """About `size` row numbers in order, with each class in proportion and none left out."""
    if len(codes) <= size:
        return np.arange(len(codes))
    classes = [rng.permutation(np.flatnonzero(codes == code)) for code in np.unique(codes)]
    return np.sort(np.concatenate([rows[: max(1, len(rows) * size // len(codes))] for rows in classes]))
