"""A table that is read in batches is the table that is read whole, wherever the batches happen to end."""

import gzip
import io
import json
import os
import threading
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest

from evosent.data import delimited, files, tables
from evosent.data.columns import SAMPLE, find_text_column
from evosent.data.files import reading, streaming
from evosent.errors import InputError

ROWS = [[str(n), f'review {n}, "quoted"\nand continued'] for n in range(40)]
FRAME = pd.DataFrame(ROWS, columns=["id", "text"])
CSV = FRAME.to_csv(index=False).encode()


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 7)


def surveyed(path, encoding=""):
    with reading(path.name), streaming(path) as (opener, suffix):
        survey = tables.table_reader(opener, suffix, "", encoding, [""]).survey()
        return survey._replace(batches=list(survey.batches))


def streamed(folder, name, content, encoding=""):
    (folder / name).write_bytes(content)
    return pd.concat(surveyed(folder / name, encoding).batches)


def zipped(name, content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return stream.getvalue()


STREAMED = {
    "a.csv": CSV,
    "a.csv.gz": gzip.compress(CSV),
    "a.zip": zipped("a.csv", CSV),
    "a.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "a.parquet": FRAME.to_parquet(),
    "a.parquet.gz": gzip.compress(FRAME.to_parquet()),
}


@pytest.mark.parametrize("name", STREAMED)
def test_what_streams_has_no_size_limit(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    table = streamed(tmp_path, name, STREAMED[name])
    assert (list(table), table.values.tolist(), list(table.index)) == (["id", "text"], ROWS, list(range(40)))


@pytest.mark.parametrize("content", [FRAME.to_json(orient="records", indent=1), '{"text": "%s"}' % ("a" * 200)])
def test_a_json_array_and_a_single_line_are_held_whole_and_so_are_limited(tmp_path, monkeypatch, content):
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        streamed(tmp_path, "a.json", content.encode())


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such pipes")
def test_a_named_pipe_is_read(tmp_path):
    os.mkfifo(path := tmp_path / "a.csv")
    threading.Thread(target=path.write_bytes, args=(CSV,), daemon=True).start()
    assert pd.concat(surveyed(path).batches).values.tolist() == ROWS


def test_a_late_key_has_its_column_in_every_batch(tmp_path):
    records = [{"text": "fine"}] * 20 + [{"text": "last", "id": 2**62 + 1}]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    batches = surveyed(path).batches
    assert [list(batch) for batch in batches] == [["text", "id"]] * 3
    assert pd.concat(batches)["id"].dropna().to_dict() == {20: 2**62 + 1}


def test_a_nameless_column_counts_if_it_is_ever_filled_and_only_the_last_empty_rows_go(tmp_path):
    content = "text,,\n" + "fine,,\n" * 1500 + ",,\n" * 20 + " ,,\n" + "last,,late\n" + ",,\n" * 20
    table = streamed(tmp_path, "a.csv", content.encode())
    assert table["text"].tolist() == ["fine"] * 1500 + [""] * 20 + [" ", "last"]
    assert (list(table), table["column 3"].iloc[-1]) == (["text", "column 3"], "late")


def test_the_sample_spans_each_column_and_stays_small(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 333)
    late = [""] * 9990 + [f"it was very good {n}" for n in range(10)]
    pd.DataFrame({"id": range(10_000), "details": late}).to_csv(path := tmp_path / "a.csv", index=False)
    sample = surveyed(path).sample
    assert sample["id"].tolist() == list(map(str, range(0, 10_000, 16))) and len(sample) <= 2 * SAMPLE
    assert find_text_column(sample) == "details"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1256"])
def test_the_first_arabic_may_come_very_late(tmp_path, encoding):
    content = "text\n" + f"{'plain English ' * 40}\n" * 1000 + "المنتج سيء جدا ولا أنصح به\n"
    assert streamed(tmp_path, "a.csv", content.encode(encoding))["text"].iloc[-1] == "المنتج سيء جدا ولا أنصح به"


def test_utf16_needs_no_mark_when_it_is_named(tmp_path):
    assert streamed(tmp_path, "a.csv", CSV.decode().encode("utf-16-le"), "utf-16").values.tolist() == ROWS


def test_a_bad_byte_is_placed_from_the_start_of_the_file(tmp_path):
    good = ("text\n" + "جيد جدا\n" * 30_000).encode()
    with pytest.raises(InputError, match=f"as utf-8 .byte 0xff in position {len(good)}:"):
        streamed(tmp_path, "a.csv", good + b"\xff\n" + good, "utf-8")


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 85, 2, name="key"), pd.Index(FRAME["id"], name="key"), range(40)])
def test_parquet_reads_as_in_pandas(tmp_path, index):
    frame = FRAME.assign(long=pd.array([2**62 + 1] * 39 + [None]), share=np.float32(0.1), seen=[None] * 39 + [True])
    content = frame.set_axis(index).to_parquet(row_group_size=9)
    expected = pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
    expected = expected.reset_index(drop=not expected.index.name)
    pd.testing.assert_frame_equal(streamed(tmp_path, "a.parquet", content), expected)


def test_long_texts_make_short_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_CHARACTERS", 1000)
    (path := tmp_path / "a.csv").write_text("text\n" + f"{'word ' * 100}\n" * 6)
    assert list(map(len, surveyed(path).batches)) == [2, 2, 2]


def test_memory_does_not_grow_with_the_file_even_after_a_quote_that_never_closes(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 200)
    limit = delimited.csv.field_size_limit(2**16)
    monkeypatch.setattr(delimited, "LONGEST_QUOTE", 2**16)
    (path := tmp_path / "a.csv").write_text('id,text\n0,"never closed\n' + f"1,{'word ' * 200}\n" * 20_000)
    tracemalloc.start()
    try:
        with streaming(path) as (opener, suffix):
            n_rows = sum(map(len, tables.table_reader(opener, suffix, "", "utf-8", [""]).survey().batches))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        delimited.csv.field_size_limit(limit)
    assert n_rows == 20_001 and peak < path.stat().st_size / 4


def test_a_file_that_changes_between_its_two_readings_is_refused(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(CSV)
    with streaming(path) as (opener, suffix):
        survey = tables.table_reader(opener, suffix, "", "", [""]).survey()
        path.write_bytes(CSV + b"40,one more\n")
        with pytest.raises(InputError, match="changed"):
            list(survey.batches)
