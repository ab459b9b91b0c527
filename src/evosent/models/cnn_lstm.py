"""CNN-LSTM ("Arabic Opinion Mining Using Combined CNN - LSTM Models", 2020), and the CNN and LSTM that it joins.

Section 5.2's cleansing is in `text/cleansing.py`, and Table 2's layers are in `nets/cnn_lstm.py`.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from evosent.checks import ShareBelowOne
from evosent.models.text_net import TextNet
from evosent.text.cleansing import as_texts, cnn_lstm_cleanser
from evosent.text.tokens import UNKNOWN, Tokens, Vocabulary, positions, require_words, tokenise

Architecture = Literal["cnn", "lstm", "cnn-lstm", "cnn-bilstm", "cnn-lstm-nopool"]
_CLEANSER = cnn_lstm_cleanser()
NO_WORDS, FIRST_WORD = 1, 2  # id 0 is padding


class SequenceClassifier(TextNet):
    """A net of the paper, with Table 2's settings, or one of the two that it proposes as future work.

    `architecture` may be your own function of `(n_ids, n_classes)`. It builds a Keras model from word ids, with zeros
    after them, to a softmax. Words unseen in training are skipped, as by Keras's tokenizer. Only `max_words` cuts a
    text short. `TextNet` has the settings for training.
    """

    architecture: Architecture | Callable = "cnn-lstm"
    epochs: PositiveInt = 10
    _: KW_ONLY
    cleanser: Callable[[str], list[str]] | None = None
    embedding_size: PositiveInt = 32
    filters: PositiveInt = 64
    kernel_size: PositiveInt = 3
    pool_size: PositiveInt = 2
    dropout: ShareBelowOne = 0.7
    lstm_units: PositiveInt = 300
    max_words: PositiveInt | None = None

    def words(self, text: str) -> list[str]:
        return (self.cleanser or _CLEANSER)(text)

    def encode(self, X: Any, learn: bool = False) -> Tokens:
        words, tokens = tokenise(as_texts(X), self.words)
        if self.max_words:
            tokens = tokens.where(positions(tokens.lengths) < self.max_words)
        if learn:
            require_words(words)
            self.vocabulary_ = Vocabulary(words[number] for number in np.unique(tokens.ids))
        tokens = self.vocabulary_.renumber(words, tokens)
        known = tokens.where(tokens.ids != UNKNOWN)
        return Tokens(known.ids + FIRST_WORD, known.lengths).never_empty(NO_WORDS)

    def _build(self) -> Any:
        from evosent.nets.cnn_lstm import build_sequence_net

        n_ids, n_classes = FIRST_WORD + len(self.vocabulary_), len(self.classes_)
        if callable(self.architecture):
            return self.architecture(n_ids, n_classes)
        names = ("embedding_size", "filters", "kernel_size", "pool_size", "lstm_units")
        sizes = {name: int(getattr(self, name)) for name in names}
        return build_sequence_net(self.architecture, n_ids, n_classes, dropout=self.dropout, **sizes)
