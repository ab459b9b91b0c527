"""The GA-DNN paper's dense net, and its baseline: the same net trained by back-propagation."""

from typing import Any, Literal, Self

import numpy as np
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evosent.errors import InputError
from evosent.models.base import Classifier
from evosent.models.dense.population import logits
from evosent.models.settings import require_choice, require_counts

PAPER_LAYERS = (128, 64, 32, 18, 18)


class DenseNet(Classifier):
    """A two-class dense net whose `weights_` are one flat vector, however they were found."""

    hidden_layers: tuple[int, ...]
    activation: str
    keep: str
    validation_fraction: float
    weights_: np.ndarray
    _sparse: Literal["csr", False] = False

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse=self._sparse, dtype=float)
        outputs = logits(self.weights_, self._widths(), self.activation, X)
        return expit(np.column_stack([-outputs, outputs]))  # 1 minus the other would round to 0 for most evolved nets

    def to_keras(self) -> Any:
        """The same net as a Keras model."""
        from evosent.models.dense.mlp_net import build_mlp

        check_is_fitted(self)
        return build_mlp(self._widths(), self.activation, self.weights_)

    def _widths(self) -> tuple[int, ...]:
        return (self.n_features_in_, *self.hidden_layers, 1)

    def _checked_rows(self, X: Any, y: Any, X_val: Any, y_val: Any, seed: int) -> tuple:
        require_choice("activation", self.activation, ("relu", "sigmoid"))
        X, y = validate_data(self, X, y, accept_sparse=self._sparse, dtype=np.float32)
        if X_val is not None:
            X_val = validate_data(self, X_val, reset=False, accept_sparse=self._sparse, dtype=np.float32)
        fraction = 0 if self.keep == "last" else self.validation_fraction
        rows = self._training_and_validation(X, y, X_val, y_val, fraction, seed)
        if len(self.classes_) > 2:
            raise InputError(f"Only binary classification is supported. These rows have {len(self.classes_)} classes.")
        return rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.sparse = False, bool(self._sparse)
        return tags


class BackpropMLPClassifier(DenseNet):
    """Cross-entropy by plain gradient descent (`sgd`) or `adam`.

    `keep` names the epoch that the net ends with: the `last`, or the best by validation `accuracy`.
    """

    _sparse = "csr"

    def __init__(
        self,
        optimizer: str = "sgd",
        epochs: int = 400,
        *,
        learning_rate: float = 0.001,
        batch_size: int = 32,
        hidden_layers: tuple[int, ...] = PAPER_LAYERS,
        activation: str = "relu",
        keep: Literal["last", "accuracy"] = "last",
        patience: int | None = None,
        validation_fraction: float = 0.1,
        random_state: Any = None,
    ) -> None:
        self.optimizer = optimizer
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.hidden_layers = hidden_layers
        self.activation = activation
        self.keep = keep
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        require_counts(self, "epochs", "batch_size")
        require_choice("optimizer", self.optimizer, ("sgd", "adam"))
        require_choice("keep", self.keep, ("last", "accuracy"))
        seed = self._seed()
        rows = self._checked_rows(X, y, X_val, y_val, seed)
        from evosent.models.dense.mlp_net import backpropagate

        self.weights_, self.history_ = backpropagate(self, seed, *rows)
        return self
