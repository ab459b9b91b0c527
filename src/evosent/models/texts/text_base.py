"""What the classifiers of raw texts share."""

from typing import Any

from sklearn.utils import Tags

from evosent.errors import InputError
from evosent.models.base import Classifier
from evosent.text.cleansing import as_texts


class TextClassifier(Classifier):
    def _split_texts(self, X: Any, y: Any, X_val: Any, y_val: Any, fraction: float, seed: int) -> tuple:
        """`(texts, codes, val_texts, val_codes)`, checked."""
        if X_val is not None and not len(X_val := as_texts(X_val)):
            raise InputError("X_val holds no texts.")
        return self._training_and_validation(as_texts(X), y, X_val, y_val, fraction, seed)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
