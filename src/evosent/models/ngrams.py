"""Raw texts in any language as n-grams: of words, weighted by TF-IDF, or of both words and characters."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import regex
from pydantic import PositiveInt
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from evosent.errors import InputError
from evosent.fast.ngrams import Ngrams
from evosent.fast.pieces import KnownPieces
from evosent.settings import Estimator
from evosent.text.cleansing import WORD, any_language_cleanser, as_texts
from evosent.text.derived import derived
from evosent.text.tokens import Tokens, Vocabulary, numbered, require_words, split_at_spaces, tokenise

_CLEANSER = any_language_cleanser()
_EMOTICON_WORD_OR_MARK = regex.compile(rf"[:;]-?(?:[()]|[dp]\b)|<3|\^_*\^|{WORD}(?:'{WORD})?|\S")
_WORDS_BELOW = -2  # less a word's number, this is negative even for UNKNOWN
_THOSE_OR_LINE_BREAK = regex.compile(rf"\n|{_EMOTICON_WORD_OR_MARK.pattern}")


def inverse_frequencies(counts: sparse.csr_matrix) -> np.ndarray:
    return 1 + np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0)))


class WordTfidf(TransformerMixin, Estimator):
    """Sublinear, unit-length TF-IDF of word n-grams: the values of `TfidfVectorizer`, in less time and memory.

    It counts n-grams of 1 to `ngram` words, or of exactly `ngram` when `up_to` is false, that are in `min_df` texts.
    """

    cleanser: Callable[[str], list[str]] | None = None
    ngram: PositiveInt = 2
    _: KW_ONLY
    up_to: bool = True
    min_df: PositiveInt = 1

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sparse.csr_matrix:
        self.check_settings()
        words, tokens = tokenise(as_texts(X), self.words)
        require_words(words)
        self.vocabulary_ = Vocabulary(words)
        self.ngrams_ = Ngrams(1 if self.up_to else self.ngram, self.ngram, self.min_df)
        counts = self.ngrams_.count(tokens, learn=True)
        if not counts.shape[1]:
            raise InputError(f"No n-gram is in {self.min_df} or more training texts. Lower ngram or min_df.")
        self.idf_ = inverse_frequencies(counts)
        return self._weigh(counts)

    def transform(self, X: Any) -> sparse.csr_matrix:
        check_is_fitted(self)
        return self._weigh(self.ngrams_.count(self.vocabulary_.renumber(*tokenise(as_texts(X), self.words))))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.ngrams_.spell(self.vocabulary_.words), dtype=object)

    def words(self, text: str) -> list[str]:
        return (self.cleanser or _CLEANSER)(text)

    def _weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        weights = self.idf_[counts.indices]
        weights *= 1 + np.log(counts.data)
        counts.data = weights
        return normalize(counts, copy=False) if counts.nnz else counts


def words_and_marks(text: str) -> list[str]:
    """The words of `text`, with its emoticons, emoji and punctuation in their places among them."""
    return _EMOTICON_WORD_OR_MARK.findall(_CLEANSER.spell(text))


def _words_of_each(pieces: list[str]) -> tuple[list[str], Tokens]:
    """`numbered(map(words_and_marks, pieces))`, several times faster for being read as the lines of one text."""
    words, tokens = numbered([_THOSE_OR_LINE_BREAK.findall(_CLEANSER.spell("\n".join(["", *pieces])))])
    lengths = np.diff(np.flatnonzero(tokens.ids == 0), append=len(tokens.ids))  # word 0 is the line break
    return words[1:], Tokens(tokens.ids, lengths).without(0)


class WordCharNgrams:
    """Counts of word n-grams, and of character n-grams inside words, as two matrices."""

    def __init__(self, word_ngram: int, char_ngram: int) -> None:
        self.word_ngrams, self.char_ngrams = Ngrams(1, word_ngram), Ngrams(min(2, char_ngram), char_ngram)

    def count(self, texts: np.ndarray, learn: bool = False) -> list[sparse.csr_matrix]:
        # Each distinct piece between spaces is cleansed and cut once, and a product adds them up for the texts.
        pieces, tokens = split_at_spaces(texts)
        if learn:
            del self._known
        parts = self._read(pieces, learn) if learn else self._known.look_up(pieces, self._read)
        words, characters = parts.where(parts.ids < 0), parts.where(parts.ids >= 0)
        return [
            self.word_ngrams.count(tokens.expand(Tokens(_WORDS_BELOW - words.ids, words.lengths)), learn),
            tokens.counts(len(pieces)) @ characters.matrix(len(self.char_ngrams)),
        ]

    def _read(self, pieces: list[str], learn: bool = False) -> Tokens:
        """Each piece's character n-grams as their columns, and its words as negative numbers."""
        words, tokens = _words_of_each(pieces)
        if learn:
            if not words:
                raise InputError("The training texts are all empty.")
            self.vocabulary = Vocabulary(words)
        spellings = "".join([f" {word} " for word in words]).encode("utf-32-le", "surrogatepass")
        letters = Tokens(np.frombuffer(spellings, "<i4"), np.fromiter(map(len, words), int, len(words)) + 2)
        characters = self.char_ngrams.find(letters, learn)
        numbers = _WORDS_BELOW - self.vocabulary.numbers(words)
        parts = Tokens(np.insert(characters.ids, characters.bounds()[:-1], numbers), characters.lengths + 1)
        return tokens.expand(parts)

    @derived
    def _known(self) -> KnownPieces:
        return KnownPieces()
