"""Label new texts or photos with a saved model, a batch at a time."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from evosent.data import IMAGE_SUFFIXES, decode, find_text_column, read_table
from evosent.data.fer import parse_pixels
from evosent.data.files import split_lines
from evosent.errors import InputError
from evosent.progress import progress
from evosent.report.display import spreadsheet_csv
from evosent.runs.saved_model import SavedModel, load_model

BATCH_ROWS = 4000


def predict(run_folder: str | Path, source: Any, **options: str) -> pd.DataFrame:
    """Every row and column of `source`, with `predicted` and `confidence` added.

    `source` is a DataFrame, a list of texts, or the path of a table, a text file, a photo or a folder of photos. The
    options `text_column`, `sheet` and `encoding` settle what a file leaves open.
    """
    return pd.concat(_batches(load_model(run_folder), source, **options))


def write_predictions(run_folder: Path, source: str, output: Path | None, **options: str) -> None:
    """To standard output, or to a file that appears only once it is whole."""
    if output and output.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"The output must be a .csv, .tsv or .xlsx file, not '{output.name}'.")
    if output and not output.absolute().parent.is_dir():
        raise InputError(f"There is no folder '{output.parent}' to write in.")
    if output and output.exists() and Path(source).exists() and output.samefile(source):
        raise InputError(f"{output} is the input, which is never overwritten. Choose another output.")
    batches = _batches(load_model(run_folder), source, **options)
    if output is None:
        sys.stdout.buffer.writelines(text.encode() for text in _csv(batches, ","))
        return
    with TemporaryDirectory(dir=output.absolute().parent) as scratch:
        partial = Path(scratch) / output.name
        if output.suffix.lower() == ".xlsx":
            _write_workbook(batches, partial)
        else:
            with partial.open("w", encoding="utf-8-sig", newline="") as file:
                file.writelines(_csv(batches, "\t" if output.suffix.lower() == ".tsv" else ","))
        partial.replace(output)


def _batches(
    model: SavedModel, source: Any, text_column: str = "", sheet: str = "", encoding: str = ""
) -> Iterator[pd.DataFrame]:
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    if path and (path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES):
        if model.kind != "faces":
            raise InputError(f"This run's model classifies texts, and '{path.name}' is a photo or a folder.")
        from evosent.data.photos import faces_in_photos

        for rows, faces in faces_in_photos(path):
            yield _labelled(rows, model.classify(faces), rows["note"] == "")
        return
    table = _table(path, source, sheet, encoding)
    if model.kind == "faces":
        column = next((name for name in table if str(name).strip().lower() == "pixels"), None)
        if column is None:
            raise InputError(
                "This run's model classifies faces. Give it a photo, a folder of photos or a table with 'pixels'."
            )
    else:
        column = find_text_column(table, text_column)
    starts = range(0, len(table), BATCH_ROWS)
    for start in progress(starts, "batches", len(starts)):
        rows = table.iloc[start : start + BATCH_ROWS]
        cells = rows[column].fillna("").map(str)
        filled = cells.str.strip() != ""
        X = parse_pixels(cells[filled]) if model.kind == "faces" else cells[filled].to_numpy(dtype=object)
        yield _labelled(rows, model.classify(X), filled)


def _table(path: Path | None, source: Any, sheet: str, encoding: str) -> pd.DataFrame:
    if path is None:
        table = source if isinstance(source, pd.DataFrame) else pd.DataFrame({"text": source})
    elif str(path) == "-" or (path.suffix.lower() == ".txt" and path.is_file()):
        raw = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        lines = split_lines(decode(raw, encoding)[0] if raw else "")
        table = pd.DataFrame({"text": [line.rstrip("\r\n") for line in lines]})
    else:
        table = read_table(path, sheet=sheet, encoding=encoding)
    if table.empty:
        raise InputError("The input has no rows.")
    return table


def _labelled(rows: pd.DataFrame, answers: pd.DataFrame, answered: pd.Series) -> pd.DataFrame:
    """A row with nothing to classify keeps its place, with no answer. Earlier answers keep their columns."""
    answers = answers.set_axis(answered.to_numpy().nonzero()[0]).reindex(range(len(rows))).set_axis(rows.index)
    while answers.columns.isin(rows.columns).any():
        answers = answers.add_suffix("_new")
    return pd.concat([rows, answers], axis=1)


def _csv(batches: Iterator[pd.DataFrame], separator: str) -> Iterator[str]:
    return (spreadsheet_csv(batch, header=number == 0, separator=separator) for number, batch in enumerate(batches))


def _write_workbook(batches: Iterator[pd.DataFrame], path: Path) -> None:
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False, "remove_timezone": True}
    with xlsxwriter.Workbook(
        path, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss", "nan_inf_to_errors": True}
    ) as book:
        sheet, line = book.add_worksheet(), 0
        # Even with formulas off, "{=...}" would be written as an array formula.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else None)
        for kind in (list, dict, np.ndarray):
            sheet.add_write_handler(
                kind, lambda sheet, row, column, value, *_: sheet.write_string(row, column, str(value))
            )
        for batch in batches:
            rows = batch.astype(object).where(batch.notna(), None).to_numpy().tolist()
            for row in rows if line else [list(map(str, batch.columns)), *rows]:
                if sheet.write_row(line, 0, row):
                    raise InputError(
                        f"Row {line + 1} does not fit Excel's 1,048,576 rows and 32,767 characters a cell. "
                        "Write a .csv instead."
                    )
                line += 1
