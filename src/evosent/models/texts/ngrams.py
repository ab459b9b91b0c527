"""Counts of n-grams, found by arithmetic on token numbers rather than by joining strings."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from evosent.errors import InputError
from evosent.models.settings import require_counts
from evosent.models.texts.tokens import UNKNOWN, Tokens, Vocabulary, owners, require_words, tally, tokenise
from evosent.text.cleansing import any_language_cleanser, as_texts


class Ngrams:
    """The n-grams of some tokens. An n-gram's key packs the number of its first n - 1 tokens with its last token."""

    def __init__(self, shortest: int, longest: int, min_df: int = 1) -> None:
        self.shortest, self.longest, self.min_df = shortest, longest, min_df
        self.keys: list[np.ndarray] = []

    def count(self, tokens: Tokens, learn: bool = False) -> sparse.csr_matrix:
        """A row for each text and a column for each n-gram learnt: those in `min_df` texts or more."""
        rows, blocks = owners(tokens.lengths), []
        starts = np.flatnonzero(tokens.ids != UNKNOWN).astype(np.int32)
        numbers = np.zeros(len(starts), dtype=np.int32)
        for size in range(1, self.longest + 1):
            keys = numbers.astype(np.int64) << 32
            keys |= tokens.ids[starts + (size - 1)]
            if learn:
                self.keys[size - 1 :] = [self._common(keys, rows[starts])]
            numbers = pd.Index(self.keys[size - 1]).get_indexer(keys).astype(np.int32)
            del keys
            starts, numbers = starts[numbers >= 0], numbers[numbers >= 0]
            if size >= self.shortest:
                blocks.append(tally(rows[starts], numbers, (len(tokens.lengths), len(self.keys[size - 1]))))
            has_next = np.append(rows, -1)[starts + size] == rows[starts]
            starts, numbers = starts[has_next], numbers[has_next]
        return sparse.hstack(blocks, format="csr")

    def _common(self, keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self.min_df == 1 or not len(keys):
            return pd.unique(keys)
        numbers, distinct = pd.factorize(keys)
        return distinct[tally(rows, numbers, (rows[-1] + 1, len(distinct))).getnnz(axis=0) >= self.min_df]

    def spell(self, words: list[str]) -> list[str]:
        """The columns' names, given the word that each token number stands for."""
        names, prefixes = [], [""]
        for size, keys in enumerate(self.keys, 1):
            prefixes = [f"{prefixes[key >> 32]} {words[key & 0xFFFFFFFF]}".lstrip() for key in keys.tolist()]
            names += prefixes if size >= self.shortest else []
        return names


def inverse_frequencies(counts: sparse.csr_matrix) -> np.ndarray:
    return 1 + np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0)))


class WordTfidf(TransformerMixin, BaseEstimator):
    """Sublinear, unit-length TF-IDF of word n-grams: the values of `TfidfVectorizer`, in less time and memory.

    It counts n-grams of 1 to `ngram` words, or of exactly `ngram` when `up_to` is false, that are in `min_df` texts.
    """

    def __init__(
        self, cleanser: Callable[[str], list[str]] | None = None, ngram: int = 2, *, up_to: bool = True, min_df: int = 1
    ) -> None:
        self.cleanser = cleanser
        self.ngram = ngram
        self.up_to = up_to
        self.min_df = min_df

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sparse.csr_matrix:
        require_counts(self, "ngram", "min_df")
        words, tokens = self._tokenise(X)
        require_words(words)
        self.vocabulary_ = Vocabulary(words)
        self.ngrams_ = Ngrams(1 if self.up_to else self.ngram, self.ngram, self.min_df)
        counts = self.ngrams_.count(tokens, learn=True)
        if not counts.shape[1]:
            raise InputError(f"No n-gram is in {self.min_df} or more training texts. Lower ngram or min_df.")
        self.idf_ = inverse_frequencies(counts)
        return self._weigh(counts)

    def transform(self, X: Any) -> sparse.csr_matrix:
        check_is_fitted(self)
        return self._weigh(self.ngrams_.count(self.vocabulary_.renumber(*self._tokenise(X))))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.ngrams_.spell(self.vocabulary_.words), dtype=object)

    def _tokenise(self, X: Any) -> tuple[list[str], Tokens]:
        return tokenise(as_texts(X), self.cleanser or any_language_cleanser())

    def _weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        weights = self.idf_[counts.indices]
        weights *= 1 + np.log(counts.data)
        counts.data = weights
        return normalize(counts, copy=False) if counts.nnz else counts
