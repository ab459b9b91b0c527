"""A table as people save it gives the clean file's result, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evosent.data import files, load_lexicon, load_texts, text_datasets
from evosent.data.columns import find_text_column
from evosent.data.files import decode, unpack
from evosent.data.tables import parse_table
from evosent.errors import InputError

GOOD = ["الفندق رائع، والخدمة ممتازة", 'قالوا "الأفضل" وصدقوا', "طعام لذيذ; وسعر مناسب", "NA", "أنصح به, بشدة", "جميل"]
BAD = ["الغرفة سيئة جدا", "لن أعود\nأبدا", "null", "خدمة بطيئة ومملة", "السعر مرتفع بلا سبب", "تجربة مخيبة للآمال"]
ROWS = [[text, "positive"] for text in GOOD] + [[text, "negative"] for text in BAD]
HEADER = ["text", "label"]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def delimited(rows=(HEADER, *ROWS), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def workbook(**sheets):
    stream = io.BytesIO()
    book = openpyxl.Workbook()  # its first sheet stays empty, as in many real workbooks
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def save(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def read_table(path, **options):
    return parse_table(*unpack(path), **options)


def pairs(source, **options):
    return load_texts(source, **options).values.tolist()


FORMS = {
    "comma.csv": delimited(),
    "semicolon.csv": delimited(delimiter=";"),
    "tab.tsv": delimited(delimiter="\t"),
    "all-quoted.CSV": delimited(quoting=csv.QUOTE_ALL),
    "bom.csv": delimited().encode("utf-8-sig"),
    "utf16.txt": delimited(delimiter="\t").encode("utf-16"),
    "windows.csv": delimited().encode("cp1256"),
    "decomposed.csv": unicodedata.normalize("NFD", delimited()),
    "no-break-spaces.csv": delimited().replace(" ", "\xa0"),
    "unix.csv": delimited(lineterminator="\n"),
    "old-mac.csv": delimited().replace("\r\n", "\n").replace("\n", "\r"),
    "table.csv.gz": gzip.compress(delimited().encode()),
    "table.csv.bz2": bz2.compress(delimited().encode()),
    "table.csv.xz": lzma.compress(delimited().encode()),
    "table.zip": zipped({"table.csv": delimited(), "__MACOSX/._table.csv": "x"}),
    "title.csv": delimited([["Reviews"], ["Exported", "2024"], [], HEADER, *ROWS]),
    "sep-line.csv": "sep=;\n" + delimited(delimiter=";"),
    "empty-rows.csv": delimited([["", ""], HEADER, *ROWS[:3], [], ["", ""], *ROWS[3:], ["", ""]]),
    "no-header.csv": delimited(ROWS),
    "title-and-no-header.csv": delimited([["My hotel"], *ROWS]),
    "unknown-header.csv": delimited([["what they said", "verdict"], *ROWS]),
    "shouting-header.csv": delimited([[" TEXT ", "Label "], *ROWS]),
    "arabic-header.csv": delimited([["نص التعليق", "التصنيف"], *ROWS]),
    "repeated-header.csv": delimited([HEADER, *ROWS[:6], HEADER, *ROWS[6:]]),
    "label-first.csv": delimited([row[::-1] for row in (HEADER, *ROWS)]),
    "trailing-commas.csv": delimited([[*row, "", ""] for row in (HEADER, *ROWS)]),
    "space-after-comma.csv": "label, text\n" + "".join(f'{b}, "{a.replace(chr(34), chr(34) * 2)}"\n' for a, b in ROWS),
    "index-and-extras.csv": FRAME.assign(review_date="2024-01-05", verified=[True, False] * 6).to_csv(),
    "book.xlsx": workbook(data=[HEADER, *ROWS]),
    "offset-with-notes.xlsx": workbook(
        notes=[["Read me"]], data=[["Title"], [], *([None, *r] for r in (HEADER, *ROWS))]
    ),
    "table.parquet": FRAME.to_parquet(),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "array.json": FRAME.to_json(orient="records", force_ascii=False, indent=1),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_result(tmp_path, name):
    assert pairs(save(tmp_path, name, FORMS[name])) == ROWS


def test_a_dataframe_with_any_index_and_missing_cells():
    frame = pd.DataFrame([*ROWS, [None, "positive"], ["بلا تصنيف", None]], columns=HEADER, index=[7] * 14)
    [data] = text_datasets(frame)
    assert (list(data.X), data.left_out) == (GOOD + BAD, {"no text": 1, "no label": 1})


def test_amazon_json_lines(tmp_path):
    lines = [json.dumps({"overall": n % 5 + 1.0, "summary": f"in {n}", "reviewText": f"it is {n}"}) for n in range(20)]
    [data] = text_datasets(save(tmp_path, "Books_5.json.gz", gzip.compress("\n".join(lines).encode())))
    assert (data.X[2], data.y[2], data.ids[2], data.left_out) == ("it is 3", 1, 3, {"labelled neutral": 4})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1256"])
def test_a_folder_for_each_class(tmp_path, encoding):
    members = {
        f"set/{('train', 'test')[n % 2]}/{label}/{n}.txt": text.encode(encoding) for n, (text, label) in enumerate(ROWS)
    }
    path = save(tmp_path, "set.zip", zipped(members | {"set/README.txt": "About", "set/.DS_Store": "x"}))
    zipfile.ZipFile(path).extractall(tmp_path)
    assert sorted(pairs(path)) == sorted(pairs(tmp_path / "set")) == sorted(ROWS)


def test_western_windows_text_and_the_encoding_override(tmp_path):
    rows = [[f"The café’s crème brûlée, take {n}, cost £{n}", ("bad", "good")[n % 2]] for n in range(12)]
    assert pairs(save(tmp_path, "a.csv", delimited([HEADER, *rows]).encode("cp1252"))) == rows
    assert pairs(save(tmp_path, "b.csv", delimited().encode("iso-8859-6")), encoding="iso-8859-6") == ROWS


def test_one_emoji_in_an_english_file_is_read_as_utf8():
    text = "A fine book 👨‍🔬 ✅\n" + "".join(f"The plot of chapter {n} was slow, but I liked it.\n" for n in range(60))
    assert decode(text.encode()) == (text, "utf-8")


@pytest.mark.parametrize("delimiter", "\t,")
@pytest.mark.parametrize("later", ["plain words", 'the screen is 15"', 'a "quoted" word'])
@pytest.mark.parametrize("step", [1, -1])
def test_an_unmatched_quote_swallows_no_rows(tmp_path, delimiter, later, step):
    rows = [[f"review number {n}", ("negative", "positive")[n % 2]] for n in range(14)]
    rows[3][0], rows[9][0] = '"never closed', later
    content = "\n".join(delimiter.join(row[::step]) for row in (HEADER, *rows))
    assert pairs(save(tmp_path, "raw.txt", content)) == rows


def test_every_row_is_kept_or_counted(tmp_path):
    extra = [["", "positive"], ["غير مصنف", "N/A"], ["", ""], ["عادي", "neutral"]]
    path = save(tmp_path, "a.csv", delimited([["Title"], HEADER, *extra, *ROWS, ROWS[0]]))
    [data] = text_datasets(path)
    assert data.left_out == {
        "above the header": 1,
        "empty row": 1,
        "no text": 1,
        "no label": 1,
        "labelled neutral": 1,
    }
    assert list(data.ids) == list(range(4, 17))
    assert (data.name, data.origin) == ("a.csv", "user")
    assert "utf-8" in data.note and "'label'" in data.note and str(tmp_path) not in data.note


AMBIGUOUS = {
    "sheet": ("a.xlsx", workbook(old=[HEADER, *ROWS[::-1]], new=[HEADER, *ROWS]), "New"),
    "text_column": ("a.csv", FRAME.assign(comment=GOOD * 2).to_csv(index=False), "TEXT"),
    "label_column": ("a.csv", FRAME.assign(stars=[1, 5] * 6).to_csv(index=False), "label"),
}


@pytest.mark.parametrize("parameter", AMBIGUOUS)
def test_ambiguity_names_the_parameter_that_settles_it(tmp_path, parameter):
    name, content, value = AMBIGUOUS[parameter]
    path = save(tmp_path, name, content)
    with pytest.raises(InputError, match=f"Set `{parameter}` to one of"):
        text_datasets(path)
    with pytest.raises(InputError, match=f"Did you mean '{value.lower()}'"):
        text_datasets(path, **{parameter: value.lower() + "s"})
    assert pairs(path, **{parameter: value}) == ROWS


REFUSED = {
    "empty.csv": ("", "no rows"),
    "header.csv": ("text,label\n", "no rows"),
    "one-class.csv": (delimited([HEADER, *ROWS[:6]]), "only one class"),
    "unlabelled.csv": (delimited([row[:1] for row in (HEADER, *ROWS)]), "single column"),
    "unquoted.csv": (delimited() + "good, cheap,positive\n", "Line 15 has 3 cells"),
    "cut.xlsx": (FORMS["book.xlsx"][:900], "cannot be read"),
    "cut.csv.gz": (FORMS["table.csv.gz"][:90], "cannot be read"),
    "cut.parquet": (FORMS["table.parquet"][:900], "cannot be read"),
    "cut.jsonl": (FORMS["lines.jsonl"][:-9], "Line 12"),
    "old.xls": (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
    "binary.csv": (bytes(range(256)) * 9, "`encoding`"),
    "outside.zip": (zipped({"../pos/1.txt": "x", "neg/1.txt": "y"}), "outside"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        text_datasets(save(tmp_path, name, content))


@pytest.mark.parametrize("name", ["comma.csv", "table.csv.gz", "table.zip"])
def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "MAX_BYTES", len(delimited().encode()) - 1)
    with pytest.raises(InputError, match="limit"):
        text_datasets(save(tmp_path, name, FORMS[name]))


def test_read_table_keeps_every_row_and_column_as_written(tmp_path):
    rows = [["007", " spaced ", "=1+1"], ["008", "", ""], ["009", "NA", "1.50"]]
    table = read_table(save(tmp_path, "new.csv", delimited([["id", "Customer says", "id"], *rows])))
    assert (list(table), table.values.tolist()) == (["id", "Customer says", "id (3)"], rows)


@pytest.mark.parametrize("top", [[], ["review"], ["Reviews to label", "", "Review"]])
def test_commas_do_not_split_a_plain_list_of_reviews(tmp_path, top):
    reviews = ["Good, cheap, and fast", "Awful", "Late, but fine", "I loved it", "No, never, ever"]
    table = read_table(save(tmp_path, "new.csv", "\n".join(top + reviews)))
    assert table[find_text_column(table)].tolist() == reviews


@pytest.mark.parametrize("delimiter", ";\t")
def test_long_reviews_full_of_commas_do_not_hide_the_delimiter(tmp_path, delimiter):
    rows = [
        [f"Part {n}, first\n" + "It was long, it was 'odd', it ended.\n" * 50 + "End", 1 - n % 2] for n in range(40)
    ]
    assert pairs(save(tmp_path, "long.csv", delimited(rows, delimiter=delimiter))) == rows


def test_a_lexicon_from_a_table(tmp_path):
    rows = [["رائع", "positive"], ["مش حلو", -2], ["عادي", 0], ["ساخن", 1], ["ساخن", -1]]
    assert load_lexicon(save(tmp_path, "a.csv", delimited(rows))) == {"رائع": 1, "مش حلو": -1}
    swapped = delimited([["polarity", "term"], *(row[::-1] for row in rows)])
    assert load_lexicon(save(tmp_path, "b.csv", swapped)) == {"رائع": 1, "مش حلو": -1}
    with pytest.raises(InputError, match="'ممل' is 'maybe'"):
        load_lexicon(save(tmp_path, "c.csv", delimited([*rows, ["ممل", "maybe"]])))


WORDS = st.sampled_from(["جيد", "سيء", "good", "NA", "null", "5", ",", ";", '"', "'", "\\", "\n", " ", "😍", "=", "|"])
REVIEWS = st.lists(st.lists(WORDS, min_size=1, max_size=8).map("".join), min_size=1, max_size=15)


@settings(max_examples=150)
@given(REVIEWS, st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]), st.sampled_from([1, -1]), st.booleans())
def test_any_written_table_reads_back(tmp_path_factory, reviews, delimiter, line_end, step, title):
    rows = [[text, ("neg", "pos")[n % 2]][::step] for n, text in enumerate(reviews)]
    content = delimited(
        [["Our reviews"]] * title + [HEADER[::step], *rows], delimiter=delimiter, lineterminator=line_end
    )
    table = read_table(save(tmp_path_factory.getbasetemp(), "any.csv", content), encoding="utf-8")
    assert (list(table), table.values.tolist()) == (HEADER[::step], rows)


@settings(max_examples=120)
@given(st.sampled_from(sorted(FORMS)), st.floats(0, 1), st.binary(max_size=6), st.integers(0, 40))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, name, where, junk, lost):
    content = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    at = int(where * len(content))
    try:
        [data] = text_datasets(save(tmp_path_factory.getbasetemp(), name, content[:at] + junk + content[at + lost :]))
    except InputError as error:
        assert name in str(error)
    else:
        assert len(data.X) == len(data.y) == len(data.ids) >= 2
