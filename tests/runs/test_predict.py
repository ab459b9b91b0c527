import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import skimage.data
import skops.io
from PIL import Image
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from evosent import (
    AntColonySVC,
    ArabicFeatures,
    GeneticMLPClassifier,
    InputError,
    SequenceClassifier,
    load_model,
    predict,
)
from evosent.data import face_datasets, text_datasets
from evosent.models.faces.cnn import CNNClassifier
from evosent.models.texts.classical import word_tfidf
from evosent.models.texts.nbsvm import NBLinearClassifier
from evosent.runs.predict import write_predictions
from evosent.runs.saved_model import save_model

[REVIEWS] = text_datasets("demo-arabic")
GOOD, BAD = "رائع وممتاز وأنصح به", "سيء جدا ولا أنصح به"


def saved(model, data, folder):
    save_model(model.fit(data.X, data.y), "any", data, folder / "model")
    return folder


@pytest.fixture(scope="module")
def text_run(tmp_path_factory):
    return saved(NBLinearClassifier(random_state=0), REVIEWS, tmp_path_factory.mktemp("text"))


@pytest.fixture(scope="module")
def face_run(tmp_path_factory):
    net = CNNClassifier((3, 3, 9), (4, 8, 8), epochs=1, random_state=0)
    return saved(net, face_datasets("demo-faces")[0], tmp_path_factory.mktemp("faces"))


def test_a_saved_net_classifies_raw_text_identically_in_a_fresh_process(tmp_path):
    net = SequenceClassifier("cnn-lstm", 2, lstm_units=8, random_state=0)
    command = [
        Path(sys.executable).with_name("evosent"),
        "predict",
        saved(net, REVIEWS, tmp_path),
        "-",
        "-o",
        tmp_path / "out.csv",
    ]
    subprocess.run(command, input="\n".join(REVIEWS.X[:40]).encode(), check=True)
    answers = pd.read_csv(tmp_path / "out.csv")
    assert answers["predicted"].tolist() == np.take(REVIEWS.classes, net.predict(REVIEWS.X[:40])).tolist()
    assert answers["confidence"].tolist() == net.predict_proba(REVIEWS.X[:40]).max(axis=1).round(4).tolist()


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(ArabicFeatures({"زرزور": 1}), GeneticMLPClassifier(6, 2)),
        make_pipeline(word_tfidf(), AntColonySVC(2, 2)),
    ],
)
def test_a_saved_pipeline_answers_as_it_did(model, tmp_path):
    loaded = load_model(saved(model, REVIEWS, tmp_path))
    assert np.array_equal(loaded.estimator.predict_proba(REVIEWS.X), model.predict_proba(REVIEWS.X))


def test_a_model_without_a_net_predicts_without_importing_torch(text_run):
    code = f"import evosent, sys; evosent.predict({str(text_run)!r}, ['a']); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_model_file_with_a_foreign_function_is_not_loaded(tmp_path):
    folder = saved(NBLinearClassifier(), REVIEWS, tmp_path)
    skops.io.dump(FunctionTransformer(print), folder / "model/model.skops")
    with pytest.raises(InputError, match="builtins.print"):
        load_model(folder)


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


@pytest.mark.parametrize("folder", sorted((Path(__file__).parent / "format_1").iterdir()), ids=lambda path: path.name)
def test_a_model_saved_in_format_1_still_gives_the_answers_that_it_gave(folder):
    model, expected = load_model(folder), pd.read_csv(folder / "answers.csv")
    rows = REVIEWS.X[:10] if model.kind == "text" else face_datasets("demo-faces")[0].X[::40]
    pd.testing.assert_frame_equal(model.classify(rows), expected, atol=0.01)
