"""Batches of texts of about the same length."""

import numpy as np

# An LSTM takes as many steps as its batch's longest text. But batches of one exact length would lean to one class
# wherever length hints at the label, so each length is first multiplied by a random factor from 1 to LENGTH_SPREAD.
LENGTH_SPREAD = 4.0
WORDS_PER_PREDICTION = 2**14


def training_batches(
    lengths: np.ndarray, batch_size: int, rng: np.random.Generator, spread: float = LENGTH_SPREAD
) -> list[np.ndarray]:
    """One epoch's rows, in shuffled batches. The longest texts get the batch that is not full."""
    order = np.argsort(lengths * spread ** rng.random(len(lengths)), kind="stable")
    batches = np.split(order, range(batch_size, len(order), batch_size))
    return [batches[number] for number in rng.permutation(len(batches))]


def prediction_batches(lengths: np.ndarray, words: int = WORDS_PER_PREDICTION) -> list[np.ndarray]:
    """Rows by length, in batches of about the same number of words, which bounds the memory."""
    order = np.argsort(lengths, kind="stable")
    batch_of_row = np.cumsum(lengths[order]) // words
    return np.split(order, np.flatnonzero(np.diff(batch_of_row)) + 1)
