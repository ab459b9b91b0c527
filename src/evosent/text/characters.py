"""One form for each character, however it was typed or pasted."""

import re
import unicodedata

import regex

_UNUSUAL = re.compile("[^\t-_a-~،؛؟ء-غف-ي]")  # most texts hold only ASCII and bare Arabic letters
# These go before NFKC, which would make a space of the vowel signs in a PDF, or of an accent typed as an apostrophe.
_INVISIBLE = regex.compile("[\\p{Default_Ignorable_Code_Point}\ufc5e-\ufc63\ufe70-\ufe7f]")
_PUNCTUATION = dict.fromkeys("‘’‛ʼ′´`", "'") | dict(zip("❗❕❓❔“”‐‑。、", '!!??""--.,', strict=True))
_OTHER_PUNCTUATION = re.compile(f"[{''.join(_PUNCTUATION)}]")
_ARABIC_MARKS = re.compile("[\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u08d3-\u08ff]")
_HASHTAG = regex.compile(r"#(\p{L}\w*)")
_BETWEEN_TAGGED_WORDS = regex.compile(r"_|(?<=\p{Ll})(?=\p{Lu})")
BORROWED_LETTERS = dict(zip("ٱکیھہۃگڪچڤپ", "اكيههةككجفب", strict=True))  # from Persian and Urdu keyboards
LETTER_VARIANTS = BORROWED_LETTERS | dict(zip("أإآىئةؤ", "اااييهو", strict=True))


def plain_characters(text: str) -> str:
    """`text` with ordinary letters and punctuation, no Arabic diacritics or elongation, and hashtags as words."""
    if _UNUSUAL.search(text):
        text = _OTHER_PUNCTUATION.sub(lambda mark: _PUNCTUATION[mark[0]], text)
        text = _ARABIC_MARKS.sub("", unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)))
    if "#" in text:
        text = _HASHTAG.sub(lambda tag: " " + _BETWEEN_TAGGED_WORDS.sub(" ", tag[1]), text)
    return text


def replace_letters(text: str, letters: dict[str, str]) -> str:
    # A few `replace` calls are many times faster than `translate` outside ASCII.
    for old, new in letters.items():
        text = text.replace(old, new)
    return text
