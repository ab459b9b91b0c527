"""What every classifier of raw texts must do."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from evosent.errors import InputError
from evosent.models import classical_model, linear_text_model
from evosent.models.cnn_lstm import SequenceClassifier
from evosent.models.efan import EFANClassifier
from evosent.models.linear import NBLinearClassifier
from evosent.runs.saved_model import SavedModel, load_model
from evosent.text.cleansing import any_language_cleanser, cnn_lstm_cleanser

MODELS = {
    "knn": classical_model("knn", 1),
    "nb": classical_model("nb", 2),
    "tree": classical_model("tree", 3),
    "linear": linear_text_model(),
    "nb-linear": NBLinearClassifier(),
    "cnn-lstm": SequenceClassifier(epochs=5, cleanser=cnn_lstm_cleanser(), lstm_units=72, batch_size=8, dropout=0.1),
    "efan": EFANClassifier(epochs=3, batch_size=8),
}
CUES = {"good": "ممتاز رائع", "bad": "قذر فظيع", "fair": "مقبول عادي"}
LABELS = np.array(list(CUES) * 50)
FILLERS = np.random.default_rng(0).choice(["فندق", "غرفة", "طعام", "مكان", ""], (len(LABELS), 2))
TEXTS = [f"{before} {CUES[label]} {after}" for label, (before, after) in zip(LABELS, FILLERS, strict=True)]
AWKWARD = ["", " \n", "!!!", "ممتاز", "unseen مجهول", "\ud800\x00", "فندق قذر " * 200]


def seeded(model, seed):
    return clone(model).set_params(**{name: seed for name in model.get_params() if name.endswith("random_state")})


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    return seeded(MODELS[request.param], 0).fit(TEXTS[:120], LABELS[:120])


def test_it_learns_three_named_classes(fitted):
    assert fitted.score(TEXTS[120:], LABELS[120:]) > 0.9


def test_awkward_texts_get_the_same_probabilities_alone_or_together(fitted):
    together = fitted.predict_proba(AWKWARD)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    np.testing.assert_allclose(np.vstack([fitted.predict_proba([text]) for text in AWKWARD]), together, atol=1e-5)


def test_a_clone_is_unfitted_and_refits_to_the_same_model(fitted):
    again = clone(fitted)
    with pytest.raises(NotFittedError):
        again.predict(TEXTS)
    again.fit(TEXTS[:120], LABELS[:120])
    np.testing.assert_array_equal(again.predict_proba(TEXTS), fitted.predict_proba(TEXTS))


def test_it_survives_pickling_and_saving(fitted, tmp_path):
    SavedModel(fitted, tuple(sorted(CUES)), "text").save(tmp_path / "model")
    loaded = load_model(tmp_path).estimator
    for copy in pickle.loads(pickle.dumps(fitted)), loaded:
        np.testing.assert_array_equal(copy.predict_proba(TEXTS + AWKWARD), fitted.predict_proba(TEXTS + AWKWARD))


@pytest.mark.parametrize("name", ["nb-linear", "cnn-lstm", "efan"])
def test_another_seed_gives_another_model(name):
    first, second = (seeded(MODELS[name], seed).fit(TEXTS[:12], LABELS[:12]).predict_proba(TEXTS) for seed in (1, 2))
    assert not np.allclose(first, second)


@pytest.mark.parametrize("name", MODELS)
def test_texts_without_words_are_refused(name):
    with pytest.raises(InputError, match="texts"):
        clone(MODELS[name]).fit([""] * 30, LABELS[:30])


@pytest.mark.parametrize("model", [SequenceClassifier("cnn", 1), classical_model("nb", 1)])
def test_english_for_an_arabic_model_names_the_fix(model):
    texts, labels = ["good film", "bad film"] * 5, [1, 0] * 5
    with pytest.raises(InputError, match=r"any_language_cleanser\(\)"):
        model.fit(texts, labels)
    model.set_params(**{name: any_language_cleanser() for name in model.get_params() if name.endswith("cleanser")})
    assert model.fit(texts, labels).predict_proba(texts).shape == (10, 2)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SequenceClassifier("cnn_lstm"), "Did you mean 'cnn-lstm'"),
        (SequenceClassifier(epochs=0), "epochs"),
        (SequenceClassifier(dropout=1), "dropout"),
        (SequenceClassifier(max_words=2.5), "max_words"),
        (SequenceClassifier(keep="best"), "keep"),
        (EFANClassifier(validation_fraction=0), "validation_fraction"),
        (NBLinearClassifier(penalties=()), "penalties"),
        (classical_model("nb", 0), "ngram"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(TEXTS, LABELS)


def test_building_a_model_imports_no_net_library():
    code = """
import sys
from sklearn import clone
from evosent import data, evaluation, models, report, search, text
clone(models.SequenceClassifier()), clone(models.EFANClassifier())
print({"keras", "torch"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
