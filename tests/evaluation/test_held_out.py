from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from evosent import load_model
from evosent.data import Dataset, make_splits, text_datasets
from evosent.evaluation import Results, compare, fit_for_use
from evosent.models import NBLinearClassifier, Stack, WordTfidf, lexicon_model, linear_text_model
from evosent.report.findings import recommendation
from evosent.report.recommendation import choices_table, more_labels
from evosent.runs.saved_model import SavedModel

[ARABIC] = text_datasets("demo-arabic")


def noise(n_rows):
    rng = np.random.default_rng(0)
    X = np.array([" ".join(f"w{word}x" for word in row) for row in rng.integers(500, size=(n_rows, 8))], dtype=object)
    return Dataset("noise", X, np.arange(n_rows) % 2, ("a", "b"), np.arange(n_rows), "user", {}, "")


def splits_of(data, repeats=1):
    return make_splits([data], "strict", repeats, 0, test=0.15, validation=0.15)


def wrong_on(count, trial, name):
    """A trial that is wrong on its first `count` validation rows."""
    truth = trial.split.data.y[trial.split.validation]
    predicted = truth ^ (np.arange(len(truth)) < count)
    return replace(trial, model=name, validation_probabilities=0.1 + 0.8 * np.eye(2)[predicted])


def blank_trials(n_rows, repeats=1):
    return compare({"any": DummyClassifier()}, splits_of(noise(n_rows), repeats))


@pytest.mark.parametrize("model", [NBLinearClassifier(), make_pipeline(WordTfidf(), KNeighborsClassifier(1))])
def test_cross_validation_judges_every_row_and_no_model_on_a_row_that_it_learnt(model):
    [split] = splits_of(noise(600))
    [trial] = compare({"any": model}, [split.cross_validated()], fitted=["any"])
    rows = trial.split.validation
    assert sorted(rows) == sorted([*split.train, *split.validation])
    assert trial.estimator.score(split.data.X[rows], split.data.y[rows]) > 0.9
    assert trial.validation_score("accuracy") == pytest.approx(0.5, abs=0.07)


def test_validation_rows_that_came_with_the_data_stay_as_they_are():
    [split] = splits_of(replace(noise(90), parts=np.repeat(["train", "validation", "test"], 30)))
    assert split.cross_validated() is split


def test_a_share_of_a_split_keeps_every_class_and_the_test_rows():
    [split] = splits_of(noise(200))
    quarter, least = split.cross_validated().with_share(0.25), split.with_share(0.001)
    assert np.bincount(split.data.y[quarter.train]).tolist() == [21, 21]
    assert np.array_equal(quarter.train, quarter.validation) and np.array_equal(quarter.test, split.test)
    assert np.bincount(split.data.y[least.train]).tolist() == [2, 2] and set(least.train) < set(split.train)


def test_a_stack_of_many_useless_members_does_not_seem_to_know_the_rows_that_weighed_it():
    [trial], rng = blank_trials(600), np.random.default_rng(0)
    guesses = rng.dirichlet([2, 2], (40, len(trial.split.validation)))
    members = Results(replace(trial, model=f"{n}", validation_probabilities=each) for n, each in enumerate(guesses))
    stack = members.stack("stack", members.models).first("stack")
    in_sample = np.tensordot(list(stack.summary.values()), np.log(guesses), 1).argmax(axis=1)
    assert np.mean(in_sample == trial.split.data.y[trial.split.validation]) > 0.65 > stack.validation_score("accuracy")


def test_a_stack_trusts_the_member_that_is_right_on_held_out_rows_and_takes_those_that_ran():
    [trial] = blank_trials(300)
    on_test = 0.1 + 0.8 * np.eye(2)[trial.truth]
    poor = replace(wrong_on(999, trial, "a"), probabilities=on_test, seconds=1)
    members = Results([poor, replace(wrong_on(0, trial, "b"), probabilities=1 - on_test, seconds=2)])
    stack = members.stack("stack", ["a"], also=["absent", "b"]).first("stack")
    assert (stack.validation_score("accuracy"), stack.scores["accuracy"], stack.seconds) == (1, 0, 3)
    assert stack.members == ("a", "b")
    assert members.stack("stack", ["a", "absent"]).models == ["a", "b"]


def test_a_cross_validated_member_joins_another_on_the_rows_that_both_held_out():
    [split] = splits_of(noise(300))
    [plain], [crossed] = (compare({"any": DummyClassifier()}, [each]) for each in (split, split.cross_validated()))
    stack = Results([wrong_on(0, crossed, "a"), replace(plain, model="b")]).stack("stack", ["a", "b"]).first("stack")
    assert sorted(stack.split.validation) == sorted(split.validation) and stack.validation_score("accuracy") == 1


def test_a_larger_model_must_lead_by_more_than_the_noise():
    [trial] = blank_trials(2000)
    rivals = Results(wrong_on(count, trial, name) for name, count in {"poor": 60, "small": 31, "large": 30}.items())
    assert rivals.recommend("best", rivals.models).first("best").summary["chosen"] == "small"


def test_a_few_rows_choose_nothing():
    [trial] = blank_trials(60)
    rivals = Results(wrong_on(count, trial, name) for name, count in {"own": 4, "safe": 3, "lucky": 0}.items())
    results = rivals.recommend("best", rivals.models, safest=["absent", "safe", "own"])
    assert results.first("best").summary["chosen"] == "safe"
    assert choices_table(results, "own").loc[0, "held-out rows"] == "8, too few to choose"


def test_the_score_of_the_best_model_never_averages_two_models():
    trials = blank_trials(2000, repeats=3)
    small = [wrong_on(50, trial, "small") for trial in trials]
    large = [wrong_on(count, trial, "large") for count, trial in zip([10, 50, 10], trials, strict=True)]
    results = Results(small + large).recommend("best", ["small", "large"])
    assert results.only("best").summaries()[["repeat", "chosen"]].values.tolist() == [[0, "large"], [2, "large"]]
    assert choices_table(results, "small").loc[0, "splits that agree"] == "2 of 3"
    assert recommendation(results, results.datasets[0], "best").endswith("That counts the 2 of 3 splits that chose it.")
    assert "splits" not in recommendation(results.recommend("best", ["small"]), results.datasets[0], "best")


def test_the_saved_stack_is_the_one_that_was_scored_and_names_its_members(tmp_path):
    models = {"nb-svm": NBLinearClassifier(), "lexicon": lexicon_model()}
    splits = [split.cross_validated() for split in splits_of(ARABIC)]
    trial = Results(compare(models, splits, fitted=models)).stack("stack", list(models)).first("stack")
    SavedModel.of(trial.calibrated(), "stack", ARABIC, trial.members).save(tmp_path / "model")
    loaded, tested = load_model(tmp_path), ARABIC.X[trial.split.test]
    assert loaded.members == ("nb-svm", "lexicon")
    np.testing.assert_allclose(loaded.classify(tested)["confidence"], trial.confidence, atol=1e-4)

    for_use, rows = fit_for_use(trial)
    assert len(rows) == len(trial.split.train) + len(tested)
    assert np.abs(for_use.estimator.predict_proba(tested) - trial.probabilities).max() > 0.01
    np.testing.assert_allclose(trial.estimator.predict_proba(tested), trial.probabilities)


def test_a_model_that_cannot_learn_more_is_saved_as_it_was_scored():
    [trial] = compare({"any": lexicon_model()}, splits_of(ARABIC), fitted=["any"])
    model, rows = fit_for_use(trial)
    assert model.estimator is trial.estimator and not set(rows.ids) & set(ARABIC.ids[trial.split.test])


def test_a_stack_fits_by_itself_and_alike_each_time():
    stack = Stack([linear_text_model(), lexicon_model()], random_state=0)
    labels = np.take(ARABIC.classes, ARABIC.y)
    first, again = (clone(stack).fit(list(ARABIC.X[::5]), labels[::5]) for _ in range(2))
    np.testing.assert_array_equal(first.predict_proba(ARABIC.X), again.predict_proba(ARABIC.X))
    assert first.score(ARABIC.X[1::5], labels[1::5]) > first.members_[0].score(ARABIC.X[1::5], ARABIC.y[1::5])


@pytest.mark.parametrize(
    ("wrong", "reply"), [(200, "would probably help"), (100, "would probably add little"), (103, "cannot tell")]
)
def test_the_learning_curve_says_whether_more_labels_would_help(wrong, reply):
    [trial] = blank_trials(6000)

    def with_mistakes(name, count, start=0):
        is_wrong = np.isin(np.arange(len(trial.truth)), start + np.arange(count))
        return replace(trial, model=name, probabilities=np.eye(2)[trial.truth ^ is_wrong])

    curve = Results([with_mistakes("500", wrong, start=0 if wrong == 100 else 300), with_mistakes("1000", 100)])
    assert reply in more_labels(curve) and "from 500 to 1,000 rows" in more_labels(curve)
