"""A reconstruction of the entropy-based classifier (Deshmukh and Tripathy 2017), a rival in the AACO-SVM paper."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from pydantic import PositiveInt
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd, row_norms
from sklearn.utils.validation import check_is_fitted

from evosent.checks import Fraction
from evosent.errors import InputError
from evosent.models.base import TextClassifier
from evosent.models.ngrams import WordTfidf
from evosent.models.tuning import BestSetting
from evosent.text.cleansing import as_texts
from evosent.text.english import tagged_words

OPINION_TAGS = ("JJ", "RB", "VB")  # adjectives, adverbs and verbs
BEFORE_A_VERB = {"i", "we", "you", "they", "n't", "not", "will", "would"}
NEGATORS = {"not", "n't", "no", "never", "nothing", "without", "hardly", "cannot"}
NEGATION_REACH = 3
PENALTIES = (10 / 3, 1.0, 1 / 3, 1 / 10, 1 / 30)


class EntropyBasedClassifier(TextClassifier):
    """Maximum entropy, which is logistic regression, over the opinion words of English texts.

    Given unlabelled `target_texts`, it clusters the graph joining `n_independent` domain-independent words to the
    domain-specific words that they occur with. A text's weight in each cluster is a further feature, so a word seen
    only in the target takes the polarity of the source words in its clusters.
    """

    n_independent: PositiveInt = 500
    n_clusters: PositiveInt = 50
    _: KW_ONLY
    target_texts: Any = None
    validation_fraction: Fraction = 0.25

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed = self._seed()
        X, codes, X_val, val_codes = self._split(X, y, X_val, y_val, fraction=0, seed=seed)
        target = [] if self.target_texts is None else opinion_texts(self.target_texts)
        if self.target_texts is not None and not any(target):
            raise InputError("target_texts holds no English adjective, adverb or verb.")
        if not any(source := opinion_texts(X)):
            raise InputError("The training texts hold no English adjective, adverb or verb.")

        self.tfidf_ = WordTfidf(Unchanged(), ngram=1)
        words = self.tfidf_.fit_transform(source + target)
        self.clusters_ = np.empty((words.shape[1], 0))
        if target:
            self.clusters_ = self._cluster(words, len(source), seed)
        validation = () if X_val is None else (self._features(X_val), val_codes)
        maximum_entropy = BestSetting(
            LogisticRegression(max_iter=1000),
            "alpha",
            PENALTIES,
            validation_fraction=self.validation_fraction,
            random_state=seed,
        )
        self.model_ = maximum_entropy.fit(self._with_clusters(words[: len(source)]), codes, *validation)
        self.history_ = self.model_.history_
        self.summary_ = self.model_.summary_ | {
            "opinion_words": words.shape[1],
            "clusters": self.clusters_.shape[1],
            "route": "cross-domain" if target else "in-domain",
        }
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_proba(self._features(X))

    def _features(self, texts: Any) -> sparse.csr_matrix:
        return self._with_clusters(self.tfidf_.transform(opinion_texts(texts)))

    def _with_clusters(self, words: sparse.csr_matrix) -> sparse.csr_matrix:
        return sparse.hstack([words, sparse.csr_matrix(words @ self.clusters_)], format="csr")

    def _cluster(self, words: sparse.csr_matrix, n_source: int, seed: int) -> np.ndarray:
        """Each word's weight in each cluster, by spectral co-clustering (Dhillon 2001) without its last, hard step."""
        shares = [domain.getnnz(axis=0) / domain.shape[0] for domain in (words[:n_source], words[n_source:])]
        in_both = np.minimum(*shares)
        commonest = np.argsort(-in_both, kind="stable")[: self.n_independent]
        independent = commonest[in_both[commonest] > 0]
        specific = np.setdiff1d(np.arange(words.shape[1]), independent)
        graph = words[:, specific].T @ words[:, independent]
        if not graph.nnz:
            return np.empty((words.shape[1], 0))
        left, right = (np.asarray(graph.sum(axis=axis)).ravel().clip(min=1e-12) ** -0.5 for axis in (1, 0))
        normalised = sparse.diags_array(left) @ graph @ sparse.diags_array(right)
        n_clusters = min(self.n_clusters, *graph.shape)
        specific_weights, _, independent_weights = randomized_svd(normalised, n_clusters, random_state=seed)
        clusters = np.zeros((words.shape[1], n_clusters))
        clusters[specific], clusters[independent] = specific_weights, independent_weights.T
        # The clusters weigh as much in an average text as its words do.
        return clusters / row_norms(words @ clusters).mean()


class Unchanged:
    """The cleanser for words that are already clean."""

    def __call__(self, word: str) -> list[str]:
        return [word]


def opinion_texts(texts: Any) -> list[str]:
    return [" ".join(opinion_words(text)) for text in as_texts(texts)]


def opinion_words(text: str) -> list[str]:
    """The adjectives, adverbs, verbs and negators of `text`. Those soon after a negator begin with "not_"."""
    words, previous, negated = [], "", 0
    for word, tag in tagged_words(text):
        if word in NEGATORS:
            words.append(word)
            negated = NEGATION_REACH + 1
        elif tag == "." or word == "but":
            negated = 0
        # The tagger gives a word its commonest tag, so it takes "love" in "I love it" for a noun.
        elif tag.startswith(OPINION_TAGS) or (tag == "NN" and previous in BEFORE_A_VERB):
            words.append(f"not_{word}" if negated > 0 else word)
        previous, negated = word, negated - 1
    return words
