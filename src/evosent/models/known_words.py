"""Whether a model knows anything in a text, and which words decide it. Both hold for any model."""

import re
from typing import Any

import numpy as np
import regex
from scipy import sparse
from scipy.special import logsumexp

from evosent.models.base import class_probabilities, class_weights, head_and_last
from evosent.text.characters import plain_characters
from evosent.text.cleansing import as_texts
from evosent.text.tokens import numbered

_NO_OPINION = r"""\d.,;:!?'"،؛؟-"""
_WORDS = re.compile(rf"[^\s{_NO_OPINION}](?:[^{_NO_OPINION}]*[^\s{_NO_OPINION}])?")
_BLOT = "\N{CYRILLIC LETTER MULTIOCULAR O}"  # a letter that no model has met
_ROUNDING_ERROR = 1e-5
_WORD_OR_EMOJI = regex.compile(r"[\p{L}\p{M}\p{N}_'’]+|\p{So}|[:;=]-?[()DP]")
MOST_WORDS = 200  # of one text that are tried, since each costs a prediction


def read_texts(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each text's class probabilities, and whether the model knows anything in it.

    It knows nothing if it reads the text just as it does once all but the digits and punctuation are blotted out.
    """
    texts = as_texts(X).tolist()
    # The first word nearly always shows that it knows something, and costs far less than the whole text.
    openings, opening_of = numbered(text.split(maxsplit=1)[:1] or [""] for text in texts)
    probabilities, reading = _read(model, [*texts, *openings, *map(_blotted, openings)])
    written, blotted = np.split(np.arange(len(texts), len(probabilities)), 2)
    known = _differ(reading[written], reading[blotted])[opening_of.ids]
    if len(doubtful := np.flatnonzero(~known)):
        known[doubtful] = _differ(reading[doubtful], _read(model, [_blotted(texts[row]) for row in doubtful])[1])
    return probabilities[: len(texts)], known


def _blotted(text: str) -> str:
    return _WORDS.sub(_BLOT, plain_characters(text))


def _read(model: Any, texts: list[str]) -> tuple[np.ndarray, Any]:
    """Each text's probabilities, and a row of numbers that shows how the model read it."""
    distinct, places = numbered([texts])
    head, last = head_and_last(model)
    inputs = head.transform(np.array(distinct, dtype=object))
    probabilities = class_probabilities(last, inputs)
    # Features say more where there are any, since a tree or a saturated net gives many texts the same probabilities.
    if sparse.issparse(inputs) or np.asarray(inputs).dtype.kind == "f":
        reading = sparse.csr_array(inputs)
    else:
        reading = np.log(probabilities.clip(np.finfo(float).tiny))
    return probabilities[places.ids], reading[places.ids]


def _differ(reading: Any, other: Any) -> np.ndarray:
    return abs(reading - other).sum(axis=1) > _ROUNDING_ERROR


def deciding_words(model: Any, X: Any, count: int = 3) -> list[list[str]]:
    """For each text, the words that do most for the odds of its predicted class, the strongest first.

    A word counts for what its removal costs, and for what it gives alone, since two words may say the same.
    """
    texts, found = as_texts(X), []
    words = [list(dict.fromkeys(_WORD_OR_EMOJI.findall(text)))[:MOST_WORDS] for text in texts]
    for start in range(0, len(texts), 64):
        batch = list(zip(texts[start : start + 64], words[start : start + 64], strict=True))
        variants = [each for text, own in batch for word in ("", *own) for each in (without(text, [word]), word)]
        logs = _log_probabilities(model, np.array(variants, dtype=object))
        ends = np.cumsum([2 + 2 * len(own) for _, own in batch])
        for (_, own), rows in zip(batch, np.split(logs, ends[:-1]), strict=True):
            code = (rows[0] + np.log(class_weights(model))).argmax()
            removed, alone = (rows[:, code] - logsumexp(np.delete(rows, code, axis=1), axis=1)).reshape(-1, 2).T
            worth = (removed[0] - removed[1:]) + (alone[1:] - alone[0])
            least = min(0, worth.sum() / max(1, len(own))) + _ROUNDING_ERROR  # a model may be surest of an empty text
            found.append([own[n] for n in np.argsort(-worth, kind="stable")[:count] if worth[n] > least])
    return found


def _log_probabilities(model: Any, texts: np.ndarray) -> np.ndarray:
    """A model's own logarithms, where it has them, still differ when its probabilities all round to 0 and 1."""
    with np.errstate(divide="ignore"):
        has_own = hasattr(model, "predict_log_proba")
        logs = model.predict_log_proba(texts) if has_own else np.log(class_probabilities(model, texts))
    return np.nan_to_num(logs, neginf=-1000)


def without(text: str, words: list[str]) -> str:
    return _WORD_OR_EMOJI.sub(lambda found: "" if found[0] in words else found[0], text)
