import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import skimage.data
from PIL import Image
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.pipeline import make_pipeline

from evosent import InputError, evaluate, load_model, predict
from evosent.data import face_datasets, text_datasets
from evosent.data.copies import copy_groups
from evosent.models import CNNClassifier, NBLinearClassifier, WordTfidf
from evosent.models.base import class_probabilities
from evosent.models.calibration import Calibrated
from evosent.models.known_words import without
from evosent.runs.predictions_file import write_predictions
from evosent.runs.saved_model import SavedModel

[REVIEWS] = text_datasets("demo-arabic")
GOOD, BAD = "رائع وممتاز وأنصح به", "سيء جدا ولا أنصح به"


def saved(model, data, folder):
    SavedModel.of(Calibrated(model.fit(data.X, data.y), None), "any", data).save(folder / "model")
    return folder


@pytest.fixture(scope="module")
def text_run(tmp_path_factory):
    return saved(NBLinearClassifier(random_state=0), REVIEWS, tmp_path_factory.mktemp("text"))


@pytest.fixture(scope="module")
def face_run(tmp_path_factory):
    net = CNNClassifier((3, 3, 9), (4, 8, 8), epochs=1, random_state=0)
    return saved(net, face_datasets("demo-faces")[0], tmp_path_factory.mktemp("faces"))


def test_a_model_without_a_net_predicts_without_importing_torch(text_run):
    code = f"import evosent, sys; evosent.predict({str(text_run)!r}, ['a']); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_every_row_and_column_is_kept_in_order_across_batches(text_run, monkeypatch):
    monkeypatch.setattr("evosent.runs.predict.BATCH_ROWS", 2)
    table = pd.DataFrame(
        {"id": ["007", "8", "9"], "review": [GOOD, None, BAD], "predicted": list("abc")}, index=[5, 5, 1]
    )
    answers = predict(text_run, table)
    pd.testing.assert_frame_equal(answers[list(table)], table)
    assert answers["predicted_new"].fillna("").tolist() == ["positive", "", "negative"]


def test_a_formula_stays_text_in_a_workbook(text_run, tmp_path):
    texts = ["=1+1", "{=SUM(1)}", "http://a.example", GOOD]
    (tmp_path / "in.txt").write_text("\n".join(texts), encoding="utf-16")
    write_predictions(text_run, str(tmp_path / "in.txt"), tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in texts]


def test_the_input_is_never_overwritten_and_a_failure_leaves_no_output(text_run, tmp_path):
    (source := tmp_path / "in.csv").write_text(f"text\n{GOOD}\n{'كلمة ' * 8000}\n", encoding="utf-8")
    with pytest.raises(InputError, match="never overwritten"):
        write_predictions(text_run, str(source), tmp_path / "." / "in.csv")
    with pytest.raises(InputError, match="Row 3 does not fit Excel"):
        write_predictions(text_run, str(source), tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.real_data
def test_faces_are_found_in_photos_and_a_photo_without_one_says_so(face_run, text_run, tmp_path):
    Image.fromarray(skimage.data.astronaut()).save(tmp_path / "astronaut.jpg")
    Image.new("RGB", (300, 200), "grey").save(tmp_path / "wall.png")
    face, wall = predict(face_run, tmp_path).itertuples()
    assert face.left < 225 < face.right
    assert face.top < 120 < face.bottom
    assert face.predicted in ("happy", "sad")
    assert (wall.note, pd.isna(wall.predicted)) == ("no face found", True)
    with pytest.raises(InputError, match="classifies texts"):
        predict(text_run, tmp_path / "wall.png")


LABELLED = {
    "a data row like a header": (
        "Date,Type,Details\n2024-01-01,Complaint,{0}\n2024-01-02,Complaint,{0}\n2024-01-03,Feedback,{1}\n2024-01-04,Praise,{1}\n"
    ),
    "a timestamp and an answer": "Timestamp,How was it?\n"
    + "".join(f"2024/03/01 10:0{n}:01,{{{n // 2}}}\n" for n in range(4)),
    "a plural header": "التعليقات\n{0}\n{0}\n{1}\n{1}\n",
    "one column with commas": "What did you think?\n{0}, حقا\n{0}, حقا\n{1}, حقا\n{1}, حقا\n",
}


@pytest.mark.parametrize("name", LABELLED)
def test_no_row_is_lost_or_taken_for_a_header(text_run, tmp_path, name):
    (tmp_path / "in.csv").write_text(LABELLED[name].format(BAD, GOOD), encoding="utf-8")
    assert predict(text_run, tmp_path / "in.csv")["predicted"].tolist() == ["negative"] * 2 + ["positive"] * 2


def test_a_table_of_pixels_alone_is_labelled(face_run, tmp_path):
    pixels = [" ".join(map(str, face.ravel())) for face in face_datasets("demo-faces")[0].X[:3]]
    (tmp_path / "in.csv").write_text("\n".join(["pixels", *pixels]))
    assert predict(face_run, tmp_path / "in.csv")["predicted"].notna().tolist() == [True] * 3


@pytest.mark.parametrize(("name", "read"), [("out.csv", pd.read_csv), ("out.xlsx", pd.read_excel)])
def test_long_ids_keep_every_digit(text_run, tmp_path, name, read):
    (tmp_path / "in.jsonl").write_text('{"id":1234567890123456789,"text":"a b"}\n{"id":7,"text":"c"}\n{"text":"d"}')
    write_predictions(text_run, str(tmp_path / "in.jsonl"), tmp_path / name)
    assert read(tmp_path / name, dtype=str)["id"].fillna("").tolist() == ["1234567890123456789", "7", ""]


def test_a_users_own_note_column_keeps_its_name_and_so_does_predicted(text_run):
    answers = predict(text_run, pd.DataFrame({"review": [GOOD], "note": ["mine"]}), text_column="review")
    assert list(answers) == ["review", "note", "predicted", "confidence", "note_new"]


def test_an_existing_output_is_replaced_only_when_asked(text_run, tmp_path):
    (tmp_path / "in.txt").write_text(GOOD, encoding="utf-8")
    (output := tmp_path / "out.csv").write_text("a month of work")
    with pytest.raises(InputError, match="--overwrite"):
        write_predictions(text_run, str(tmp_path / "in.txt"), output)
    assert output.read_text() == "a month of work"
    write_predictions(text_run, str(tmp_path / "in.txt"), output, overwrite=True)
    assert pd.read_csv(output)["predicted"].tolist() == ["positive"]


def test_a_workbook_that_cannot_be_written_is_named(text_run, tmp_path, monkeypatch):
    def disk_full(book):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("xlsxwriter.Workbook._store_workbook", disk_full)
    (tmp_path / "in.txt").write_text(GOOD, encoding="utf-8")
    with pytest.raises(InputError, match="out.xlsx could not be written.*No space"):
        write_predictions(text_run, str(tmp_path / "in.txt"), tmp_path / "out.xlsx")


def test_a_closed_pipe_ends_quietly(text_run, tmp_path):
    (tmp_path / "in.txt").write_text(f"{GOOD}\n" * 9000, encoding="utf-8")
    command = [Path(sys.executable).with_name("evosent"), "predict", text_run, tmp_path / "in.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read().decode().splitlines() == [
            "Read in.txt: 9,000 rows (utf-8, a text on each line), classifying 'text'."
        ]


def test_a_run_is_found_by_its_name_and_a_missing_one_is_not_called_damaged(text_run, monkeypatch):
    monkeypatch.setenv("EVOSENT_RUNS", str(text_run.parent))
    assert len(predict(text_run.name, [GOOD])) == 1
    with pytest.raises(InputError, match="no run folder 'nowhere'"):
        predict("nowhere", [GOOD])


@pytest.mark.parametrize("kind", ["nb-svm", "ga-dnn", "cnn-lstm", "aaco-svm"])
def test_removing_the_named_words_moves_an_answer_more_than_removing_others(kind):
    model, rng = load_model(Path(__file__).parent / "format_1" / kind), np.random.default_rng(0)
    texts = [text for text in REVIEWS.X if len(set(text.split())) > 7][:40]
    named = [cell.split(", ") for cell in model.classify(texts, explain=True)["because"]]
    others = [
        rng.permutation([word for word in re.findall(r"\w+", text) if word not in words])[: len(words)]
        for text, words in zip(texts, named, strict=True)
    ]
    whole = class_probabilities(model.estimator, texts)
    drops = [
        (whole - class_probabilities(model.estimator, list(map(without, texts, map(list, words), strict=True))))[
            range(len(texts)), whole.argmax(1)
        ].mean()
        for words in (named, others)
    ]
    assert drops[0] > max(0, drops[1])


def test_words_that_say_the_same_are_still_named():
    answers = load_model(Path(__file__).parent / "format_1/nb-svm").classify(["هذا رائع ممتاز"], explain=True)
    assert {"رائع", "ممتاز"} <= set(answers["because"][0].split(", "))


def test_a_users_own_class_loads_from_the_command_line_only_with_trust(tmp_path, monkeypatch):
    (tmp_path / "my_module.py").write_text("from sklearn.naive_bayes import BernoulliNB\nclass Mine(BernoulliNB): pass")
    (tmp_path / "in.txt").write_text(GOOD, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    saved(make_pipeline(WordTfidf(), import_module("my_module").Mine()), REVIEWS, tmp_path)
    command = [Path(sys.executable).with_name("evosent"), "predict", ".", "in.txt"]
    refused, trusted = (
        subprocess.run(command + more, cwd=tmp_path, capture_output=True)
        for more in ([], ["--trust", "my_module.Mine"])
    )
    assert refused.returncode == 2 and b"my_module.Mine" in refused.stderr and b"--trust" in refused.stderr
    assert b",positive," in trusted.stdout


def test_explaining_photos_draws_on_copies_and_leaves_the_photos_alone(face_run, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    Image.new("RGB", (300, 300), "grey").save(photos / "face.png")
    write_predictions(face_run, str(photos), tmp_path / "out.csv", explain=True, cropped=True)
    [drawn] = pd.read_csv(tmp_path / "out.csv")["drawn"]
    red, _, blue = Image.open(drawn).getpixel((0, 150))
    assert red > blue + 80 and [path.name for path in photos.iterdir()] == ["face.png"]


def test_evaluate_scores_as_scikit_learn_does_and_counts_the_rows_that_were_trained_on(tmp_path):
    run = saved(NBLinearClassifier(random_state=0), REVIEWS.take(np.arange(320) % 16 < 2), tmp_path)
    texts = ["RT @a: " + REVIEWS.X[0], *REVIEWS.X[1:]]
    result = evaluate(run, pd.DataFrame({"review": texts, "stars": np.where(REVIEWS.y, 5, 1)}))
    predicted = load_model(run).estimator.predict(texts)
    assert result.scores["value"].tolist() == pytest.approx(
        [np.mean(predicted == REVIEWS.y), f1_score(REVIEWS.y, predicted, average="macro")]
    )
    assert (result.scores["low"] < result.scores["value"]).all() and (result.scores["high"] <= 1).all()
    np.testing.assert_array_equal(result.confusion, confusion_matrix(REVIEWS.y, predicted))
    seen = np.isin(copy_groups(REVIEWS), copy_groups(REVIEWS)[np.arange(320) % 16 < 2])
    assert result.rows["trained_on"].tolist() == seen.tolist() and f"trained on {seen.sum()}" in repr(result)
    wrong = (result.rows["label"] != result.rows["predicted"])[result.rows["confidence"].argsort(kind="stable")]
    assert result.checking["mistakes mended"].iloc[-1] == f"{wrong.iloc[:160].sum()} of {wrong.sum()}"


def test_evaluate_names_a_label_that_the_model_does_not_have(text_run):
    with pytest.raises(InputError, match="label 'mixed' is not among"):
        evaluate(text_run, pd.DataFrame({"review": [GOOD, BAD], "label": ["positive", "mixed"]}))


@pytest.mark.parametrize(
    ("name", "good", "bad", "cause"),
    [
        ("in.csv", "id,text\n" + "1,fine\n" * 9000, "2,good, cheap\n", "in.csv: Line 9002 has 3 cells"),
        ("in.jsonl", '{"text": "fine"}\n' * 9000, '{"text": \n', "in.jsonl: Line 9001 is not valid JSON"),
    ],
    ids=["csv", "jsonl"],
)
def test_a_bad_line_deep_in_a_file_is_named_before_anything_is_written(
    text_run, tmp_path, capfd, name, good, bad, cause
):
    (source := tmp_path / name).write_text(good + bad + good)
    for output in (tmp_path / "out.csv", None):
        with pytest.raises(InputError, match=cause):
            write_predictions(text_run, str(source), output)
    assert list(tmp_path.iterdir()) == [source] and not capfd.readouterr().out


def test_bad_pixels_are_named_by_their_row_in_the_whole_table(face_run, tmp_path, monkeypatch):
    monkeypatch.setattr("evosent.data.tables.BATCH_ROWS", 2)
    (tmp_path / "in.csv").write_text("\n".join(["pixels", *["7 " * 48**2] * 4, "", "1 2 3"]))
    with pytest.raises(InputError, match="image 6 are"):
        predict(face_run, tmp_path / "in.csv")
