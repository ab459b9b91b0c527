"""Which word n-grams and character n-grams a text holds, in any language."""

import numpy as np
import regex
from scipy import sparse

from evosent.errors import InputError
from evosent.models.texts.ngrams import Ngrams
from evosent.models.texts.tokens import Tokens, Vocabulary, tokenise
from evosent.text.cleansing import WORD, any_language_cleanser

_CLEANSER = any_language_cleanser()
_EMOTICON_WORD_OR_MARK = regex.compile(rf"[:;]-?(?:[()]|[dp]\b)|<3|\^_*\^|{WORD}(?:'{WORD})?|\S")


def words_and_marks(text: str) -> list[str]:
    """The words of `text`, with its emoticons, emoji and punctuation in their places among them."""
    return _EMOTICON_WORD_OR_MARK.findall(_CLEANSER.spell(text))


class WordCharNgrams:
    """Counts of word n-grams, and of character n-grams inside words, as two matrices."""

    def __init__(self, word_ngram: int, char_ngram: int) -> None:
        self.word_ngrams, self.char_ngrams = Ngrams(1, word_ngram), Ngrams(min(2, char_ngram), char_ngram)

    def count(self, texts: np.ndarray, learn: bool = False) -> list[sparse.csr_matrix]:
        words, tokens = tokenise(texts, words_and_marks)
        if learn:
            if not words:
                raise InputError("The training texts are all empty.")
            self.vocabulary = Vocabulary(words)
        # Each distinct word is cut into n-grams once, and a product adds them up for the texts.
        spellings = "".join(f" {word} " for word in words).encode("utf-32-le", "surrogatepass")
        letters = Tokens(np.frombuffer(spellings, "<i4"), np.array([len(word) + 2 for word in words], dtype=int))
        return [
            self.word_ngrams.count(self.vocabulary.renumber(words, tokens), learn),
            tokens.counts(len(words)) @ self.char_ngrams.count(letters, learn),
        ]
