"""The nets of the CNN-LSTM paper's Table 2, in Keras. This model is what trains and predicts."""

import keras
from keras import layers, ops

from evosent.fast.lstm import FastLSTM
from evosent.fast.rmsprop import FastEmbedding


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
    """The input is word ids with zeros after them, and the number of zeros changes nothing."""
    ids = keras.Input((None,), dtype="int32", name="ids")
    is_word = ops.not_equal(ids, 0)
    x = FastEmbedding(n_ids, embedding_size, name="embedding")(ids)
    if "cnn" in architecture:
        # Padding is set to 0: before the filters, as at a text's edge, and after ReLU, where it never wins a maximum.
        present = ops.expand_dims(ops.cast(is_word, "float32"), -1)
        x = layers.Conv1D(filters, kernel_size, padding="same", activation="relu", name="convolution")(x * present)
        x = x * present
    if architecture in ("cnn-lstm", "cnn-bilstm"):
        x = layers.MaxPooling1D(pool_size, name="pooling")(layers.ZeroPadding1D((0, pool_size - 1))(x))
        is_word = is_word[:, ::pool_size]
    if architecture == "cnn":
        x = layers.GlobalMaxPooling1D()(x)
    elif architecture == "cnn-bilstm":
        readings = [FastLSTM(lstm_units, go_backwards=backwards)(x, mask=is_word) for backwards in (False, True)]
        x = layers.Concatenate()(readings)
    else:
        x = FastLSTM(lstm_units, name="lstm")(x, mask=is_word)  # equations 1 to 5
    x = layers.Dropout(dropout, name="dropout")(x)  # on the penultimate layer, as in section 3.2
    return keras.Model(ids, layers.Dense(n_classes, activation="softmax", name="classes")(x), name=architecture)
