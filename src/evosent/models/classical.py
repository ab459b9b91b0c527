"""The classical models of the CNN-LSTM paper's Table 1, as pipelines on raw texts."""

from typing import Any, Literal

import numpy as np
from sklearn import config_context
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from evosent.checks import checked
from evosent.models.ngrams import WordTfidf
from evosent.models.tuning import BestSetting
from evosent.text.cleansing import Cleanser, cnn_lstm_cleanser


def classical_model(kind: str, ngram: int, *, cleanser: Cleanser | None = None, up_to: bool = True) -> Pipeline:
    """A cell of Table 1. The paper gives neither k nor the smoothing, so validation rows choose them."""
    models = {
        "knn": BestSetting(SimilarityKNN(), "n_neighbors", (5, 15, 45, 135, 405)),
        "nb": BestSetting(MultinomialNB(), "alpha", (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)),
        "tree": BestSetting(DecisionTreeClassifier(), "criterion", ("entropy",)),  # information gain, as stated
    }
    checked("kind", Literal["knn", "nb", "tree"], kind)
    # An n-gram of one text can only split that text off, and such n-grams would take most of the tree's time.
    tfidf = WordTfidf(cleanser or cnn_lstm_cleanser(), ngram, up_to=up_to, min_df=2 if kind == "tree" else 1)
    return Pipeline([("tfidf", tfidf), ("model", models[kind])])


def similarities(cosine_distances: np.ndarray) -> np.ndarray:
    return (1 - cosine_distances).clip(1e-12)  # the neighbours of a text like no other vote equally


class SimilarityKNN(KNeighborsClassifier):
    """Nearest neighbours by cosine, each voting with its similarity (equation 9)."""

    def __init__(self, n_neighbors: int = 5) -> None:
        super().__init__(n_neighbors, weights=similarities, metric="cosine")

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        with config_context(working_memory=96):  # megabytes, in place of a thousand
            return super().kneighbors(X, min(n_neighbors or self.n_neighbors, self.n_samples_fit_), return_distance)
