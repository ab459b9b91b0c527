"""The nets of the CNN-LSTM paper: as Keras models of padded texts, and as the same sums without the padding."""

import keras
import numpy as np
import torch
from keras import layers, ops

from evosent.models.texts.packed_lstm import final_state
from evosent.models.texts.text_net import dense, drop, embed
from evosent.models.texts.tokens import Tokens, owners, positions
from evosent.models.training import tensor

BAG_MAXIMUM = 2  # torch's number for that mode


def build_sequence_net(
    architecture: str,
    n_ids: int,
    n_classes: int,
    *,
    embedding_size: int,
    filters: int,
    kernel_size: int,
    pool_size: int,
    dropout: float,
    lstm_units: int,
) -> keras.Model:
    """Table 2. The input is word ids with zeros after them, and the number of zeros changes nothing."""
    ids = keras.Input((None,), dtype="int32", name="ids")
    present = ops.expand_dims(ops.cast(ops.not_equal(ids, 0), "float32"), -1)
    x = layers.Embedding(n_ids, embedding_size, name="embedding")(ids) * present
    if "cnn" in architecture:
        # No feature is below 0 after ReLU, so padding that is set to 0 never wins a maximum.
        x = layers.Conv1D(filters, kernel_size, padding="same", activation="relu", name="convolution")(x) * present
    if architecture in ("cnn-lstm", "cnn-bilstm"):
        x = layers.MaxPooling1D(pool_size, name="pooling")(layers.ZeroPadding1D((0, pool_size - 1))(x))
        present = present[:, ::pool_size]
    if architecture == "cnn":
        x = layers.GlobalMaxPooling1D()(x)
    else:
        steps_left = ops.cast(ops.sum(present, axis=1, keepdims=True) - ops.cumsum(present, axis=1), "int32")
        readings = {"lstm": x}
        if architecture == "cnn-bilstm":
            readings["backward_lstm"] = ops.take_along_axis(x, steps_left, axis=1)
        is_last = present * ops.cast(ops.equal(steps_left, 0), "float32")
        states = [layers.LSTM(lstm_units, return_sequences=True, name=name)(x) for name, x in readings.items()]
        x = ops.sum(ops.concatenate(states, axis=-1) * is_last, axis=1)
    x = layers.Dropout(dropout, name="dropout")(x)  # on the penultimate layer, as in section 3.2
    return keras.Model(ids, layers.Dense(n_classes, activation="softmax", name="classes")(x), name=architecture)


def sequence_logits(net: keras.Model, tokens: Tokens, training: bool) -> torch.Tensor:
    """What `net` computes before its softmax, from its own weights, with a row for each word and none for padding."""
    layer = {layer.name: layer for layer in net.layers}
    x, lengths = embed(layer["embedding"], tokens.ids), tokens.lengths
    if "convolution" in layer:
        x = _convolve(layer["convolution"], x, lengths)
    if "pooling" in layer:
        x, lengths = _max_pool(x, lengths, layer["pooling"].pool_size[0])
    if net.name == "cnn":
        x, _ = _max_pool(x, lengths, lengths.max())
    if "convolution" in layer:  # after the pooling, ReLU gives the same values for less work
        x = x.relu()
    if "lstm" in layer:
        states = [final_state(layer["lstm"], x, lengths)]
        if "backward_lstm" in layer:  # reversing all the rows also reverses the order of the texts
            states.append(final_state(layer["backward_lstm"], x.flip(0), lengths[::-1]).flip(0))
        x = torch.cat(states, dim=1)
    return dense(layer["classes"], drop(layer["dropout"], x, training))


def _convolve(layer: layers.Conv1D, x: torch.Tensor, lengths: np.ndarray) -> torch.Tensor:
    (width,) = layer.kernel_size
    offsets = np.arange(width) - (width - 1) // 2
    reached = positions(lengths)[:, None] + offsets
    inside = (reached >= 0) & (reached < np.repeat(lengths, lengths)[:, None])
    rows = np.where(inside, np.arange(len(x))[:, None] + offsets, len(x))  # past a text's ends, the row of zeros
    windows = torch.cat([x, torch.zeros_like(x[:1])]).index_select(0, tensor(rows.ravel()))
    return dense(layer, windows.view(len(x), -1))


def _max_pool(x: torch.Tensor, lengths: np.ndarray, size: int) -> tuple[torch.Tensor, np.ndarray]:
    """The maximum over each `size` rows of a text, and the number of such pools in each text."""
    starts = np.flatnonzero(positions(lengths) % size == 0)
    # A bag finds the winning rows quickly, but its own gradient is slow, so the values come through `gather`.
    *_, winners = torch.embedding_bag(x.detach(), tensor(np.arange(len(x))), tensor(starts), mode=BAG_MAXIMUM)
    return x.gather(0, winners.long()), np.bincount(owners(lengths)[starts])
