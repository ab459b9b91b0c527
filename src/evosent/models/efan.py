"""EFAN, a rival in the ant-colony paper, reconstructed from a description of Yang et al. (2018)."""

from dataclasses import KW_ONLY
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from evosent.checks import ShareBelowOne
from evosent.errors import InputError
from evosent.models.text_net import TextNet
from evosent.text.cleansing import as_texts
from evosent.text.english import tagged_words
from evosent.text.tokens import UNKNOWN, Tokens, Vocabulary, owners, tokenise

# A token's features, in order. In each, 0 is the Keras model's padding and 1 is "unknown" or "none".
FEATURES = ("word", "tag", "position", "polarity")
NONE, FIRST_KNOWN = 1, 2
TARGET, FARTHEST = 2, 12  # a position is TARGET plus the distance to the nearest noun
POLARITY_STEPS = (-0.4, 0.0, 0.4)


class EFANClassifier(TextNet):
    """A feature-enhanced attention network for English texts. Every size and rate is ours.

    An LSTM reads each word with its part of speech, distance from a target and polarity in textblob's lexicon. The
    context, the target words and the sentiment words are then each summed by attention that the other two steer.
    Reviews mark no target, so their nouns stand in. It keeps the epoch that is most accurate on validation rows.
    """

    epochs: PositiveInt = 15
    _: KW_ONLY
    embedding_size: PositiveInt = 32
    lstm_units: PositiveInt = 32
    dropout: ShareBelowOne = 0.5
    learning_rate: PositiveFloat = 0.005
    batch_size: PositiveInt = 32
    keep: Literal["last", "accuracy", "loss"] = "accuracy"
    patience: PositiveInt | None = 3

    def encode(self, X: Any, learn: bool = False) -> Tokens:
        """Each token has a column for each of FEATURES."""
        words, tags, tokens = _tag(as_texts(X))
        if learn:
            if not words:
                raise InputError("The training texts are all empty.")
            # The words of a single text all count as unknown, which teaches the net what to make of a new word.
            repeated = np.flatnonzero(tokens.counts(len(words)).getnnz(axis=0) > 1)
            self.vocabulary_ = Vocabulary(words[number] for number in repeated)
            self.tags_ = Vocabulary(sorted(set(tags)))
        is_noun = np.array([tag.startswith("NN") for tag in tags], dtype=bool)[tokens.ids]
        columns = [
            self.vocabulary_.renumber(words, tokens).ids - UNKNOWN + NONE,
            self.tags_.renumber(tags, tokens).ids - UNKNOWN + NONE,
            TARGET + distances_to_nearest(is_noun, tokens.lengths),
            _polarities(words)[tokens.ids],
        ]
        return Tokens(np.stack(columns, axis=1, dtype=np.int32), tokens.lengths).never_empty(NONE)

    def _build(self) -> Any:
        from evosent.nets.efan import build_efan

        n_known = len(self.vocabulary_), len(self.tags_), FARTHEST + 1, len(POLARITY_STEPS) + 1
        n_values = {name: FIRST_KNOWN + n for name, n in zip(FEATURES, n_known, strict=True)}
        sizes = len(self.classes_), int(self.embedding_size), int(self.lstm_units)
        return build_efan(n_values, views, *sizes, self.dropout)


def views(features: Any) -> dict[str, Any]:
    """Which tokens belong to the context, are targets, and carry sentiment."""
    word, _, position, polarity = (features[..., column] for column in range(len(FEATURES)))
    return {"context": word > 0, "target": (position > NONE) & (position <= TARGET), "sentiment": polarity > NONE}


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
