"""Tables as people save them: delimited text, Excel, Parquet and JSON Lines, read a batch of rows at a time."""

import json
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import islice, pairwise, repeat, starmap, zip_longest
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from evosent.data.columns import SAMPLE, filled, find_header, thinned
from evosent.data.delimited import NumberedRows, find_delimiter, split_rows
from evosent.data.files import Opener, check_size, decode, read_whole, text_encoding, text_lines
from evosent.data.labels import fold
from evosent.errors import InputError, suggest

BATCH_ROWS = 4000
BATCH_CHARACTERS = 2**20  # a model's memory grows with these
ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how such files start


class Survey(NamedTuple):
    """`sample` has filled cells from the whole length of each column. `batches` begin at the rows in `starts`."""

    sample: pd.DataFrame
    n_rows: int
    starts: Sequence[int]
    batches: Iterator[pd.DataFrame]


@dataclass(frozen=True)
class TableReader:
    """Which columns a table has is known only at its end: a key may come late, and a nameless column may stay empty.

    So the batches of `read` may differ in their columns, which are numbers where there is a `header` to name them.
    """

    read: Callable[[], Iterator[pd.DataFrame]]
    read_as: str
    header: Sequence[str] = ()
    title_rows: int = 0

    def whole(self) -> pd.DataFrame:
        table = pd.concat(list(self.read()) or [pd.DataFrame()], ignore_index=True)
        return self._named(table, self._names(table, len(table)))

    def survey(self) -> Survey:
        """Read it through once, so that any fault shows before a row is used."""
        samples: dict[Hashable, list[str]] = {}
        seen: Counter[Hashable] = Counter()
        edges = [0]
        for batch in self.read():
            edges.append(edges[-1] + len(batch))
            for key, column in batch.items():
                samples[key] = thinned(samples.get(key, []), seen[key], cells := filled(column.dropna().tolist()))
                seen[key] += len(cells)
        sample = pd.DataFrame({key: pd.Series(cells, dtype=object) for key, cells in samples.items()})
        names = self._names(sample, edges[-1])

        def batches() -> Iterator[pd.DataFrame]:
            for batch, span in zip_longest(self.read(), starmap(range, pairwise(edges))):
                if batch is None or span is None or len(batch) != len(span):
                    raise InputError("The input changed while it was being read. Try again once it is whole.")
                yield self._named(batch.set_axis(span), names)

        return Survey(self._named(sample, names), edges[-1], edges[:-1], batches())

    def _named(self, table: pd.DataFrame, names: dict[Hashable, Hashable]) -> pd.DataFrame:
        lacking = {key: object for key in names if key not in table}
        table = table.reindex(columns=list(names)).astype(lacking).rename(columns=names)
        table.attrs = {"read_as": self.read_as, "title_rows": self.title_rows, "untyped": bool(self.header)}
        return table

    def _names(self, table: pd.DataFrame, n_rows: int) -> dict[Hashable, Hashable]:
        """Without a header the columns are 'column 1', 'column 2' and so on."""
        if not n_rows or table.columns.empty:
            raise InputError("It has no rows of data.")
        names: dict[Hashable, Hashable] = {} if self.header else {key: key for key in table}
        for n, name in enumerate(self.header):
            if name or filled(table[n].dropna().tolist()):
                name = name or f"column {n + 1}"
                names[n] = f"{name} ({n + 1})" if name in names.values() else name
        return names


def parse_table(
    raw: bytes, suffix: str, sheet: str = "", encoding: str = "", names: Sequence[str] = ()
) -> pd.DataFrame:
    """Every column and row below the header, in order. `names` are the columns needed ("" if unnamed).

    `attrs` holds `read_as`, the encoding or sheet; `title_rows`, the number of filled rows above the header; and
    `untyped`, where 1 and "1" are written alike.
    """
    return table_reader(partial(BytesIO, raw), suffix, sheet, encoding, names).whole()


def table_reader(opener: Opener, suffix: str, sheet: str, encoding: str, names: Sequence[str]) -> TableReader:
    start = read_whole(opener, 4)
    if suffix == ".parquet" or start == b"PAR1":
        return TableReader(partial(_parquet, opener), "Parquet")
    if suffix == ".xlsx" or start in (ZIP, OLD_EXCEL):
        rows, sheet = _sheet(read_whole(opener), str(sheet), len(names))
        return _below_header(lambda: enumerate(rows, 1), names, f"sheet '{sheet}'")
    lines = partial(text_lines, opener, encoding := text_encoding(opener, encoding))
    if suffix not in (".json", ".jsonl", ".ndjson"):
        delimiter = find_delimiter(lines, names)
        return _below_header(lambda: split_rows(lines(), delimiter), names, encoding)
    if next(filter(str.strip, lines()), "").lstrip().startswith("["):
        records = list(_json([decode(read_whole(opener), encoding)[0]], is_array=True))
        return TableReader(lambda: _frames(records, dict.values), encoding)
    return TableReader(lambda: _frames(_json(lines()), dict.values), encoding)


def line_reader(opener: Opener, encoding: str) -> TableReader:
    lines = partial(text_lines, opener, encoding := text_encoding(opener, encoding))
    read_as = f"{encoding}, a text on each line"
    return TableReader(lambda: _frames([line.rstrip("\r\n")] for line in lines()), read_as, ["text"])


def _frames(rows: Iterable, cells_of: Callable[[Any], Collection] = tuple) -> Iterator[pd.DataFrame]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(map(length_hint, cells := cells_of(row))) + len(cells)
        if len(batch) == BATCH_ROWS or size >= BATCH_CHARACTERS:
            yield pd.DataFrame(batch, dtype=object)
            batch, size = [], 0
    if batch:
        yield pd.DataFrame(batch, dtype=object)


def _parquet(opener: Opener) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile

    # As `read_parquet` does for "numpy_nullable", so that whole numbers beside a gap stay whole.
    nullable = {pa.from_numpy_dtype(code): pd.array(np.empty(0, code)).dtype for code in "?bhiqBHIQfd"}
    nullable |= dict.fromkeys([pa.string(), pa.large_string()], pd.StringDtype())
    with opener() as stream, ParquetFile(stream, buffer_size=2**20, pre_buffer=False) as file:
        size = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
        n_rows = min(BATCH_ROWS, 1 + BATCH_CHARACTERS * file.metadata.num_rows // max(size, 1))
        [index, *_], end = (file.schema_arrow.pandas_metadata or {}).get("index_columns") or [None], 0
        for batch in file.iter_batches(n_rows, use_threads=False):
            table, end = batch.to_pandas(types_mapper=nullable.get, use_threads=False), end + len(batch)
            if isinstance(index, dict):  # an evenly spaced index is stored as a range, not with its rows
                numbers = index["start"] + index["step"] * np.arange(end - len(batch), end)
                table.index = pd.Index(numbers, name=index["name"])
            yield table.reset_index(drop=not any(table.index.names))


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


def _json(lines: Iterable[str], is_array: bool = False) -> Iterator[dict]:
    parse = json.JSONDecoder(strict=False).decode
    for number, line in enumerate(lines, 1):
        try:
            value = parse(line) if line.strip() else []
        except json.JSONDecodeError as error:
            place = error.lineno if is_array else number
            raise InputError(f"Line {place} is not valid JSON ({error.msg}). Write one object on each line.") from error
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise InputError('Each record must be an object, such as {"text": "...", "label": "..."}.')
            yield record


def _below_header(numbered: Callable[[], NumberedRows], names: Sequence[str], read_as: str) -> TableReader:
    top = [row for _, row in _up_to_last_filled(islice(numbered(), 2 * SAMPLE))]
    if not any(map(filled, top[:SAMPLE])):
        raise InputError("It has no rows of data.")
    start = find_header(top, names)
    usual = Counter(len(row) for row in top[start:][:SAMPLE] if row).most_common(1)[0][0]
    header = [""] * usual if start is None else [str(cell).strip() for cell in top[start]]
    width, first = len(header), 0 if start is None else start + 1

    def body() -> Iterator[list]:
        for line, row in islice(_up_to_last_filled(numbered()), first, None):
            # A text's own comma pushes the later cells along, even if only an empty one falls off the end.
            if len(row) > width and (filled(row[width:]) or len(row) != usual and any(c[:1] == " " for c in row[1:])):
                raise InputError(
                    f"Line {line} has {len(row)} cells where the table has {width}. "
                    "Put double quotes around a text that holds the separator, or save the table as .xlsx."
                )
            yield row if len(row) == width else (row + [""] * width)[:width]

    title_rows = sum(bool(filled(row)) for row in top[: start or 0])
    return TableReader(lambda: _frames(body()), read_as, header, title_rows)


def _up_to_last_filled(numbered: NumberedRows) -> NumberedRows:
    """Empty rows wait for a filled one. A sheet can end in a million, so those in a run are held as one and a count."""
    waiting: list[tuple[tuple[int, list], int]] = []
    for line, row in numbered:
        if not filled(row):
            first, count = waiting.pop() if waiting and waiting[-1][0][1] == row else ((line, row), 0)
            waiting.append((first, count + 1))
            continue
        for first, count in waiting:
            yield from repeat(first, count)
        waiting.clear()
        yield line, row
