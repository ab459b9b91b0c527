"""EFAN's net: as a Keras model of padded texts, and as the same sums without the padding."""

from typing import Any

import keras
import numpy as np
import torch
from keras import layers, ops

from evosent.models.texts.efan import FEATURES, NONE, TARGET
from evosent.models.texts.packed_lstm import lstm_states
from evosent.models.texts.text_net import dense, drop, embed
from evosent.models.texts.tokens import Tokens, owners
from evosent.models.training import tensor

FEATURE_SIZE = 8
SCORE_LIMIT = 15.0  # keeps the softmax's exponentials in range
TINY = 1e-12  # makes a view without words a vector of zeros


def views(features: Any) -> dict[str, Any]:
    """Which tokens belong to the context, are targets, and carry sentiment."""
    word, _, position, polarity = (features[..., column] for column in range(len(FEATURES)))
    return {"context": word > 0, "target": (position > NONE) & (position <= TARGET), "sentiment": polarity > NONE}


def build_efan(n_values: list[int], n_classes: int, embedding_size: int, units: int, dropout: float) -> keras.Model:
    """The input has a column for each of FEATURES, with `n_values` each. Rows of zeros after it change nothing."""
    features = keras.Input((None, len(FEATURES)), dtype="int32", name="features")
    embedded = [
        layers.Embedding(n, embedding_size if name == "word" else FEATURE_SIZE, name=name)(features[..., column])
        for column, (name, n) in enumerate(zip(FEATURES, n_values, strict=True))
    ]
    x = layers.Dropout(dropout, name="dropout")(ops.concatenate(embedded, axis=-1))
    states = layers.LSTM(units, return_sequences=True, name="lstm")(x)
    members = {view: ops.expand_dims(ops.cast(mask, "float32"), -1) for view, mask in views(features).items()}

    def average(weights: Any) -> Any:
        return ops.sum(weights * states, axis=1) / (ops.sum(weights, axis=1) + TINY)

    means, summaries = {view: average(member) for view, member in members.items()}, []
    for view, member in members.items():
        others = ops.concatenate([mean for other, mean in means.items() if other != view], axis=-1)
        query = layers.Dense(units, activation="tanh", name=f"{view}_query")(others)
        scores = ops.sum(states * ops.expand_dims(query, 1), axis=-1, keepdims=True)
        summaries.append(average(member * ops.exp(ops.clip(scores, -SCORE_LIMIT, SCORE_LIMIT))))
    classes = layers.Dense(n_classes, activation="softmax", name="classes")(ops.concatenate(summaries, axis=-1))
    return keras.Model(features, classes, name="efan")


def efan_logits(net: keras.Model, tokens: Tokens, training: bool) -> torch.Tensor:
    """What `net` computes before its softmax, from its own weights, with a row for each token and none for padding."""
    layer = {layer.name: layer for layer in net.layers}
    x = torch.cat([embed(layer[name], tokens.ids[:, column]) for column, name in enumerate(FEATURES)], dim=1)
    states = lstm_states(layer["lstm"], drop(layer["dropout"], x, training), tokens.lengths, at=np.arange(len(x)))
    members = {view: tensor(mask).float() for view, mask in views(tokens.ids).items()}
    text_of_token = tensor(owners(tokens.lengths)).long()
    rows, starts = tensor(np.arange(len(x))), tensor(np.cumsum(tokens.lengths) - tokens.lengths)

    def average(weights: torch.Tensor) -> torch.Tensor:
        sums = torch.nn.functional.embedding_bag(rows, states, starts, mode="sum", per_sample_weights=weights)
        return sums / (weights.new_zeros(len(sums)).index_add(0, text_of_token, weights)[:, None] + TINY)

    means, summaries = {view: average(member) for view, member in members.items()}, []
    for view, member in members.items():
        others = torch.cat([mean for other, mean in means.items() if other != view], dim=1)
        query = dense(layer[f"{view}_query"], others).tanh()
        scores = (states * query.index_select(0, text_of_token)).sum(1)
        summaries.append(average(member * scores.clamp(-SCORE_LIMIT, SCORE_LIMIT).exp()))
    return dense(layer["classes"], torch.cat(summaries, dim=1))
