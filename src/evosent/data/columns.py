"""Which row of a table is its header, which column holds the texts, and which the labels."""

import re
from collections import Counter
from collections.abc import Hashable

import pandas as pd

from evosent.data.labels import MAX_CLASSES, POLARITY, SENTIMENTS, fold, is_number, label_key
from evosent.errors import InputError, suggest

SAMPLE = 500  # rows that decide what a column holds
TEXT_WORDS = (
    "text review comment tweet sentence feedback content body message post term word نص مراجعه تعليق تغريده جمله"
)
LABEL_WORDS = "label sentiment polarity class target rating star score overall emotion تصنيف فيه تقييم مشاعر قطبيه نجوم"
TEXT_NAMES, LABEL_NAMES = set(TEXT_WORDS.split()), set(LABEL_WORDS.split())


def _words(name: object) -> set[str]:
    """The words of a column's name, without plural or article: 'reviewText', 'Star ratings', 'نص التعليق'."""
    words = re.findall(r"[^\W\d_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)[:100])))
    return {re.sub("^ال|(?<!s)s$", "", word) for word in words}


def is_text_name(name: object) -> bool:
    return set() < _words(name) <= TEXT_NAMES


def is_label_name(name: object) -> bool:
    return bool(_words(name) & LABEL_NAMES) and _words(name) <= LABEL_NAMES | TEXT_NAMES


def filled(row: list) -> list:
    return [cell for cell in row if str(cell).strip()]


def _is_value(cell: object) -> bool:
    key = label_key(str(cell)[:100])
    return is_number(key) or key in POLARITY


def named_header(rows: list[list], names: tuple[str, ...] = ()) -> int | None:
    """The row near the top with the most names that we know, or that the user gave."""
    given = {fold(name) for name in names if name}
    wide = any(len(filled(row)) > 1 for row in rows[:SAMPLE])

    def known(row: list) -> int:
        count = sum(is_text_name(cell) or is_label_name(cell) or fold(str(cell)[:100]) in given for cell in row)
        title = wide and not filled(row[1:])
        return 0 if title or (count == 1 and any(map(_is_value, row))) else count

    scores = [known(row) for row in rows[: 30 if wide else 8]]
    return scores.index(max(scores)) if any(scores) else None


def find_header(rows: list[list], names: tuple[str, ...] = ()) -> tuple[int, bool]:
    """The row where the table starts, below any title, and whether that row is a header."""
    if (start := named_header(rows, names)) is not None:
        return start, True
    usual = Counter(len(filled(row)) for row in rows[:SAMPLE] if filled(row)).most_common(1)[0][0]
    start = next(n for n, row in enumerate(rows) if len(filled(row)) >= min(usual, 2))
    if any(map(_is_value, rows[start])):
        return start, False
    # An unknown header shows itself by standing above a column of numbers or labels without being one.
    for n, head in enumerate(rows[start]):
        below = [label_key(str(row[n])[:100]) for row in rows[start + 1 : SAMPLE] if filled(row[n : n + 1])]
        labels = len(set(below)) <= len(below) / 3 and label_key(head) not in below
        if filled([head]) and below and (labels or all(map(_is_value, below))):
            return start, True
    return start, False


def find_text_column(table: pd.DataFrame, text_column: str = "") -> Hashable:
    """The column that `text_column` names, or else the only one that can hold the texts."""
    if str(text_column):
        return _named(table, str(text_column), "text_column")
    samples = {name: cells for name, cells in _samples(table).items() if not all(map(_is_value, cells))}
    wordy = [name for name, cells in samples.items() if sum(" " in cell for cell in set(cells)) > len(cells) / 4]
    found = [name for name in samples if is_text_name(name)] or wordy or list(samples)
    return _only(found or [name for name in table if is_text_name(name)], table, "texts", "text_column")


def find_label_column(table: pd.DataFrame, label_column: str = "") -> Hashable:
    """The column that `label_column` names, or else the only one that can hold the labels."""
    if str(label_column):
        return _named(table, str(label_column), "label_column")
    keys = {name: [label_key(cell[:100]) for cell in cells] for name, cells in _samples(table).items()}
    few = [name for name in keys if len(set(keys[name])) <= min(MAX_CLASSES, max(2, len(keys[name]) / 2))]
    likely = [
        name
        for name in keys
        if is_label_name(name) or (name in few and (_words(name) & LABEL_NAMES or set(keys[name]) <= set(SENTIMENTS)))
    ]
    return _only(likely or [name for name in few if len(set(keys[name])) > 1] or few, table, "labels", "label_column")


def _samples(table: pd.DataFrame) -> dict[Hashable, list[str]]:
    """Filled cells from the whole length of each column, since tables often come sorted by label."""
    columns = {name: table[name].dropna().map(str).str.strip() for name in table}
    cells = {name: column[column != ""] for name, column in columns.items()}
    return {name: column.iloc[:: len(column) // SAMPLE + 1].tolist() for name, column in cells.items() if len(column)}


def _named(table: pd.DataFrame, wanted: str, parameter: str) -> Hashable:
    for name in (wanted, *table):
        if name in table and fold(name) == fold(wanted):
            return name
    raise InputError(f"`{parameter}`: there is no column '{wanted}'.{suggest(wanted, map(str, table))}")


def _only(found: list, table: pd.DataFrame, what: str, parameter: str) -> Hashable:
    if len(found) == 1:
        return found[0]
    choices = ", ".join(f"'{name}'" for name in found or table)
    problem = "More than one column could hold" if found else "No column seems to hold"
    raise InputError(f"{problem} the {what}. Set `{parameter}` to one of: {choices}.")
