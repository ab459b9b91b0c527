"""A lexicon extended from the training rows, by counting alone."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.validation import check_is_fitted

from evosent.models.texts.nbsvm import log_count_ratios
from evosent.models.texts.word_char_ngrams import WordCharNgrams
from evosent.text.cleansing import as_texts


class LearnedLexicon(TransformerMixin, BaseEstimator):
    """A review's polarity by its words and word pairs, and by its word pieces. Two classes only.

    A term's polarity is the log ratio of its share in positive and in negative training reviews. `fit_transform` is
    cross-fitted: each row is scored by a lexicon that never saw its label, as a new review will be.
    """

    def __init__(self, folds: int = 10) -> None:
        self.folds = folds

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> np.ndarray:
        self.ngrams_ = WordCharNgrams(2, 5)
        blocks, positive = self.ngrams_.count(as_texts(X), True), np.unique(y, return_inverse=True)[1] == 1
        self.polarities_ = [_polarities(block, positive) for block in blocks]
        features = np.empty((len(positive), 2 * len(blocks)))
        for rest, fold in StratifiedKFold(max(2, min(self.folds, *np.bincount(positive)))).split(positive, positive):
            features[fold] = np.hstack(
                [_scores(block[fold], _polarities(block[rest], positive[rest])) for block in blocks]
            )
        return features

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.hstack(list(map(_scores, self.ngrams_.count(as_texts(X), False), self.polarities_)))


def _polarities(counts: sparse.csr_matrix, positive: np.ndarray) -> np.ndarray:
    """Zero for a term that these rows lack."""
    seen = np.flatnonzero(counts.getnnz(axis=0))
    polarities = np.zeros(counts.shape[1], np.float32)
    polarities[seen] = log_count_ratios(counts[:, seen], positive)
    return polarities


def _scores(counts: sparse.csr_matrix, polarities: np.ndarray) -> np.ndarray:
    """The summed polarity of the known terms, plain and stressing the strong ones, over the root of their number."""
    known = counts.sign() @ np.column_stack([polarities, polarities * np.abs(polarities), polarities != 0])
    return known[:, :2] / np.sqrt(np.maximum(known[:, 2:], 1))
