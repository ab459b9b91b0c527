"""EFAN's net, in Keras."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
from keras import layers, ops

from evosent.fast.lstm import FastLSTM
from evosent.fast.rmsprop import FastEmbedding

FEATURE_SIZE = 8
SCORE_LIMIT = 15.0  # keeps the softmax's exponentials in range
TINY = 1e-12  # makes a view without words a vector of zeros


def build_efan(
    n_values: Mapping[str, int], views: Callable, n_classes: int, embedding_size: int, units: int, dropout: float
) -> keras.Model:
    """The input has a column for each of `n_values`, and `views` picks tokens. Rows of zeros change nothing."""
    features = keras.Input((None, len(n_values)), dtype="int32", name="features")
    embedded = [
        FastEmbedding(n, embedding_size if name == "word" else FEATURE_SIZE, name=name)(features[..., column])
        for column, (name, n) in enumerate(n_values.items())
    ]
    x = layers.Dropout(dropout, name="dropout")(ops.concatenate(embedded, axis=-1))
    states = FastLSTM(units, return_sequences=True, name="lstm")(x)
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
