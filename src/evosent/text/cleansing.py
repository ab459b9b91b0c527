"""The cleansing steps, written once, and each paper's choice of them."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import regex
import stopwordsiso

from evosent.errors import InputError
from evosent.text.characters import BORROWED_LETTERS, LETTER_VARIANTS, plain_characters, replace_letters
from evosent.text.spelling import detach_negators, unstretch
from evosent.text.wordlists import word_list

# Unlike \w in `re`, this holds the combining marks with which Hindi, Thai and others write their vowels.
WORD = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
_ANY_WORD = regex.compile(f"{WORD}(?:'{WORD})?")
_ARABIC_WORD = re.compile("[ء-ي]+")


def as_texts(X: Any) -> np.ndarray:
    """`X` as a one-dimensional array of strings. A table of one column will do."""
    texts = np.asarray(X, dtype=object)
    if texts.ndim == 2 and texts.shape[1] == 1:
        texts = texts[:, 0]
    if texts.ndim != 1:
        raise InputError("X must be a list or a single column of texts, with one text for each row.")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"X must hold texts, but row {row} is {text!r:.40}.")
    return texts


@dataclass(frozen=True)
class Cleanser:
    """Turns a text into its words."""

    normalise_letters: bool = False
    arabic_only: bool = True
    shortest_word: int = 1
    stop_words: frozenset[str] = field(default=frozenset(), repr=False)

    def spell(self, text: str) -> str:
        """`text` in one spelling, with its punctuation still in place."""
        text = plain_characters(text).lower()
        if text.isascii():
            return unstretch(text)
        text = unstretch(replace_letters(text, LETTER_VARIANTS if self.normalise_letters else BORROWED_LETTERS))
        # Where a negator would next be dropped as a stop word, detaching it would turn "disliked" into "liked".
        return text if "لا" in self.stop_words else detach_negators(text)

    def __call__(self, text: str) -> list[str]:
        words = (_ARABIC_WORD if self.arabic_only else _ANY_WORD).findall(self.spell(text))
        if self.shortest_word == 1 and not self.stop_words:
            return words
        return [word for word in words if len(word) >= self.shortest_word and word not in self.stop_words]


def stop_words(cleanser: Cleanser, keep_negators: bool) -> frozenset[str]:
    kept = word_list("negators") + word_list("shifters") if keep_negators else ()
    return frozenset(map(cleanser.spell, stopwordsiso.stopwords("ar"))) - frozenset(map(cleanser.spell, kept))


def ga_dnn_cleanser() -> Cleanser:
    """Section 3.1 of the GA-DNN paper."""
    return Cleanser(normalise_letters=True)


def cnn_lstm_cleanser(keep_negators: bool = False) -> Cleanser:
    """Section 5.2 of the CNN-LSTM paper. A library's stop words hold the negators, unless they are kept."""
    return Cleanser(shortest_word=2, stop_words=stop_words(Cleanser(), keep_negators))


def any_language_cleanser() -> Cleanser:
    """Every word of every script, in lower case and with Arabic letters normalised."""
    return Cleanser(normalise_letters=True, arabic_only=False)
