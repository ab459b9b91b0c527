import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evosent import InputError, evaluate, load_model
from evosent.data import face_datasets, load_lenders, text_datasets
from evosent.data.catalogue import are_siblings
from evosent.data.copies import row_digests
from evosent.models import NBLinearClassifier, borrowed_model, lexicon_model
from evosent.models.base import fit
from evosent.models.calibration import Calibrated
from evosent.report.recommendation import borrowed_table
from evosent.runs.saved_model import SavedModel

ARABIC, ENGLISH = text_datasets(["demo-arabic", "demo-english"])
SHUFFLED = np.random.default_rng(0).permutation(len(ENGLISH))
MINE, THEIRS = replace(ENGLISH.take(SHUFFLED[:80]), name="mine"), ENGLISH.take(SHUFFLED[80:])


def table(data):
    return pd.DataFrame({"text": data.X, "label": np.take(data.classes, data.y)})


@pytest.mark.parametrize(
    "pair",
    [
        "masc masc",
        "htl hotels-semeval",
        "labr labr-5class",
        "restaurants products",
        "amazon-books amazon-dvd",
        "amazon-books amazon-large-books",
        "amazon-dvd amazon-large-pooled",
    ],
)
def test_siblings(pair):
    assert are_siblings(*pair.split()) and not are_siblings(pair.split()[0], "ajgt")


def test_the_report_names_each_lender_once():
    lent = borrowed_table({"one": [THEIRS.take(range(20)), ARABIC.take(range(30))], "other": [THEIRS.take(range(10))]})
    assert lent[["borrowed from", "rows lent"]].values.tolist() == [
        ["demo-english", "20 to one, 10 to other"],
        ["demo-arabic", "30 to one"],
    ]
    assert borrowed_table({"one": []}).empty


def test_nothing_is_borrowed_from_the_dataset_that_is_trained_or_tested_on():
    lenders = load_lenders(["demo-arabic", "demo-english"], [ARABIC, ENGLISH])
    assert {name: [each.name for each in found] for name, found in lenders.items()} == {
        "demo-arabic": ["demo-english"],
        "demo-english": ["demo-arabic"],
    }
    across = text_datasets("demo-arabic", test_dataset="demo-english")
    assert list(load_lenders("demo-english", across).values()) == [[]]


def test_a_file_that_was_drawn_from_a_dataset_does_not_borrow_the_rest_of_it():
    assert load_lenders("demo-english", [MINE]) == {"mine": []}


def test_copies_of_the_users_rows_are_left_out_and_the_classes_are_balanced():
    retweets = table(MINE.take(np.arange(8))).assign(text=lambda rows: "RT @someone: " + rows["text"].str.upper())
    [lender] = load_lenders([pd.concat([table(THEIRS), retweets])], [MINE])["mine"]
    assert len(lender) > 200 and not np.isin(row_digests(lender.X), row_digests(MINE.X)).any()
    assert abs(np.diff(np.bincount(lender.y))) <= 8


def test_what_cannot_be_borrowed_is_refused():
    three = table(THEIRS).assign(label=np.resize(["hotel", "food", "shop"], len(THEIRS)))
    with pytest.raises(InputError, match="must all have two classes"):
        load_lenders([three, "demo-arabic"], [MINE])
    with pytest.raises(InputError, match="Did you mean 'products'"):
        load_lenders("prodcts", [MINE])
    with pytest.raises(InputError, match="`borrow` is for texts"):
        load_lenders("masc", face_datasets("demo-faces"))
    assert load_lenders("auto", face_datasets("demo-faces")) == {}


def test_borrowed_labels_help_a_few_rows_and_the_saved_model_owns_up_to_them(tmp_path):
    lenders = load_lenders([table(THEIRS)], [MINE])["mine"]
    few, rest = MINE.take(np.arange(20)), MINE.take(np.arange(20, 80))
    model = fit(borrowed_model(lenders), few.X, 1 - few.y)  # the user's classes may be in any order
    alone = NBLinearClassifier(random_state=0).fit(few.X, 1 - few.y)
    assert model.score(rest.X, 1 - rest.y) > alone.score(rest.X, 1 - rest.y) + 0.05

    SavedModel.of(Calibrated(model, None), "borrowed", few).save(tmp_path / "model")
    assert json.loads((tmp_path / "model/model.json").read_text())["borrowed"] == {"table": "your own file"}
    np.testing.assert_array_equal(load_model(tmp_path).estimator.predict_proba(rest.X), model.predict_proba(rest.X))
    assert evaluate(tmp_path, table(lenders[0])).rows["trained_on"].all()


def test_the_word_lists_know_words_that_the_training_rows_lack():
    model = lexicon_model().fit(ARABIC.X[::9], ARABIC.y[::9])
    assert model.predict(["مدهش وبديع", "ليس مدهش", "مقرف وفاشل"]).tolist() == [1, 0, 0]
