"""The net that a gene stands for (section 3.3 of the CNN-GA paper), in Keras."""

from collections.abc import Sequence
from math import ceil

import keras
from keras import layers

from evosent.data.fer import SIDE
from evosent.fast.convolution import FastConv2D
from evosent.fast.map_layers import FastDropout, FastMaxPooling2D, FusedBatchNormalization

DROPOUT, DENSE_UNITS = 0.2, 64  # the paper gives neither


def build_cnn(
    filter_sizes: Sequence[int],
    filter_counts: Sequence[int],
    *,
    regularised: bool = False,
    n_classes: int = 2,
    improved: bool = False,
    scale: float = 1,
) -> keras.Model:
    """A net from 48x48 grey images (0 to 255, with or without a channel axis) to a probability for each class.

    A block is two same-padded convolutions and a max-pool. `regularised` adds batch normalisation and dropout to each
    (experiments 4 and 5). `improved` is ours, and replaces that: each image is standardised, every convolution is
    normalised, and dropout comes once, before the dense layer. A `scale` of 0.5 halves the faces' side and the gene.
    """
    stack = [layers.Rescaling(1 / 255)]
    if scale < 1:
        stack.append(layers.AveragePooling2D(round(1 / scale)))
    if improved:
        stack.append(layers.LayerNormalization(axis=(1, 2, 3), center=False, scale=False))
    for size, count in zip(filter_sizes, filter_counts, strict=True):
        for pooled in (False, True):
            normalised = improved or (regularised and pooled)
            stack.append(FastConv2D(ceil(count * scale), ceil(size * scale), padding="same", use_bias=not normalised))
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
    stack += [layers.Dense(DENSE_UNITS, activation="relu"), layers.Dense(n_classes), layers.Softmax()]

    images = outputs = keras.Input((SIDE, SIDE, 1))
    for layer in stack:
        outputs = layer(outputs)
    return keras.Model(images, outputs, name="cnn")
