"""One gene of paper 3, trained as a classifier of faces."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from evosent.errors import InputError
from evosent.models.base import Classifier
from evosent.models.faces.cnn_cost import IMAGE_SIDE, check_gene, training_operations
from evosent.models.settings import require_choice, require_counts, require_fractions

LEARNING_RATES = {"paper": 0.001, "improved": 0.003}  # Adam's default, and the peak of our schedule


class CNNClassifier(Classifier):
    """A CNN on 48x48 grey images with pixels from 0 to 255. The default gene is the paper's final one.

    `recipe="paper"` trains as Keras does by default: with Adam and batch norm's moving statistics, and ending on the
    last epoch, which comes after `patience` epochs without a lower validation loss. `recipe="improved"` is ours: the
    improved net of `build_cnn`, mirrored and jittered images, AdamW on a one-cycle schedule, label smoothing, and
    predictions averaged with the mirror image.
    It chooses nothing on validation rows, so it holds none out, and it ignores `patience` and `regularised`.

    A `scale` of 0.5 is the scale model: faces at 24 pixels, and the gene's numbers halved.
    `images_per_epoch` makes an epoch shorter or longer than one pass. After `fit`, `history_` has a row per epoch.
    """

    def __init__(
        self,
        filter_sizes: Sequence[int] = (3, 4, 16),
        filter_counts: Sequence[int] = (33, 98, 101),
        *,
        regularised: bool = True,
        epochs: int = 20,
        patience: int | None = 10,
        batch_size: int = 32,
        images_per_epoch: int | None = None,
        recipe: str = "paper",
        learning_rate: float | None = None,
        dense_units: int = 64,
        scale: float = 1,
        validation_fraction: float = 0.2,
        random_state: Any = None,
    ) -> None:
        self.filter_sizes = filter_sizes
        self.filter_counts = filter_counts
        self.regularised = regularised
        self.epochs = epochs
        self.patience = patience
        self.batch_size = batch_size
        self.images_per_epoch = images_per_epoch
        self.recipe = recipe
        self.learning_rate = learning_rate
        self.dense_units = dense_units
        self.scale = scale
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed, improved = self._seed(), self.recipe == "improved"
        X, X_val = as_images(X), None if X_val is None else as_images(X_val)
        fraction = 0 if improved else self.validation_fraction
        X, codes, X_val, val_codes = self._training_and_validation(X, y, X_val, y_val, fraction, seed)

        from evosent.models.faces.cnn_net import build_cnn
        from evosent.models.faces.cnn_training_net import fit_net
        from evosent.models.training import torch_session

        with torch_session(seed):
            self.net_ = build_cnn(
                self.filter_sizes,
                self.filter_counts,
                regularised=self.regularised,
                n_classes=len(self.classes_),
                dense_units=self.dense_units,
                improved=improved,
                scale=self.scale,
            )
            self.history_ = fit_net(
                self.net_,
                X,
                codes,
                X_val,
                val_codes,
                improved=improved,
                epochs=self.epochs,
                patience=self.patience,
                batch_size=self.batch_size,
                images_per_epoch=self.images_per_epoch or len(X),
                learning_rate=self.learning_rate or LEARNING_RATES[self.recipe],
                rng=np.random.default_rng(seed),
            )
        self.summary_ = {
            "gene": gene_text(self.filter_sizes, self.filter_counts),
            "recipe": self.recipe,
            "weights": self.net_.count_params(),
            "epochs": len(self.history_),
            "images": len(self.history_) * (self.images_per_epoch or len(X)),
            "operations": len(self.history_) * self.epoch_operations(len(X), 0 if X_val is None else len(X_val)),
        }
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_")
        images = as_images(X)

        from evosent.models.faces.cnn_training_net import probabilities

        return probabilities(self.net_, images, mirrored=self.recipe == "improved")

    def epoch_operations(self, n_training: int, n_validation: int, overhead: float = 0) -> float:
        """The cost of one epoch on so many rows, with `overhead` on each image. A forward pass costs a third."""
        per_image = training_operations(
            self.filter_sizes,
            self.filter_counts,
            dense_units=self.dense_units,
            batch_size=self.batch_size,
            scale=self.scale,
        )
        return (per_image + overhead) * ((self.images_per_epoch or n_training) + n_validation / 3)

    def check_settings(self) -> None:
        check_gene(self.filter_sizes, self.filter_counts, self.scale)
        require_counts(self, "epochs", "batch_size", "dense_units")
        require_counts(self, "patience", "images_per_epoch", optional=True)
        require_choice("recipe", self.recipe, LEARNING_RATES)
        require_fractions(self, "validation_fraction", allow_zero=True)
        if self.learning_rate is not None and not (isinstance(self.learning_rate, Real) and self.learning_rate > 0):
            raise InputError(f"learning_rate must be a number above 0, not {self.learning_rate!r}.")


def gene_text(filter_sizes: Sequence[int], filter_counts: Sequence[int]) -> str:
    """A gene as the paper prints it."""
    return str((tuple(map(int, filter_sizes)), tuple(map(int, filter_counts))))


def as_images(X: Any) -> np.ndarray:
    """`X` as an array of shape (n, 48, 48), or an error that says what is wrong with it."""
    images = np.asarray(X)
    if images.shape[3:] == (1,):
        images = images[..., 0]
    if images.shape[1:] != (IMAGE_SIDE, IMAGE_SIDE) or not len(images) or images.dtype.kind not in "uif":
        raise InputError(
            f"Expected grey images as numbers of shape (n, {IMAGE_SIDE}, {IMAGE_SIDE}), not {images.dtype} of shape "
            f"{images.shape}. evosent.load_faces reads and resizes photos."
        )
    already_scaled = images.dtype.kind == "f" and 0 < images.max() <= 1
    if already_scaled or not 0 <= images.min() <= images.max() <= 255:
        raise InputError(f"Pixels must run from 0 to 255, but these run from {images.min()} to {images.max()}.")
    return images
