"""Tables as people save them: delimited text, Excel, Parquet and JSON Lines."""

import csv
import json
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import islice

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from evosent.data.columns import SAMPLE, filled, find_header, holds_values, named_header
from evosent.data.files import check_size, decode, split_lines
from evosent.data.labels import fold
from evosent.errors import InputError, suggest

ONE_COLUMN = "\x1f"  # a delimiter that no text holds
ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how such files start


def parse_table(
    raw: bytes, suffix: str, sheet: str = "", encoding: str = "", names: Sequence[str] = ()
) -> pd.DataFrame:
    """Every column and row below the header, in order. `names` are the columns needed ("" if unnamed).

    Without a header the columns are 'column 1', 'column 2' and so on. `attrs` holds `read_as`, the encoding or
    sheet; `title_rows`, the number of filled rows above the header; and `untyped`, where 1 and "1" are written alike.
    """
    if suffix == ".parquet" or raw.startswith(b"PAR1"):
        table, read_as = pd.read_parquet(BytesIO(raw), dtype_backend="numpy_nullable"), "Parquet"
        table = table.reset_index(drop=not any(table.index.names))
    elif suffix == ".xlsx" or raw.startswith((ZIP, OLD_EXCEL)):
        rows, sheet = _sheet(raw, str(sheet), len(names))
        table, read_as = _below_header(dict(enumerate(rows, 1)), names), f"sheet '{sheet}'"
    else:
        text, read_as = decode(raw, encoding)
        is_json = suffix in (".json", ".jsonl", ".ndjson")
        table = _json(text) if is_json else _below_header(_delimited(text, names), names)
    if table.empty:
        raise InputError("It has no rows of data.")
    table.attrs["read_as"] = read_as
    return table


def _sheet(raw: bytes, wanted: str, columns: int) -> tuple[list[list], str]:
    if not raw.startswith(OLD_EXCEL):
        check_size(sum(member.file_size for member in zipfile.ZipFile(BytesIO(raw)).infolist()))
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(raw))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = [name for name in book.sheet_names if fold(name) == fold(wanted)] if wanted else visible
        if not names:
            raise InputError(f"`sheet`: there is no sheet '{wanted}'.{suggest(wanted, book.sheet_names)}")
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
        sheets.sort(key=lambda sheet: -sheet.width)
        # A sheet of notes has too few columns to be the data.
        if len(found := [sheet.name for sheet in sheets if sheet.width >= max(columns, 1)]) > 1:
            raise InputError(f"More than one sheet has data. Set `sheet` to one of: {', '.join(map(repr, found))}.")
        return _cells(sheets[0]), sheets[0].name
    except CalamineError as error:
        raise InputError(f"It cannot be read ({error}). Save it as .xlsx, without a password, or as CSV.") from error


def _cells(sheet: CalamineSheet) -> list[list]:
    """The rows as Excel shows them: 5 is not 5.0, and a cell merged across rows belongs to each."""

    def shown(cell: object) -> object:
        if isinstance(cell, float) and cell.is_integer():
            return int(cell)
        return cell.value if isinstance(cell, CellError) else cell

    rows = [list(map(shown, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _json(text: str) -> pd.DataFrame:
    records, is_array = [], text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_array else split_lines(text), 1):
        try:
            value = json.loads(line, strict=False) if line.strip() else []
        except json.JSONDecodeError as error:
            place = error.lineno if is_array else number
            raise InputError(f"Line {place} is not valid JSON ({error.msg}). Write one object on each line.") from error
        records += value if isinstance(value, list) else [value]
    if not all(isinstance(record, dict) for record in records):
        raise InputError('Each record must be an object, such as {"text": "...", "label": "..."}.')
    return pd.DataFrame(records, dtype=object)


def _delimited(text: str, names: Sequence[str]) -> dict[int, list]:
    """The rows by line number. A blank line is a row only in a single column, where it is an empty cell."""
    lines = split_lines(text)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))

    # General sniffers take the commas in reviews for delimiters. Ours needs a header, or rows of one width.
    def fit(delimiter: str) -> float:
        sample = [row for _, row in islice(_records(lines, delimiter), SAMPLE) if filled(row)]
        if not sample or delimiter == ONE_COLUMN:
            return 0.7
        width, count = Counter(map(len, sample)).most_common(1)[0]
        agreement = count / len(sample) if width > 1 else 0
        header = named_header(sample, names)
        if header is not None and len(sample[header]) > 1:
            return 1 + agreement
        signs_of_prose = (len(sample[0]) == 1) + _is_spaced(lines, delimiter) if delimiter in ",;" else 0
        allowed = 1 if holds_values([row for row in sample if len(row) == width]) else 0
        return agreement if signs_of_prose <= allowed else 0

    delimiter = max(["\t", ";", ",", "|", ONE_COLUMN], key=fit)
    return {line: row for line, row in _records(lines, delimiter) if delimiter == ONE_COLUMN or row[1:] or filled(row)}


def _is_spaced(lines: list[str], delimiter: str) -> bool:
    head = "".join(lines[:5])
    return 0 < head.count(delimiter) == head.count(f"{delimiter} ")


def _records(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Read with quoting, except that a quote which is not closed in its own record is just a character."""
    spaced = _is_spaced(lines, delimiter)
    dialect = csv.reader([], delimiter=delimiter, strict=True, skipinitialspace=spaced).dialect
    seen: set[tuple[int, str]] = set()
    at = 0
    while at < len(lines):
        reader = csv.reader(map(lines.__getitem__, range(at, len(lines))), dialect)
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
        yield at + 1, row
        if at < SAMPLE and row:
            seen.update((end, row[end]) for end in (0, -1) if row[end].isalnum() or row[end] == "-1")
        at += count


def _below_header(numbered: dict[int, list], names: Sequence[str]) -> pd.DataFrame:
    rows = list(numbered.values())
    while rows and not filled(rows[-1]):
        rows.pop()
    if not any(map(filled, rows[:SAMPLE])):
        return pd.DataFrame()
    start = find_header(rows, names)
    usual = Counter(len(row) for row in rows[start:][:SAMPLE] if row).most_common(1)[0][0]
    header = [""] * usual if start is None else [str(cell).strip() for cell in rows[start]]
    width, first = len(header), 0 if start is None else start + 1
    for line, row in islice(zip(numbered, rows, strict=False), first, None):
        # A text's own comma pushes the later cells along, even if only an empty one falls off the end.
        if len(row) > width and (filled(row[width:]) or len(row) != usual and any(c[:1] == " " for c in row[1:])):
            raise InputError(
                f"Line {line} has {len(row)} cells where the table has {width}. "
                "Put double quotes around a text that holds the separator, or save the table as .xlsx."
            )
    body = [row if len(row) == width else (row + [""] * width)[:width] for row in rows[first:]]
    table = pd.DataFrame(body, columns=range(width), dtype=object)
    columns: dict[int, str] = {}
    for n, name in enumerate(header):
        if name or filled(table[n].tolist()):
            name = name or f"column {n + 1}"
            columns[n] = f"{name} ({n + 1})" if name in columns.values() else name
    table = table[list(columns)].rename(columns=columns)
    table.attrs = {"title_rows": sum(bool(filled(row)) for row in rows[: start or 0]), "untyped": True}
    return table
