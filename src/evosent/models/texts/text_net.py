"""Training and prediction for nets that read unpadded tokens."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import keras
import numpy as np
import pandas as pd
import torch

from evosent.models.texts.batching import prediction_batches, training_batches
from evosent.models.texts.tokens import Tokens
from evosent.models.training import tensor, torch_session, train

Logits = Callable[[keras.Model, Tokens, bool], torch.Tensor]
Labelled = tuple[Tokens, np.ndarray]


def embed(layer: keras.layers.Embedding, ids: np.ndarray) -> torch.Tensor:
    """The vectors of `ids`, with a gradient that holds one row for each distinct id and none for the rest."""
    distinct, places = np.unique(ids, return_inverse=True)
    vectors = torch.nn.functional.embedding(tensor(distinct).long(), layer.embeddings.value, sparse=True)
    return vectors.index_select(0, tensor(places))


def dense(layer: keras.layers.Layer, inputs: torch.Tensor) -> torch.Tensor:
    """A dense layer, or a convolution of flattened windows, before its activation."""
    return torch.addmm(layer.bias.value, inputs, layer.kernel.value.flatten(end_dim=-2))


def drop(layer: keras.layers.Dropout, inputs: torch.Tensor, training: bool) -> torch.Tensor:
    return torch.nn.functional.dropout(inputs, layer.rate, training)


def train_on_tokens(
    net: keras.Model,
    logits: Logits,
    optimizer: Any,
    training: Labelled,
    validation: Labelled | None,
    *,
    batch_size: int,
    seed: int,
    **stopping: Any,
) -> pd.DataFrame:
    def batches(labelled: Labelled, plan: Callable[[np.ndarray], list[np.ndarray]]) -> Iterator[tuple]:
        tokens, codes = labelled
        return ((tokens.take(rows), tensor(codes[rows]).long()) for rows in plan(tokens.lengths))

    shuffled = partial(training_batches, batch_size=batch_size, rng=np.random.default_rng(seed))
    validating = partial(batches, validation, prediction_batches) if validation else None
    return train(net, partial(logits, net), optimizer, partial(batches, training, shuffled), validating, **stopping)


@torch_session()
@torch.no_grad()
def probabilities(net: keras.Model, logits: Logits, tokens: Tokens) -> np.ndarray:
    scores = np.empty((len(tokens.lengths), net.output_shape[-1]))
    for rows in prediction_batches(tokens.lengths) if len(scores) else []:
        scores[rows] = logits(net, tokens.take(rows), False).cpu().double().softmax(1).numpy()
    return scores
