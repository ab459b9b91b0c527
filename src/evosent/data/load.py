"""From a source (a name, a path, a DataFrame or a list of them) to datasets."""

import re
import sys
import zipfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from evosent.data import own
from evosent.data.catalogue import CATALOGUE, GROUPS, expand
from evosent.data.columns import find_photo_column
from evosent.data.corpora import named_texts
from evosent.data.dataset import Dataset
from evosent.data.downloads import download
from evosent.data.drawn import draw_faces
from evosent.data.fer import read_fer2013
from evosent.data.files import IMAGE_SUFFIXES, members, reading, unpack
from evosent.data.rows import Options, Rows, as_dataset
from evosent.data.splits import with_test_set
from evosent.data.tables import parse_table
from evosent.errors import InputError, suggest

type Item = str | Path | pd.DataFrame
type Source = Item | Sequence[Item]
MIN_ARABIC = 0.1  # the share of texts with Arabic letters below which an Arabic study makes no sense
MIN_ENGLISH = 0.05  # the share of words that are among these; in English reviews it is two or three times that
_ENGLISH = {"the", "and", "it", "this", "that", "not", "but", "with", "you", "very", "my", "they"}
_SIGNS_OF_FACES = re.compile(b"|".join([b"pixels", *(re.escape(suffix).encode() for suffix in IMAGE_SUFFIXES)]), re.I)


def text_datasets(source: Source, *, language: str | None = None, **options: Any) -> list[Dataset]:
    """A dataset for each source. `options` are `test_dataset` and those of `Options`."""
    datasets = load_datasets(source, "text", **options)
    for data in datasets:
        if language == "arabic" and not is_arabic(data):
            raise InputError(
                f"{data.name} has almost no Arabic text, and this study is for Arabic. "
                "Choose another dataset or notebook; if the file is Arabic, check `encoding` and `text_column`."
            )
    return datasets


def face_datasets(source: Source, **options: Any) -> list[Dataset]:
    """A dataset for each source, of the given `emotions`. Without them: sad and happy of FER's, or all of a user's."""
    return load_datasets(source, "faces", **options)


def load_datasets(source: Source, kind: str, *, test_dataset: Item = "", **given: Any) -> list[Dataset]:
    if isinstance(given.get("emotions"), str):
        given["emotions"] = given["emotions"].replace(",", " ").split()
    given |= {name: str(value) for name, value in given.items() if type(value) in (int, float)}  # a label or a sheet
    options = Options(**given)
    has_test_set = not isinstance(test_dataset, str) or test_dataset != ""
    if has_test_set and options.split_column:
        raise InputError("Set `split_column` or `test_dataset`, not both.")
    datasets = []
    for name, item in resolve(source, kind).items():
        data = _load(name, item, kind, options)
        for test in resolve(test_dataset, kind).items() if has_test_set else ():
            datasets.append(with_test_set(data, _load(*test, kind, replace(options, classes=data.classes))))
        datasets += [] if has_test_set else [data]
    return datasets


def _load(name: str, item: Item, kind: str, options: Options) -> Dataset:
    with reading(name):
        if isinstance(item, str):
            rows = _named_rows(item)
        elif isinstance(item, Path) and _is_folder(item):
            rows = own.folder_rows(item, kind, options.encoding)
        else:
            table = _table(item, options.sheet, options.encoding, (options.text_column, options.label_column))
            folder = item.parent if isinstance(item, Path) else Path()
            rows = own.table_texts(table, options) if kind == "text" else own.table_faces(table, folder, options)
        origin = "user" if not isinstance(item, str) else "demo" if item.startswith("demo-") else "public"
        data = as_dataset(name, rows, origin, options)  # type: ignore[arg-type]
    say_what_was_read(name, data.summary)
    return data


def _named_rows(name: str) -> Rows:
    note = CATALOGUE[name].note.removesuffix(".")
    if CATALOGUE[name].kind == "text":
        table = named_texts(name)
        X, labels, faults, splits = (table[column].to_numpy(object) for column in ("text", "label", "fault", "split"))
        return Rows(X, labels, faults, note, splits)
    images, emotions, usage = (*draw_faces(), None) if name == "demo-faces" else read_fer2013()
    return Rows(images, emotions.astype(object), np.full(len(images), ""), note, usage, "Usage", is_fer=True)


def is_arabic(data: Dataset) -> bool:
    return bool(np.mean([bool(re.search("[ء-يﭐ-ﻼ]", text)) for text in data.X]) >= MIN_ARABIC)


def language_of(data: Dataset) -> Literal["arabic", "english", "other"]:
    if is_arabic(data):
        return "arabic"
    words = re.findall(r"\w+", " ".join(data.X[:: 1 + len(data) // 1000]).lower())
    return "english" if sum(word in _ENGLISH for word in words) > MIN_ENGLISH * len(words) else "other"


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
    for name, item in ({} if isinstance(source, list) and not source else resolve(source, "lexicon")).items():
        with reading(name):
            table = _table(download(item)[0] if isinstance(item, str) else item)
            terms |= (found := own.table_lexicon(table))
        signs, read_as = Counter(found.values()), table.attrs.get("read_as", "a DataFrame")
        kept = f"{signs[1]:,} positive and {signs[-1]:,} negative terms ({read_as})"
        say_what_was_read(name, f"{kept}. Left out as empty, neutral or repeated: {len(table) - len(found):,}.")
    return terms


def kind_of(source: Source) -> Literal["text", "faces"]:
    """Whether a source holds texts or faces, without loading or downloading it."""
    kinds = {name: _holds_faces(item) for name, item in resolve(source, "text", "faces").items()}
    if len(set(kinds.values())) > 1:
        raise InputError(f"{', '.join(kinds)} mix texts and faces. Give one kind in a run.")
    return "faces" if any(kinds.values()) else "text"


def _holds_faces(item: Item) -> bool:
    if isinstance(item, str):
        return CATALOGUE[item].kind == "faces"
    if isinstance(item, Path) and _is_folder(item):
        with reading(item.name), members(item) as files:
            suffixes = Counter(file.suffix.lower() for file in files)
        return sum(suffixes[suffix] for suffix in IMAGE_SUFFIXES) > suffixes[".txt"]
    if isinstance(item, Path):
        with reading(item.name):
            head, suffix = unpack(item, 2**16)
        if suffix not in (".xlsx", ".parquet") and not _SIGNS_OF_FACES.search(head.replace(b"\0", b"")):
            return False
    with suppress(InputError), reading(""):  # loading will say what is wrong, given the options that are lacking here
        table = _table(item)
        if own.find_pixel_column(table) is not None:
            return True
        photos, folder = find_photo_column(table), item.parent if isinstance(item, Path) else Path()
        # Reviews may come with the names of products' pictures.
        return photos is not None and (table.shape[1] == 2 or (folder / str(table[photos].iloc[0])).is_file())
    return False


def resolve(source: Source, *kinds: str) -> dict[str, Item]:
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
    if isinstance(item, Path):
        return parse_table(*unpack(item), sheet, encoding, names)
    if item.empty or not item.columns.is_unique:
        raise InputError("It needs rows of data, and columns whose names differ.")
    return item


def _join(datasets: list[Dataset]) -> tuple[np.ndarray, np.ndarray]:
    labels = [np.array(data.class_values)[data.y] for data in datasets]
    return np.concatenate([data.X for data in datasets]), np.concatenate(labels)
