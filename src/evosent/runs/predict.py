"""Label new texts or photos with a saved model, a batch at a time."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosent.data.columns import find_text_column
from evosent.data.fer import parse_pixels
from evosent.data.files import IMAGE_SUFFIXES, Opener, reading, streaming
from evosent.data.load import resolve, say_what_was_read
from evosent.data.own import find_pixel_column, strings
from evosent.data.tables import BATCH_ROWS, Survey, line_reader, table_reader
from evosent.errors import InputError
from evosent.runs.cores import on_all_cores
from evosent.runs.saved_model import SavedModel, load_model


def predict(run_folder: str | Path, source: Any, *, trust: Collection[str] = (), **options: Any) -> pd.DataFrame:
    """Every row and column of `source`, with `predicted`, `confidence` and `note` added.

    `source` is a DataFrame, a list of texts, or the path of a table, a text file, a photo or a folder of photos. The
    options are the command's: `text_column`, `sheet`, `encoding`, `explain` and `cropped`.
    """
    return pd.concat(labelled_batches(load_model(run_folder, trust), source, lambda rows: rows, **options))


def labelled_batches[T](
    model: SavedModel,
    source: Any,
    finish: Callable[[pd.DataFrame], T],
    *,
    text_column: str = "",
    sheet: str = "",
    encoding: str = "",
    explain: bool = False,
    cropped: bool = False,
) -> Iterator[T]:
    """`finish` of each batch of labelled rows, in order. It runs in whichever process labelled them."""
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
            yield finish(_labelled(rows.drop(columns="note"), model.classify(faces), rows["note"].to_numpy(object)))
        return
    name, is_faces = path.name if path else "the input", model.kind == "faces"
    with ExitStack() as files:
        with reading(name):
            wanted = "pixels" if is_faces else text_column
            table = _file(*files.enter_context(streaming(path)), sheet, encoding, wanted) if path else _given(source)
            column = find_pixel_column(table.sample) if is_faces else find_text_column(table.sample, text_column)
            if column is None:
                raise InputError("This run's model classifies faces. Give it photos, or a table with 'pixels'.")
        above = f" Left out: {count} above the header." if (count := table.sample.attrs.get("title_rows")) else ""
        read_as = table.sample.attrs.get("read_as", "as given")
        say_what_was_read(name, f"{table.n_rows:,} rows ({read_as}), classifying '{column}'.{above}")

        def label(batch: tuple[int, pd.DataFrame]) -> T:
            start, rows = batch
            cells = strings(rows[column])
            present = np.flatnonzero(cells != "")
            X = parse_pixels(pd.Series(cells[present], start + present)) if is_faces else cells[present]
            return finish(_labelled(rows, model.classify(X, explain), np.where(cells == "", "the cell is empty", "")))

        yield from on_all_cores(label, zip(table.starts, table.batches, strict=True), len(table.starts))


def are_photos(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES


def _file(opener: Opener, suffix: str, sheet: str, encoding: str, column: str) -> Survey:
    is_list = suffix == ".txt" and not column
    reader = line_reader(opener, encoding) if is_list else table_reader(opener, suffix, sheet, encoding, [column])
    return reader.survey()


def _given(source: Any) -> Survey:
    table = source if isinstance(source, pd.DataFrame) else pd.DataFrame({"text": source})
    if table.empty or not table.columns.is_unique:
        raise InputError("It needs rows, and columns whose names differ.")
    starts = range(0, len(table), BATCH_ROWS)
    return Survey(table, len(table), starts, (table.iloc[start : start + BATCH_ROWS] for start in starts))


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
