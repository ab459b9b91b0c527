"""From a source's rows, as they were written, to a dataset: which class each row has, and which part of a split."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evosent.data.dataset import Dataset, Label, Origin
from evosent.data.fer import EMOTIONS, FERPLUS_NAMES
from evosent.data.labels import PARTS, Labelling, find_classes, fold, is_number, label_key, listed, match_classes
from evosent.errors import InputError, suggest

PAPER_EMOTIONS = ("sad", "happy")
FER_SPELLINGS = FERPLUS_NAMES | {"disgusted": "disgust", "fearful": "fear", "surprised": "surprise"}


@dataclass(frozen=True)
class Options:
    """What settles how a source is read: see docs/your-data.md. With `classes`, its labels must be among those."""

    text_column: str = ""
    label_column: str = ""
    sheet: str = ""
    encoding: str = ""
    labels: str = ""
    positive_label: str = ""
    neutral: bool = False
    emotions: Sequence[str] = ()
    split_column: str = ""
    classes: Sequence[str] = ()


class Rows(NamedTuple):
    X: np.ndarray
    labels: np.ndarray
    faults: np.ndarray  # why a row cannot be used, or ""
    note: str
    splits: np.ndarray | None = None
    split_name: str = "split"
    others: Mapping[str, int] = {}  # what the source holds besides its rows
    are_words: bool = False  # even if they look like numbers
    is_fer: bool = False


def as_dataset(name: str, rows: Rows, origin: Origin, options: Options) -> Dataset:
    """The rows that have a class and no fault."""
    classes, class_of, unlabelled = _labelling(rows, options)
    parts, remark = _parts(rows, options.split_column)
    reasons = [
        fault or unlabelled.get(label, "") for fault, label in zip(rows.faults.tolist(), rows.labels, strict=True)
    ]
    if parts is not None:
        reasons = [
            reason or ("" if part else "in no part of the split") for reason, part in zip(reasons, parts, strict=True)
        ]
    ids = np.flatnonzero([not reason for reason in reasons])
    codes = {label: classes.index(found) for label, found in class_of.items()}
    sources = {found: listed(label_key(label) for label in class_of if class_of[label] == found) for found in classes}
    renamed = "; ".join(
        f"{labels} as {found}" for found, labels in sources.items() if labels not in ("", label_key(found))
    )
    data = Dataset(
        name,
        rows.X[ids],
        np.array([codes[label] for label in rows.labels[ids]], dtype=int),
        tuple(classes),
        ids,
        origin,
        left_out=dict(Counter(rows.others) + Counter(filter(None, reasons))),
        note=rows.note + (f", reading {renamed}." if renamed else ".") + remark,
        typed_classes=() if rows.are_words else _typed(classes),
        parts=None if parts is None else parts[ids],
    )
    if len(classes) < 2 or not len(data):
        found = f"only one class, '{classes[0]}', and needs at least two" if len(data) else "no labelled rows"
        raise InputError(f"It has {found}. {data.summary}")
    return data


def _labelling(rows: Rows, options: Options) -> Labelling:
    labels, are_faces = rows.labels[rows.faults == ""], rows.X.ndim > 1
    if options.classes:
        return (_match_emotions if are_faces else match_classes)(labels, options.classes, options.labels)
    if are_faces and not options.labels and (options.emotions or rows.is_fer):
        return _face_classes(labels, options.emotions or PAPER_EMOTIONS, options.positive_label)
    return find_classes(
        labels, options.labels or ("each" if are_faces else ""), options.neutral, options.positive_label
    )


def _parts(rows: Rows, split_column: str) -> tuple[np.ndarray | None, str]:
    """Each row's part of the source's own split, if that is asked for, and a sentence on it."""
    written = set() if rows.splits is None else set(rows.splits[rows.faults == ""]) - {""}
    if not split_column:
        ignored = (
            f" It has a split of its own, and is split afresh: to follow that, set split_column to {rows.split_name}."
        )
        return None, ignored if len(written) > 1 else ""
    if rows.splits is None or not written:
        raise InputError("`split_column` is set, but it has no split of its own, such as train and test folders.")
    if unknown := [part for part in written if fold(part) not in PARTS]:
        raise InputError(f"`split_column` holds {listed(unknown)}. Write train, validation or test for each row.")
    parts = {part: PARTS[fold(part)] for part in written}
    followed = f" Its own split, by {rows.split_name}, is followed."
    return np.array([parts.get(part, "") for part in rows.splits]), followed


def _match_emotions(labels: np.ndarray, classes: Sequence[str], rules: str) -> Labelling:
    """A model of some of FER's emotions leaves out the others, as it did in training."""
    by_key = {emotion_key(name): name for name in classes}
    if rules or not {*by_key, *map(emotion_key, set(labels))} <= {*EMOTIONS, ""}:
        return match_classes(labels, classes, rules)
    return _only(labels, by_key)


def _face_classes(labels: np.ndarray, emotions: Sequence[str], positive_label: str) -> Labelling:
    """The classes that `emotions` names, the positive one last: `positive_label`, or else happy, or else as given."""
    found = {emotion_key(label): label for label in sorted(set(labels)) if label_key(label)}
    keys, positive = list(dict.fromkeys(map(emotion_key, emotions))), emotion_key(positive_label)
    for key in keys:
        if key not in found:
            raise InputError(f"It has no '{key}' faces. Set `emotions` to classes that it has.{suggest(key, found)}")
    if len(keys) < 2:
        raise InputError(f"`emotions` needs two or more of: {', '.join(found)}.")
    if positive and positive not in keys:
        raise InputError(f"positive_label '{positive_label}' is not among `emotions`: {', '.join(keys)}.")
    return _only(labels, {key: found[key] for key in sorted(keys, key=lambda key: key == (positive or "happy"))})


def _only(labels: np.ndarray, classes: dict[str, str]) -> Labelling:
    class_of = {label: classes[emotion_key(label)] for label in set(labels) if emotion_key(label) in classes}
    others = {label: f"labelled {label}" if label_key(label) else "no label" for label in set(labels) - class_of.keys()}
    return Labelling(list(classes.values()), class_of, others)


def emotion_key(name: str) -> str:
    """One key for 'Happiness' and 'happy'."""
    return FER_SPELLINGS.get(label_key(name), label_key(name))


def _typed(classes: list[str]) -> tuple[Label, ...]:
    """The classes as numbers or as True and False, if they all are."""
    if all(map(is_number, classes)):
        return tuple(map(float if "." in "".join(classes) else int, classes))
    return tuple(fold(name) == "true" for name in classes) if set(map(fold, classes)) == {"true", "false"} else ()
