"""English words with their parts of speech."""

from functools import lru_cache

import regex

from evosent.text.cleansing import any_language_cleanser

# A stem before "n't", a contraction's ending, a number, a word with its hyphens, or one other mark.
TOKEN = regex.compile(r"\w+(?=n't\b)|n't\b|'(?:s|m|d|ll|re|ve)\b|\d+(?:[.,]\d+)+|\w+(?:-\w+)*|\S")
_CLEANSER = any_language_cleanser()


def tagged_words(text: str) -> list[tuple[str, str]]:
    """The lower-case words and punctuation of `text`, each with its tag from textblob's PatternTagger.

    The tags are the Penn Treebank's, except that every punctuation mark has ".".
    """
    return [pair for piece in text.split() for pair in _tagged_piece(piece)]


@lru_cache(maxsize=2**18)
def _tagged_piece(piece: str) -> tuple[tuple[str, str], ...]:
    # PatternTagger looks at no neighbours, so what stands between two spaces needs tagging only once.
    return tuple(map(_tagged, TOKEN.findall(_CLEANSER.spell(piece))))


def _tagged(word: str) -> tuple[str, str]:
    from textblob.en import parser  # on first use, since it brings NLTK

    spelling = "I" if word == "i" else word
    if spelling not in parser.lexicon and word.title() in parser.lexicon:
        spelling = word.title()
    tag = parser.find_tags([spelling])[0][1]
    return word, tag.partition("|")[0] if any(map(str.isalnum, word)) else "."
