"""EFAN, a rival in the ant-colony paper, reconstructed from a description of Yang et al. (2018)."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from evosent.errors import InputError
from evosent.models.settings import require_counts, require_fractions
from evosent.models.texts.text_base import TextClassifier
from evosent.models.texts.tokens import UNKNOWN, Tokens, Vocabulary, owners, tokenise
from evosent.text.cleansing import as_texts
from evosent.text.english import tagged_words

# A token's features, in order. In each, 0 is the Keras model's padding and 1 is "unknown" or "none".
FEATURES = ("word", "tag", "position", "polarity")
NONE, FIRST_KNOWN = 1, 2
TARGET, FARTHEST = 2, 12  # a position is TARGET plus the distance to the nearest noun
POLARITY_STEPS = (-0.4, 0.0, 0.4)


class EFANClassifier(TextClassifier):
    """A feature-enhanced attention network for English texts. Every size and rate is ours.

    An LSTM reads each word with its part of speech, distance from a target and polarity in textblob's lexicon. The
    context, the target words and the sentiment words are then each summed by attention that the other two steer.
    Reviews mark no target, so their nouns stand in. It keeps the epoch that is most accurate on validation rows.
    """

    def __init__(
        self,
        epochs: int = 15,
        *,
        embedding_size: int = 32,
        lstm_units: int = 32,
        dropout: float = 0.5,
        learning_rate: float = 0.005,
        batch_size: int = 32,
        patience: int | None = 3,
        validation_fraction: float = 0.15,
        random_state: Any = None,
    ) -> None:
        self.epochs = epochs
        self.embedding_size = embedding_size
        self.lstm_units = lstm_units
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        require_counts(self, "epochs", "embedding_size", "lstm_units", "batch_size")
        require_counts(self, "patience", optional=True)
        require_fractions(self, "dropout", allow_zero=True)
        require_fractions(self, "learning_rate", "validation_fraction")
        seed = self._seed()
        X, codes, X_val, val_codes = self._split_texts(X, y, X_val, y_val, self.validation_fraction, seed)
        words, tags, tokens = _tag(X)
        if not words:
            raise InputError("The training texts are all empty.")
        # The words of a single text all count as unknown, which teaches the net what to make of a new word.
        self.vocabulary_ = Vocabulary(
            words[number] for number in np.flatnonzero(tokens.counts(len(words)).getnnz(axis=0) > 1)
        )
        self.tags_ = Vocabulary(sorted(set(tags)))
        training, validation = (self._features(words, tags, tokens), codes), (self.encode(X_val), val_codes)

        from evosent.models.texts.efan_net import build_efan, efan_logits
        from evosent.models.texts.rmsprop import RMSprop
        from evosent.models.texts.text_net import train_on_tokens
        from evosent.models.training import torch_session, trainable

        n_known = len(self.vocabulary_), len(self.tags_), FARTHEST + 1, len(POLARITY_STEPS) + 1
        n_values = [FIRST_KNOWN + n for n in n_known]
        schedule = {name: getattr(self, name) for name in ("batch_size", "epochs", "patience")}
        with torch_session(seed):
            net = build_efan(n_values, len(self.classes_), int(self.embedding_size), int(self.lstm_units), self.dropout)
            optimizer = RMSprop(trainable(net), self.learning_rate)
            history = train_on_tokens(
                net, efan_logits, optimizer, training, validation, seed=seed, keep="accuracy", **schedule
            )
        self.net_, self.history_ = net, history
        epoch = int(history["epoch"][history["kept"]].item())
        self.summary_ = {"epoch": epoch, "words": len(self.vocabulary_), "weights": net.count_params()}
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_")
        tokens = self.encode(X)

        from evosent.models.texts.efan_net import efan_logits
        from evosent.models.texts.text_net import probabilities

        return probabilities(self.net_, efan_logits, tokens)

    def encode(self, X: Any) -> Tokens:
        """Texts as tokens with a column for each of FEATURES. `net_` itself takes `encode(X).padded()`."""
        return self._features(*_tag(as_texts(X)))

    def _features(self, words: list[str], tags: list[str], tokens: Tokens) -> Tokens:
        is_noun = np.array([tag.startswith("NN") for tag in tags], dtype=bool)[tokens.ids]
        columns = [
            self.vocabulary_.renumber(words, tokens).ids - UNKNOWN + NONE,
            self.tags_.renumber(tags, tokens).ids - UNKNOWN + NONE,
            TARGET + distances_to_nearest(is_noun, tokens.lengths),
            _polarities(words)[tokens.ids],
        ]
        return Tokens(np.stack(columns, axis=1, dtype=np.int32), tokens.lengths).never_empty(NONE)


def distances_to_nearest(is_target: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """How many tokens each is from a target in its own text, up to FARTHEST."""
    places = np.arange(len(is_target)) + FARTHEST * owners(lengths)  # texts are set apart
    before = np.maximum.accumulate(np.where(is_target, places, -np.inf))
    after = np.minimum.accumulate(np.where(is_target, places, np.inf)[::-1])[::-1]
    return np.minimum(places - before, after - places).clip(max=FARTHEST).astype(np.int32)


def _tag(texts: np.ndarray) -> tuple[list[str], list[str], Tokens]:
    pairs, tokens = tokenise(texts, lambda piece: [f"{word} {tag}" for word, tag in tagged_words(piece)])
    return [pair.split()[0] for pair in pairs], [pair.split()[1] for pair in pairs], tokens


def _polarities(words: list[str]) -> np.ndarray:
    from textblob.en import sentiment

    scores = np.array([sentiment[word][None][0] if word in sentiment else 0.0 for word in words])
    return np.where(scores == 0, NONE, FIRST_KNOWN + np.digitize(scores, POLARITY_STEPS))
