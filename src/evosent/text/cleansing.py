"""The cleansing steps, written once, and each paper's choice of them."""

import re
import unicodedata
from dataclasses import dataclass, field

# Diacritics, elongation and invisible marks sit inside a word, so they go without splitting it.
_MARKS = re.compile(
    "[\u0610-\u061a\u061c\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
)
_BORROWED_LETTERS = dict(zip("ٱکیھہۃگڪچڤپ", "اكيههةككجفب", strict=True))  # from Persian and Urdu keyboards
_LETTER_VARIANTS = dict(zip("أإآىئةؤ", "اااييهو", strict=True))
_RUNS = re.compile(r"([^\W\d])\1{2,}")
_ARABIC_WORD = re.compile("[ء-ي]+")
_ANY_WORD = re.compile(r"\w+(?:'\w+)?")


@dataclass(frozen=True)
class Cleanser:
    """Turns a text into its words. Runs of three or more of a letter become one, since two can be correct."""

    normalise_letters: bool = False
    arabic_only: bool = True
    shortest_word: int = 1
    stop_words: frozenset[str] = field(default=frozenset(), repr=False)

    def spell(self, text: str) -> str:
        """`text` in one spelling, with its punctuation still in place."""
        text = _MARKS.sub("", unicodedata.normalize("NFKC", text))
        # A few `replace` calls are many times faster than `translate` outside ASCII.
        for old, new in (_BORROWED_LETTERS | (_LETTER_VARIANTS if self.normalise_letters else {})).items():
            text = text.replace(old, new)
        return _RUNS.sub(r"\1", text if self.arabic_only else text.lower())

    def __call__(self, text: str) -> list[str]:
        words = (_ARABIC_WORD if self.arabic_only else _ANY_WORD).findall(self.spell(text))
        return [word for word in words if len(word) >= self.shortest_word and word not in self.stop_words]


def ga_dnn_cleanser() -> Cleanser:
    """Section 3.1 of the GA-DNN paper."""
    return Cleanser(normalise_letters=True)


def cnn_lstm_cleanser(keep_negators: bool = False) -> Cleanser:
    """Section 5.2 of the CNN-LSTM paper. A library's stop words hold the negators, unless they are kept."""
    from evosent.text.lexicon import stop_words

    return Cleanser(shortest_word=2, stop_words=stop_words(Cleanser(), keep_negators))


def any_language_cleanser() -> Cleanser:
    """Every word of every script, in lower case and with Arabic letters normalised."""
    return Cleanser(normalise_letters=True, arabic_only=False)
