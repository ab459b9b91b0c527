"""The dense net in Keras, and its training by back-propagation."""

from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import pandas as pd
import torch
from scipy import sparse

from evosent.nets.training import tensor, torch_session, train, trainable


def build_mlp(widths: Sequence[int], activation: str) -> keras.Model:
    hidden = [keras.layers.Dense(width, activation) for width in widths[1:-1]]
    output = keras.layers.Dense(widths[-1], "sigmoid" if widths[-1] == 1 else "softmax")
    return keras.Sequential([keras.Input(widths[:1]), *hidden, output])


def backpropagate(
    settings: Any, widths: Sequence[int], seed: int, X: Any, codes: np.ndarray, X_val: Any, val_codes: Any
) -> tuple[np.ndarray, pd.DataFrame]:
    """The trained weights as one vector, and a row per epoch."""
    rng, plain = np.random.default_rng(seed), settings.optimizer == "sgd"
    starts = range(settings.batch_size, len(codes), settings.batch_size)
    activate = torch.relu if settings.activation == "relu" else torch.sigmoid

    def batches(X: Any, codes: Any, groups: list) -> Iterator[tuple[Any, torch.Tensor]]:
        return ((X[rows], tensor(codes[rows]).long()) for rows in groups)

    def logits(signal: Any, training: bool) -> torch.Tensor:
        if sparse.issparse(signal):  # only the kernel rows of the words in the batch take part
            words, offsets, values = map(tensor, (signal.indices, signal.indptr[:-1], signal.data))
            bags = torch.nn.functional.embedding_bag
            signal = bags(words, weights[0], offsets, mode="sum", sparse=plain, per_sample_weights=values) + weights[1]
        else:
            signal = torch.addmm(weights[1], tensor(signal), weights[0])
        for kernel, bias in zip(weights[2::2], weights[3::2], strict=True):
            signal = torch.addmm(bias, activate(signal), kernel)
        # Softmax over (0, z) is the sigmoid of z.
        return torch.nn.functional.pad(signal, (1, 0)) if widths[-1] == 1 else signal

    with torch_session(seed):
        net = build_mlp(widths, settings.activation)
        weights, rate = trainable(net), settings.learning_rate
        history = train(
            net,
            logits,
            torch.optim.SGD(weights, rate) if plain else torch.optim.Adam(weights, rate, eps=1e-7, fused=True),
            lambda: batches(X, codes, np.split(rng.permutation(len(codes)), starts)),
            None if X_val is None else lambda: batches(X_val, val_codes, [slice(None)]),
            rescored=lambda: batches(X, codes, [slice(None)]),
            epochs=settings.epochs,
            keep=settings.keep,
            patience=settings.patience,
        )
    return np.concatenate([weight.detach().cpu().numpy().ravel() for weight in weights]), history
