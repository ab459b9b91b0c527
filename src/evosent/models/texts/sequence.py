"""The CNN, LSTM and CNN-LSTM classifiers of raw texts."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from evosent.models.settings import require_choice, require_counts, require_fractions
from evosent.models.texts.text_base import TextClassifier
from evosent.models.texts.tokens import UNKNOWN, Tokens, Vocabulary, positions, require_words, tokenise
from evosent.text.cleansing import Cleanser, as_texts, cnn_lstm_cleanser

ARCHITECTURES = ("cnn", "lstm", "cnn-lstm", "cnn-bilstm", "cnn-lstm-nopool")
NET_SIZES = ("embedding_size", "filters", "kernel_size", "pool_size", "lstm_units")
NO_WORDS, FIRST_WORD = 1, 2  # id 0 is the Keras model's padding


class SequenceClassifier(TextClassifier):
    """A net of the CNN-LSTM paper, with Table 2's settings, or one of the two that it proposes as future work.

    `keep` names the epoch that it ends with: the "last", or the best by validation "accuracy" or "loss". Training stops
    after `patience` epochs without a better one. With neither choice to make, no rows are held out and `X_val` only
    gives curves. Words unseen in training are skipped, as by Keras's tokenizer. Only `max_words` cuts a text short.
    """

    def __init__(
        self,
        architecture: str = "cnn-lstm",
        epochs: int = 10,
        *,
        cleanser: Cleanser | None = None,
        embedding_size: int = 32,
        filters: int = 64,
        kernel_size: int = 3,
        pool_size: int = 2,
        dropout: float = 0.7,
        lstm_units: int = 300,
        batch_size: int = 64,
        max_words: int | None = None,
        keep: str = "last",
        patience: int | None = None,
        validation_fraction: float = 0.15,
        random_state: Any = None,
    ) -> None:
        self.architecture = architecture
        self.epochs = epochs
        self.cleanser = cleanser
        self.embedding_size = embedding_size
        self.filters = filters
        self.kernel_size = kernel_size
        self.pool_size = pool_size
        self.dropout = dropout
        self.lstm_units = lstm_units
        self.batch_size = batch_size
        self.max_words = max_words
        self.keep = keep
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self._check_settings()
        seed = self._seed()
        fraction = self.validation_fraction if self.keep != "last" or self.patience else 0
        X, codes, X_val, val_codes = self._split_texts(X, y, X_val, y_val, fraction, seed)
        words, tokens = self._tokenise(X)
        require_words(words)
        self.vocabulary_ = Vocabulary(words[number] for number in np.unique(tokens.ids))
        training = self._as_ids(words, tokens), codes
        validation = None if X_val is None else (self.encode(X_val), val_codes)

        from evosent.models.texts.rmsprop import RMSprop
        from evosent.models.texts.sequence_net import build_sequence_net, sequence_logits
        from evosent.models.texts.text_net import train_on_tokens
        from evosent.models.training import torch_session, trainable

        n_ids, sizes = FIRST_WORD + len(self.vocabulary_), {name: int(getattr(self, name)) for name in NET_SIZES}
        schedule = {name: getattr(self, name) for name in ("batch_size", "epochs", "keep", "patience")}
        with torch_session(seed):
            net = build_sequence_net(self.architecture, n_ids, len(self.classes_), dropout=self.dropout, **sizes)
            optimizer = RMSprop(trainable(net))
            history = train_on_tokens(net, sequence_logits, optimizer, training, validation, seed=seed, **schedule)
        self.net_, self.history_ = net, history
        self.summary_ = {
            "epoch": int(history["epoch"][history["kept"]].item()),
            "words": len(self.vocabulary_),
            "weights": net.count_params(),
        }
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_")
        tokens = self.encode(X)

        from evosent.models.texts.sequence_net import sequence_logits
        from evosent.models.texts.text_net import probabilities

        return probabilities(self.net_, sequence_logits, tokens)

    def encode(self, X: Any) -> Tokens:
        """Texts as the net's word ids. `net_` itself takes `encode(X).padded()`."""
        return self._as_ids(*self._tokenise(as_texts(X)))

    def _tokenise(self, texts: np.ndarray) -> tuple[list[str], Tokens]:
        words, tokens = tokenise(texts, self.cleanser or cnn_lstm_cleanser())
        return words, tokens.where(positions(tokens.lengths) < self.max_words) if self.max_words else tokens

    def _as_ids(self, words: list[str], tokens: Tokens) -> Tokens:
        tokens = self.vocabulary_.renumber(words, tokens)
        known = tokens.where(tokens.ids != UNKNOWN)
        return Tokens(known.ids + FIRST_WORD, known.lengths).never_empty(NO_WORDS)

    def _check_settings(self) -> None:
        require_choice("architecture", self.architecture, ARCHITECTURES)
        require_choice("keep", self.keep, ("last", "accuracy", "loss"))
        require_counts(self, "epochs", "batch_size", *NET_SIZES)
        require_counts(self, "max_words", "patience", optional=True)
        require_fractions(self, "dropout", allow_zero=True)
        require_fractions(self, "validation_fraction")
