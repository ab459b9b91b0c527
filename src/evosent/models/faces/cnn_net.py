"""The net that a gene stands for (section 3.3), in Keras."""

from collections.abc import Iterable, Sequence
from typing import Any

import keras
import torch
from keras import layers
from torch.nn import functional

from evosent.models.faces.cnn_cost import IMAGE_SIDE, check_gene
from evosent.models.faces.dft_conv_net import FastConv2D, by_image, by_pixel
from evosent.models.settings import require_count

DROPOUT = 0.2


@keras.saving.register_keras_serializable("evosent")
class FusedBatchNormalization(layers.BatchNormalization):
    """Batch normalisation of the last axis in one torch kernel, where Keras makes a dozen passes over the maps."""

    def call(self, inputs: torch.Tensor, training: bool | None = None, mask: Any = None) -> torch.Tensor:
        weights = [self.moving_mean, self.moving_variance, self.gamma, self.beta]
        mean, variance, gamma, beta = (weight.value for weight in weights)
        maps = by_pixel(inputs)
        rows = maps.view(-1, maps.shape[-1])
        learning = bool(training) and self.trainable
        outputs = functional.batch_norm(rows, mean, variance, gamma, beta, learning, 1 - self.momentum, self.epsilon)
        return by_image(outputs.view(maps.shape))


@keras.saving.register_keras_serializable("evosent")
class FastMaxPooling2D(layers.MaxPooling2D):
    """Pools the channels of all the images as those of one."""

    def call(self, inputs: torch.Tensor) -> torch.Tensor:
        planes = by_pixel(inputs).flatten(2)[None].permute(0, 3, 1, 2)
        pooled = functional.max_pool2d(planes, self.pool_size, self.strides)
        return by_image(pooled.permute(0, 2, 3, 1).view(*pooled.shape[2:], len(inputs), -1))


@keras.saving.register_keras_serializable("evosent")
class FastDropout(layers.Dropout):
    """Dropout of maps that takes four chances from each random number, since drawing them is most of its cost."""

    def call(self, inputs: torch.Tensor, training: bool = False) -> torch.Tensor:
        if not training:
            return inputs
        maps = by_pixel(inputs)
        numbers = maps.new_empty(-(-maps.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        chances = numbers.view(torch.int16)[: maps.numel()].view(maps.shape)
        kept = chances >= round(self.rate * 2**16) - 2**15
        return by_image(maps * kept.to(maps.dtype).div_(1 - self.rate))


def build_cnn(
    filter_sizes: Sequence[int],
    filter_counts: Sequence[int],
    *,
    regularised: bool = False,
    n_classes: int = 2,
    dense_units: int = 64,
    improved: bool = False,
    scale: float = 1,
) -> keras.Model:
    """A net from 48x48 grey images (0 to 255, with or without a channel axis) to a probability for each class.

    A block is two same-padded convolutions and a max-pool. `regularised` adds batch normalisation and dropout to each
    (experiments 4 and 5). `improved` is ours, and replaces that: each image is standardised, every convolution is
    normalised, and dropout comes once, before the dense layer. A `scale` of 0.5 halves the faces' side and the gene.
    """
    require_count("dense_units", dense_units)
    require_count("n_classes", n_classes, least=2)

    stack = [layers.Rescaling(1 / 255)]
    if scale < 1:
        stack.append(layers.AveragePooling2D(2))
    if improved:
        stack.append(layers.LayerNormalization(axis=(1, 2, 3), center=False, scale=False))
    for size, count in check_gene(filter_sizes, filter_counts, scale):
        for pooled in (False, True):
            normalised = improved or (regularised and pooled)
            stack.append(FastConv2D(count, size, padding="same", use_bias=not normalised))
            if pooled:  # pooling before ReLU gives the same maps for a quarter of the work
                stack.append(FastMaxPooling2D())
            if normalised:
                stack.append(FusedBatchNormalization())
            stack.append(layers.ReLU())
        if regularised and not improved:
            stack.append(FastDropout(DROPOUT))
    stack.append(layers.Flatten())
    if improved:
        stack.append(layers.Dropout(DROPOUT))
    stack += [layers.Dense(dense_units, activation="relu"), layers.Dense(n_classes), layers.Softmax()]

    images = outputs = keras.Input((IMAGE_SIDE, IMAGE_SIDE, 1))
    for layer in stack:
        outputs = layer(outputs)
    return keras.Model(images, outputs, name="cnn")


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
