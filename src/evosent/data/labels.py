"""From labels as people write them to classes in order, the positive one last."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from evosent.errors import InputError, suggest

MAX_CLASSES = 50
_SAME = str.maketrans("ىة−–٠١٢٣٤٥٦٧٨٩", "يه--0123456789", "ـ")


def fold(cell: object) -> str:
    """A name or label without its case, stray spaces, invisible marks, diacritics or hamzas."""
    letters = (c for c in unicodedata.normalize("NFKD", str(cell)) if unicodedata.category(c) not in ("Mn", "Cf"))
    return " ".join("".join(letters).casefold().translate(_SAME).split())


def _words(sign: int, words: str) -> dict[str, int]:
    return dict.fromkeys(fold(words).split(), sign)


SENTIMENTS = {
    **_words(1, "positive pos good happy + إيجابي إيجابية موجب جيد سعيد"),
    **_words(0, "neutral neu محايد محايدة حيادي"),
    **_words(-1, "negative neg bad sad - سلبي سلبية سالب سيء سيئ حزين"),
}
POLARITY = SENTIMENTS | _words(1, "true yes نعم") | _words(-1, "false no لا")
MISSING = {"na", "n/a", "nan", "null", "?", "#n/a", "#div/0", "#value", "#ref"}  # as labels; as reviews they are text


def label_key(cell: object) -> str:
    """One key for every spelling of a label: ' Positive' and 'positive', or '4', '4.0', '4/5' and '★★★★☆'."""
    key = re.sub(r"^(\d+)-$", r"-\1", fold(cell).rstrip(".!"))  # right-to-left typing leaves the minus last
    if re.fullmatch("[★⭐]+☆*", key):
        return str(len(key.rstrip("☆")))
    number = re.fullmatch(r"'?([+-]?\d+(?:[.,٫]\d+)?(?:e[+-]\d\d?)?) ?(?:/ ?5|(?:out of 5 )?stars?|نجوم|نجمه)?", key)
    return f"{float(re.sub('[,٫]', '.', number[1])):.15g}" if number else "" if key in MISSING else key


def is_number(key: str) -> bool:
    return re.fullmatch(r"-?\d+(\.\d+)?", key) is not None


def find_classes(cells: Iterable, neutral: bool, positive_label: str) -> tuple[list[str], list[str]]:
    """Each cell's class name ("" for none), and the classes to keep, in order."""
    spellings = [str(cell).strip() for cell in cells]
    counts = Counter(spellings)
    keys = {spelling: label_key(spelling) for spelling in counts}
    names: dict[str, str] = {}  # a class goes by its commonest spelling
    for spelling, _ in counts.most_common():
        if key := keys[spelling]:
            names.setdefault(key, key if is_number(key) else spelling)
    numbers, words = ([name for key, name in names.items() if is_number(key) == kind] for kind in (True, False))
    if numbers and words:
        raise InputError(f"Its labels mix numbers and words, such as '{numbers[0]}' and '{words[-1]}'. Use one kind.")
    signs = _signs(list(names))
    if numbers and signs and max(map(float, numbers)) > 1:  # stars
        names = {key: ("negative", "neutral", "positive")[sign + 1] for key, sign in signs.items()}
    elif names.keys() <= SENTIMENTS.keys():
        first = {signs[key]: names[key] for key in reversed(names)}  # 'pos' and 'positive' are one class
        names = {key: first[sign] for key, sign in signs.items()}

    order = sorted(names, key=lambda key: (signs.get(key, 0), float(key) if is_number(key) else 0, key))
    polar = len(signs) == len(names)
    classes = list(dict.fromkeys(names[key] for key in order if neutral or not polar or signs[key]))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"It has {len(classes):,} different labels; the limit is {MAX_CLASSES}. Check `label_column`.")
    if str(positive_label):
        wanted = label_key(positive_label)
        chosen = [name for name in classes if label_key(name) == wanted or name == names.get(wanted)]
        if not chosen:
            raise InputError(
                f"positive_label '{positive_label}' is not a class.{suggest(str(positive_label), classes)}"
            )
        classes.sort(key=lambda name: name == chosen[0])
    elif len(classes) == 2 and not any(signs.values()):
        raise InputError(f"Which of '{classes[0]}' and '{classes[1]}' is the positive class? Set `positive_label`.")
    return [names.get(keys[spelling], "") for spelling in spellings], classes


def _signs(keys: list[str]) -> dict[str, int]:
    """-1, 0 or 1 for each label whose polarity is known."""
    if not keys or not all(map(is_number, keys)):
        return {key: POLARITY[key] for key in keys if key in POLARITY}
    values = {key: float(key) for key in keys}
    if set(keys) <= {"0", "1"}:
        return {key: 1 if value else -1 for key, value in values.items()}
    if set(keys) <= {"-1", "0", "1"}:
        return {key: int(value) for key, value in values.items()}
    if min(values.values()) >= 1 and 4 <= max(values.values()) <= 5:  # stars; 1 and 2 alone may be class codes
        return {key: (value > 3) - (value < 3) for key, value in values.items()}
    return {}
