"""The rows of users' own tables and folders, and their lexicons."""

import html
import re
import unicodedata
from collections.abc import Hashable
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from evosent.data.columns import find_label_column, find_photo_column, find_split_column, find_text_column
from evosent.data.fer import EMOTIONS, SIDE, parse_pixels
from evosent.data.files import IMAGE_SUFFIXES, class_folders, decode, members, reading, split_folders
from evosent.data.images import open_grey, to_face
from evosent.data.labels import POLARITY, fold, is_number, label_key, listed
from evosent.data.rows import Options, Rows
from evosent.errors import InputError

FER_CODES = {str(code): name for code, name in enumerate(EMOTIONS)}
CROPPED = "cut to their central square and made grey at 48×48"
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


def table_texts(table: pd.DataFrame, options: Options) -> Rows:
    if table.shape[1] < 2:
        raise InputError("It reads as a single column. Training needs a column of texts and a column of labels.")
    named = [find_text_column(table, options.text_column)] if options.text_column else []
    split = find_split_column(table, options.split_column)
    label = find_label_column(table.drop(columns=[*named, split], errors="ignore"), options.label_column)
    text = find_text_column(table.drop(columns=[label, split], errors="ignore"), options.text_column)
    texts, labels = strings(table[text]), strings(table[label])
    header = (texts == str(text)) & (labels == str(label))  # left by joining two files
    faults = np.select([header, texts != "", labels == ""], ["repeated header", "", "empty row"], "no text")
    return _table_rows(table, texts, labels, faults, f"texts from '{text}'", label, split)


def table_faces(table: pd.DataFrame, folder: Path, options: Options) -> Rows:
    """A table with FER2013's `pixels`, or with the paths of photos from `folder`."""
    pixels, split = find_pixel_column(table), find_split_column(table, options.split_column)
    source = find_photo_column(table) if pixels is None else pixels
    if source is None:
        raise InputError("A table of faces needs a column of photos' file names, or 'pixels' as in FER2013.")
    label = find_label_column(table.drop(columns=[source, split], errors="ignore"), options.label_column)
    cells, labels = strings(table[source]), strings(table[label])
    images, present = np.zeros((len(table), SIDE, SIDE), np.uint8), cells != ""
    if pixels is None:
        images[present] = [to_face(open_grey(folder / cell.replace("\\", "/"), cell)) for cell in cells[present]]
    else:
        images = parse_pixels(pd.Series(np.where(present, cells, "0 " * SIDE**2), dtype=object))
    described = f"photos from '{source}', {CROPPED}," if pixels is None else f"faces from '{source}'"
    rows = _table_rows(table, images, labels, np.where(present, "", "no image"), described, label, split)
    is_fer = pixels is not None and fold(label) == "emotion" and any(label_key(cell) in FER_CODES for cell in labels)
    return rows._replace(labels=_named_codes(labels), is_fer=True) if is_fer and not options.labels else rows


def find_pixel_column(table: pd.DataFrame) -> Hashable | None:
    return next((name for name in table if fold(name) == "pixels"), None)


def _table_rows(
    table: pd.DataFrame,
    X: np.ndarray,
    labels: np.ndarray,
    faults: np.ndarray,
    described: str,
    label: Hashable,
    split: Hashable | None,
) -> Rows:
    kinds = pd.api.types.infer_dtype(table[label].astype(object))
    return Rows(
        X,
        labels,
        faults,
        f"Your own data ({table.attrs.get('read_as', 'a DataFrame')}), with {described} and labels from '{label}'",
        splits=None if split is None else strings(table[split]),
        split_name=str(split),
        others={"above the header": table.attrs.get("title_rows", 0)},
        are_words=kinds == "string" and not table.attrs.get("untyped"),
    )


def folder_rows(path: Path, kind: str, encoding: str) -> Rows:
    """A folder or zip with a folder for each class, and in it a .txt file for each review or a photo of each face."""
    wanted, encodings = "a .txt file" if kind == "text" else "an image in a known format", set()
    with members(path) as files:
        used = [file for file in files if file.suffix.lower() in ({".txt"} if kind == "text" else IMAGE_SUFFIXES)]
        if not used:
            raise InputError(f"No file in it is {wanted}. Name one table, or a folder with a folder for each class.")
        labels = np.array(class_folders(used), dtype=object)
        X = np.zeros(len(used), object) if kind == "text" else np.zeros((len(used), SIDE, SIDE), np.uint8)
        for row, file in enumerate(used):
            if kind == "faces":
                X[row] = to_face(open_grey(BytesIO(files[file]()), file))
                continue
            with reading(file):
                text, read_as = decode(files[file](), encoding)
            X[row] = plain_text(text)
            encodings.add(read_as)
    faults = np.where(labels == "", "outside the class folders", "")
    if kind == "text":
        faults, note = np.where(X == "", "no text", faults), f"Your own texts ({listed(encodings)})"
    else:
        note = f"Your own photos, {CROPPED}"
        if set(labels) >= FER_CODES.keys():  # folders named 0 and 1 are the user's own codes; all seven are FER's
            labels = _named_codes(labels)
    splits, others = np.array(split_folders(used)), {f"not {wanted}": len(files) - len(used)}
    return Rows(X, labels, faults, f"{note}, with a folder for each class", splits, "folder", others)


def _named_codes(labels: np.ndarray) -> np.ndarray:
    return np.array([FER_CODES.get(label_key(label), label) for label in labels], dtype=object)


def table_lexicon(table: pd.DataFrame) -> dict[str, int]:
    """Term to 1 or -1. Neutral terms are dropped, and so are those listed with both signs."""
    if table.shape[1] < 2:
        raise InputError("A lexicon needs two columns: the term, and its polarity.")
    names = table.columns[:2]
    if any(isinstance(name, str) and _sign(name) is not None for name in names):  # the header is a term's row
        table = pd.concat([pd.DataFrame([names], columns=names), table])
    first_two = (strings(table[name]) for name in names)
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
