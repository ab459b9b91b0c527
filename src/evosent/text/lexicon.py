"""The project's word lists, spelled as the text will be, and the look-up that sees through affixes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Literal

from evosent.text.cleansing import ga_dnn_cleanser, stop_words
from evosent.text.spelling import PREFIXES, stems
from evosent.text.wordlists import polar_terms, word_list

Role = Literal["positive", "negative", "neutral", "negator", "shifter", "modifier", "stop word"]
_ARTICLE = re.compile("^ال(?=...)")


class Lexicon:
    """Gives the role of a word or phrase. `extra` maps more terms to 1 or -1, and overrules the built-in ones."""

    def __init__(self, extra: Mapping[str, int] | None = None, informal: bool = True) -> None:
        cleanser = ga_dnn_cleanser()
        self.corrections = dict(cleanser.spell(entry).split(">") for entry in word_list("misspellings"))
        self.cleanser = lru_cache(maxsize=2**18)(cleanser)
        self.words: dict[str, Role] = dict.fromkeys(stop_words(cleanser, keep_negators=True), "stop word")
        self.phrases: dict[tuple[str, ...], Role] = {}
        listed: list[tuple[Role, Iterable[str]]] = [
            ("positive", word_list("positive_informal") if informal else ()),
            ("negative", word_list("negative_informal") if informal else ()),
            ("neutral", word_list("neutral")),
            ("stop word", word_list("not_negations")),
            ("positive", polar_terms("positive") + _exclamations("positive")),
            ("negative", polar_terms("negative") + _exclamations("negative")),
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
        return [self.corrections.get(word, word) for piece in text.split() for word in self.cleanser(piece)]

    def phrase_at(self, words: Sequence[str], start: int) -> tuple[Role, int] | None:
        """The role and length of the longest phrase that begins at `words[start]`."""
        for first in self._phrase_starts(words[start]):
            rest = [_ARTICLE.sub("", word) for word in words[start + 1 : start + self.longest_phrase[first]]]
            for length in range(len(rest), 0, -1):
                if role := self.phrases.get((first, *rest[:length])):
                    return role, 1 + length
        return None

    def _starts(self, word: str) -> list[str]:
        bare = (word.removeprefix(prefix) for prefix in PREFIXES if word.startswith(prefix))
        return [first for first in bare if first in self.longest_phrase]

    def starts_with_and(self, word: str) -> bool:
        """Whether a word is the conjunction و, or a listed word with that conjunction attached."""
        return word == "و" or (word[0] == "و" and word not in self.words and self._listed_role(word[1:]) is not None)

    def _role(self, word: str) -> Role:
        return self._listed_role(word) or "neutral"

    def _listed_role(self, word: str) -> Role | None:
        if word in self.words:
            return self.words[word]
        for stem in sorted(stems(word), key=len, reverse=True):
            # Negators and shifters are short, and stripping would find them inside other words.
            if (role := self.words.get(stem)) and role not in ("negator", "shifter"):
                return role
        return None


def _exclamations(polarity: str) -> tuple[str, ...]:
    """Before an elative, ما exclaims and does not negate: ما أحلى is "how lovely", and ما أحلاها "how lovely it is"."""
    elatives, pronouns = word_list(f"{polarity}_elatives"), ("ه", "ها", "هم", "ك", "كم")
    with_pronouns = [elative.replace("ى", "ا") + pronoun for elative in elatives for pronoun in pronouns]
    return tuple(f"ما {word}" for word in (*elatives, *with_pronouns))
