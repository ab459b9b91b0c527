"""Informal spellings, mended by looking words up: stretched letters, and negators joined to their verbs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.metadata import distribution
from itertools import islice, product

import stopwordsiso

from evosent.text.characters import LETTER_VARIANTS, plain_characters, replace_letters
from evosent.text.wordlists import polar_terms, word_list

PREFIXES = [c + p for c in ("", "و", "ف") for p in ("", "ال", "ب", "ل", "بال", "لل")]
_SUFFIXES = ["", "ه", "ا", "ي", "ك", "ها", "هم", "كم", "نا", "ين", "ون", "ات", "وا", "يه"]
_SHORTEST_STEM = 3
_LETTER = r"[^\W\d_]"
_RUN = re.compile(rf"(.)\1\1(?<={_LETTER})\1*")  # four times as fast as asking first whether it is a letter
_STRETCHED = re.compile(rf"(?<!{_LETTER}){_LETTER}*?({_LETTER})\1\1{_LETTER}*")
_MOST_SPELLINGS = 64
_DOUBLE_LETTER_ODDS = 100  # so "toooo" is "too", though "to" is commoner, while "butttt" is still "but"
_JOINED = re.compile("(?<![ء-ي])([وف]?(?:ما|مش|مو|غير|ل[امن](?=[اأيتن])))([ء-ي]{3,})")
_WRAPPED = re.compile("(?<![ء-ي])([وف]?)(?:ما|م)?([ء-ي]{3,})ش(?![ء-ي])")
_FINAL_SHIN = re.compile("ش(?![ء-ي])")


def stems(word: str, prefixes: Iterable[str] = PREFIXES) -> Iterator[str]:
    """What is left of an Arabic word without each of its possible clitics and suffixes."""
    suffixes = [suffix for suffix in _SUFFIXES if word.endswith(suffix)]
    for prefix in filter(word.startswith, prefixes):
        for suffix in suffixes:
            if len(stem := word[len(prefix) : len(word) - len(suffix)]) >= _SHORTEST_STEM:
                yield stem
                if suffix and stem.endswith("ت"):  # a final ة is written ت before a suffix
                    yield stem[:-1] + "ه"


def unstretch(text: str) -> str:
    """A run of three or more of a letter becomes one letter, or two if that spells a known English or Arabic word."""
    return _STRETCHED.sub(lambda word: _unstretched(word[0]), text) if _RUN.search(text) else text


def detach_negators(text: str) -> str:
    """ماعجبني and معجبنيش become ما عجبني. A word is split only if it is unknown, and what is left of it is known."""
    if _FINAL_SHIN.search(text):
        text = _WRAPPED.sub(lambda word: f"{word[1]}ما {word[2]}" if _negates(word[0], word[2]) else word[0], text)
    return _JOINED.sub(lambda word: f"{word[1]} {word[2]}" if _negates(word[0], word[2]) else word[0], text)


@lru_cache(maxsize=2**16)
def _unstretched(word: str) -> str:
    parts = _RUN.split(word)  # every second part is the letter of a run
    choices = [(part, part * 2) if place % 2 else (part,) for place, part in enumerate(parts)]
    spellings = sorted(map("".join, islice(product(*choices), _MOST_SPELLINGS)), key=len)
    counts = _english_counts() if word.isascii() else _known_words()
    odds = {each: counts[_key(each)] * _DOUBLE_LETTER_ODDS ** (len(each) - len(spellings[0])) for each in spellings}
    if any(odds.values()):
        return max(odds, key=odds.__getitem__)
    return next(filter(_is_known, spellings), spellings[0])


@lru_cache(maxsize=2**16)
def _negates(word: str, rest: str) -> bool:
    negatable = not _negatable_words().keys().isdisjoint(stems(_key(rest), prefixes=("", "ب")))
    return negatable and not _is_known(word)


def _is_known(word: str) -> bool:
    return not _known_words().keys().isdisjoint(stems(_key(word)))


def _key(text: str) -> str:
    return replace_letters(text.lower(), LETTER_VARIANTS)


def _words_of(*terms: str) -> Counter[str]:
    return Counter(set(re.findall(r"\w+", _key(plain_characters(" ".join(terms))))))


@cache
def _negatable_words() -> Counter[str]:
    terms = polar_terms("positive") + polar_terms("negative") + word_list("verbs")
    return _words_of(*(term for term in terms if " " not in term))


@cache
def _known_words() -> Counter[str]:
    names = ("verbs", "neutral", "modifiers", "shifters", "negators", "doubled")
    others = [term for name in names for term in word_list(name)]
    return _words_of(*polar_terms("positive"), *polar_terms("negative"), *others, *stopwordsiso.stopwords("ar"))


@cache
def _english_counts() -> Counter[str]:
    # Read as a file, since importing textblob brings NLTK and takes a second.
    lines = distribution("textblob").locate_file("textblob/en/en-spelling.txt").read_text().splitlines()
    counts = {word: int(count) for word, count in (line.split() for line in lines if not line.startswith(";"))}
    return Counter(counts) + _words_of(*word_list("doubled"))
