"""From labels as people write them to classes in order, the positive one last."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from evosent.data.dataset import FEWEST_ROWS_A_CLASS
from evosent.errors import InputError, suggest

MAX_CLASSES = 50
_SAME = str.maketrans("ىة−–—٠١٢٣٤٥٦٧٨٩", "يه---0123456789", "ـ")


def fold(cell: object) -> str:
    """A name or label without its case, stray spaces, invisible marks, diacritics or hamzas."""
    letters = (c for c in unicodedata.normalize("NFKD", str(cell)) if unicodedata.category(c) not in ("Mn", "Cf"))
    return " ".join("".join(letters).casefold().translate(_SAME).split())


def _words(sign: int, words: str) -> dict[str, int]:
    return dict.fromkeys(fold(words).split(), sign)


SENTIMENTS = {
    **_words(1, "positive pos good happy happiness + إيجابي إيجابية موجب جيد سعيد"),
    **_words(0, "neutral neu محايد محايدة حيادي"),
    **_words(-1, "negative neg bad sad sadness - سلبي سلبية سالب سيء سيئ حزين"),
}
POLARITY = SENTIMENTS | _words(1, "true yes نعم") | _words(-1, "false no لا")
MISSING = {"na", "n/a", "nan", "null", "?", "--", "#n/a", "#div/0", "#value", "#ref"}  # as reviews they are text
POLARITY_NAMES = {-1: "negative", 0: "neutral", 1: "positive"}
# The numeric scales that need no explaining, with the sign of each value.
BINARY, SIGNED = {"0": -1, "1": 1}, {"-1": -1, "0": 0, "1": 1}
STARS = {f"{halves / 2:g}": (halves > 6) - (halves < 6) for halves in range(1, 11)}
PARTS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev", "publictest"], "validation"),  # the last is FER2013's
    **dict.fromkeys(["test", "testing", "privatetest"], "test"),
}
EXAMPLE = '"1..4=negative,7..10=positive"'


@lru_cache(maxsize=2**14)
def label_key(cell: str) -> str:
    """One key for every spelling of a label: ' Positive' and 'positive', or '4', '4.0', '4/5' and '★★★★☆'."""
    key = re.sub(r"^(\d+)-$", r"-\1", fold(cell[:100]).rstrip(".!"))  # right-to-left typing leaves the minus last
    if re.fullmatch("[★⭐]+☆*", key):
        return str(len(key.rstrip("☆")))
    number = re.fullmatch(r"'?([+-]?\d+(?:[.,٫]\d+)?(?:e[+-]\d\d?)?) ?(?:/ ?5|(?:out of 5 )?stars?|نجوم|نجمه)?", key)
    return f"{float(re.sub('[,٫]', '.', number[1])):.15g}" if number else "" if key in MISSING else key


def is_number(key: str) -> bool:
    return re.fullmatch(r"-?\d+(\.\d+)?", key) is not None


class Labelling(NamedTuple):
    classes: list[str]
    class_of: dict[str, str]  # by the cell as it is written
    left_out: dict[str, str]  # the reason, for every other cell


def find_classes(cells: Iterable[str], labels: str = "", neutral: bool = False, positive_label: str = "") -> Labelling:
    """What each label becomes. `labels` is "each" or rules such as `EXAMPLE`; without it the labels must be plain."""
    keys, counts, names = _tally(cells)
    chosen = _meanings(counts, names, labels)
    for name in _rules(labels).keys() - chosen.values():
        raise InputError(f"`labels` gives '{name}' no rows. The labels found are {listed(names)}.")
    sizes = Counter({name: sum(counts[key] for key in chosen if chosen[key] == name) for name in _few(chosen.values())})
    signs = _signs(list(sizes))
    if not (labels or neutral) and set(_splittable(sizes)) <= signs.keys():
        sizes = Counter({name: size for name, size in sizes.items() if signs.get(name)})
    classes = _ordered(_splittable(sizes), chosen.get(label_key(str(positive_label)), str(positive_label)))
    return _labelling(classes, chosen, keys, names)


def match_classes(cells: Iterable[str], classes: Sequence[str], labels: str = "") -> Labelling:
    """The labels of test rows as the `classes` of training. A neutral one that is no class is left out."""
    keys, counts, names = _tally(cells)
    by_key = {label_key(name): name for name in classes}
    meanings = names if names.keys() <= by_key.keys() else _meanings(counts, names, labels)
    if labels:  # the rules of training need not cover rows that are already labelled with its classes
        meanings = {key: names[key] for key in names.keys() & by_key.keys()} | meanings
    by_sign = {sign: name for name, sign in _signs(list(classes)).items()}
    signs = {} if list(meanings.values()) == ["1"] else _signs(list(meanings.values()))  # one star, or a yes?
    chosen = {}
    for key, name in meanings.items():
        sign = signs.get(name)
        chosen[key] = by_key.get(label_key(name)) or (name if sign is None else by_sign.get(sign, name))
        if chosen[key] not in classes and sign != 0:
            raise InputError(
                f"Its label '{name}' is not among the classes of training ({', '.join(classes)}). "
                "Set `labels` to say which class each label is."
            )
    return _labelling(list(classes), chosen, keys, names)


def _tally(cells: Iterable[str]) -> tuple[dict[str, str], Counter[str], dict[str, str]]:
    """Each cell's key, and each key's count and commonest spelling."""
    spellings = Counter(cells)
    keys = {cell: label_key(cell) for cell in spellings}
    if "+" not in keys.values():  # a dash is a minus only beside a plus
        keys = {cell: "" if key == "-" else key for cell, key in keys.items()}
    counts, names = Counter[str](), dict[str, str]()
    for cell, count in spellings.most_common():
        if key := keys[cell]:
            counts[key] += count
            names.setdefault(key, key if is_number(key) else cell)
    return keys, counts, names


def _meanings(counts: Counter[str], names: dict[str, str], labels: str) -> dict[str, str]:
    """The class of each key that has one."""
    if fold(labels) == "each":
        return names
    if labels:
        return _as_told(labels, list(names))
    if sum(counts[key] for key in counts if is_number(key)) > counts.total() / 2:
        return _by_scale(counts)
    commonest = {SENTIMENTS[key]: names[key] for key in reversed(names) if key in SENTIMENTS}  # 'pos' is 'positive'
    return {key: commonest[SENTIMENTS[key]] if key in SENTIMENTS else name for key, name in names.items()}


def _labelling(classes: list[str], chosen: dict[str, str], keys: dict[str, str], names: dict[str, str]) -> Labelling:
    reasons = {key: f"labelled {chosen.get(key, name)[:40]}" for key, name in names.items()}
    return Labelling(
        classes,
        {cell: chosen[key] for cell, key in keys.items() if chosen.get(key) in classes},
        {cell: reasons.get(key, "no label") for cell, key in keys.items() if chosen.get(key) not in classes},
    )


def _rules(labels: str) -> dict[str, list[str]]:
    """Each class's values in "1..2=negative,4,5=positive"."""
    *parts, rest = re.split(r"=([^,،;=]*)(?:[,،;]|$)", labels)
    if fold(labels) != "each" and (rest.strip() or not all(part.strip() for part in parts)):
        raise InputError(f"`labels` cannot be '{labels}'. Write it like {EXAMPLE}, or write each.")
    rules: dict[str, list[str]] = {}
    for values, name in zip(parts[::2], parts[1::2], strict=True):
        rules.setdefault(name.strip(), []).extend(re.split("[,،]", values))
    return rules


def _as_told(labels: str, keys: list[str]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for name, values in _rules(labels).items():
        for key in (key for value in values for key in keys if _covers(value, key)):
            if chosen.setdefault(key, name) != name:
                raise InputError(f"`labels` puts '{key}' in both '{chosen[key]}' and '{name}'.")
    return chosen


def _covers(value: str, key: str) -> bool:
    ends = [label_key(end) for end in value.split("..")]
    if all(map(is_number, [key, *ends])):
        return min(map(float, ends)) <= float(key) <= max(map(float, ends))
    return label_key(value) == key


def _by_scale(counts: Counter[str]) -> dict[str, str]:
    """The class of each number on a plain scale, which a few rows may miss: a total, or a second header."""
    numbers = [key for key in counts if is_number(key)]
    scales = [BINARY, SIGNED, STARS] if {"4.5", "5"} & counts.keys() else [BINARY, SIGNED]
    scale = max(scales, key=lambda scale: sum(counts[key] for key in scale))
    if all(counts[key] < FEWEST_ROWS_A_CLASS for key in counts.keys() - numbers):
        strays = sum(counts[key] for key in numbers if key not in scale)
        if strays < min(FEWEST_ROWS_A_CLASS, counts.total() / 10):
            return {key: POLARITY_NAMES[scale[key]] if scale is STARS else key for key in numbers if key in scale}
        if len(_splittable(counts)) == 2 and sum(counts[key] for key in _splittable(counts)) > 0.9 * counts.total():
            return {key: key for key in numbers}
    raise InputError(
        f"Its labels ({listed(counts)}) are not plainly 0/1, -1/0/1 or five stars. "
        f"Set `labels` to say what they mean, like {EXAMPLE}, or to each for a class of every value."
    )


def _few(names: Iterable[str]) -> list[str]:
    classes = list(dict.fromkeys(names))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"It has {len(classes):,} different labels; the limit is {MAX_CLASSES}. Check `label_column`.")
    return classes


def _splittable(sizes: Counter[str]) -> list[str]:
    """The classes with enough rows to split, as long as two remain."""
    large = [name for name, size in sizes.items() if size >= FEWEST_ROWS_A_CLASS]
    return large if len(large) > 1 else list(sizes)


def _signs(classes: list[str]) -> dict[str, int]:
    """-1, 0 or 1 for each class whose polarity is known."""
    keys = {name: label_key(name) for name in classes}
    known = next((scale for scale in (BINARY, SIGNED) if set(keys.values()) <= scale.keys()), POLARITY)
    return {name: known[key] for name, key in keys.items() if key in known}


def _ordered(classes: list[str], positive_label: str) -> list[str]:
    signs = _signs(classes)
    classes = sorted(classes, key=lambda name: (signs.get(name, 0), _natural(label_key(name))))
    if positive_label:
        if label_key(positive_label) not in map(label_key, classes):
            raise InputError(f"positive_label '{positive_label}' is not a class.{suggest(positive_label, classes)}")
        classes.sort(key=lambda name: label_key(name) == label_key(positive_label))
    elif len(classes) == 2 and not any(signs.values()):
        raise InputError(
            f"Which of '{classes[0]}' and '{classes[1]}' is the positive class? Set `positive_label`, or `labels`."
        )
    return classes


def _natural(key: str) -> tuple[float, str]:
    return float(key) if is_number(key) else float("inf"), key


def listed(keys: Iterable[str], most: int = 12) -> str:
    """Labels for a message, numbers in their order."""
    shown = sorted(set(keys), key=_natural)
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
