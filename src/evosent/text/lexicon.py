"""The project's word lists, spelled as the text will be, and the look-up that sees through affixes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Literal

import stopwordsiso

from evosent.text.cleansing import Cleanser, ga_dnn_cleanser


@cache
def word_list(name: str) -> tuple[str, ...]:
    text = (files("evosent.text") / "wordlists" / f"{name}.txt").read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if not line.startswith("# ")]
    entries = lines if name.endswith("emoticons") else re.split("[,،]", ",".join(lines))
    return tuple(entry.strip() for entry in entries if entry.strip())


def stop_words(cleanser: Cleanser, keep_negators: bool) -> frozenset[str]:
    kept = word_list("negators") + word_list("shifters") if keep_negators else ()
    return frozenset(map(cleanser.spell, stopwordsiso.stopwords("ar"))) - frozenset(map(cleanser.spell, kept))


Role = Literal["positive", "negative", "neutral", "negator", "shifter", "modifier", "stop word"]

_PREFIXES = [c + p for c in ("", "و", "ف") for p in ("", "ال", "ب", "ل", "بال", "لل")]
_SUFFIXES = ["", "ه", "ا", "ي", "ك", "ها", "هم", "كم", "نا", "ين", "ون", "ات", "وا", "يه"]
_SHORTEST_STEM = 3
_ARTICLE = re.compile("^ال(?=...)")


class Lexicon:
    """Gives the role of a word or phrase. `extra` maps more terms to 1 or -1, and overrules the built-in ones."""

    def __init__(self, extra: Mapping[str, int] | None = None) -> None:
        cleanser = ga_dnn_cleanser()
        self.corrections = dict(cleanser.spell(entry).split(">") for entry in word_list("misspellings"))
        self.cleanser = cleanser
        self.words: dict[str, Role] = dict.fromkeys(stop_words(cleanser, keep_negators=True), "stop word")
        self.phrases: dict[tuple[str, ...], Role] = {}
        listed: list[tuple[Role, Iterable[str]]] = [
            ("neutral", word_list("neutral")),
            ("positive", word_list("positive")),
            ("negative", word_list("negative")),
            ("positive", [term for term, polarity in (extra or {}).items() if polarity > 0]),
            ("negative", [term for term, polarity in (extra or {}).items() if polarity < 0]),
            ("modifier", word_list("modifiers")),
            ("shifter", word_list("shifters")),
            ("negator", word_list("negators")),
        ]
        for role, terms in listed:
            for words in map(self.tokens, terms):
                if len(words) == 1:
                    self.words[words[0]] = role
                elif words:
                    self.phrases[tuple(_ARTICLE.sub("", word) for word in words)] = role
        self.longest_phrase: dict[str, int] = {}
        for first, *rest in self.phrases:
            self.longest_phrase[first] = max(self.longest_phrase.get(first, 0), 1 + len(rest))
        self.role = cache(self._role)
        self._phrase_starts = cache(self._starts)

    def tokens(self, text: str) -> list[str]:
        return [self.corrections.get(word, word) for word in self.cleanser(text)]

    def phrase_at(self, words: Sequence[str], start: int) -> tuple[Role, int] | None:
        """The role and length of the longest phrase that begins at `words[start]`."""
        for first in self._phrase_starts(words[start]):
            rest = [_ARTICLE.sub("", word) for word in words[start + 1 : start + self.longest_phrase[first]]]
            for length in range(len(rest), 0, -1):
                if role := self.phrases.get((first, *rest[:length])):
                    return role, 1 + length
        return None

    def _starts(self, word: str) -> list[str]:
        bare = (word.removeprefix(prefix) for prefix in _PREFIXES if word.startswith(prefix))
        return [first for first in bare if first in self.longest_phrase]

    def _role(self, word: str) -> Role:
        if word in self.words:
            return self.words[word]
        for stem in sorted(_stems(word), key=len, reverse=True):
            # Negators and shifters are short, and stripping would find them inside other words.
            if (role := self.words.get(stem)) and role not in ("negator", "shifter"):
                return role
        return "neutral"


def _stems(word: str) -> Iterator[str]:
    suffixes = [suffix for suffix in _SUFFIXES if word.endswith(suffix)]
    for prefix in filter(word.startswith, _PREFIXES):
        for suffix in suffixes:
            if len(stem := word[len(prefix) : len(word) - len(suffix)]) >= _SHORTEST_STEM:
                yield stem
                if suffix and stem.endswith("ت"):  # a final ة is written ت before a suffix
                    yield stem[:-1] + "ه"
