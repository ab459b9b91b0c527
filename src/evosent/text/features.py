"""The twenty features of the GA-DNN paper's Table 1."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from evosent.settings import Estimator
from evosent.text.characters import plain_characters
from evosent.text.cleansing import as_texts
from evosent.text.lexicon import Lexicon
from evosent.text.wordlists import word_list

# Name: (group, what is counted, the feature whose raw count divides it)
FEATURES = {
    "F1": ("sentiment", "subjective words", "F19"),
    "F2": ("sentiment", "positive words", "F1"),
    "F3": ("sentiment", "negative words", "F1"),
    "F4": ("sentiment", "neutral words", "F19"),
    "F5": ("sentiment", "any positive phrase", None),
    "F6": ("sentiment", "any negative phrase", None),
    "F7": ("sentiment", "polarity of the last sentence", None),
    "F8": ("sentiment", "any positive emoticon", None),
    "F9": ("sentiment", "any negative emoticon", None),
    "F10": ("linguistic", "negators", "F19"),
    "F11": ("linguistic", "negated positive words", "F2"),
    "F12": ("linguistic", "negated negative words", "F3"),
    "F13": ("linguistic", "shifters", "F19"),
    "F14": ("linguistic", "modifiers of positive words", "F2"),
    "F15": ("linguistic", "modifiers of negative words", "F3"),
    "F16": ("linguistic", "stop words", "F19"),
    "F17": ("linguistic", "question marks", "F20"),
    "F18": ("linguistic", "exclamation marks", "F20"),
    "F19": ("structural", "words", None),
    "F20": ("structural", "sentences", None),
}
Group = Literal["sentiment", "linguistic", "structural"]
GROUPS = get_args(Group)
_COUNTED_AS = {
    "positive": "F2",
    "negative": "F3",
    "neutral": "F4",
    "negator": "F10",
    "shifter": "F13",
    "stop word": "F16",
}
_POLARITY = {"positive": 1, "negative": -1}
_ADDRESS = re.compile(r"(?:https?://|www\.)\S+")
_SENTENCE_END = re.compile(r"[!?؟۔\r\n]|\.(?!\d)")
_CLAUSE_END = re.compile(r"[,،;؛:](?!\d)|[()•—–]|\s-\s")


class ArabicFeatures(TransformerMixin, Estimator):
    """Raw reviews to the paper's features. It learns nothing from the rows.

    `lexicon` maps more terms to 1 or -1. A negator covers the next `negation_window` words, up to a shifter, an "and"
    or the end of its clause. `groups` keeps some of the three groups of features. `informal` adds the lists of dialect
    and social-media words.
    """

    lexicon: Mapping[str, float] | None = None
    negation_window: NonNegativeInt = 3
    groups: Sequence[Group] = GROUPS
    informal: bool = True

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> np.ndarray:
        lexicon, names = self._lexicon(), self.get_feature_names_out()
        rows = [_values(*_read(text, lexicon, self.negation_window), names) for text in as_texts(X)]
        return np.array(rows, dtype=float).reshape(-1, len(names))

    def explain(self, text: str) -> pd.DataFrame:
        """Each feature's value for one review, beside the words that fired it."""
        fired, last_polarity = _read(as_texts([text])[0], self._lexicon(), self.negation_window)
        names = self.get_feature_names_out()
        table = pd.DataFrame([FEATURES[name][1:] for name in names], names, ["counts", "divided by"]).fillna("")
        shown = [" · ".join(fired[name]) if name not in ("F19", "F20") else "" for name in names]
        return table.assign(value=_values(fired, last_polarity, names), **{"fired by": shown}).rename_axis("feature")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        self.check_settings()
        return np.array([name for name, (group, _, _) in FEATURES.items() if group in self.groups], dtype=object)

    def _lexicon(self) -> Lexicon:
        return _built_lexicon(tuple((self.lexicon or {}).items()), self.informal)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string, tags.input_tags.two_d_array = False, True, False
        return tags


@lru_cache(maxsize=2)
def _built_lexicon(extra: tuple[tuple[str, Any], ...], informal: bool) -> Lexicon:
    return Lexicon(dict(extra), informal)


@cache
def _emoticons() -> tuple[re.Pattern, dict[str, str]]:
    feature = dict.fromkeys(word_list("positive_emoticons"), "F8")
    feature |= dict.fromkeys(word_list("negative_emoticons"), "F9")
    typed = "|".join(re.escape(face) for face in sorted(feature, key=len, reverse=True) if len(face) > 1)
    emoji = "".join(face for face in feature if len(face) == 1)
    # Beside a Latin letter or a digit, as in "(5:)" or ":Data", the same signs are not a face.
    faces = f"[{emoji}]|(?<![A-Za-z0-9])(?:{typed})(?![A-Za-z0-9])"
    return re.compile(f"(?![ء-ي ])(?:{faces})"), feature  # passing over Arabic letters first is much faster


def _read(text: str, lexicon: Lexicon, window: int) -> tuple[dict[str, list[str]], int]:
    """What fired each feature, and the summed polarity of the last sentence."""
    text = plain_characters(_ADDRESS.sub(" ", text))
    fired: dict[str, list[str]] = defaultdict(list)
    pattern, feature_of = _emoticons()
    for face in pattern.findall(text):
        fired[feature_of[face]].append(face)
    fired["F17"], fired["F18"] = re.findall("[?؟]", text), re.findall("!", text)
    polarity = 0
    for sentence in _SENTENCE_END.split(text):
        clauses = [words for clause in _CLAUSE_END.split(sentence) if (words := lexicon.tokens(clause))]
        if clauses:
            fired["F20"].append(sentence)
            fired["F7"] = []
            polarity = sum(_read_clause(words, lexicon, window, fired) for words in clauses)
    return fired, polarity


def _read_clause(words: list[str], lexicon: Lexicon, window: int, fired: dict[str, list[str]]) -> int:
    fired["F19"] += words
    roles = [lexicon.role(word) for word in words]
    total, negated_until, at = 0, -1, 0
    while at < len(words):
        role, length = lexicon.phrase_at(words, at) or (roles[at], 1)
        # Negation ends at a shifter, at "and", and at a phrase that opens with a negator of its own.
        if at <= negated_until and (roles[at] in ("negator", "shifter") or lexicon.starts_with_and(words[at])):
            negated_until = -1
        term, negated = " ".join(words[at : at + length]), at <= negated_until
        if polarity := _POLARITY.get(role, 0) * (-1 if negated else 1):
            total += polarity
            fired["F7"].append(term)
        if length > 1 and polarity:
            fired["F5" if polarity > 0 else "F6"].append(term)
        elif role == "modifier":
            # An Arabic modifier usually follows its word, so the word before it has the first claim.
            beside = [near for near in roles[max(at - 1, 0) : at + length + 1] if near in _POLARITY]
            if beside:
                fired["F14" if beside[0] == "positive" else "F15"].append(term)
        else:
            fired[_COUNTED_AS[role]].append(term)
            if polarity:
                fired["F1"].append(term)
            if polarity and negated:
                fired["F11" if role == "positive" else "F12"].append(term)
            if role == "negator":
                negated_until = at + window
        at += length
    return total


def _values(fired: dict[str, list[str]], last_polarity: int, names: Iterable[str]) -> list[float]:
    def value(name: str) -> float:
        group, _, divisor = FEATURES[name]
        if name == "F7":
            return (last_polarity > 0) - (last_polarity < 0)
        if divisor:
            return len(fired[name]) / len(fired[divisor]) if fired[divisor] else 0.0
        return len(fired[name]) if group == "structural" else bool(fired[name])

    return [float(value(name)) for name in names]
