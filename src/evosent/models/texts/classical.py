"""The CNN-LSTM paper's classical models and the linear control, as pipelines on raw texts."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import normalize
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, gen_batches, get_tags
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted, validate_data

from evosent.models.base import Classifier, seeded
from evosent.models.settings import require_choice, require_counts, require_fractions
from evosent.models.svm.linear_svm import ARRAYS
from evosent.models.texts.ngrams import WordTfidf
from evosent.text.cleansing import Cleanser, cnn_lstm_cleanser

SIMILARITIES_AT_ONCE = 2**21


def word_tfidf(cleanser: Cleanser | None = None, ngram: int = 2, *, up_to: bool = True, min_df: int = 1) -> WordTfidf:
    """Sublinear, unit-length TF-IDF of word n-grams. The default cleanser keeps the words of any language."""
    return WordTfidf(cleanser, ngram, up_to=up_to, min_df=min_df)


def classical_model(kind: str, ngram: int, *, cleanser: Cleanser | None = None, up_to: bool = True) -> Pipeline:
    """A cell of Table 1. The paper gives neither k nor the smoothing, so validation rows choose them."""
    models = {
        "knn": BestSetting(SimilarityKNN(), "n_neighbors", (5, 15, 45, 135, 405)),
        "nb": BestSetting(MultinomialNB(), "alpha", (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)),
        "tree": DecisionTreeClassifier(criterion="entropy"),
    }
    require_choice("kind", kind, models)
    # An n-gram of one text can only split that text off, and such n-grams would take most of the tree's time.
    tfidf = word_tfidf(cleanser or cnn_lstm_cleanser(), ngram, up_to=up_to, min_df=2 if kind == "tree" else 1)
    return Pipeline([("tfidf", tfidf), ("model", models[kind])])


def linear_text_model(cleanser: Cleanser | None = None) -> Pipeline:
    """Logistic regression on TF-IDF of word 1-2-grams, with C chosen on validation rows."""
    # With far more n-grams than texts, the dual problem is the small one.
    regression = OneVsRestClassifier(LogisticRegression(solver="liblinear", dual=True, tol=1e-2, max_iter=1000))
    model = BestSetting(regression, "estimator__C", (4.0, 16.0, 64.0, 256.0))
    return Pipeline([("tfidf", word_tfidf(cleanser)), ("model", model)])


class SimilarityKNN(Classifier):
    """Nearest neighbours by cosine, each voting with its similarity (equation 9)."""

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        require_counts(self, "n_neighbors")
        X, y = validate_data(self, X, y, **ARRAYS)
        self.codes_ = self._learn_classes(y)
        self.rows_ = sparse.csc_matrix(normalize(X))  # by column: the texts that hold each n-gram
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = normalize(validate_data(self, X, reset=False, **ARRAYS))
        ballots, k = np.eye(len(self.classes_))[self.codes_], min(self.n_neighbors, len(self.codes_))
        scores = np.empty((X.shape[0], len(self.classes_)))
        for batch in gen_batches(X.shape[0], max(1, SIMILARITIES_AT_ONCE // len(self.codes_))):
            similarity = safe_sparse_dot(X[batch], self.rows_.T, dense_output=True)
            nearest = np.argpartition(-similarity, k - 1, axis=1)[:, :k]
            weights = np.take_along_axis(similarity, nearest, axis=1).clip(min=0)
            scores[batch] = np.einsum("rk,rkc->rc", weights, ballots[nearest])
        scores[~scores.any(axis=1)] = ballots.sum(axis=0)  # a text like no other gets the classes' shares
        return normalize(scores, "l1")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class BestSetting(Classifier):
    """`estimator` with the first of `values` that is most accurate on validation rows as its `setting`.

    Validation rows that it held out itself join the last fit.
    """

    def __init__(
        self,
        estimator: Any,
        setting: str,
        values: Sequence[Any],
        *,
        validation_fraction: float = 0.2,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.setting = setting
        self.values = values
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        require_fractions(self, "validation_fraction")
        seed, refit, given = self._seed(), X_val is None, (X, y)
        X, y = validate_data(self, X, y, **ARRAYS)
        X, codes, X_val, val_codes = self._training_and_validation(X, y, X_val, y_val, self.validation_fraction, seed)
        if refit and sparse.issparse(X):
            # The vectoriser saw the held-out texts too. A new text's unseen n-grams are dropped, so theirs must be.
            X_val = X_val @ sparse.diags((np.bincount(X.indices, minlength=X.shape[1]) > 0).astype(float))
        accuracies: list[float] = []
        for value in self.values:
            model = seeded(self.estimator, seed).set_params(**{self.setting: value}).fit(X, codes)
            accuracies.append(float(model.score(X_val, val_codes)))
            if np.argmax(accuracies) == len(accuracies) - 1:
                self.estimator_, chosen = model, value
        name = self.setting.rpartition("__")[2]
        self.history_ = pd.DataFrame({name: self.values, "validation_accuracy": accuracies})
        self.summary_ = {name: chosen, "validation_accuracy": max(accuracies)}
        return self.fit_again(*given) if refit else self

    def fit_again(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, **ARRAYS)
        self.estimator_.fit(X, self._learn_classes(y))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict_proba(validate_data(self, X, reset=False, **ARRAYS))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags
