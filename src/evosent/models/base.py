"""What the estimators share: labels, seeds and validation rows."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags, assert_all_finite, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from evosent.data.splits import shuffled_classes
from evosent.errors import InputError
from evosent.settings import Estimator
from evosent.text.cleansing import as_texts


class Classifier(ClassifierMixin, Estimator):
    """A classifier that chooses on validation rows: `X_val, y_val` if `fit` gets them, or else some of its own.

    It takes dense or sparse arrays, unless a subclass has its own `_checked`.
    """

    _: KW_ONLY
    random_state: Any = None

    def predict(self, X: Any) -> np.ndarray:
        scores = self.predict_proba(X) * class_weights(self)
        return self.classes_[scores.argmax(axis=1)]

    def _checked(self, X: Any, *, training: bool = False) -> Any:
        return validate_data(self, X, reset=training, accept_sparse="csr", accept_large_sparse=False, dtype=float)

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _learn_classes(self, y: Any) -> np.ndarray:
        """Set `classes_`, and return `y` as positions in it."""
        assert_all_finite(y := column_or_1d(y, warn=True), input_name="y")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The training rows hold only one class, and a classifier needs at least two.")
        return codes

    def _split(self, X: Any, y: Any, X_val: Any, y_val: Any, fraction: float, seed: int) -> tuple:
        """`(X, codes, X_val, val_codes)`. Without `X_val`, a `fraction` of each class is held out (None if it is 0)."""
        if (X_val is None) != (y_val is None):
            raise InputError("Pass both X_val and y_val, or neither.")
        X, codes = self._checked(X, training=True), self._learn_classes(y)
        check_consistent_length(X, codes)
        if X_val is not None:
            check_consistent_length(X_val, y_val)
            if not len(y_val) or not np.isin(y_val, self.classes_).all():
                raise InputError("y_val is empty, or holds a label that y lacks.")
            return X, codes, self._checked(X_val), np.searchsorted(self.classes_, y_val)
        if not fraction:
            return X, codes, None, None
        held = _from_each_class(codes, np.random.default_rng(seed), lambda n: min(n - 1, int(np.ceil(fraction * n))))
        if not len(held):
            raise InputError("There are too few rows to hold some out for validation.")
        rest = np.delete(np.arange(len(codes)), held)
        return X[rest], codes[rest], X[held], codes[held]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class TextClassifier(Classifier):
    def _checked(self, X: Any, *, training: bool = False) -> Any:
        return as_texts(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.input_tags.sparse = True, False, False
        return tags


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


def learns_more(model: Any) -> bool:
    """Whether it can be fitted to other rows with the settings that it chose, and keep its calibration.

    A net cannot: trained again, it is another net, whose accuracy and sureness no rows are left to measure.
    """
    return any(hasattr(head_and_last(member)[1], "fit_again") for member in getattr(model, "members_", [model]))


def fit_again(model: Any, X: Any, y: Any) -> Any:
    """Fit `model` itself to these rows, if it `learns_more`."""
    if learns_more(model):
        head, last = head_and_last(model)
        last.fit_again(head.fit_transform(X, y), y)
    return model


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
    return _from_each_class(codes, rng, lambda n: max(1, n * size // len(codes)))


def _from_each_class(codes: np.ndarray, rng: np.random.Generator, count: Callable[[int], int]) -> np.ndarray:
    return np.sort(np.concatenate([rows[: count(len(rows))] for rows in shuffled_classes(codes, rng)]))
