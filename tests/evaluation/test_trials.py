from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from evosent import AntColonySVC, GeneticCNNClassifier, GeneticMLPClassifier, SequenceClassifier
from evosent.data import face_datasets, text_datasets
from evosent.data.splits import distinct_rows, make_splits
from evosent.evaluation import Results, compare
from evosent.models import LearnedLexicon, WordTfidf

[DATA] = text_datasets("demo-arabic")
SEEN = []


def splits(data=DATA, protocol="strict", repeats=2):
    return make_splits([data], protocol, repeats, 0, test=0.3, validation=0.2)


def colony():
    return make_pipeline(WordTfidf(), AntColonySVC(3, 2))


class Spy(DummyClassifier):
    def fit(self, X, y, X_val=None, y_val=None):
        SEEN.append((set(X), set(() if X_val is None else X_val)))
        return super().fit(X, y)


@pytest.fixture(autouse=True)
def forget():
    SEEN.clear()


def test_a_fit_sees_training_and_validation_rows_and_never_test_rows():
    [split] = splits(repeats=1)
    compare(
        {"spy": make_pipeline(FunctionTransformer(), Spy())},
        [split, replace(split, validation=split.test).for_tuning()],
    )
    training = set(DATA.X[split.train])
    assert [(training, set(DATA.X[split.validation])), (training, set())] == SEEN


def test_shuffled_labels_give_chance_under_strict_even_when_copies_leak_under_paper():
    distinct = DATA.take(distinct_rows(DATA))
    shuffled = replace(distinct, y=np.random.default_rng(0).permutation(distinct.y))
    tripled = shuffled.take(np.tile(np.arange(len(shuffled)), 3))
    models = {
        "svm": colony(),
        "ga": make_pipeline(LearnedLexicon(), GeneticMLPClassifier(20, 10, hidden_layers=(4,), keep="validation")),
        "cnn": SequenceClassifier("cnn", 3, keep="accuracy"),
    }
    results = Results(
        compare(models, splits(tripled, repeats=4)) + compare({"svm": colony()}, splits(tripled, "paper"))
    )
    means = results.metrics().groupby(["protocol", "model"])["accuracy"].mean()
    assert means["strict"].tolist() == pytest.approx([0.5] * 3, abs=0.08)
    assert means["paper", "svm"] > 0.75


def test_finished_fits_are_reused_only_for_the_same_model_rows_and_content(tmp_path):
    memory = joblib.Memory(tmp_path, verbose=0)
    compare({"spy": Spy()}, splits(), memory=memory)
    compare({"renamed": Spy()}, splits(replace(DATA, name="renamed"), repeats=3), memory=memory)
    assert len(SEEN) == 3
    compare({"spy": Spy(strategy="uniform")}, splits(repeats=1), memory=memory)
    compare({"spy": Spy()}, splits(replace(DATA, X=DATA.X + " آخر"), repeats=1), memory=memory)
    assert len(SEEN) == 5


def test_scores_and_histories_are_the_same_for_any_number_of_workers():
    search = GeneticCNNClassifier(
        3, 2, n_parents=2, max_filter_size=2, max_filter_count=3, epochs=1, images_per_epoch=64
    )
    texts = {"svm": colony(), "net": SequenceClassifier("cnn-lstm", 2, lstm_units=8)}

    def run(n_jobs):
        with joblib.parallel_config("loky", n_jobs=n_jobs):
            return Results(
                compare(texts, splits())
                + compare({"cnn-ga": search}, splits(face_datasets("demo-faces")[0], repeats=1))
            )

    alone, spread = run(1), run(2)
    assert all(np.array_equal(one.probabilities, other.probabilities) for one, other in zip(alone, spread, strict=True))
    pd.testing.assert_frame_equal(
        *(each.histories().drop(columns="seconds") for each in (alone, spread)), check_exact=True
    )


def test_a_choice_between_models_looks_at_validation_rows_alone():
    [trial] = compare({"any": DummyClassifier()}, splits(repeats=1))
    truth, validation = trial.truth, DATA.y[trial.split.validation]
    good_on_test = replace(
        trial, model="a", probabilities=np.eye(2)[truth], validation_probabilities=np.eye(2)[1 - validation]
    )
    good_on_validation = replace(
        trial, model="b", probabilities=np.eye(2)[1 - truth], validation_probabilities=np.eye(2)[validation]
    )
    chosen = Results([good_on_test, good_on_validation]).choose("best", ["a", "b"]).first("best")
    assert (chosen.summary["chosen"], chosen.scores["accuracy"]) == ("b", 0)


def test_a_gap_pairs_the_splits_that_both_models_have():
    results = Results(
        compare({"svm": colony()}, splits(repeats=3)) + compare({"majority": DummyClassifier()}, splits())
    )
    accuracy = results.metrics().pivot(index="repeat", columns="model", values="accuracy").dropna()
    gap = results.gap("svm", "majority")["demo-arabic", "strict"]
    assert gap.value == pytest.approx((accuracy["svm"] - accuracy["majority"]).mean())
