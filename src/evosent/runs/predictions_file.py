"""Where `evosent predict` writes: standard output, or files that appear only once they are whole."""

import sys
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import XlsxWriterException

from evosent.errors import InputError
from evosent.report.display import spreadsheet_csv
from evosent.runs.predict import are_photos, labelled_batches
from evosent.runs.saved_model import load_model

EXCEL_DIGITS = 15


def write_predictions(
    run_folder: Path,
    source: str,
    output: Path | None,
    *,
    overwrite: bool = False,
    trust: Collection[str] = (),
    **options: Any,
) -> None:
    photos, drawn = Path(source).expanduser(), None
    if output and output.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"The output must be a .csv, .tsv or .xlsx file, not '{output.name}'.")
    if output and not output.absolute().parent.is_dir():
        raise InputError(f"There is no folder '{output.parent}' to write in.")
    if output and output.exists() and photos.exists() and output.samefile(photos):
        raise InputError(f"{output} is the input, which is never overwritten. Choose another output.")
    if options.get("explain") and are_photos(photos):
        drawn = Path(f"{output.with_suffix('') if output else photos.resolve().stem}_drawn")
    for path in filter(None, [output, drawn]):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists already. Choose another output, or add --overwrite.")
    suffix = output.suffix.lower() if output else ".csv"

    def finish(batch: pd.DataFrame) -> Any:
        batch = _with_drawings(batch, photos if photos.is_dir() else photos.parent, drawn) if drawn else batch
        return batch if suffix == ".xlsx" else _head_and_body(batch, "\t" if suffix == ".tsv" else ",")

    batches = labelled_batches(load_model(run_folder, trust), source, finish, **options)
    if output is None:
        sys.stdout.buffer.writelines(_csv(batches))
        sys.stdout.flush()
        return
    with TemporaryDirectory(dir=output.absolute().parent) as scratch:
        partial = Path(scratch) / output.name
        if suffix == ".xlsx":
            try:
                _write_workbook(batches, partial)
            except XlsxWriterException as error:
                raise InputError(f"{output} could not be written: {error}") from error
        else:
            with partial.open("wb") as file:
                file.writelines(chain([BOM_UTF8], _csv(batches)))
        partial.replace(output)


def _with_drawings(batch: pd.DataFrame, photos: Path, drawn: Path) -> pd.DataFrame:
    from evosent.data.photos import draw_boxes

    copies = (f"{drawn.as_posix()}/" + batch["file"] + ".jpg").where(batch["note"] == "")
    for copy, rows in batch.groupby(copies):
        Path(copy).parent.mkdir(parents=True, exist_ok=True)
        draw_boxes(photos / rows["file"].iloc[0], rows).save(copy, quality=90)
    return batch.assign(drawn=copies)


def _head_and_body(batch: pd.DataFrame, separator: str) -> tuple[bytes, bytes]:
    return spreadsheet_csv(batch.head(0), True, separator).encode(), spreadsheet_csv(batch, False, separator).encode()


def _csv(batches: Iterator[tuple[bytes, bytes]]) -> Iterator[bytes]:
    return (body if number else head + body for number, (head, body) in enumerate(batches))


def _write_workbook(batches: Iterator[pd.DataFrame], path: Path) -> None:
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False, "remove_timezone": True}
    with xlsxwriter.Workbook(
        path, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss", "nan_inf_to_errors": True}
    ) as book:
        sheet, line = book.add_worksheet(), 0
        # Even with formulas off, "{=...}" would be written as an array formula.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else None)
        for kind in (int, list, dict, np.ndarray):
            sheet.add_write_handler(kind, _write_as_text)
        for batch in batches:
            rows = batch.astype(object).where(batch.notna(), None).to_numpy().tolist()
            for row in rows if line else [list(map(str, batch.columns)), *rows]:
                if sheet.write_row(line, 0, row):
                    raise InputError(
                        f"Row {line + 1} does not fit Excel's 1,048,576 rows and 32,767 characters a cell. "
                        "Write a .csv instead."
                    )
                line += 1


def _write_as_text(sheet: Any, row: int, column: int, value: Any, *_: Any) -> int | None:
    """Excel would round a long number, such as an id."""
    is_short_number = isinstance(value, int) and abs(value) < 10**EXCEL_DIGITS
    return None if is_short_number else sheet.write_string(row, column, str(value))
