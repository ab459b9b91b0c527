"""Train and run any Keras model of padded tokens, on batches of similar length so that little is padding."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import pandas as pd
import torch

from evosent.fast.rmsprop import FastEmbedding, RMSprop
from evosent.nets.training import tensor, torch_session, train, trainable
from evosent.text.tokens import Tokens

LENGTH_SPREAD = 1.2  # each length is first multiplied by a random factor up to this, so that batches differ by epoch
TOKENS_AT_ONCE = 2**13
WIDTHS = np.sort(np.outer(2 ** np.arange(3, 31), [1, 1.5]).ravel().astype(int))  # 8, 12, 16, 24 and so on
Labelled = tuple[Tokens, np.ndarray]


def training_batches(lengths: np.ndarray, codes: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """One epoch's rows, in shuffled batches. The longest texts get the batch that is not full.

    Batches of one length would lean to one class wherever length hints at the label. So each batch takes the texts
    of every class that have the same rank by length within their class.
    """
    ranks = pd.Series(lengths * LENGTH_SPREAD ** rng.random(len(lengths))).groupby(codes).rank(pct=True)
    batches = np.split(np.argsort(ranks.to_numpy(), kind="stable"), range(size, len(codes), size))
    return [batches[number] for number in rng.permutation(len(batches))]


def prediction_batches(lengths: np.ndarray, tokens: int = TOKENS_AT_ONCE) -> Iterator[tuple[np.ndarray, int]]:
    """Rows, and the width that they are padded to. That follows from a text's own length, never its neighbours'."""
    widths = WIDTHS[np.searchsorted(WIDTHS, lengths)]
    for width in np.unique(widths):
        rows, size = np.flatnonzero(widths == width), max(1, tokens // width)
        yield from ((part, width) for part in np.split(rows, range(size, len(rows), size)))


def train_text_net(
    net: keras.Model,
    training: Labelled,
    validation: Labelled | None,
    *,
    batch_size: int,
    learning_rate: float,
    seed: int,
    **stopping: Any,
) -> pd.DataFrame:
    rng = np.random.default_rng(seed)

    def learning() -> Iterator[tuple]:
        tokens, codes = training
        for rows in training_batches(tokens.lengths, codes, batch_size, rng):
            rows = rows[np.argsort(tokens.lengths[rows])]
            yield (
                [tokens.take(part).padded(WIDTHS[0]) for part in _parts(rows, tokens.lengths)],
                tensor(codes[rows]).long(),
            )

    def validating() -> Iterator[tuple]:
        assert validation
        tokens, codes = validation
        for rows, width in prediction_batches(tokens.lengths):
            yield [tokens.take(rows).padded(width)], tensor(codes[rows]).long()

    def logits(parts: list[np.ndarray], is_learning: bool) -> torch.Tensor:
        return torch.cat([net(tensor(part), training=is_learning) for part in parts]).clamp(min=1e-30).log()

    with _sparse_gradients(net):
        optimizer = RMSprop(trainable(net), learning_rate)
        return train(net, logits, optimizer, learning, validating if validation else None, **stopping)


@torch_session()
@torch.no_grad()
def probabilities(net: keras.Model, tokens: Tokens, n_classes: int) -> np.ndarray:
    answers = np.empty((len(tokens.lengths), n_classes))
    for rows, width in prediction_batches(tokens.lengths):
        answers[rows] = net(tensor(tokens.take(rows).padded(width))).cpu().numpy()
    return answers / answers.sum(axis=1, keepdims=True)


def _parts(rows: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    """A batch in order of length, cut where a few long texts would pad all the others. It still makes one step."""
    wasted = np.arange(1, len(rows) + 1) * (lengths[rows[-1]] - lengths[rows])
    if wasted.max() < TOKENS_AT_ONCE:
        return [rows]
    return [part for half in np.split(rows, [wasted.argmax() + 1]) for part in _parts(half, lengths)]


@contextmanager
def _sparse_gradients(net: keras.Model) -> Iterator[None]:
    embeddings = [layer for layer in net.layers if isinstance(layer, FastEmbedding)]
    for layer in embeddings:
        layer.has_sparse_gradient = True
    yield
    for layer in embeddings:
        layer.has_sparse_gradient = False
