"""Whether a model knows anything in a text, found from how it reads the text, so that it holds for any model."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from evosent.models.base import class_probabilities, head_and_last
from evosent.text.characters import plain_characters
from evosent.text.cleansing import as_texts

_NO_OPINION = r"""\d.,;:!?'"،؛؟-"""
_WORDS = re.compile(rf"[^\s{_NO_OPINION}](?:[^{_NO_OPINION}]*[^\s{_NO_OPINION}])?")
_BLOT = "\N{CYRILLIC LETTER MULTIOCULAR O}"  # a letter that no model has met
_ROUNDING_ERROR = 1e-5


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
