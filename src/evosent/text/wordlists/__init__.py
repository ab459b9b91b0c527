"""The project's word lists. Each file's first line says what it holds."""

import re
from functools import cache
from importlib.resources import files


@cache
def word_list(name: str) -> tuple[str, ...]:
    text = (files(__name__) / f"{name}.txt").read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if not line.startswith("# ")]
    entries = lines if name.endswith("emoticons") else re.split("[,،]", ",".join(lines))
    return tuple(entry.strip() for entry in entries if entry.strip())


def polar_terms(polarity: str) -> tuple[str, ...]:
    return word_list(polarity) + word_list(f"{polarity}_elatives")
