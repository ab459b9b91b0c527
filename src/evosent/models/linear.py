"""The linear controls, and our own linear models of words and characters."""

from dataclasses import KW_ONLY
from itertools import cycle, product
from operator import matmul
from typing import Any, Self

import numpy as np
from pydantic import PositiveInt
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, normalize
from sklearn.svm import LinearSVC
from sklearn.utils.validation import check_is_fitted

from evosent.checks import Fraction, Penalties
from evosent.models.base import TextClassifier
from evosent.models.calibration import calibrate
from evosent.models.ngrams import WordCharNgrams, WordTfidf, inverse_frequencies
from evosent.models.tuning import BestSetting, least_loss
from evosent.settings import Estimator
from evosent.text.cleansing import Cleanser, as_texts

BATCH_CHARACTERS = 1_000_000
Blocks = list[sparse.csr_matrix]  # of word n-grams, and of character n-grams


def linear_text_model(cleanser: Cleanser | None = None) -> Pipeline:
    """Logistic regression on TF-IDF of word 1-2-grams, with its penalty chosen on validation rows."""
    # On so many n-grams, the default solver is slower and stops well short of the optimum.
    regression = OneVsRestClassifier(LogisticRegression(solver="newton-cg", tol=1e-5, max_iter=1000))
    model = BestSetting(regression, "estimator__alpha", (1 / 4, 1 / 16, 1 / 64, 1 / 256))
    return Pipeline([("tfidf", WordTfidf(cleanser)), ("model", model)])


def linear_face_model() -> Pipeline:
    """Logistic regression on the pixels, with its penalty chosen on validation rows."""
    regression = BestSetting(LogisticRegression(max_iter=300, tol=1e-3), "alpha", (1e4 / 3, 1e3 / 3, 1e2 / 3))
    return make_pipeline(FunctionTransformer(even_lighting), regression)


def even_lighting(images: np.ndarray) -> np.ndarray:
    """Each image as one row with mean 0 and deviation 1."""
    rows = np.asarray(images, dtype=np.float32).reshape(len(images), -1)
    return (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1)


class NBLinearClassifier(TextClassifier):
    """The NBSVM of Wang and Manning (2012) for raw texts in any language, one class against the rest.

    Validation rows choose C among `penalties`, calibrate the probabilities, and set how far rare classes are favoured,
    for macro-F1, so the predicted class need not be the likeliest. Rows that it held out itself join the last fit.
    """

    penalties: Penalties = (0.1, 0.3, 1.0, 3.0)
    _: KW_ONLY
    validation_fraction: Fraction = 0.2

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed = self._seed()
        texts, codes, val_texts, val_codes = self._split(X, y, X_val, y_val, self.validation_fraction, seed)
        planes = fit_planes(self._features(texts, learn=True), codes, self.penalties, seed)
        val_features = self._features(val_texts)

        def attempt(C: float) -> tuple[Any, float]:
            # Calibrated loss chooses C: on a few hundred rows it is far steadier than a count of mistakes.
            calibration = calibrate([margins_of(val_features, planes[C])], val_codes)
            return calibration, calibration.loss

        C, calibration, self.history_ = least_loss("C", self.penalties, attempt)
        self.planes_ = planes[C]
        self.calibration_ = calibration.balanced([margins_of(val_features, planes[C])], val_codes, np.bincount(codes))
        self.summary_ = {"C": float(C), "balance": self.calibration_.balance}
        return self.fit_again(X, y) if X_val is None else self

    def fit_again(self, X: Any, y: Any) -> Self:
        features, C = self._features(as_texts(X), learn=True), self.summary_["C"]
        self.planes_ = fit_planes(features, self._learn_classes(y), [C], self._seed())[C]
        return self

    @property
    def class_weights_(self) -> np.ndarray:
        return self.calibration_.class_weights

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "planes_")
        margins = [margins_of(self._features(batch), self.planes_) for batch in batches(as_texts(X))]
        return self.calibration_.probabilities([np.vstack(margins)])

    def _features(self, texts: np.ndarray, learn: bool = False) -> Blocks:
        """The IDF of each n-gram present, with words and characters each scaled to unit length."""
        if learn:
            self.ngrams_ = WordCharNgrams(2, 5)
        blocks = self.ngrams_.count(texts, learn)
        if learn:
            self.idf_ = [inverse_frequencies(block).astype(np.float32) for block in blocks]
        for block, idf in zip(blocks, self.idf_, strict=True):
            block.data = idf.take(block.indices)
            if block.nnz:
                normalize(block, copy=False)
        return blocks


def batches(texts: np.ndarray) -> list[np.ndarray]:
    """Runs of texts with about `BATCH_CHARACTERS` each, since n-grams take many times the memory of their text."""
    numbers = np.cumsum(np.fromiter(map(len, texts), int, len(texts))) // BATCH_CHARACTERS
    return np.split(texts, np.flatnonzero(np.diff(numbers)) + 1)


def log_count_ratios(features: sparse.csr_matrix, in_class: np.ndarray) -> np.ndarray:
    """How much likelier each n-gram is in the class's texts than in the others, as a logarithm."""
    inside, outside = features[in_class].getnnz(axis=0) + 1, features[~in_class].getnnz(axis=0) + 1
    return np.log(inside / inside.sum()) - np.log(outside / outside.sum())


def told_apart(codes: np.ndarray) -> list[np.ndarray]:
    """Each class against the rest. Of two classes, the second will do."""
    return [codes == code for code in range(1 if codes.max() == 1 else 0, codes.max() + 1)]


def fit_planes(blocks: Blocks, codes: np.ndarray, penalties: Penalties, seed: int) -> dict:
    """For each penalty, a column of weights for each class that is `told_apart`. The last row is the intercept."""
    features = sparse.hstack(blocks, format="csr")
    columns: dict[float, list] = {C: [] for C in penalties}
    for in_class in told_apart(codes):
        # The root tempers the ratios, since IDF has already favoured the rare n-grams whose ratios are least sure.
        scales = np.sqrt(np.abs(log_count_ratios(features, in_class)))
        scaled = features.copy()
        scaled.data = scaled.data * scales[scaled.indices]
        for C in columns:
            svm = LinearSVC(C=C, dual=True, tol=0.1, random_state=seed).fit(scaled, in_class)
            columns[C].append(np.append(svm.coef_[0] * scales, svm.intercept_).astype(np.float32))
    return {C: np.column_stack(each) for C, each in columns.items()}


def margins_of(blocks: Blocks, planes: np.ndarray) -> np.ndarray:
    *weights, intercepts = np.split(planes, np.cumsum([block.shape[1] for block in blocks]))
    margins = sum(map(matmul, blocks, weights, strict=True), intercepts.astype(float))
    return np.hstack([-margins, margins]) if planes.shape[1] == 1 else margins


class LearnedLexicon(TransformerMixin, Estimator):
    """A review's polarity by its words and word pairs, and by its word pieces: a lexicon made by counting alone.

    A term's polarity is the log ratio of its share in one class's training reviews and in the others'. `fit_transform`
    is cross-fitted: each row is scored by a lexicon that never saw its label, as a new review will be.
    """

    folds: PositiveInt = 10

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> np.ndarray:
        self.check_settings()
        self.ngrams_ = WordCharNgrams(2, 5)
        blocks, codes = self.ngrams_.count(as_texts(X), learn=True), np.unique(y, return_inverse=True)[1]
        pairs = list(product(told_apart(codes), blocks))
        self.polarities_ = [_polarities(block, in_class) for in_class, block in pairs]
        features = np.empty((len(codes), 2 * len(pairs)))
        for rest, fold in StratifiedKFold(max(2, min(self.folds, *np.bincount(codes)))).split(codes, codes):
            unseen = [_scores(block[fold], _polarities(block[rest], in_class[rest])) for in_class, block in pairs]
            features[fold] = np.hstack(unseen)
        return features

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.hstack(list(map(_scores, cycle(self.ngrams_.count(as_texts(X))), self.polarities_)))


def _polarities(counts: sparse.csr_matrix, in_class: np.ndarray) -> np.ndarray:
    """Zero for a term that these rows lack."""
    seen = np.flatnonzero(counts.getnnz(axis=0))
    polarities = np.zeros(counts.shape[1], np.float32)
    polarities[seen] = log_count_ratios(counts[:, seen], in_class)
    return polarities


def _scores(counts: sparse.csr_matrix, polarities: np.ndarray) -> np.ndarray:
    """The summed polarity of the known terms, plain and stressing the strong ones, over the root of their number."""
    known = counts.sign() @ np.column_stack([polarities, polarities * np.abs(polarities), polarities != 0])
    return known[:, :2] / np.sqrt(np.maximum(known[:, 2:], 1))
