"""A linear SVM on word and character n-grams that are weighted by their naive Bayes log-count ratios."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils.validation import check_is_fitted

from evosent.errors import InputError
from evosent.models.calibration import calibrate
from evosent.models.settings import require_counts, require_fractions
from evosent.models.texts.ngrams import inverse_frequencies
from evosent.models.texts.text_base import TextClassifier
from evosent.models.texts.word_char_ngrams import WordCharNgrams
from evosent.text.cleansing import as_texts


class NBLinearClassifier(TextClassifier):
    """The NBSVM of Wang and Manning (2012) for raw texts in any language, one class against the rest.

    Validation rows choose C among `penalties`, calibrate the probabilities, and set how far rare classes are favoured,
    for macro-F1, so the predicted class need not be the likeliest. Rows that it held out itself join the last fit.
    """

    def __init__(
        self,
        penalties: Sequence[float] = (0.1, 0.3, 1.0, 3.0),
        *,
        word_ngram: int = 2,
        char_ngram: int = 5,
        validation_fraction: float = 0.2,
        random_state: Any = None,
    ) -> None:
        self.penalties = penalties
        self.word_ngram = word_ngram
        self.char_ngram = char_ngram
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        require_counts(self, "word_ngram", "char_ngram")
        require_fractions(self, "validation_fraction")
        if np.ndim(self.penalties) != 1 or not len(self.penalties) or min(self.penalties) <= 0:
            raise InputError(f"penalties must be one or more positive numbers, not {self.penalties}.")
        seed, refit, given = self._seed(), X_val is None, (X, y)
        X, codes, X_val, val_codes = self._split_texts(X, y, X_val, y_val, self.validation_fraction, seed)
        planes = fit_planes(self._features(X, learn=True), codes, self.penalties, seed)
        val_features = self._features(X_val)
        margins = [[margins_of(val_features, plane)] for plane in planes]
        calibrations = [calibrate(each, val_codes) for each in margins]
        # Calibrated loss chooses C: on a few hundred rows it is far steadier than a count of mistakes.
        losses = [calibration.loss for calibration in calibrations]
        best = int(np.argmin(losses))
        self.planes_ = planes[best]
        self.calibration_ = calibrations[best].balanced(margins[best], val_codes, np.bincount(codes))
        self.history_ = pd.DataFrame({"C": self.penalties, "validation_loss": losses})
        self.summary_ = {"C": float(self.penalties[best]), "balance": self.calibration_.balance}
        return self.fit_again(*given) if refit else self

    def fit_again(self, X: Any, y: Any) -> Self:
        features = self._features(as_texts(X), learn=True)
        (self.planes_,) = fit_planes(features, self._learn_classes(y), [self.summary_["C"]], self._seed())
        return self

    @property
    def class_weights_(self) -> np.ndarray:
        return self.calibration_.class_weights

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "planes_")
        return self.calibration_.probabilities([margins_of(self._features(as_texts(X)), self.planes_)])

    def _features(self, texts: np.ndarray, learn: bool = False) -> sparse.csr_matrix:
        """The IDF of each n-gram present, with words and characters each scaled to unit length."""
        if learn:
            self.ngrams_ = WordCharNgrams(self.word_ngram, self.char_ngram)
        blocks = self.ngrams_.count(texts, learn)
        if learn:
            self.idf_ = [inverse_frequencies(block).astype(np.float32) for block in blocks]
        for block, idf in zip(blocks, self.idf_, strict=True):
            block.data = idf[block.indices]
            if block.nnz:
                normalize(block, copy=False)
        return sparse.hstack(blocks, format="csr")


def log_count_ratios(features: sparse.csr_matrix, in_class: np.ndarray) -> np.ndarray:
    """How much likelier each n-gram is in the class's texts than in the others, as a logarithm."""
    inside, outside = features[in_class].getnnz(axis=0) + 1, features[~in_class].getnnz(axis=0) + 1
    return np.log(inside / inside.sum()) - np.log(outside / outside.sum())


def fit_planes(features: sparse.csr_matrix, codes: np.ndarray, penalties: Sequence[float], seed: int) -> np.ndarray:
    """For each penalty, a column of weights for each class, or one for two classes. The last row is the intercept."""
    classes = range(codes.max() + 1) if codes.max() > 1 else [1]
    planes = np.empty((len(penalties), features.shape[1] + 1, len(classes)), dtype=np.float32)
    for column, code in enumerate(classes):
        # The root tempers the ratios, since IDF has already favoured the rare n-grams whose ratios are least sure.
        scales = np.sqrt(np.abs(log_count_ratios(features, codes == code)))
        scaled = features.copy()
        scaled.data = scaled.data * scales[scaled.indices]
        for plane, C in zip(planes, penalties, strict=True):
            svm = LinearSVC(C=C, dual=True, tol=0.1, random_state=seed).fit(scaled, codes == code)
            plane[:, column] = np.append(svm.coef_[0] * scales, svm.intercept_)
    return planes


def margins_of(features: sparse.csr_matrix, planes: np.ndarray) -> np.ndarray:
    margins = (features @ planes[:-1] + planes[-1]).astype(float)
    return np.hstack([-margins, margins]) if planes.shape[1] == 1 else margins
