"""The project's word lists, spelled as the text will be."""

import re
from functools import cache
from importlib.resources import files

import stopwordsiso

from evosent.text.cleansing import Cleanser


@cache
def word_list(name: str) -> tuple[str, ...]:
    text = (files("evosent.text") / "wordlists" / f"{name}.txt").read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if not line.startswith("# ")]
    entries = lines if name.endswith("emoticons") else re.split("[,،]", ",".join(lines))
    return tuple(entry.strip() for entry in entries if entry.strip())


def stop_words(cleanser: Cleanser, keep_negators: bool) -> frozenset[str]:
    kept = word_list("negators") + word_list("shifters") if keep_negators else ()
    return frozenset(map(cleanser.spell, stopwordsiso.stopwords("ar"))) - frozenset(map(cleanser.spell, kept))
