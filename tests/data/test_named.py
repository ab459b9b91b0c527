import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from evosent.data import (
    download,
    face_datasets,
    ferplus_majority,
    is_present,
    kind_of,
    load_lexicon,
    load_texts,
    text_datasets,
)
from evosent.data.files import unpack
from evosent.errors import InputError


def test_importing_is_light():
    code = "import sys, evosent.data; assert not {'keras', 'torch', 'sklearn'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_demo_reviews_say_what_they_are():
    for data in text_datasets(["demo-arabic", "demo-english"]):
        assert (data.origin, data.classes, data.left_out) == ("demo", ("negative", "positive"), {})
        assert "model-labelled" in data.note and np.bincount(data.y).min() >= 100


def test_take_keeps_ids_and_the_fingerprint_follows_content():
    [data] = text_datasets("demo-english")
    part = data.take([5, 2])
    assert (list(part.ids), list(part.X)) == ([5, 2], [data.X[5], data.X[2]])
    assert part.fingerprint == data.take([2, 5]).take([1, 0]).fingerprint != data.take([2, 5]).fingerprint


def test_an_arabic_study_refuses_english():
    assert text_datasets("demo-arabic", language="arabic")
    with pytest.raises(InputError, match="no Arabic text"):
        text_datasets("demo-english", language="arabic")


def test_names_are_unique_within_a_call(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        load_texts("demo-english").to_csv(tmp_path / folder / "r.csv")
    datasets = text_datasets([tmp_path / "a/r.csv", str(tmp_path / "b/r.csv"), "demo-english"])
    assert [data.name for data in datasets] == ["r.csv", "r.csv (2)", "demo-english"]
    assert kind_of([tmp_path / "a/r.csv", "amazon"]) == "text"
    with pytest.raises(InputError, match="no file.*Did you mean.*r.csv"):
        text_datasets(tmp_path / "a/r.cvs")


def test_a_dataset_of_the_wrong_kind_is_refused():
    with pytest.raises(InputError, match="'demo-faces' holds faces"):
        text_datasets("demo-faces")
    with pytest.raises(InputError, match="mix texts and faces"):
        kind_of(["demo-faces", "demo-arabic"])


def test_htl_keeps_its_neutral_rows_when_asked_and_always_its_duplicates(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOSENT_DATA", str(tmp_path))
    (tmp_path / "elsahar").mkdir()
    (tmp_path / "elsahar/HTL.csv").write_bytes('text,polarity\n"جيد,\nجدا",1\nعادي,0\nNA,-1\nNA,1\n'.encode())
    [two], [three] = text_datasets("htl"), text_datasets("htl", neutral=True)
    assert (list(two.X), list(two.y), two.left_out) == (["جيد,\nجدا", "NA", "NA"], [1, 0, 1], {"labelled neutral": 1})
    assert (three.classes, list(three.y)) == (("negative", "neutral", "positive"), [2, 1, 0, 2])


def test_labr_takes_the_listed_rows(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOSENT_DATA", str(tmp_path))
    (tmp_path / "labr").mkdir()
    rows = [(5, '"رائع\u2028جدا'), (3, "عادي"), (4, "جيد"), (2, "ممل\tجدا")]
    (tmp_path / "labr/reviews.tsv").write_bytes("".join(f"{stars}\t1\t2\t3\t{text}\n" for stars, text in rows).encode())
    (tmp_path / "labr/2class-balanced-train.txt").write_bytes(b"3\r\n")
    (tmp_path / "labr/2class-balanced-test.txt").write_bytes(b"0\r\n")
    [data] = text_datasets("labr")
    assert (list(data.X), list(data.y), list(data.ids)) == ([rows[0][1], rows[3][1]], [1, 0], [0, 3])
    assert data.left_out == {"outside the balanced sample": 2}


def need(*names):
    if not all(map(is_present, names)):
        pytest.skip(f"{names} not in EVOSENT_DATA")  # loading would download them


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "counts", "rows"),
    [
        ("masc", [1000, 1000], 6733),
        ("ajgt", [900, 900], 1800),
        ("hotels-semeval", [756, 1368], 2291),
        ("restaurants", [2418, 5946], 8364),
        ("products", [863, 3101], 4272),
        ("labr-5class", [5876, 5877], 14693),
        ("amazon", [1000, 1000], 2000),
        ("amazon-large-kitchen", [25000, 25000], 50000),
    ],
)
def test_public_texts_account_for_every_row(name, counts, rows):
    need(name)
    for data in text_datasets(name):
        assert (list(np.bincount(data.y)), len(data) + sum(data.left_out.values())) == (counts, rows)


@pytest.mark.real_data
def test_country_says_nothing_about_the_label_in_masc():
    [data] = text_datasets("masc")
    with zipfile.ZipFile(download("masc")[0]) as archive:
        sheet = pd.read_excel(io.BytesIO(archive.read("MASC Corpus/Excel Format/MASC corpus - Main.xlsx")))
    assert pd.crosstab(sheet["Country"].to_numpy()[data.ids], data.y).values.tolist() == [[297, 297], [703, 703]]


@pytest.mark.real_data
def test_nileulex():
    need("nileulex")
    signs = list(load_lexicon("nileulex").values())
    assert len(signs) > 5900 and 1650 < signs.count(1) < 1700


@pytest.mark.real_data
def test_fer2013_ids_index_the_ferplus_votes(tmp_path, monkeypatch):
    need("ferplus")
    votes = ferplus_majority()
    head = unpack(download("fer2013")[0], 2**23)[0]  # about 1,000 rows: parsing them all is slow
    (tmp_path / "fer2013").mkdir()
    (tmp_path / "fer2013/fer2013.csv").write_bytes(head[head.index(b"emotion,") : head.rindex(b"\n")])
    (tmp_path / "fer2013/fer2013new.csv").touch()
    monkeypatch.setenv("EVOSENT_DATA", str(tmp_path))
    [data] = face_datasets("fer2013")
    assert len(votes) == 35887 and len(data) > 300
    assert np.mean(votes[data.ids[data.y == 1]] == "happy") > 0.85
