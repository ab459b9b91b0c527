"""Datasets and lexicons from users' own tables and folders."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from evosent.data.columns import find_label_column, find_text_column
from evosent.data.dataset import Dataset, keep_rows
from evosent.data.fer import EMOTIONS, FERPLUS_NAMES, SIDE, parse_pixels
from evosent.data.files import class_folders, decode, members, reading
from evosent.data.images import IMAGE_SUFFIXES, open_grey, to_face
from evosent.data.labels import POLARITY, find_classes, fold, is_number, label_key
from evosent.errors import InputError

MIN_PER_CLASS = 5  # so that the training, validation and test parts can each hold every class
FER_SPELLINGS = {
    **{spelling: name for code, name in enumerate(EMOTIONS) for spelling in (name, str(code))},
    **FERPLUS_NAMES,
    **{"disgusted": "disgust", "fearful": "fear", "surprised": "surprise"},
}


def _strings(column: pd.Series) -> pd.Series:
    """Cells as text, without what depends on the program that saved them, so that copies compare equal."""
    cells = (str(cell) for cell in column.astype(object).where(column.notna(), ""))
    cells = (cell.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").replace("\0", "") for cell in cells)
    return pd.Series([unicodedata.normalize("NFC", cell).strip() for cell in cells], dtype=object)


def table_texts(
    name: str, table: pd.DataFrame, neutral: bool, text_column: str, label_column: str, positive_label: str
) -> Dataset:
    if table.empty or not table.columns.is_unique:
        raise InputError("It needs rows of data, and columns whose names differ.")
    if table.shape[1] < 2:
        raise InputError("It reads as a single column. Training needs a column of texts and a column of labels.")
    taken = [find_text_column(table, text_column)] if str(text_column) else []
    label = find_label_column(table.drop(columns=taken), label_column)
    text = find_text_column(table.drop(columns=[label]), text_column)

    texts = _strings(table[text])
    cells = _strings(table[label]).to_numpy()
    header = (texts == str(text)) & (cells == str(label))  # left by joining two files
    names, classes = find_classes(np.where(header | (texts == ""), "", cells), neutral, positive_label)
    labels = pd.Series(names)
    conflict = labels.where(labels.isin(classes)).groupby(texts).transform("nunique") > 1
    drop = {
        "empty row": (texts == "") & (cells == ""),
        "repeated header": header,
        "no text": texts == "",
        "no label": labels == "",
        "copies with conflicting labels": conflict & labels.isin(classes),
    }
    read_as = f" ({table.attrs['read_as']})" if "read_as" in table.attrs else ""
    note = f"Your own data{read_as}, with texts from '{text}' and labels from '{label}'"
    if "positive" in classes and any(is_number(label_key(cell)) for cell in set(cells)):
        note += ", read as stars: above three is positive, and below three negative"
    data = keep_rows(name, texts.to_numpy(dtype=object), labels, classes, "user", f"{note}.", drop)
    above = {"above the header": table.attrs["title_rows"]} if table.attrs.get("title_rows") else {}
    return _enough(replace(data, left_out=above | data.left_out))


def folder_texts(name: str, path: Path, neutral: bool, encoding: str, positive_label: str) -> Dataset:
    """A folder or zip with a folder per class, and in it a .txt file per review."""
    with members(path) as files:
        reviews = [file for file in files if file.suffix.lower() == ".txt"]
        if not reviews:
            raise InputError("It has no .txt files. Name one table, or a folder that holds a folder of them per class.")
        labels = class_folders(reviews)
        # Decoded together, since a short review alone says too little about its encoding.
        raws = [files[file]() for file in reviews]
    marked = [raw.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")) for raw in raws]
    plain = b"\n".join(raw for raw, mark in zip(raws, marked, strict=True) if not mark)
    encoding = decode(plain, encoding)[1]
    texts = []
    for file, raw, mark in zip(reviews, raws, marked, strict=True):
        with reading(file):
            texts.append(decode(raw, ("utf-8" if raw[0] == 0xEF else "utf-16") if mark else encoding)[0])
    table = pd.DataFrame({"files": texts, "folder names": labels})
    table.attrs["read_as"] = encoding
    data = table_texts(name, table, neutral, "files", "folder names", positive_label)
    others = {"not a .txt file": len(files) - len(reviews)} if len(files) > len(reviews) else {}
    note = f"Your own data ({encoding}), with a file for each text and a folder for each class."
    return replace(data, left_out=data.left_out | others, note=note)


def table_faces(name: str, table: pd.DataFrame, emotions: Sequence[str], positive_label: str) -> Dataset:
    """A table in one of FER2013's layouts."""
    columns = {fold(column): column for column in table}
    if not {"emotion", "pixels"} <= columns.keys():
        raise InputError("A table of faces needs the columns 'emotion' and 'pixels', as in FER2013.")
    pixels, cells = _strings(table[columns["pixels"]]), _strings(table[columns["emotion"]])
    blank = (pixels == "").to_numpy()
    labels, classes = _face_classes(cells.mask(blank, "").tolist(), emotions, positive_label, coded=True)
    images = parse_pixels(pixels.mask(blank, "0 " * SIDE**2))
    drop = {"no image": blank, "no label": np.array(labels) == ""}
    return _enough(keep_rows(name, images, labels, classes, "user", "Your own faces, in FER2013's layout.", drop))


def folder_faces(name: str, path: Path, emotions: Sequence[str], positive_label: str) -> Dataset:
    """A folder or zip with a folder of images per class."""
    with members(path) as files:
        photos = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
        if not photos:
            raise InputError("It has no images. Put JPEG or PNG files in a folder for each class.")
        labels, classes = _face_classes(class_folders(photos), emotions, positive_label, coded=False)
        images = np.zeros((len(photos), SIDE, SIDE), dtype=np.uint8)
        for row in np.flatnonzero(np.isin(labels, classes)):
            images[row] = to_face(open_grey(BytesIO(files[photos[row]]()), photos[row]))
    note = "Your own images, a folder for each class, cut to their central square and made grey at 48×48."
    data = keep_rows(name, images, labels, classes, "user", note, {"outside the class folders": np.array(labels) == ""})
    others = {"not an image in a known format": len(files) - len(photos)} if len(files) > len(photos) else {}
    return _enough(replace(data, left_out=data.left_out | others))


def _face_classes(
    cells: list[str], emotions: Sequence[str], positive_label: str, coded: bool
) -> tuple[list[str], list[str]]:
    """`emotions` picks among FER's classes; any other set of classes is used whole."""
    keys = {cell: label_key(cell) for cell in cells}
    found = set(keys.values()) - {""}
    # Folders named 0 and 1 are the user's own codes; only all seven say that they are FER's.
    if not found <= FER_SPELLINGS.keys() or (not coded and any(map(is_number, found)) and len(found) < len(EMOTIONS)):
        return find_classes(cells, True, positive_label)
    names = {
        FER_SPELLINGS[key]: FER_SPELLINGS[key] if is_number(key) else cell.strip() for cell, key in keys.items() if key
    }
    if missing := [emotion for emotion in emotions if emotion not in names]:
        raise InputError(f"It has no '{missing[0]}' faces. Set `emotions` to two or more of: {', '.join(names)}.")
    labels = [names[FER_SPELLINGS[keys[cell]]] if keys[cell] else "" for cell in cells]
    return labels, [names[emotion] for emotion in order_emotions(emotions, positive_label)]


def order_emotions(emotions: Sequence[str], positive_label: str) -> list[str]:
    """The positive one last: `positive_label`, or else happy, or else the last as given."""
    positive = FER_SPELLINGS.get(label_key(positive_label))
    if str(positive_label) and positive not in emotions:
        raise InputError(f"positive_label '{positive_label}' is not among `emotions`: {', '.join(emotions)}.")
    return sorted(emotions, key=lambda emotion: emotion == (positive or "happy"))


def _enough(data: Dataset) -> Dataset:
    counts = dict(zip(data.classes, np.bincount(data.y, minlength=len(data.classes)), strict=True))
    left_out = "".join(f" Left out, {reason}: {count:,}." for reason, count in data.left_out.items())
    if len(counts) < 2:
        found = f"only one class, '{data.classes[0]}'" if counts else "no labelled rows"
        raise InputError(f"It has {found}, and training needs at least two classes.{left_out}")
    if rare := [f"'{name}' has {count}" for name, count in counts.items() if count < MIN_PER_CLASS]:
        raise InputError(
            f"Too few rows to split: each class needs {MIN_PER_CLASS}, and {', '.join(rare[:5])}. "
            f"Add rows, or correct or remove those labels.{left_out}"
        )
    return data


def table_lexicon(table: pd.DataFrame) -> dict[str, int]:
    """Term to 1 or -1. Neutral terms are dropped, and so are those listed with both signs."""
    if table.shape[1] < 2:
        raise InputError("A lexicon needs two columns: the term, and its polarity.")
    term, polarity = table.columns[:2]
    if _strings(table[term]).map(_sign).count() > _strings(table[polarity]).map(_sign).count():
        term, polarity = polarity, term
    signs: dict[str, set[int]] = {}
    for word, cell in zip(_strings(table[term]), _strings(table[polarity]), strict=True):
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
