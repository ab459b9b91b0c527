"""Several models joined into one, by what each says of rows that it was not trained on."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.validation import check_is_fitted

from evosent.errors import InputError
from evosent.models.base import Classifier, class_probabilities, fit, fit_again, learns_more, seeded
from evosent.models.calibration import Calibration, as_margins, calibrate

FOLDS = 5


class Stack(Classifier):
    """The weighted sum of its `members`' log-probabilities. Out-of-fold predictions set the weights."""

    members: Sequence[Any] = ()

    def fit(self, X: Any, y: Any) -> Self:
        self.check_settings()
        X, codes = np.asarray(X, dtype=object if np.ndim(X) == 1 else None), self._learn_classes(y)
        self.members_ = [fit(seeded(member, self._seed()), X, codes) for member in self.members]
        held_out = [out_of_fold(member, X, codes) for member in self.members_]
        self.calibration_ = weigh(as_margins(held_out), codes, np.bincount(codes))
        return self

    @classmethod
    def of(cls, fitted: Sequence[Any], calibration: Calibration) -> Self:
        stack = cls()
        stack.members_, stack.calibration_, stack.classes_ = list(fitted), calibration, fitted[0].classes_
        return stack

    def fit_again(self, X: Any, y: Any) -> Self:
        for member in self.members_:
            fit_again(member, X, self._learn_classes(y))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "members_")
        return self.calibration_.probabilities(as_margins([member.predict_proba(X) for member in self.members_]))

    @property
    def class_weights_(self) -> np.ndarray:
        return self.calibration_.class_weights


def weigh(margins: np.ndarray, codes: np.ndarray, class_sizes: np.ndarray) -> Calibration:
    return calibrate(margins, codes).balanced(margins, codes, class_sizes)


def weighed_out_of_fold(margins: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A stack's probabilities, each from weights that were set without that row."""
    probabilities, folds = np.empty(margins.shape[1:]), np.argsort(np.argsort(codes, kind="stable")) % FOLDS
    for held in (folds == fold for fold in np.unique(folds)):
        probabilities[held] = calibrate(margins[:, ~held], codes[~held]).probabilities(margins[:, held])
    return probabilities


def out_of_fold(fitted: Any, X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each row's probabilities from the model as trained without that row's fold.

    A model that can do so keeps the settings that it chose, so that these are on the same scale as its own.
    """
    if (fewest := np.bincount(codes).min()) < 2:
        raise InputError("Cross-validation needs at least two rows of each class.")
    probabilities, model = np.empty((len(codes), codes.max() + 1)), fitted
    if keeps_settings := learns_more(fitted):
        model = deepcopy(fitted)
    for rest, held in StratifiedKFold(min(FOLDS, fewest)).split(codes, codes):
        model = (fit_again if keeps_settings else fit)(model, X[rest], codes[rest])
        probabilities[held] = class_probabilities(model, X[held])
    return probabilities
