"""Datasets and lexicons from users' own tables and folders."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosent.data.columns import find_label_column, find_text_column
from evosent.data.dataset import Dataset, Label
from evosent.data.fer import EMOTIONS, FERPLUS_NAMES, SIDE, parse_pixels
from evosent.data.files import class_folders, decode, members, reading
from evosent.data.images import IMAGE_SUFFIXES, open_grey, to_face
from evosent.data.labels import POLARITY, Labelling, find_classes, fold, is_number, label_key, listed
from evosent.errors import InputError, suggest

PAPER_EMOTIONS = ("sad", "happy")
FER_CODES = {str(code): name for code, name in enumerate(EMOTIONS)}
FER_SPELLINGS = FERPLUS_NAMES | {"disgusted": "disgust", "fearful": "fear", "surprised": "surprise"}
# Only HTML's own tags, so that "<3" and "a<b and c>d" stay.
_TAG = re.compile(
    r"</?(?:(br|p|div|li|ul|ol|h[1-6]|hr|tr|td|table|blockquote)|a|b|i|u|em|strong|span|font|img|sup|sub|code)"
    r"(?:\s+[\w-]+\s*=[^<>]*)?\s*/?>",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#?\w{2,8};)")


def plain_text(cell: str) -> str:
    """A text without what depends on the program that saved it: HTML, line ends and the like."""
    if "&" in cell:
        cell = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), cell)
    if "<" in cell:
        cell = _TAG.sub(lambda tag: "\n" if tag[1] else "", cell)
    cell = cell.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").replace("\0", "")
    return unicodedata.normalize("NFC", cell.encode(errors="ignore").decode()).strip()  # JSON can hold half an emoji


def strings(column: pd.Series) -> np.ndarray:
    cells = column.astype(object).where(column.notna(), "").tolist()
    return np.array([plain_text(str(cell)) for cell in cells], dtype=object)


def table_texts(name: str, table: pd.DataFrame, text_column: str, label_column: str, **options: Any) -> Dataset:
    """`options` are those of `find_classes`."""
    if table.empty or not table.columns.is_unique:
        raise InputError("It needs rows of data, and columns whose names differ.")
    if table.shape[1] < 2:
        raise InputError("It reads as a single column. Training needs a column of texts and a column of labels.")
    taken = [find_text_column(table, text_column)] if str(text_column) else []
    label = find_label_column(table.drop(columns=taken), label_column)
    text = find_text_column(table.drop(columns=[label]), text_column)
    texts, cells = strings(table[text]), strings(table[label])
    header = (texts == str(text)) & (cells == str(label))  # left by joining two files
    faults = np.select([header, texts != "", cells == ""], ["repeated header", "", "empty row"], "no text")
    labelling = find_classes(cells[faults == ""], **options)
    read_as = f" ({table.attrs['read_as']})" if "read_as" in table.attrs else ""
    note = f"Your own data{read_as}, with texts from '{text}' and labels from '{label}'"
    are_words = not table.attrs.get("untyped") and pd.api.types.infer_dtype(table[label].astype(object)) == "string"
    above = {"above the header": table.attrs.get("title_rows", 0)}
    return _dataset(name, texts, cells, faults, labelling, note, above, are_words)


def folder_texts(name: str, path: Path, encoding: str, **options: Any) -> Dataset:
    """A folder or zip with a folder per class, and in it a .txt file per review."""
    texts, encodings = [], set()
    with members(path) as files:
        reviews = [file for file in files if file.suffix.lower() == ".txt"]
        if not reviews:
            raise InputError("It has no .txt files. Name one table, or a folder that holds a folder of them per class.")
        cells = np.array(class_folders(reviews), dtype=object)
        for file in reviews:
            with reading(file):
                text, read_as = decode(files[file](), encoding)
            texts.append(plain_text(text))
            encodings.add(read_as)
    X = np.array(texts, dtype=object)
    faults = np.select([cells == "", X == ""], ["outside the class folders", "no text"], "")
    note = f"Your own data ({listed(encodings)}), with a file for each text and a folder for each class"
    others = {"not a .txt file": len(files) - len(reviews)}
    return _dataset(name, X, cells, faults, find_classes(cells[faults == ""], **options), note, others)


def table_faces(name: str, table: pd.DataFrame, emotions: Sequence[str], positive_label: str) -> Dataset:
    """A table in one of FER2013's layouts. With FER2013's codes, it has that dataset's default emotions."""
    columns = {fold(column): column for column in table}
    if not {"emotion", "pixels"} <= columns.keys():
        raise InputError("A table of faces needs the columns 'emotion' and 'pixels', as in FER2013.")
    pixels, cells = strings(table[columns["pixels"]]), strings(table[columns["emotion"]])
    faults = np.where(pixels == "", "no image", "")
    if any(label_key(cell) in FER_CODES for cell in cells):
        cells, emotions = _named_codes(cells), emotions or PAPER_EMOTIONS
    labelling = _face_classes(cells[faults == ""], emotions, positive_label)
    images = parse_pixels(pd.Series(np.where(pixels == "", "0 " * SIDE**2, pixels), dtype=object))
    above = {"above the header": table.attrs.get("title_rows", 0)}
    return _dataset(name, images, cells, faults, labelling, "Your own faces, in FER2013's layout", above)


def folder_faces(name: str, path: Path, emotions: Sequence[str], positive_label: str) -> Dataset:
    """A folder or zip with a folder of images per class."""
    with members(path) as files:
        photos = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
        if not photos:
            raise InputError("It has no images. Put JPEG or PNG files in a folder for each class.")
        cells = np.array(class_folders(photos), dtype=object)
        if set(cells) >= FER_CODES.keys():  # folders named 0 and 1 are the user's own codes; all seven are FER's
            cells = _named_codes(cells)
        labelling = _face_classes(cells, emotions, positive_label)
        images = np.zeros((len(photos), SIDE, SIDE), dtype=np.uint8)
        for row, photo in enumerate(photos):
            if cells[row] in labelling.class_of:
                images[row] = to_face(open_grey(BytesIO(files[photo]()), photo))
    note = "Your own images, a folder for each class, cut to their central square and made grey at 48×48"
    faults = np.where(cells == "", "outside the class folders", "")
    others = {"not an image in a known format": len(files) - len(photos)}
    return _dataset(name, images, cells, faults, labelling, note, others)


def _named_codes(cells: np.ndarray) -> np.ndarray:
    return np.array([FER_CODES.get(label_key(cell), cell) for cell in cells], dtype=object)


def _face_classes(cells: np.ndarray, emotions: Sequence[str], positive_label: str) -> Labelling:
    """The classes that `emotions` names, or else all of them."""
    if not emotions:
        return find_classes(cells, "each", positive_label=positive_label)
    found = {emotion_key(cell): cell for cell in sorted(set(cells)) if label_key(cell)}
    classes = [found[emotion] for emotion in choose_emotions(emotions, list(found), positive_label)]
    class_of = {cell: name for cell in set(cells) if (name := found.get(emotion_key(cell))) in classes}
    others = {cell: f"labelled {cell}" if label_key(cell) else "no label" for cell in set(cells) - class_of.keys()}
    return Labelling(classes, class_of, others)


def emotion_key(name: str) -> str:
    """One key for 'Happiness' and 'happy'."""
    return FER_SPELLINGS.get(label_key(name), label_key(name))


def choose_emotions(emotions: Sequence[str], found: Sequence[str], positive_label: str) -> list[str]:
    """The keys of `emotions`, the positive one last: `positive_label`, or else happy, or else the last as given."""
    keys = list(dict.fromkeys(map(emotion_key, emotions)))
    for key in keys:
        if key not in found:
            raise InputError(f"It has no '{key}' faces. Set `emotions` to classes that it has.{suggest(key, found)}")
    if len(keys) < 2:
        raise InputError(f"`emotions` needs two or more of: {', '.join(found)}.")
    positive = emotion_key(str(positive_label))
    if positive and positive not in keys:
        raise InputError(f"positive_label '{positive_label}' is not among `emotions`: {', '.join(keys)}.")
    return sorted(keys, key=lambda key: key == (positive or "happy"))


def _dataset(
    name: str,
    X: np.ndarray,
    cells: np.ndarray,
    faults: np.ndarray,
    labelling: Labelling,
    note: str,
    others: dict[str, int],
    are_words: bool = False,
) -> Dataset:
    """The rows that have a class and no fault. `others` counts what the source held besides its rows."""
    classes, class_of, unlabelled = labelling
    reasons = [fault or unlabelled.get(cell, "") for fault, cell in zip(faults.tolist(), cells, strict=True)]
    left_out = dict(Counter(others) + Counter(filter(None, reasons)))
    ids = np.flatnonzero([not reason for reason in reasons])
    codes = {cell: classes.index(found) for cell, found in class_of.items()}
    sources = {found: listed(label_key(cell) for cell in class_of if class_of[cell] == found) for found in classes}
    renamed = [f"{labels} as {found}" for found, labels in sources.items() if labels != label_key(found)]
    note += f", reading {'; '.join(renamed)}." if renamed else "."
    y = np.array([codes[cell] for cell in cells[ids]], dtype=int)
    data = Dataset(name, X[ids], y, tuple(classes), ids, "user", left_out, note, () if are_words else _typed(classes))
    if len(classes) < 2:
        found = f"only one class, '{classes[0]}'" if classes else "no labelled rows"
        raise InputError(f"It has {found}, and training needs at least two classes. {data.summary}")
    return data


def _typed(classes: list[str]) -> tuple[Label, ...]:
    """The classes as numbers or as True and False, if they all are."""
    if all(map(is_number, classes)):
        return tuple(map(float if "." in "".join(classes) else int, classes))
    return tuple(fold(name) == "true" for name in classes) if set(map(fold, classes)) == {"true", "false"} else ()


def table_lexicon(table: pd.DataFrame) -> dict[str, int]:
    """Term to 1 or -1. Neutral terms are dropped, and so are those listed with both signs."""
    if table.shape[1] < 2:
        raise InputError("A lexicon needs two columns: the term, and its polarity.")
    first_two = (strings(table[column]) for column in table.columns[:2])
    terms, polarities = sorted(first_two, key=lambda cells: sum(_sign(cell) is not None for cell in cells))
    signs: dict[str, set[int]] = {}
    for word, cell in zip(terms, polarities, strict=True):
        if word:
            if (sign := _sign(cell)) is None:
                raise InputError(f"The polarity of '{word}' is '{cell}'. Write positive or negative, or 1 or -1.")
            signs.setdefault(word, set()).add(sign)
    lexicon = {word: min(found) for word, found in signs.items() if found in ({1}, {-1})}
    if not lexicon:
        raise InputError("It has no positive or negative term in its first two columns.")
    if -1 not in lexicon.values() and {0} in signs.values():
        raise InputError("It has no negative term, since 0 means neutral. Write negative terms as -1.")
    return lexicon


def _sign(cell: str) -> int | None:
    key = label_key(cell).removeprefix("compound_")  # NileULex's mark of a phrase
    return int(np.sign(float(key))) if is_number(key) else POLARITY.get(key)
