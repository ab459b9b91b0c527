"""Whether a model knows anything in a text, and which words decide it. Both hold for any model."""

import re
from typing import Any

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from evosent.models.base import class_probabilities, class_weights, head_and_last
from evosent.text.characters import plain_characters
from evosent.text.cleansing import as_texts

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
    texts = as_texts(X)
    blots = [_WORDS.sub(_BLOT, plain_characters(text)) for text in texts]
    places, distinct = pd.factorize(np.array([*texts, *blots], dtype=object))
    written, blotted = np.split(places, 2)
    head, last = head_and_last(model)
    inputs = head.transform(distinct)
    probabilities = class_probabilities(last, inputs)
    # Features say more where there are any, since a tree or a saturated net gives many texts the same probabilities.
    if sparse.issparse(inputs) or np.asarray(inputs).dtype.kind == "f":
        reading = sparse.csr_array(inputs)
    else:
        reading = np.log(probabilities.clip(np.finfo(float).tiny))
    return probabilities[written], abs(reading[written] - reading[blotted]).sum(axis=1) > _ROUNDING_ERROR


def deciding_words(model: Any, X: Any, count: int = 3) -> list[list[str]]:
    """For each text, the words whose removal lowers the odds of its predicted class most, the strongest first."""
    texts, found = as_texts(X), []
    words = [list(dict.fromkeys(_WORD_OR_EMOJI.findall(text)))[:MOST_WORDS] for text in texts]
    for start in range(0, len(texts), 64):
        batch = list(zip(texts[start : start + 64], words[start : start + 64], strict=True))
        variants = [without(text, [word]) for text, own in batch for word in ("", *own)]
        probabilities = class_probabilities(model, np.array(variants, dtype=object)).clip(np.finfo(float).tiny)
        ends = np.cumsum([1 + len(own) for _, own in batch])
        for (_, own), rows in zip(batch, np.split(probabilities, ends[:-1]), strict=True):
            code = (rows[0] * class_weights(model)).argmax()
            log_odds = np.log(rows[:, code]) - np.log(np.delete(rows, code, axis=1).sum(axis=1))
            drops = log_odds[0] - log_odds[1:]
            found.append([own[n] for n in np.argsort(-drops, kind="stable")[:count] if drops[n] > _ROUNDING_ERROR])
    return found


def without(text: str, words: list[str]) -> str:
    return _WORD_OR_EMOJI.sub(lambda found: "" if found[0] in words else found[0], text)
