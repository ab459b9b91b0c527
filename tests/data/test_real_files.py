"""Files as surveys, shops and spreadsheets export them. The reviews were written for these tests."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from evosent import InputError, load_faces, load_texts
from evosent.data import files, kind_of, text_datasets

REVIEWS = [f"{('Great phone, works well', 'Terrible phone, broke quickly')[n % 2]} on day {n}" for n in range(40)]
STARS = [5, 1, 4, 2] * 10
TABLE = pd.DataFrame({"review": REVIEWS, "rating": STARS})
CLEAN = [[review, ("positive", "negative")[n % 2]] for n, review in enumerate(REVIEWS)]


def saved(folder, table, encoding="utf-8"):
    table.to_csv(folder / "reviews.csv", index=False, encoding=encoding)
    return folder / "reviews.csv"


def with_rows(*rows):
    return pd.concat([TABLE, pd.DataFrame(rows, columns=TABLE.columns)])


@pytest.mark.parametrize(("last", "encoding"), [("تمام👌🏻👌🏻", "utf-8"), ("المنتج سيء جدا", "cp1256")])
def test_one_arabic_row_among_english_ones_is_read_as_written(tmp_path, last, encoding):
    assert load_texts(saved(tmp_path, with_rows([last, 1]), encoding))["text"].iloc[-1] == last


def test_each_file_of_a_folder_has_its_own_encoding(tmp_path):
    texts = {"pos/1.txt": "الخدمة ممتازة والأكل لذيذ", "neg/1.txt": "المنتج سيء جدا ولن أشتريه"}
    for (name, text), encoding in zip(texts.items(), ("utf-8", "cp1256"), strict=True):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(text.encode(encoding))
    assert set(load_texts(tmp_path)["text"]) == set(texts.values())


def test_a_column_named_class_does_not_outweigh_one_of_zeros_and_ones(tmp_path):
    columns = {"Review Text": REVIEWS, "Class Name": ["Dresses", "Knits"] * 20, "Recommended IND": [1, 0] * 20}
    with pytest.raises(InputError, match="Set `label_column` to one of: 'Class Name', 'Recommended IND'"):
        load_texts(saved(tmp_path, pd.DataFrame(columns)))


SAME_AS_CLEAN = {
    "a form": pd.DataFrame(
        {"Timestamp": [f"2024/03/01 10:{n:02}:11 AM GMT+3" for n in range(40)], "How was it?": STARS, "Why?": REVIEWS}
    ),
    "a totals row": with_rows(["Total", 120]),
    "half stars": TABLE.assign(rating=[4.5, 0.5, 3.5, 2.5] * 10),
    "a rare label": pd.DataFrame([*CLEAN, ["Good and bad", "Both"]], columns=TABLE.columns),
    "a dash for no label": pd.DataFrame([*CLEAN, *[["Not rated", "-"]] * 12], columns=TABLE.columns),
    "html": TABLE.assign(review=[f"<p>{review.replace(',', '&#44;')}<br /></p>" for review in REVIEWS]),
    "a split column": TABLE.assign(split=["train"] * 30 + ["test"] * 10),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_it_gives_the_clean_files_rows(tmp_path, name):
    assert load_texts(saved(tmp_path, SAME_AS_CLEAN[name])).values.tolist() == CLEAN


def test_extra_header_rows_are_left_out_and_counted(tmp_path):
    rows = [["How would you rate us?", "Tell us why"], ['{"ImportId": "QID1"}', '{"ImportId": "QID2"}']]
    table = pd.DataFrame([*rows, *zip(STARS, REVIEWS, strict=True)], columns=["Q1", "Q2"])
    [data] = text_datasets(saved(tmp_path, table), text_column="Q2", label_column="Q1")
    assert (list(data.X), sum(data.left_out.values())) == (REVIEWS, 2)


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["review", "label"], *sorted(CLEAN, key=lambda row: row[1])]:
        book.active.append(row)
    for cells in ("B2:B21", "B22:B41"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "merged.xlsx")
    assert sorted(load_texts(tmp_path / "merged.xlsx").values.tolist()) == sorted(CLEAN)


@pytest.mark.parametrize("scale", [range(1, 11), range(6)], ids=["one to ten", "zero is unrated"])
def test_a_scale_that_is_not_plain_needs_labels(tmp_path, scale):
    path = saved(tmp_path, pd.DataFrame({"review": REVIEWS * 3, "rating": np.resize(scale, 120)}))
    with pytest.raises(InputError, match="Set `labels`"):
        load_texts(path)
    [data] = text_datasets(path, labels="1..2=negative,4..10=positive")
    assert data.classes == ("negative", "positive")
    assert set(np.resize(scale, 120)[data.ids]) == set(scale) - {0, 3}
    assert load_texts(path, labels="each")["label"].nunique() == len(scale)


def test_loading_says_in_one_line_what_was_read(tmp_path, capsys):
    load_texts(saved(tmp_path, with_rows(["So so", 3])))
    [line] = capsys.readouterr().err.splitlines()
    for fact in ("utf-8", "'review'", "'rating'", "1, 2 as negative", "4, 5 as positive", "labelled neutral: 1"):
        assert fact in line


def test_a_file_past_the_limit_is_refused_before_it_is_read(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    monkeypatch.setattr(files, "open", lambda *_: pytest.fail("read"), raising=False)
    with pytest.raises(InputError, match="limit of 2 GB"):
        load_texts(tmp_path / "huge.csv")


def photos(folder, labels):
    faces = np.random.default_rng(0).integers(0, 256, (len(labels), 48, 48), np.uint8)
    for number, (face, label) in enumerate(zip(faces, labels, strict=True)):
        (folder / label).mkdir(exist_ok=True)
        Image.fromarray(face).save(folder / label / f"{number:02}.png")
    return faces


def test_folders_of_faces_keep_neutral_and_take_other_spellings(tmp_path):
    photos(tmp_path, ["happiness", "neutral", "sadness"] * 10)
    assert set(load_faces(tmp_path)[1]) == {"happiness", "neutral", "sadness"}
    assert set(load_faces(tmp_path, emotions=["sad", "happy"])[1]) == {"happiness", "sadness"}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_faces_load_from_a_table_of_file_names(tmp_path, suffix):
    faces, path = photos(tmp_path, ["all"] * 20), tmp_path / f"faces{suffix}"
    table = pd.DataFrame({"file": [f"all/{n:02}.png" for n in range(20)], "mood": ["happy", "sad"] * 10})
    (table.to_csv if suffix == ".csv" else table.to_excel)(path, index=False)
    images, labels = load_faces(path)
    assert (kind_of(path), labels.tolist()) == ("faces", table["mood"].tolist())
    np.testing.assert_array_equal(images, faces)
    (tmp_path / "all/07.png").unlink()
    with pytest.raises(InputError, match="all/07.png"):
        load_faces(path)
