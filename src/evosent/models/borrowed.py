"""Models that know something of opinions before they see a label: from the word lists, or from other datasets."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from evosent.data.copies import row_digests
from evosent.data.dataset import Dataset
from evosent.data.lenders import terms_of
from evosent.models.calibration import as_margins
from evosent.models.linear import NBLinearClassifier
from evosent.settings import Estimator
from evosent.tasks import run_tasks
from evosent.text.features import FEATURES, ArabicFeatures


def lexicon_model() -> Pipeline:
    """Logistic regression on the twenty features of Arabic reviews, and on their net polarity."""
    features = ArabicFeatures(), FunctionTransformer(with_net_polarity), StandardScaler()
    return make_pipeline(*features, LogisticRegression(alpha=10, max_iter=1000))


def with_net_polarity(features: np.ndarray) -> np.ndarray:
    """Adds the positive words less the negative, turned where negated. A hundred rows are too few to learn that sum."""
    F = dict(zip(FEATURES, features.T, strict=True))
    subjective = F["F1"] * F["F19"]
    net = subjective * (F["F2"] * (1 - 2 * F["F11"]) - F["F3"] * (1 - 2 * F["F12"])) + F["F8"] - F["F9"]
    return np.column_stack([features, net / np.sqrt(1 + subjective)])


class Borrowed(TransformerMixin, Estimator):
    """What `teacher`, already trained on other datasets, makes of each text.

    `terms` has each of those datasets' terms of use, and `trained_on` the `row_digests` of their rows.
    """

    teacher: Any
    terms: Mapping[str, str]
    trained_on: np.ndarray

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> np.ndarray:
        [logs] = as_margins([self.teacher.predict_proba(X)])
        return logs - logs.mean(axis=1, keepdims=True)

    def __sklearn_clone__(self) -> Self:
        return self  # a clone's teacher would have forgotten its training


def borrowed_model(lenders: Sequence[Dataset], memory: joblib.Memory | None = None) -> Pipeline:
    """Logistic regression from an NB-SVM's view of a text to your classes. The NB-SVM learns from `lenders` now."""
    [borrowed] = run_tasks(_learn_from, [tuple(lenders)], label="Learning from other datasets", memory=memory)
    return make_pipeline(borrowed, StandardScaler(), LogisticRegression())


def _learn_from(*lenders: Dataset) -> Borrowed:
    X, y = np.concatenate([each.X for each in lenders]), np.concatenate([each.y for each in lenders])
    teacher = NBLinearClassifier((0.3,), validation_fraction=0.05, random_state=0).fit(X, y)
    return Borrowed(teacher, {each.name: terms_of(each) for each in lenders}, row_digests(X))


def borrowed_by(model: Any) -> Borrowed | None:
    """The part of a fitted model or stack that learnt from other datasets."""
    steps = (member[0] for member in getattr(model, "members_", [model]) if isinstance(member, Pipeline))
    return next((step for step in steps if isinstance(step, Borrowed)), None)
