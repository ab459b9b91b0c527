from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from evosent import AntColonySVC, GeneticMLPClassifier, InputError, SequenceClassifier, load_model
from evosent.data import Dataset
from evosent.data.splits import make_splits
from evosent.evaluation import Results, compare, fit_for_use
from evosent.models import LearnedLexicon, Stack, WordTfidf, linear_text_model
from evosent.models.calibration import Calibration, calibrate
from evosent.models.linear import NBLinearClassifier
from evosent.runs.saved_model import SavedModel
from evosent.text.cleansing import any_language_cleanser


def noisy_reviews(shares, n_rows, seed):
    """Ten words each, which lean to the class's own."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), n_rows, p=shares)
    words = np.where(rng.random((n_rows, 10)) < 0.2, 10 * y[:, None] + rng.integers(10, size=(n_rows, 10)), -1)
    words = np.where(words < 0, rng.integers(60, size=words.shape), words)
    X = np.array([" ".join(f"w{word}" for word in row) for row in words], dtype=object)
    return Dataset("noisy", X, y, tuple("abc"[: len(shares)]), np.arange(n_rows), "user", {}, "")


def saved(model, data, folder):
    SavedModel.of(model, "any", data).save(folder / "model")
    return load_model(folder)


def for_use(model, data, folder):
    splits = make_splits([data], "strict", 1, 0, test=0.15, validation=0.15)
    return saved(*fit_for_use(*compare({"any": model}, splits, fitted=["any"])), folder)


MODELS = {
    "nb-svm": NBLinearClassifier(),
    "linear": linear_text_model(),
    "aaco-svm": make_pipeline(WordTfidf(ngram=1), AntColonySVC(2, 2, max_exact_rows=300)),
    "tree": make_pipeline(WordTfidf(ngram=1), DecisionTreeClassifier()),
    "ga-dnn": make_pipeline(LearnedLexicon(2), StandardScaler(), GeneticMLPClassifier(10, 10, 0.002)),
    "cnn": SequenceClassifier("cnn", 2, cleanser=any_language_cleanser()),
    "stack": Stack([NBLinearClassifier(), linear_text_model()]),
}


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.1, 0.9)], ids=["balanced", "unbalanced"])
@pytest.mark.parametrize("name", MODELS)
def test_the_confidence_of_a_model_fitted_for_use_is_its_accuracy_on_new_rows(name, shares, tmp_path):
    data, new = noisy_reviews(shares, 4000, 0), noisy_reviews(shares, 3000, 1)
    answers = for_use(MODELS[name], data, tmp_path).classify(new.X)
    right = answers["predicted"] == np.take(new.classes, new.y)
    assert answers["confidence"].mean() == pytest.approx(right.mean(), abs=0.05)


@pytest.mark.parametrize("shares", [(0.05, 0.95), (0.05, 0.25, 0.7)])
def test_confidence_ranks_the_predictions_of_a_rare_class_alike_in_the_run_and_the_saved_model(shares, tmp_path):
    data = noisy_reviews(shares, 8000, 0)
    splits = make_splits([data], "strict", 1, 0, test=0.5, validation=0.2)
    [trial] = compare({"nb-svm": NBLinearClassifier()}, splits, fitted=["nb-svm"])
    rows = Results([trial]).predictions()
    answers = saved(trial.calibrated(), data, tmp_path).classify(data.X[trial.split.test])
    assert answers["predicted"].tolist() == rows["predicted"].tolist()
    np.testing.assert_allclose(answers["confidence"], rows["confidence"], atol=1e-4)

    rare = rows[rows["predicted"] == "a"].sort_values("confidence")
    less_sure, surer = np.array_split((rare["label"] == "a").to_numpy(), 2)
    assert rare["confidence"].nunique() > 0.8 * len(rare)
    assert less_sure.mean() + 0.1 < surer.mean()
    assert rare["confidence"].mean() == pytest.approx((rare["label"] == "a").mean(), abs=0.1)


def test_test_rows_calibrate_nothing():
    data = noisy_reviews((0.5, 0.5), 400, 0)
    [split] = make_splits([data], "strict", 1, 0, test=0.3, validation=0.3)
    flipped = replace(split, data=replace(data, y=np.where(np.isin(data.ids, split.test), 1 - data.y, data.y)))
    as_in_papers = [replace(split, validation=split.test), replace(split, validation=split.test).for_tuning()]
    first, second, *others = compare({"linear": linear_text_model()}, [split, flipped, *as_in_papers])
    np.testing.assert_array_equal(first.confidence, second.confidence)
    assert np.isnan([trial.confidence for trial in others]).all()


@pytest.mark.parametrize("name", ["nb-svm", "linear", "aaco-svm", "stack"])
def test_the_rows_that_calibrate_a_linear_model_then_join_its_fit(name, tmp_path):
    data = noisy_reviews((0.5, 0.5), 100, 0)
    own_words = np.array([chr(0x4E00 + row) for row in data.ids], dtype=object)
    data = replace(data, X=data.X + " " + own_words)
    notes = for_use(MODELS[name], data, tmp_path).classify(own_words)["note"]
    assert (notes == "").mean() > 0.87  # it chose on 70% of the rows, and an SVM ignores a few easy ones


def test_a_model_that_was_not_kept_cannot_be_saved():
    splits = make_splits([noisy_reviews((0.5, 0.5), 100, 0)], "strict", 1, 0, test=0.3, validation=0.3)
    with pytest.raises(InputError, match="'majority' was not kept"):
        compare({"majority": DummyClassifier()}, splits)[0].calibrated()


@pytest.mark.parametrize("scale", [1, 0.001])
def test_calibration_recovers_the_true_probabilities(scale):
    rng = np.random.default_rng(0)
    margins = rng.normal(size=(2, 20_000, 3))
    codes = rng.multinomial(1, softmax(2.5 * margins[0] + 0.5 * margins[1] + [0.5, 0, -0.5], axis=1)).argmax(axis=1)
    found = calibrate(scale * margins, codes)
    np.testing.assert_allclose([*scale * found.weights, *found.offsets], [2.5, 0.5, 0.5, 0, -0.5], atol=0.08)


def test_a_very_rare_class_is_given_about_its_share_of_the_probability():
    data, new = (noisy_reviews((0.02, 0.38, 0.6), 1500, seed) for seed in (0, 1))
    probabilities = NBLinearClassifier(random_state=0).fit(data.X, data.y).predict_proba(new.X)
    assert probabilities[:, 0].mean() == pytest.approx(0.02, abs=0.015)


def test_a_row_that_gives_no_clue_never_gets_the_rare_class_however_it_is_favoured():
    shares, codes = np.array([0.05, 0.95]), np.repeat([0, 1], [50, 950])
    margins = np.log(shares) + np.where(codes[:, None] == [0, 1], 0.01, 0)  # only an even weighting would find it
    even = Calibration(np.ones(1), np.zeros(2), np.ones(2), 0.0, 0.0)
    assert (shares * even.balanced([margins], codes, np.bincount(codes)).class_weights).argmax() == 1
