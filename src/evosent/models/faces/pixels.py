"""The linear control for faces."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from evosent.models.texts.classical import BestSetting


def linear_face_model() -> Pipeline:
    """Logistic regression on the pixels, with C chosen on validation rows."""
    regression = BestSetting(LogisticRegression(max_iter=300, tol=1e-3), "C", (0.0003, 0.003, 0.03))
    return make_pipeline(FunctionTransformer(even_lighting), regression)


def even_lighting(images: np.ndarray) -> np.ndarray:
    """Each image as one row with mean 0 and deviation 1."""
    rows = np.asarray(images, dtype=np.float32).reshape(len(images), -1)
    return (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1)
