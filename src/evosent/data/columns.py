"""Which row of a table is its header, which column holds the texts, and which the labels."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import PurePath

import pandas as pd

from evosent.data.files import IMAGE_SUFFIXES
from evosent.data.labels import MAX_CLASSES, PARTS, POLARITY, SENTIMENTS, fold, is_number, label_key
from evosent.errors import InputError, suggest

SAMPLE = 500  # rows that decide what a column holds
TOP = 30  # rows among which the header is looked for


def _words(name: object) -> set[str]:
    """The words of a column's name, without plural or article: 'reviewText', 'Star ratings', 'نص التعليقات'."""
    words = re.findall(r"[^\W\d_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)[:400])))
    return {re.sub("^ال|(?:s|ات|ه)$", "", word) for word in words}


TEXT_WORDS = _words(
    "text review comment tweet sentence feedback opinion content body message post term word "
    "نص نصوص مراجعة تعليق تغريدة جملة رأي آراء كلمة"
)
LABEL_WORDS = _words("label sentiment polarity rating star emotion تصنيف تقييم مشاعر قطبية نجوم")
LOOSE_LABEL_WORDS = LABEL_WORDS | _words("class target score overall فئة")
QUALIFIERS = _words("customer user full raw clean your عميل عملاء")
HEADER_WORDS = TEXT_WORDS | LOOSE_LABEL_WORDS | QUALIFIERS
HEADER_WORDS |= _words(
    "id date time timestamp name type title summary description detail answer response note remark complaint "
    "suggestion survey product pixel usage split file image photo path "
    "رقم تاريخ اسم وصف ملاحظة إجابة رد ردود شكوى شكاوى"
)


def _is_name(name: object, words: set[str], others: set[str] = QUALIFIERS) -> bool:
    return bool(_words(name) & words) and _words(name) <= words | others


def filled(row: list) -> list:
    return [cell for cell in row if str(cell).strip()]


def _kind(cell: object) -> str:
    """Dates, times and prices count as numbers, and ids and addresses as codes."""
    text = str(cell).strip()[:100]
    dated = (
        re.search(r"\d[-/.:]\d+[-/.:]\d|\d:\d\d|\b(19|20)\d\d\b", text) and len(re.findall(r"\d", text)) > len(text) / 4
    )
    if dated or is_number(label_key(text)) or re.fullmatch(r"\W*\d[\W\d]*", text):
        return "number"
    if label_key(text) in POLARITY:
        return "polarity"
    return "code" if " " not in text and re.search(r"\d|.@|://", text) else "words"


def _holds(cells: Sequence) -> str:
    """The kind of most of a column's cells."""
    return Counter(map(_kind, cells[:: len(cells) // 100 + 1])).most_common(1)[0][0] if cells else "words"


def holds_values(rows: list[list]) -> bool:
    """Whether any column of these rows holds something other than words."""
    return any(_holds(filled(list(column))) != "words" for column in zip(*rows, strict=False))


def named_header(rows: list[list], names: Sequence[str]) -> int | None:
    """The row near the top that holds the names that the user gave, or else plainly names the columns."""
    top = [filled(row) for row in rows[:TOP]]
    wide = any(len(cells) > 1 for cells in top)
    # A lone cell is a title above a wide table, and a text within a list.
    possible = [n for n, cells in enumerate(top) if len(cells) > 1 or (cells and not wide and not (n and top[n - 1]))]
    given = {fold(name) for name in names if name}

    def is_plain(cells: list) -> bool:
        both = any(_is_name(c, TEXT_WORDS) for c in cells) and any(_is_name(c, LOOSE_LABEL_WORDS) for c in cells)
        return all(_is_name(c, HEADER_WORDS) for c in cells) or (both and "number" not in map(_kind, cells))

    found = [n for n in possible if given and given <= {fold(str(cell)[:400]) for cell in top[n]}]
    return next(iter(found or [n for n in possible if is_plain(top[n])]), None)


def find_header(rows: list[list], names: Sequence[str]) -> int | None:
    """The header's row, below any title, or None if there is no header. `names` are the columns that the user gave."""
    if (start := named_header(rows, names)) is not None:
        return start
    counts = {n: len(filled(row)) for n, row in enumerate(rows[:SAMPLE]) if filled(row)}
    usual = Counter(counts.values()).most_common(1)[0][0]
    first = next(n for n in counts if counts[n] >= usual)
    above = [n for n in counts if n < first and counts[n] > 1]  # a header may leave some columns unnamed
    for start in [first, *above[-1:]]:
        if _votes(rows[start], rows[start + 1 : SAMPLE]) > 0:
            return start
    cells = [str(cell).strip() for cell in filled(rows[first])]
    if _votes(rows[first], rows[first + 1 : SAMPLE]) < 0 or any(re.fullmatch(r"column \d+", fold(n)) for n in names):
        return None
    if any(cell.endswith(("?", "؟")) for cell in cells):  # a survey's question
        return first
    if len(" ".join(cells).split()) < 2 * len(cells) or any(
        len(c.split()) < 4 and _words(c) & HEADER_WORDS for c in cells
    ):
        raise InputError(
            f"Its first row ({', '.join(map(repr, cells))}) could be a header or data. Set `text_column` to the texts' "
            "name in that row, or, if it is data, to their place: 'column 1', 'column 2' and so on."
        )
    return None


def _votes(row: list, below: list[list]) -> int:
    """How many more of a row's cells stand out from their columns than fit in with them."""
    if len(filled(row)) < 2:
        return 0
    votes, longest = 0, max(len(str(cell).split()) for cell in row)
    for n, cell in enumerate(row):
        keys = [key for other in below if other[n:] and (key := label_key(str(other[n])))]
        if not (key := label_key(str(cell))):
            continue
        if key in keys and not _is_name(cell, HEADER_WORDS) or _kind(cell) == _holds(keys) != "words":
            votes -= 1
        elif (
            _holds(keys) != "words"
            or (longest < 5 and len(set(keys)) < len(keys) / 3 and key not in keys)
            or longest < 3
            and _is_name(cell, HEADER_WORDS)
        ):
            votes += 1
    return votes


def find_text_column(table: pd.DataFrame, text_column: str = "") -> Hashable:
    """The column that `text_column` names, or else the only one that can hold the texts."""
    if str(text_column):
        return _named(table, str(text_column), "text_column")
    samples = _samples(table)
    named = [name for name in table if _is_name(name, TEXT_WORDS)]
    wordy = [name for name, cells in samples.items() if _holds(cells) in ("words", "polarity")]
    prose = [name for name in wordy if sum(len(cell.split()) for cell in samples[name]) >= 3 * len(samples[name])]
    varied = [name for name in prose if len(set(samples[name])) > len(samples[name]) / 4]
    likely = [name for name in named if name in prose or name not in samples] or [
        name for name in wordy if name in named or name in varied
    ]
    return _only(
        [name for name in likely if name in samples] or likely or wordy or named, table, "texts", "text_column"
    )


def find_label_column(table: pd.DataFrame, label_column: str = "") -> Hashable:
    """The column that `label_column` names, or else the only one that can hold the labels."""
    if str(label_column):
        return _named(table, str(label_column), "label_column")
    keys = {name: [label_key(cell) for cell in cells] for name, cells in _samples(table).items()}
    few = [name for name in keys if len(set(keys[name])) <= min(MAX_CLASSES, max(2, len(keys[name]) / 2))]
    varied = [name for name in few if len(set(keys[name])) > 1]
    graded = [name for name in keys if _holds(keys[name]) in ("number", "polarity")]
    likely = [
        name
        for name in keys
        if (_is_name(name, LABEL_WORDS, TEXT_WORDS | QUALIFIERS) and name in few + graded)
        or (_words(name) & LOOSE_LABEL_WORDS and name in few and name in graded)
        or (name in varied and sum(key in SENTIMENTS for key in keys[name]) > len(keys[name]) / 2)
    ]
    if likely and not set(likely) <= set(graded):  # a name alone does not outweigh a column of 0 and 1
        likely += [name for name in varied if name in graded and name not in likely]
    named = [name for name in table if _is_name(name, LABEL_WORDS) and name not in keys]
    return _only(likely or named or varied or few, table, "labels", "label_column")


def find_split_column(table: pd.DataFrame, split_column: str = "") -> Hashable | None:
    """The column that `split_column` names, or else one that holds only words such as train and test."""
    if split_column:
        return _named(table, split_column, "split_column")
    return _first_column(table, lambda cell: fold(cell) in PARTS)


def find_photo_column(table: pd.DataFrame) -> Hashable | None:
    return _first_column(
        table, lambda cell: PurePath(cell.strip()).suffix.lower() in IMAGE_SUFFIXES and "//" not in cell
    )


def _first_column(table: pd.DataFrame, fits: Callable[[str], bool]) -> Hashable | None:
    return next((name for name, cells in _samples(table).items() if all(map(fits, cells))), None)


def thinned(kept: list[str], seen: int, cells: list) -> list[str]:
    """A sample of a column, of which `seen` filled cells gave `kept`, once `cells` have followed them."""
    old, step = (2 ** (count // (2 * SAMPLE)).bit_length() for count in (seen, seen + len(cells)))
    return kept[:: step // old] + [str(cell).strip()[:400] for cell in cells[-seen % step :: step]]


def _samples(table: pd.DataFrame) -> dict[Hashable, list[str]]:
    """Filled cells from the whole length of each column, since tables often come sorted by label."""
    columns = {name: filled(table[name].dropna().tolist()) for name in table}
    return {
        name: [str(c)[:400] for c in cells[:: len(cells) // SAMPLE + 1]] for name, cells in columns.items() if cells
    }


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
