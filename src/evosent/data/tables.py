"""Tables as people save them: delimited text, Excel, Parquet and JSON Lines."""

import csv
import json
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path

import pandas as pd

from evosent.data.columns import SAMPLE, filled, find_header, is_text_name, named_header
from evosent.data.files import check_size, decode, reading, split_lines, unpack
from evosent.data.labels import fold
from evosent.errors import InputError, suggest

ONE_COLUMN = "\x1f"  # a delimiter that no text holds


def read_table(path: str | Path, *, sheet: str = "", encoding: str = "", names: tuple[str, ...] = ()) -> pd.DataFrame:
    """Every column and row below the header, in order. `names` are the columns needed ("" if unnamed).

    Without a header the columns are 'column 1', 'column 2' and so on. `attrs` holds `read_as`, the encoding or
    sheet, and `title_rows`, the number of filled rows above the table.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file '{path}'.")
    with reading(path.name):
        raw, suffix = unpack(path)
        if suffix in (".xls", ".ods", ".numbers") or raw.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError("This kind of workbook is not read. Save it as .xlsx, without a password, or as CSV.")
        if suffix == ".parquet" or raw.startswith(b"PAR1"):
            table, read_as = pd.read_parquet(BytesIO(raw)), "Parquet"
        elif suffix in (".xlsx", ".xlsm") or raw.startswith(b"PK\x03\x04"):
            rows, sheet = _sheet(raw, str(sheet), len(names))
            table, read_as = _below_header(dict(enumerate(rows, 1)), names), f"sheet '{sheet}'"
        else:
            text, read_as = decode(raw, encoding) if raw else ("", "")
            del raw
            if text.count("\0") > len(text) / 500 + 1:
                raise InputError("It is not plain text. Save it as CSV or .xlsx, or set `encoding`.")
            is_json = suffix in (".json", ".jsonl", ".ndjson")
            table = _json(text) if is_json else _below_header(_delimited(text, names), names)
        if table.empty:
            raise InputError("It has no rows of data.")
    table.attrs = {"title_rows": table.attrs.get("title_rows", 0), "read_as": read_as}
    return table


def _sheet(raw: bytes, wanted: str, columns: int) -> tuple[list[list], str]:
    check_size(sum(member.file_size for member in zipfile.ZipFile(BytesIO(raw)).infolist()))
    with warnings.catch_warnings(action="ignore"), pd.ExcelFile(BytesIO(raw), engine="openpyxl") as book:
        names = [sheet.title for sheet in book.book.worksheets]
        if wanted:
            found = [name for name in names if fold(name) == fold(wanted)]
            if not found:
                raise InputError(f"`sheet`: there is no sheet '{wanted}'.{suggest(wanted, names)}")
        else:
            visible = [name for name in names if book.book[name].sheet_state == "visible"]
            # A sheet of notes has too few columns to be the data.
            widths = {name: book.parse(name, header=None, nrows=100).notna().any().sum() for name in visible}
            found = [name for name in visible if widths[name] >= max(columns, 1)] or [
                max(visible, key=widths.__getitem__)
            ]
        if len(found) > 1:
            raise InputError(f"More than one sheet has data. Set `sheet` to one of: {', '.join(map(repr, found))}.")
        return book.parse(found[0], header=None, dtype=object, na_filter=False).fillna("").values.tolist(), found[0]


def _json(text: str) -> pd.DataFrame:
    records, is_array = [], text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_array else split_lines(text), 1):
        try:
            value = json.loads(line) if line.strip() else []
        except json.JSONDecodeError as error:
            place = error.lineno if is_array else number
            raise InputError(f"Line {place} is not valid JSON ({error.msg}). Write one object on each line.") from error
        records += value if isinstance(value, list) else [value]
    if not all(isinstance(record, dict) for record in records):
        raise InputError('Each record must be an object, such as {"text": "...", "label": "..."}.')
    return pd.DataFrame(records, dtype=object)


def _delimited(text: str, names: tuple[str, ...]) -> dict[int, list]:
    """The rows by line number."""
    lines = split_lines(text)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))

    # General sniffers take the commas in long reviews for delimiters. Ours needs a header, or rows of one width.
    def fit(delimiter: str) -> float:
        sample = [row for _, row in islice(_records(lines, delimiter), SAMPLE) if filled(row)]
        if not sample or delimiter == ONE_COLUMN:
            return 0.7
        width, count = Counter(map(len, sample)).most_common(1)[0]
        agreement = count / len(sample) if width > 1 else 0
        header = named_header(sample, names)
        if header is not None and len(sample[header]) > 1 and max(map(len, sample[header])) < 60:
            return 1 + agreement
        return 0 if delimiter == "," and len(sample[0]) == 1 and is_text_name(sample[0][0]) else agreement

    return dict(_records(lines, max(["\t", ";", ",", "|", ONE_COLUMN], key=fit)))


def _records(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Read with quoting, except that a quote which is not closed in its own record is just a character."""
    head = "".join(lines[:5])
    spaced = 0 < head.count(delimiter) == head.count(f"{delimiter} ")
    seen: set[tuple[int, str]] = set()
    at = 0
    while at < len(lines):
        rest = (lines[n] for n in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=spaced)
        plain = lines[at].rstrip("\r\n").split(delimiter)
        try:
            row, count = next(reader), reader.line_num
        except csv.Error:
            row, count = plain, 1
        if count > 1 and len(row) > 1:
            # A quote that a later review happens to close: the lines between them are whole rows themselves.
            whole = all(line.count(delimiter) >= len(row) - 1 for line in lines[at : at + count] if line.strip())
            # Commas are common in prose, so they also need a label, seen before, where a row would have it.
            labelled = (-1, plain[-1]) in seen or (0, lines[at + count - 1].split(delimiter)[0]) in seen
            if whole and len(plain) == len(row) and (delimiter == "\t" or labelled):
                row, count = plain, 1
        if row:
            yield at + 1, row
            seen.update((end, row[end]) for end in (0, -1) if row[end].isalnum() or row[end] == "-1")
        at += count


def _below_header(numbered: dict[int, list], names: tuple[str, ...]) -> pd.DataFrame:
    rows = list(numbered.values())
    first = next((n for n, row in enumerate(rows) if filled(row)), None)
    if first is None:
        return pd.DataFrame()
    start, has_header = find_header(rows[first:], names)
    start += first
    usual = Counter(len(row) for row in rows[start:] if filled(row)).most_common(1)[0][0]
    header = [str(cell).strip() for cell in rows[start]] if has_header else [""] * usual
    width = len(header)
    body = list(numbered.items())[start + has_header :]
    while body and not filled(body[-1][1]):
        body.pop()
    for line, row in body:
        if filled(row[width:]):
            raise InputError(
                f"Line {line} has {len(row)} cells where the table has {width}. "
                "Put double quotes around a text that holds the separator, or save the table as .xlsx."
            )
    table = pd.DataFrame([(row + [""] * width)[:width] for _, row in body], columns=range(width), dtype=object)
    columns: dict[int, str] = {}
    for n, name in enumerate(header):
        if name or filled(table[n].tolist()):
            name = name or f"column {n + 1}"
            columns[n] = f"{name} ({n + 1})" if name in columns.values() else name
    table = table[list(columns)].rename(columns=columns)
    table.attrs["title_rows"] = sum(bool(filled(row)) for row in rows[:start])
    return table
