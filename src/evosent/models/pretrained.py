"""A pretrained encoder as a classifier: frozen under logistic regression, or fine-tuned."""

import hashlib
import time
from dataclasses import KW_ONLY
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from evosent.checks import Fraction
from evosent.models.base import Classifier
from evosent.models.encoder import Encoder
from evosent.models.tuning import BestSetting
from evosent.tasks import run_tasks

ROWS_PER_TASK = 250  # each task loads the encoder again, and fewer tasks would leave cores idle on a small dataset


def embed_once(encoder: Encoder, X: Any, memory: joblib.Memory | None = None, threads: int = 1) -> pd.DataFrame:
    """Each distinct row's vector, and the seconds that it took. No label is read, so every split may share them."""
    rows = encoder.rows(X)
    tasks = [(encoder, part) for part in np.array_split(rows, -(-len(rows) // ROWS_PER_TASK))]
    table = pd.concat(run_tasks(_vector_table, tasks, label="embedding", memory=memory, threads=threads))
    return table[~table.index.duplicated()]


def _vector_table(encoder: Encoder, rows: np.ndarray) -> pd.DataFrame:
    start = time.perf_counter()
    return pd.DataFrame(encoder.embed(rows), _digests(rows)).assign(seconds=(time.perf_counter() - start) / len(rows))


def _digests(rows: np.ndarray) -> list[str]:
    contents = (row.encode(errors="surrogatepass") if isinstance(row, str) else row.tobytes() for row in rows)
    return [hashlib.sha256(content).hexdigest() for content in contents]


class FrozenClassifier(Classifier):
    """Logistic regression on an encoder's vectors, with C chosen on validation rows.

    `known` is this encoder's table from `embed_once`. It spares work, which `fit_seconds_` still counts.
    """

    encoder: Encoder
    known: Any = None

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.encoder_ = self.encoder
        vectors, seconds = self._vectors(X)
        validation, more_seconds = (None, 0) if X_val is None else self._vectors(X_val)
        start = time.perf_counter()
        regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, tol=1e-3))
        penalties = (1000, 1000 / 3, 100, 100 / 3, 10, 1)
        self.head_ = BestSetting(regression, "logisticregression__alpha", penalties, random_state=self.random_state)
        self.head_.fit(vectors, y, validation, y_val)
        self.classes_, self.summary_ = self.head_.classes_, self.head_.summary_
        self.fit_seconds_ = seconds + more_seconds + time.perf_counter() - start
        return self

    def fit_again(self, X: Any, y: Any) -> Self:
        self.head_.fit_again(self._vectors(X)[0], y)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "head_")
        return self.head_.predict_proba(self._vectors(X)[0])

    def _vectors(self, X: Any) -> tuple[np.ndarray, float]:
        rows = self.encoder_.rows(X)
        table = None if self.known is None else self.known.reindex(_digests(rows))
        if table is None or table["seconds"].isna().any():
            table = _vector_table(self.encoder_, rows)
        return table.drop(columns="seconds").to_numpy(float), float(table["seconds"].sum())


class FineTunedClassifier(Classifier):
    """The encoder and an output layer, trained together by AdamW. It chooses nothing, so it holds no rows out."""

    encoder: Any
    epochs: PositiveInt = 3
    _: KW_ONLY
    batch_size: PositiveInt = 16
    learning_rate: Fraction = 5e-5

    def fit(self, X: Any, y: Any) -> Self:
        self.check_settings()
        rows, codes = self.encoder.rows(X), self._learn_classes(y)
        check_consistent_length(rows, codes)

        from evosent.nets.encoder import fine_tune

        self.encoder_, self.layer_, self.history_ = fine_tune(
            self.encoder, rows, codes, self.epochs, self.batch_size, self.learning_rate, self._seed()
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "layer_")
        return softmax(self.encoder_.embed(X).astype(float) @ self.layer_[:-1] + self.layer_[-1], axis=1)
