"""Lines of delimited text as rows of cells."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, tee

from evosent.data.columns import SAMPLE, filled, holds_values, named_header

ONE_COLUMN = "\x1f"  # a delimiter that no text holds
LONGEST_QUOTE = 2**24  # characters through which a closing quote is looked for
NumberedRows = Iterator[tuple[int, list]]


def find_delimiter(lines: Callable[[], Iterator[str]], names: Sequence[str]) -> str:
    """General sniffers take the commas in reviews for delimiters. Ours needs a header, or rows of one width."""

    def fit(delimiter: str) -> float:
        sample = [row for _, row in islice(_records(lines(), delimiter), SAMPLE) if filled(row)]
        if not sample or delimiter == ONE_COLUMN:
            return 0.7
        width, count = Counter(map(len, sample)).most_common(1)[0]
        agreement = count / len(sample) if width > 1 else 0
        header = named_header(sample, names)
        if header is not None and len(sample[header]) > 1:
            return 1 + agreement
        signs_of_prose = (len(sample[0]) == 1) + _is_spaced(lines(), delimiter) if delimiter in ",;" else 0
        allowed = 1 if holds_values([row for row in sample if len(row) == width]) else 0
        return agreement if signs_of_prose <= allowed else 0

    return max(["\t", ";", ",", "|", ONE_COLUMN], key=fit)


def split_rows(lines: Iterator[str], delimiter: str) -> NumberedRows:
    """The rows by line number. A blank line is a row only in a single column, where it is an empty cell."""
    return (
        (line, row) for line, row in _records(lines, delimiter) if delimiter == ONE_COLUMN or row[1:] or filled(row)
    )


def _is_spaced(lines: Iterator[str], delimiter: str) -> bool:
    head = "".join(islice(lines, 5))
    return 0 < head.count(delimiter) == head.count(f"{delimiter} ")


def _records(lines: Iterator[str], delimiter: str) -> NumberedRows:
    """Read with quoting, except that a quote which is not closed in its own record is just a character."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_QUOTE))
    lines = tee(lines, 1)[0]  # a further `tee` of this looks ahead, and leaves it where it is
    spaced = _is_spaced(tee(lines)[1], delimiter)
    seen: set[tuple[int, str]] = set()

    def is_closed_by_chance(line: str, width: int, count: int) -> bool:
        """By a later review's quote: the lines between the two are whole rows themselves."""
        if not line.count(delimiter) == width - 1 > 0:
            return False
        later = list(islice(tee(lines)[1], count - 1))
        # Commas are common in prose, so they also need a label, seen before, where a row would have it.
        ends = {(-1, line.rstrip("\r\n").rpartition(delimiter)[2]), (0, later[-1].partition(delimiter)[0])}
        is_labelled = delimiter == "\t" or not seen.isdisjoint(ends)
        return is_labelled and all(each.count(delimiter) >= width - 1 for each in later if each.strip())

    at, reader = 0, None
    while True:
        reader = reader or csv.reader(tee(lines)[1], delimiter=delimiter, strict=True, skipinitialspace=spaced)
        if not (line := next(lines, "")):
            return
        try:
            before, row = reader.line_num, next(reader)
            count = reader.line_num - before
            is_stray = count > 1 and is_closed_by_chance(line, len(row), count)
        except csv.Error:
            is_stray = True
        if is_stray:
            row, count, reader = line.rstrip("\r\n").split(delimiter), 1, None
        yield at + 1, row
        if at < SAMPLE and row:
            seen.update((end, row[end]) for end in (0, -1) if row[end].isalnum() or row[end] == "-1")
        at += count
        for _ in range(count - 1):
            next(lines)
