"""A CNN for faces: one gene of the CNN-GA paper (section 3.3), trained by its recipe or by ours."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from math import ceil
from typing import Any, Literal, Self, get_args

import numpy as np
from pydantic import PositiveInt
from sklearn.utils.validation import check_is_fitted

from evosent.checks import ShareBelowOne
from evosent.data.fer import SIDE, as_images
from evosent.errors import InputError
from evosent.fast.convolution_cost import block_operations
from evosent.models.base import Classifier

Change = Literal["normalisation", "augmentation", "schedule", "mirroring"]
OUR_CHANGES = get_args(Change)


class CNNClassifier(Classifier):
    """A CNN on 48x48 grey images with pixels from 0 to 255. The default gene is the paper's final one.

    `recipe="paper"` trains as Keras does by default: with Adam and batch norm's moving statistics, and ending on the
    last epoch, which comes after `patience` epochs without a lower validation loss.

    `recipe="improved"` is ours. It never stops early, so it holds no rows out. `without` leaves out any of its changes:
    "normalisation" (of each image and every convolution), "augmentation" (mirrored and jittered images), "schedule"
    (AdamW on one cycle, with smoothed labels) and "mirroring" (answers averaged with the mirror image's).

    A `scale` of 0.5 is the scale model: faces at 24 pixels, and the gene's numbers halved.
    `images_per_epoch` makes an epoch shorter or longer than one pass. After `fit`, `history_` has a row per epoch.
    """

    filter_sizes: Sequence[PositiveInt] = (3, 4, 16)
    filter_counts: Sequence[PositiveInt] = (33, 98, 101)
    _: KW_ONLY
    regularised: bool = True
    epochs: PositiveInt = 20
    patience: PositiveInt | None = 10
    batch_size: PositiveInt = 32
    images_per_epoch: PositiveInt | None = None
    recipe: Literal["paper", "improved"] = "paper"
    without: Sequence[Change] = ()
    scale: float = 1
    validation_fraction: ShareBelowOne = 0.2

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed, stops_early = self._seed(), self.recipe == "paper"
        rows = self._split(X, y, X_val, y_val, self.validation_fraction if stops_early else 0, seed)

        from evosent.nets.face_cnn import build_cnn
        from evosent.nets.face_training import fit_net
        from evosent.nets.training import torch_session

        with torch_session(seed):
            self.net_ = build_cnn(
                self.filter_sizes,
                self.filter_counts,
                regularised=self.regularised,
                n_classes=len(self.classes_),
                improved="normalisation" in self._changes(),
                scale=self.scale,
            )
            self.history_ = fit_net(
                self.net_,
                *rows,
                changes=self._changes(),
                epochs=self.epochs,
                patience=self.patience if stops_early else None,
                batch_size=self.batch_size,
                images_per_epoch=self.images_per_epoch or len(rows[0]),
                rng=np.random.default_rng(seed),
            )
        self.summary_ = {
            "gene": gene_text([*self.filter_sizes, *self.filter_counts]),
            "recipe": self.recipe,
            "weights": self.net_.count_params(),
            "epochs": len(self.history_),
        }
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_")
        images = as_images(X)

        from evosent.nets.face_training import probabilities

        return probabilities(self.net_, images, mirrored="mirroring" in self._changes())

    def image_operations(self) -> int:
        """The multiplications and additions that the convolutions take to train on one image."""
        blocks = zip(self.filter_sizes, self.filter_counts, strict=True)
        scaled = [(ceil(size * self.scale), ceil(count * self.scale)) for size, count in blocks]
        return block_operations(int(SIDE * self.scale), scaled, self.batch_size)

    def check_settings(self) -> None:
        super().check_settings()
        if self.scale not in (1, 0.5):
            raise InputError(f"scale must be 1, or 0.5 for the scale model, not {self.scale!r}.")
        most = int(np.log2(SIDE * self.scale))  # each block halves the map
        if not 1 <= len(self.filter_sizes) == len(self.filter_counts) <= most:
            raise InputError(
                f"filter_sizes and filter_counts need one number each for every block, for 1 to {most} blocks, "
                f"not {self.filter_sizes!r} and {self.filter_counts!r}."
            )

    def _checked(self, X: Any, *, training: bool = False) -> Any:
        return as_images(X)

    def _changes(self) -> set[str]:
        return set(OUR_CHANGES) - set(self.without) if self.recipe == "improved" else set()


def gene_text(gene: Sequence[int] | np.ndarray) -> str:
    """A gene as the paper prints it: its filter sizes, then its filter counts."""
    return str(tuple(tuple(half.tolist()) for half in np.split(np.asarray(gene), 2)))
