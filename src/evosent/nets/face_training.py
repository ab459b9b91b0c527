"""Train a gene's net by the paper's recipe or by ours."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

import keras
import numpy as np
import pandas as pd
import torch
from keras import layers
from torch.nn import functional

from evosent.nets.training import mixed_precision, tensor, torch_session, train, trainable

PREDICTION_BATCH = 128
NORMALISATION_IMAGES = 512
ADAM_RATE = 0.001  # Keras's default
PEAK_RATE, WEIGHT_DECAY, LABEL_SMOOTHING = 0.003, 0.05, 0.1
MAX_TURN, MAX_ZOOM, MAX_SHIFT = np.radians(12), 0.12, 0.08  # the shift is a share of the side


def fit_net(
    net: keras.Model,
    images: np.ndarray,
    codes: np.ndarray,
    validation_images: np.ndarray | None,
    validation_codes: np.ndarray,
    *,
    changes: Collection[str],
    epochs: int,
    patience: int | None,
    batch_size: int,
    images_per_epoch: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """A row per epoch. As in Keras, the net ends with its last epoch's weights, even when it stops early.

    `changes` names our departures from the paper's recipe, as `CNNClassifier` lists them.
    """
    order = _endless_shuffle(len(images), rng)

    def training() -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        rows = np.fromiter(order, int, images_per_epoch)
        for batch in _even_batches(rows, batch_size):
            inputs = pixels(images[batch])
            yield augment(inputs, rng) if "augmentation" in changes else inputs, tensor(codes[batch]).long()
        if "normalisation" in changes:
            sample = _even_batches(rows[:NORMALISATION_IMAGES], batch_size)
            measure_normalisation(net, (pixels(images[batch]) for batch in sample))

    def validation() -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        assert validation_images is not None
        for batch in _even_batches(np.arange(len(validation_images)), PREDICTION_BATCH):
            yield pixels(validation_images[batch]), tensor(validation_codes[batch]).long()

    def scores(inputs: torch.Tensor, learning: bool) -> torch.Tensor:
        with mixed_precision():
            return logits(net, inputs, learning).float()

    recipe: dict[str, Any] = {}
    if "schedule" in changes:
        optimizer = torch.optim.AdamW(trainable(net), PEAK_RATE, weight_decay=WEIGHT_DECAY, fused=True)
        steps = epochs * -(-images_per_epoch // batch_size)
        recipe = {
            "schedule": torch.optim.lr_scheduler.OneCycleLR(optimizer, PEAK_RATE, total_steps=steps + 1),
            "loss": partial(functional.cross_entropy, label_smoothing=LABEL_SMOOTHING),
        }
    else:
        optimizer = torch.optim.Adam(trainable(net), ADAM_RATE, eps=keras.config.epsilon(), fused=True)
    checked = None if validation_images is None else validation
    return train(net, scores, optimizer, training, checked, epochs=epochs, patience=patience, **recipe)


def probabilities(net: keras.Model, images: np.ndarray, *, mirrored: bool = False) -> np.ndarray:
    """With `mirrored`, the mean over each image and its mirror image."""
    if mirrored:
        return (probabilities(net, images) + probabilities(net, images[:, :, ::-1])) / 2
    with torch_session(), torch.no_grad():
        scores = [logits(net, pixels(batch), False) for batch in _even_batches(images, PREDICTION_BATCH)]
        return torch.cat(scores).cpu().double().softmax(1).numpy()


def logits(net: keras.Model, images: torch.Tensor, training: bool, *, dropout: bool = True) -> torch.Tensor:
    """The net's output before its softmax. `call` skips the checks that Keras repeats at every layer and batch."""
    values = images
    for layer in net.layers[1:-1]:
        if isinstance(layer, layers.Dropout):
            values = layer.call(values, training=training and dropout)
        elif isinstance(layer, layers.BatchNormalization):
            values = layer.call(values, training=training)
        else:
            values = layer.call(values)
    return values


@torch.no_grad()
def measure_normalisation(net: keras.Model, batches: Iterable[torch.Tensor]) -> None:
    """Replace batch normalisation's moving statistics by their mean over `batches`, under the present weights.

    The moving ones trail the weights by hundreds of steps, so a briefly trained net predicts one class.
    """
    momenta = {layer: layer.momentum for layer in net.layers if isinstance(layer, layers.BatchNormalization)}
    for seen, images in enumerate(batches if momenta else []):
        for layer in momenta:
            layer.momentum = seen / (seen + 1)
        logits(net, images, training=True, dropout=False)
    for layer, momentum in momenta.items():
        layer.momentum = momentum


def release(net: keras.Model) -> None:
    """A Keras net refers to itself, so it would hold its weights until a full collection: rare, and slow to force."""
    for weight in net.weights:
        weight.value.grad, weight.value.data = None, weight.value.new_empty(0)


def augment(images: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Mirror half of the images, and turn, zoom and shift each a little."""
    turn, zoom, right, down = rng.uniform(-1, 1, (4, len(images)))
    mirror = rng.choice([-1, 1], len(images))
    cos, sin = (1 + MAX_ZOOM * zoom) * np.array([np.cos(MAX_TURN * turn), np.sin(MAX_TURN * turn)])
    affine = np.array([[mirror * cos, -sin, 2 * MAX_SHIFT * right], [mirror * sin, cos, 2 * MAX_SHIFT * down]])
    planes = images.permute(0, 3, 1, 2)
    grid = functional.affine_grid(tensor(affine.transpose(2, 0, 1).astype(np.float32)), planes.shape, False)
    return functional.grid_sample(planes, grid, padding_mode="reflection", align_corners=False).view(images.shape)


def pixels(images: np.ndarray) -> torch.Tensor:
    return tensor(images.astype(np.float32, order="C"))[..., None]


def _even_batches(rows: np.ndarray, batch_size: int) -> list[np.ndarray]:
    """Batches of nearly equal size, as a last one of a few images would take a full but noisy step."""
    return np.array_split(rows, -(-len(rows) // batch_size))


def _endless_shuffle(n_rows: int, rng: np.random.Generator) -> Iterator[int]:
    """Short epochs continue one pass over the rows, so that none is seen twice before all are seen once."""
    while True:
        yield from rng.permutation(n_rows).tolist()
