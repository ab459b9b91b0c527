"""From a source (a name, a path, a DataFrame or a list of them) to datasets."""

import re
import sys
import zipfile
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from evosent.data import own
from evosent.data.catalogue import CATALOGUE, GROUPS, expand
from evosent.data.corpora import named_texts
from evosent.data.dataset import Dataset, keep_rows
from evosent.data.downloads import download
from evosent.data.drawn import draw_faces
from evosent.data.fer import EMOTIONS, read_fer2013
from evosent.data.files import members, reading, unpack
from evosent.data.images import IMAGE_SUFFIXES
from evosent.data.labels import fold
from evosent.data.tables import parse_table
from evosent.errors import InputError, suggest

Item: TypeAlias = str | Path | pd.DataFrame
Source: TypeAlias = Item | Sequence[Item]
MIN_ARABIC = 0.1  # the share of texts with Arabic letters below which an Arabic study makes no sense


def text_datasets(
    source: Source,
    *,
    language: str | None = None,
    neutral: bool = False,
    text_column: str = "",
    label_column: str = "",
    sheet: str = "",
    encoding: str = "",
    positive_label: str = "",
    labels: str = "",
) -> list[Dataset]:
    """A dataset for each source. The column, sheet, encoding and label options apply to users' own data only."""
    datasets = []
    options: dict[str, Any] = {"labels": str(labels), "neutral": neutral, "positive_label": str(positive_label)}
    for name, item in _resolve(source, "text").items():
        with reading(name):
            if isinstance(item, str):
                data = named_texts(item, neutral)
            elif isinstance(item, Path) and _is_folder(item):
                data = own.folder_texts(name, item, encoding, **options)
            else:
                table = _table(item, sheet, encoding, (str(text_column), str(label_column)))
                data = own.table_texts(name, table, text_column, label_column, **options)
        say_what_was_read(name, data.summary)
        if language == "arabic" and not is_arabic(data):
            raise InputError(
                f"{name} has almost no Arabic text, and this study is for Arabic. "
                "Choose another dataset or notebook; if the file is Arabic, check `encoding` and `text_column`."
            )
        datasets.append(data)
    return datasets


def is_arabic(data: Dataset) -> bool:
    return bool(np.mean([bool(re.search("[ء-يﭐ-ﻼ]", text)) for text in data.X]) >= MIN_ARABIC)


def face_datasets(source: Source, *, emotions: Sequence[str] = (), positive_label: str = "") -> list[Dataset]:
    """A dataset for each source, of the given `emotions`. Without them: sad and happy of FER's, or all of a user's."""
    emotions = emotions.replace(",", " ").split() if isinstance(emotions, str) else emotions
    datasets = []
    for name, item in _resolve(source, "faces").items():
        with reading(name):
            if isinstance(item, str):
                classes = own.choose_emotions(emotions or own.PAPER_EMOTIONS, EMOTIONS, positive_label)
                demo = item == "demo-faces"
                images, labels = draw_faces() if demo else read_fer2013()
                data = keep_rows(name, images, labels, classes, "demo" if demo else "public", CATALOGUE[item].note, {})
            elif isinstance(item, Path) and _is_folder(item):
                data = own.folder_faces(name, item, emotions, positive_label)
            else:
                data = own.table_faces(name, _table(item), emotions, positive_label)
        say_what_was_read(name, data.summary)
        datasets.append(data)
    return datasets


def say_what_was_read(name: str, summary: str) -> None:
    """One line, on standard error so that it stays out of any results."""
    print(*f"Read {name}: {summary}".split(), file=sys.stderr, flush=True)


def load_texts(source: Source, **options: Any) -> pd.DataFrame:
    """The `text` and `label` of every row; a list or group is joined. `options` are those of `text_datasets`."""
    texts, labels = _join(text_datasets(source, **options))
    return pd.DataFrame({"text": texts, "label": labels})


def load_faces(source: Source, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """The images (n×48×48, uint8) and their labels. `options` are those of `face_datasets`."""
    return _join(face_datasets(source, **options))


def load_lexicon(source: Source) -> dict[str, int]:
    """Term to 1 or -1, from `nileulex`, a table whose first two columns are terms and polarities, or a list of them."""
    terms: dict[str, int] = {}
    for name, item in ({} if isinstance(source, list) and not source else _resolve(source, "lexicon")).items():
        with reading(name):
            table = _table(download(item)[0] if isinstance(item, str) else item)
            terms |= (found := own.table_lexicon(table))
        signs, read_as = Counter(found.values()), table.attrs.get("read_as", "a DataFrame")
        kept = f"{signs[1]:,} positive and {signs[-1]:,} negative terms ({read_as})"
        say_what_was_read(name, f"{kept}. Left out as empty, neutral or repeated: {len(table) - len(found):,}.")
    return terms


def kind_of(source: Source) -> Literal["text", "faces"]:
    """Whether a source holds texts or faces, without loading or downloading it."""
    kinds = {name: _holds_faces(item) for name, item in _resolve(source, "text", "faces").items()}
    if len(set(kinds.values())) > 1:
        raise InputError(f"{', '.join(kinds)} mix texts and faces. Give one kind in a run.")
    return "faces" if any(kinds.values()) else "text"


def _holds_faces(item: Item) -> bool:
    if isinstance(item, str):
        return CATALOGUE[item].kind == "faces"
    if isinstance(item, pd.DataFrame):
        return "pixels" in map(fold, item.columns)
    with reading(item.name):
        if not _is_folder(item):
            head = unpack(item, 4096)[0][:4096].replace(b"\0", b"").lower()
            return any(b"emotion" in line and b"pixels" in line for line in head.splitlines()[:5] if len(line) < 100)
        with members(item) as files:
            suffixes = Counter(file.suffix.lower() for file in files)
    return sum(suffixes[suffix] for suffix in IMAGE_SUFFIXES) > suffixes[".txt"]


def _resolve(source: Source, *kinds: str) -> dict[str, Item]:
    """Each catalogue name (a str), existing Path or DataFrame under a name of its own. Nothing is read yet."""
    choices = [name for name in (*CATALOGUE, *GROUPS) if CATALOGUE[expand(name)[0]].kind in kinds]
    items: dict[str, Item] = {}
    for item in source if isinstance(source, list | tuple) else [source]:
        if isinstance(item, str) and item in choices:
            items |= {name: name for name in expand(item)}
            continue
        if not isinstance(item, pd.DataFrame):
            item = _existing(str(item), choices)
        name = base = item.resolve().name if isinstance(item, Path) else "table"
        copy = 1
        while name in items or name in CATALOGUE:
            copy += 1
            name = f"{base} ({copy})"
        items[name] = item
    if not items:
        raise InputError(f"No dataset was given.{suggest('', choices)}")
    return items


def _existing(name: str, choices: list[str]) -> Path:
    path = Path(name).expanduser()
    if name.strip() and path.exists():
        return path
    if name in CATALOGUE or name in GROUPS:
        raise InputError(
            f"'{name}' holds {CATALOGUE[expand(name)[0]].kind}, which does not fit here.{suggest('', choices)}"
        )
    if path.suffix or path.name != name:
        near = get_close_matches(path.name, [file.name for file in path.parent.glob("*")], n=1)
        hint = f"Did you mean '{path.with_name(near[0])}'?" if near else f"It was looked for at {path.absolute()}."
        raise InputError(f"There is no file or folder '{name}'. {hint}")
    raise InputError(f"There is no dataset, file or folder named '{name}'.{suggest(name, choices)}")


def _is_folder(path: Path) -> bool:
    """A zip of many files stands for the folder that was zipped."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with members(path) as files:
            return len(files) > 1
    return path.is_dir()


def _table(item: Path | pd.DataFrame, sheet: str = "", encoding: str = "", names: Sequence[str] = ()) -> pd.DataFrame:
    return item if isinstance(item, pd.DataFrame) else parse_table(*unpack(item), sheet, encoding, names)


def _join(datasets: list[Dataset]) -> tuple[np.ndarray, np.ndarray]:
    labels = [np.array(data.class_values)[data.y] for data in datasets]
    return np.concatenate([data.X for data in datasets]), np.concatenate(labels)
