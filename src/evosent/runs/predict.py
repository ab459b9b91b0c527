"""Label new texts or photos with a saved model, a batch at a time."""

import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosent.data.columns import find_text_column
from evosent.data.fer import parse_pixels
from evosent.data.files import IMAGE_SUFFIXES, MAX_BYTES, check_size, decode, reading, split_lines, unpack
from evosent.data.load import resolve, say_what_was_read
from evosent.data.own import find_pixel_column, strings
from evosent.data.tables import parse_table
from evosent.errors import InputError
from evosent.progress import progress
from evosent.runs.saved_model import SavedModel, load_model

BATCH_ROWS = 4000


def predict(run_folder: str | Path, source: Any, *, trust: Collection[str] = (), **options: Any) -> pd.DataFrame:
    """Every row and column of `source`, with `predicted`, `confidence` and `note` added.

    `source` is a DataFrame, a list of texts, or the path of a table, a text file, a photo or a folder of photos. The
    options are the command's: `text_column`, `sheet`, `encoding`, `explain` and `cropped`.
    """
    return pd.concat(labelled_batches(load_model(run_folder, trust), source, **options))


def labelled_batches(
    model: SavedModel,
    source: Any,
    *,
    text_column: str = "",
    sheet: str = "",
    encoding: str = "",
    explain: bool = False,
    cropped: bool = False,
) -> Iterator[pd.DataFrame]:
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    if path and str(path) != "-":
        resolve(path)  # refuses a missing file
    if path and are_photos(path):
        if model.kind != "faces":
            raise InputError(f"This run's model classifies texts, and '{path.name}' is a photo or a folder.")
        from evosent.data.photos import faces_in_photos

        say_what_was_read(
            path.name, "photos, each as one face." if cropped else "photos, in which faces are looked for."
        )
        for rows, faces in faces_in_photos(path, cropped):
            yield _labelled(rows.drop(columns="note"), model.classify(faces), rows["note"].to_numpy(object))
        return
    with reading(name := path.name if path else "the input"):
        table = _table(path, source, sheet, encoding, "pixels" if model.kind == "faces" else text_column)
        column = find_pixel_column(table) if model.kind == "faces" else find_text_column(table, text_column)
        if column is None:
            raise InputError("This run's model classifies faces. Give it photos, or a table with 'pixels'.")
    above = f" Left out: {count} above the header." if (count := table.attrs.get("title_rows")) else ""
    read_as = table.attrs.get("read_as", "as given")
    say_what_was_read(name, f"{len(table):,} rows ({read_as}), classifying '{column}'.{above}")
    starts = range(0, len(table), BATCH_ROWS)
    for start in progress(starts, "Labelling batches of rows", len(starts)):
        rows = table.iloc[start : start + BATCH_ROWS]
        cells = strings(rows[column])
        X = parse_pixels(pd.Series(cells[cells != ""])) if model.kind == "faces" else cells[cells != ""]
        yield _labelled(rows, model.classify(X, explain), np.where(cells == "", "the cell is empty", ""))


def are_photos(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES


def _table(path: Path | None, source: Any, sheet: str, encoding: str, column: str) -> pd.DataFrame:
    if path is None:
        table = source if isinstance(source, pd.DataFrame) else pd.DataFrame({"text": source})
    else:
        raw, suffix = (sys.stdin.buffer.read(MAX_BYTES + 1), ".txt") if str(path) == "-" else unpack(path)
        check_size(len(raw))
        table = (
            _lines(raw, encoding)
            if suffix == ".txt" and not column
            else parse_table(raw, suffix, sheet, encoding, [column])
        )
    if table.empty or not table.columns.is_unique:
        raise InputError("It needs rows, and columns whose names differ.")
    return table


def _lines(raw: bytes, encoding: str) -> pd.DataFrame:
    text, read_as = decode(raw, encoding)
    table = pd.DataFrame({"text": [line.rstrip("\r\n") for line in split_lines(text)]}, dtype=object)
    table.attrs["read_as"] = f"{read_as}, a text on each line"
    return table


def _labelled(rows: pd.DataFrame, answers: pd.DataFrame, notes: np.ndarray) -> pd.DataFrame:
    """A row that has one of `notes` keeps its place, with no answer. The input's own columns keep their names."""
    answers = answers.set_axis(np.flatnonzero(notes == "")).reindex(range(len(rows))).set_axis(rows.index)
    answers["note"] = np.where(notes == "", answers["note"], notes)
    for together in (["predicted", "confidence"], ["because"], ["note"]):
        suffix = ""
        while any(name + suffix in rows for name in together):
            suffix += "_new"
        answers = answers.rename(columns={name: name + suffix for name in together})
    return pd.concat([rows, answers], axis=1)
