"""What the classifiers share that read a text's tokens with a Keras net."""

from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from sklearn.utils.validation import check_is_fitted

from evosent.checks import Fraction
from evosent.errors import InputError
from evosent.models.base import TextClassifier
from evosent.text.tokens import Tokens


class TextNet(TextClassifier):
    """`keep` names the epoch that it ends with: the "last", or the best by validation "accuracy" or "loss". Training
    stops after `patience` epochs without a better one. With neither choice to make, no rows are held out and `X_val`
    only gives curves. After `fit`, `net_` is the Keras model, which takes `encode(X).padded()`.
    """

    _: KW_ONLY
    learning_rate: PositiveFloat = 0.001
    batch_size: PositiveInt = 64
    keep: Literal["last", "accuracy", "loss"] = "last"
    patience: PositiveInt | None = None
    validation_fraction: Fraction = 0.15

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed, fraction = self._seed(), self.validation_fraction if self.keep != "last" or self.patience else 0
        X, codes, X_val, val_codes = self._split(X, y, X_val, y_val, fraction, seed)
        training = self.encode(X, learn=True), codes
        validation = None if X_val is None else (self.encode(X_val), val_codes)

        from evosent.nets.text_training import train_text_net
        from evosent.nets.training import torch_session

        schedule = {name: getattr(self, name) for name in ("batch_size", "learning_rate", "epochs", "keep", "patience")}
        with torch_session(seed):
            net = self._build()
            _check_outputs(net(training[0].take(np.arange(2)).padded(8)).detach().cpu().numpy(), len(self.classes_))
            self.net_, self.history_ = net, train_text_net(net, training, validation, seed=seed, **schedule)
        epoch = int(self.history_["epoch"][self.history_["kept"]].item())
        self.summary_ = {"epoch": epoch, "words": len(self.vocabulary_), "weights": net.count_params()}
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_")
        tokens = self.encode(X)

        from evosent.nets.text_training import probabilities

        return probabilities(self.net_, tokens, len(self.classes_))

    def encode(self, X: Any, learn: bool = False) -> Tokens:
        """Texts as the net's ids. With `learn`, it first sets `vocabulary_` from them."""
        raise NotImplementedError

    def _build(self) -> Any:
        raise NotImplementedError


def _check_outputs(outputs: np.ndarray, n_classes: int) -> None:
    if outputs.shape[1:] != (n_classes,) or not np.allclose(outputs.sum(axis=1), 1, atol=1e-3):
        raise InputError(f'The net must end in a softmax over the classes: Dense({n_classes}, activation="softmax").')
