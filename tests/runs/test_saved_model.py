import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from evosent import InputError, load_model
from evosent.data import face_datasets, text_datasets
from evosent.models import WordTfidf, classical_model
from evosent.models.base import class_probabilities, seeded
from evosent.models.calibration import Calibrated
from evosent.models.linear import NBLinearClassifier
from evosent.runs import saved_names, upgrades
from evosent.runs.saved_model import SavedModel

[REVIEWS], [ENGLISH] = text_datasets("demo-arabic"), text_datasets("demo-english")
FACES = face_datasets("demo-faces")[0]
HERE = Path(__file__).parent
EARLIER = sorted(HERE.glob("format_?/*"))
"""Each was written by the code of its format, and `answers.csv` has what that code said."""


def saved(model, folder, data=REVIEWS):
    SavedModel.of(Calibrated(model.fit(data.X, data.y), None), "any", data).save(folder / "model")
    return folder / "model"


def copied(name, folder):
    return shutil.copytree(HERE / "format_1" / name, folder / "model")


def rewrite(archive, member, old, new):
    with ZipFile(archive) as file:
        members = {name: file.read(name) for name in file.namelist()}
    assert old.encode() in members[member]
    members[member] = members[member].replace(old.encode(), new.encode())
    with ZipFile(archive, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


@pytest.mark.parametrize("kind", ["tree", "linear", "ebc"])
@pytest.mark.filterwarnings("error")
def test_a_model_from_an_older_scikit_learn_opens_quietly_with_all_its_settings(kind):
    assert load_model(HERE / "format_1" / kind).estimator.get_params()


@pytest.mark.parametrize("folder", EARLIER, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_model_saved_earlier_gives_the_labels_that_it_gave(folder):
    model, expected = load_model(folder), pd.read_csv(folder / "answers.csv")
    answers = model.classify(expected.get("text", FACES.X[::40]))
    answered = answers["note"] == ""
    assert answered.sum() >= 8
    assert answers["predicted"][answered].tolist() == expected["predicted"][answered].tolist()
    untied = answered & (expected["confidence"] != 0.5)
    np.testing.assert_allclose(answers["confidence"][untied], expected["confidence"][untied], atol=0.05)


WITHOUT_ENCODERS = sorted(path.name for path in HERE.glob("format_1/*") if not (path / "encoder0").exists())


@pytest.mark.parametrize("kind", WITHOUT_ENCODERS)
def test_every_kind_of_model_answers_as_it_did_before_it_was_saved(kind, tmp_path):
    earlier = load_model(HERE / "format_1" / kind)
    data = FACES if earlier.kind == "faces" else ENGLISH if kind in ("ebc", "efan") else REVIEWS
    data, model = data.take(np.arange(0, len(data), 5)), seeded(earlier.estimator, 0)
    loaded = load_model(saved(model, tmp_path, data))
    np.testing.assert_array_equal(loaded.estimator.predict_proba(data.X), model.predict_proba(data.X))
    with ZipFile(tmp_path / "model/model.skops") as file:
        assert b"evosent." not in file.read("schema.json")


@pytest.mark.parametrize("last", [RandomForestClassifier(3), LinearSVC()])
def test_other_estimators_of_scikit_learn_load_too(last, tmp_path):
    model = make_pipeline(WordTfidf(), last)
    loaded = load_model(saved(model, tmp_path))
    assert loaded.predict(REVIEWS.X).tolist() == np.take(REVIEWS.classes, model.predict(REVIEWS.X)).tolist()


def test_every_name_leads_to_its_code_and_none_is_both_current_and_retired():
    assert [saved_names.name_of(saved_names.named(name)) for name in saved_names.HOMES] == list(saved_names.HOMES)
    assert not saved_names.HOMES.keys() & upgrades.UPGRADES.keys()


def test_a_net_classifies_raw_text_identically_in_a_fresh_process(tmp_path):
    folder = saved(clone(load_model(HERE / "format_1/cnn-lstm").estimator), tmp_path)
    command = [
        sys.executable,
        "-c",
        "import evosent, sys; print(evosent.load_model(sys.argv[1]).classify(sys.argv[2:]))",
    ]
    printed = subprocess.check_output([*command, folder, *REVIEWS.X[:20]], text=True)
    assert printed.strip() == str(load_model(folder).classify(REVIEWS.X[:20])).strip()


@pytest.mark.parametrize("labels", [(-1, 1), (False, True), (0.5, 1.5), ("1", "2")])
def test_answers_have_the_type_of_the_labels_even_beside_a_row_without_one(labels, tmp_path):
    model = load_model(saved(NBLinearClassifier(random_state=0), tmp_path, replace(REVIEWS, typed_classes=labels)))
    texts = ["سيء جدا ولا أنصح به", "رائع وممتاز وأنصح به", ""]
    assert repr(model.predict(texts).tolist()) == repr([*labels, None])
    assert repr(model.predict(texts[:2]).tolist()) == repr([*labels])
    assert model.classify([]).columns.tolist() == ["predicted", "confidence", "note"]


@pytest.mark.parametrize("kind", ["ga-dnn", "linear", "nb-svm", "aaco-svm", "cnn", "cnn-lstm", "tree", "knn", "nb"])
def test_a_text_in_which_the_model_knows_nothing_gets_a_note_and_no_answer(kind):
    unknown = ["I love it, excellent!", "很好", "12345", "...", "", "🛸"]
    answers = load_model(HERE / "format_1" / kind).classify([*unknown, "Wow, الخدمة ممتازة", *REVIEWS.X[20:24]])
    assert (answers["note"] != "").tolist() == [True] * len(unknown) + [False] * 5
    assert answers[["predicted", "confidence"]].isna().eq(answers["note"] != "", axis=0).all(axis=None)


def test_an_emoticon_or_a_piece_of_a_word_is_something_known():
    assert load_model(HERE / "format_1/ga-dnn").classify(["😍", "ok :-)"])["note"].tolist() == ["", ""]
    assert load_model(HERE / "format_1/nb-svm").classify(["وممتازاتهم"])["note"].tolist() == [""]


class Shortener(BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return [text[:40] for text in X]


def test_a_class_of_the_users_own_loads_only_when_it_is_named(tmp_path):
    model, name = make_pipeline(Shortener(), NBLinearClassifier()), f"{__name__}.Shortener"
    with pytest.raises(InputError, match=f"not loaded: {name}"):
        load_model(saved(model, tmp_path))
    answers = load_model(tmp_path, trust=[name]).classify(REVIEWS.X)
    np.testing.assert_allclose(answers["confidence"], class_probabilities(model, REVIEWS.X).max(axis=1), atol=1e-4)


@pytest.mark.parametrize("format_version", [1, 2])
@pytest.mark.parametrize("module", ["builtins", "evosent.models.linear", "evosent.text.lexicon"])
def test_a_function_outside_the_table_is_refused_whatever_module_is_named(module, format_version, tmp_path):
    folder = copied("linear", tmp_path)
    record = json.loads((folder / "model.json").read_text()) | {"format_version": format_version}
    (folder / "model.json").write_text(json.dumps(record))
    skops.io.dump(FunctionTransformer(json.dumps), folder / "model.skops")
    rewrite(folder / "model.skops", "schema.json", '"json"', f'"{module}"')
    with pytest.raises(InputError, match="not loaded: .*dumps"):
        load_model(folder)


@pytest.mark.parametrize(("old", "new"), [("Rescaling", "Lambda"), ("FastConv2D", "build_cnn"), ("keras.layers", "os")])
def test_a_layer_outside_the_table_is_refused(old, new, tmp_path):
    rewrite(copied("cnn-ga", tmp_path) / "net0.keras", "config.json", f'"{old}"', f'"{new}"')
    with pytest.raises(InputError, match=f"net0.keras holds types .*{new}"):
        load_model(tmp_path)


def test_a_tree_that_points_outside_itself_is_refused(tmp_path):
    model = classical_model("tree", 1).fit(REVIEWS.X, REVIEWS.y)
    model[-1].estimator_.tree_.children_right[0] = 10**9
    SavedModel(model, REVIEWS.classes, "text").save(tmp_path / "model")
    with pytest.raises(InputError, match="model.skops is damaged"):
        load_model(tmp_path)


DAMAGES = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "overwritten": lambda path: path.write_bytes((raw := path.read_bytes())[:90] + bytes(len(raw) // 2) + raw[-200:]),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(
    ("kind", "part"),
    [("linear", "model.json"), ("linear", "model.skops"), ("cnn", "net0.keras")]
    + [("stack", f"encoder1/{name}") for name in ("config.json", "model.safetensors", "tokenizer.json")],
)
def test_a_damaged_part_is_named(kind, part, damage, tmp_path):
    DAMAGES[damage](copied(kind, tmp_path) / part)
    with pytest.raises(InputError, match=f"{Path(part).parts[0]} is (missing|damaged)"):
        load_model(tmp_path)


@pytest.mark.parametrize("change", [{"kind": "sounds"}, {"classes": None}, {"classes": ["a", "b", "c"]}])
def test_a_record_that_does_not_fit_the_model_is_named(change, tmp_path):
    path = copied("linear", tmp_path) / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match="model.json .*damaged"):
        load_model(tmp_path)
