import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from evosent import GeneticMLPClassifier, InputError, load_texts
from evosent.fast.population import PopulationScorer
from evosent.models import BackpropMLPClassifier, LearnedLexicon
from evosent.models.ga_dnn import leads, log_loss, mistakes
from evosent.search.genetic import GeneticSearch, replace_genes
from evosent.tasks import run_tasks

X, y = make_classification(333, 20, weights=[0.6], random_state=0)
X = X.astype(np.float32)


@parametrize_with_checks(
    [
        GeneticMLPClassifier(30, 15, hidden_layers=(4,)),
        BackpropMLPClassifier("adam", 5, learning_rate=0.05, hidden_layers=(8,)),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_defaults_are_the_papers():
    ga = GeneticMLPClassifier()
    assert (ga.population_size, ga.generations, ga.mutation_rate, ga.n_parents) == (200, 400, 0.2, 2)
    assert len(ga.set_params(generations=1).fit(X, y).weights_) == 13_979


@pytest.mark.parametrize("rate", [0.2, 0.002])
@pytest.mark.parametrize(("activation", "row_cost"), [("relu", mistakes), ("sigmoid", mistakes), ("relu", log_loss)])
@pytest.mark.parametrize("y", [y, y + (X[:, 0] > 0.5)], ids=["two classes", "three"])
def test_the_fast_path_selects_the_same_parents_as_the_plain_one(rate, activation, row_cost, y):
    net = GeneticMLPClassifier(3, 1, activation=activation).fit(X, y)
    population = np.random.default_rng(0).uniform(-1, 1, (30, len(net.weights_))).astype(np.float32)
    plain, fast = (
        GeneticSearch(population.copy(), 2, partial(replace_genes, rate=rate), np.random.default_rng(1)) for _ in "ab"
    )
    scorer, rows_scored = PopulationScorer(X, y, activation, row_cost, leads), []
    for generation in range(15):
        plain.tell(-np.array([row_cost(net._outputs(child, X), y).sum() for child in plain.ask()]))
        costs, rows = scorer.costs(net._layers(fast.ask()), -fast.parent_scores[-1] if generation else np.inf)
        fast.tell(-costs)
        scorer.expect_children_of(net._outputs(fast.parents[0], X))
        rows_scored.append(rows / len(costs))
        assert np.array_equal(fast.parents, plain.parents)
    assert np.mean(rows_scored[1:]) < rows_scored[0]


def scorer_with_plain_costs(X, y, row_cost):
    net = GeneticMLPClassifier(3, 1).fit(X, y)
    population = np.random.default_rng(0).uniform(-1, 1, (30, len(net.weights_))).astype(np.float32)
    plain = np.array([row_cost(net._outputs(child, X), y).sum() for child in population])
    return PopulationScorer(X, y, "relu", row_cost, leads), net._layers(population), plain


@pytest.mark.parametrize("row_cost", [mistakes, log_loss])
@pytest.mark.parametrize(
    "X",
    [X, X[np.arange(333) % 40], np.zeros_like(X), X * 1e6, X[:, :1]],
    ids=["distinct", "copies whose labels differ", "constant", "unscaled", "one feature"],
)
def test_a_cost_below_the_bound_is_the_plain_one_and_the_others_are_infinite(X, row_cost):
    scorer, layers, plain = scorer_with_plain_costs(X, y, row_cost)
    for bound in (np.inf, np.median(plain), 0):
        np.testing.assert_allclose(scorer.costs(layers, bound)[0], np.where(plain < bound, plain, np.inf), rtol=1e-4)


def test_a_hopeless_child_is_left_after_few_more_rows_than_the_mistakes_that_rule_it_out():
    X, y = make_classification(3000, 20, random_state=0)
    scorer, layers, plain = scorer_with_plain_costs(X.astype(np.float32), y, mistakes)
    costs, rows_scored = scorer.costs(layers, bound=600)
    assert np.isinf(costs).all()
    in_random_order = (600 / plain * len(X)).sum()
    assert rows_scored < 0.65 * in_random_order


def test_the_history_tracks_the_best_net_and_never_falls():
    ga = GeneticMLPClassifier(40, 30, 0.01, random_state=0).fit(X, y)
    assert ga.history_["generation"].tolist() == list(range(1, 31))
    assert ga.history_["accuracy"].is_monotonic_increasing
    assert ga.history_["accuracy"].iloc[-1] == pytest.approx(ga.score(X, y))
    assert ga.score(X, y) > ga.history_["accuracy"].iloc[0] + 0.05


def test_validation_rows_pick_the_generation_only_when_asked():
    fitted = {
        keep: GeneticMLPClassifier(20, 20, 0.01, keep=keep, random_state=0).fit(X, y, X, 1 - y)
        for keep in ("last", "validation")
    }
    curve = fitted["last"].history_["validation_accuracy"]
    assert fitted["last"].score(X, 1 - y) == pytest.approx(curve.iloc[-1])
    assert fitted["validation"].score(X, 1 - y) == pytest.approx(curve.max())


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_evolved_weights_predict_the_same_in_keras(activation):
    ga = GeneticMLPClassifier(10, 3, activation=activation, random_state=0).fit(X, y)
    assert ga.to_keras().predict(X, verbose=0)[:, 0] == pytest.approx(ga.predict_proba(X)[:, 1], abs=1e-3)


def test_a_seed_gives_the_same_weights_for_any_threads_and_in_a_fresh_process():
    def weights(seed):
        return GeneticMLPClassifier(111, 5, random_state=seed).fit(np.eye(6), [0, 1] * 3).weights_.sum()

    code = """
import numpy, evosent
print(evosent.GeneticMLPClassifier(111, 5, random_state=0).fit(numpy.eye(6), [0, 1] * 3).weights_.sum())
"""
    fresh = np.float32(subprocess.check_output([sys.executable, "-c", code], text=True))
    one, three = (run_tasks(weights, [(0,)], label="", n_jobs=1, threads=threads)[0] for threads in (1, 3))
    assert one == three == fresh != weights(1)


@pytest.mark.parametrize("settings", [{"mutation_rate": 20}, {"population_size": 2}, {"fitness": "logloss"}])
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        GeneticMLPClassifier(**settings).fit(X, y)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_back_propagation_takes_the_steps_that_keras_takes(optimizer, container):
    import keras

    def fitted(rate):
        return BackpropMLPClassifier(optimizer, 3, learning_rate=rate, batch_size=len(X), random_state=0).fit(
            container(X), y
        )

    net = fitted(1e-12).to_keras()
    before = net.predict(X, verbose=0)[:, 0]
    rate = {"sgd": 0.1, "adam": 0.001}[optimizer]
    net.compile(
        keras.optimizers.get({"class_name": optimizer, "config": {"learning_rate": rate}}), "binary_crossentropy"
    )
    net.fit(X, y, batch_size=len(X), epochs=3, verbose=0)
    after = net.predict(X, verbose=0)[:, 0]
    assert np.abs(fitted(rate).predict_proba(X)[:, 1] - after).max() < 0.05 * np.abs(after - before).max()


def test_back_propagations_training_accuracy_is_that_of_the_net_that_is_kept():
    net = BackpropMLPClassifier("adam", 8, keep="accuracy", random_state=0).fit(X, y, X, 1 - y)
    assert net.history_["accuracy"][net.history_["kept"]].item() == pytest.approx(net.score(X, y))


def test_with_three_classes_the_evolved_softmax_predicts_the_same_in_keras():
    ga = GeneticMLPClassifier(10, 3, hidden_layers=(4,), random_state=0).fit(X, y + (X[:, 0] > 0.5))
    np.testing.assert_allclose(ga.to_keras().predict(X, verbose=0), ga.predict_proba(X), atol=1e-4)


def test_the_learned_lexicon_finds_polarity_and_hides_each_rows_own_label():
    reviews = load_texts("demo-arabic").drop_duplicates()
    texts, positive = reviews["text"], (reviews["label"] == "positive").to_numpy()
    assert roc_auc_score(positive, LearnedLexicon().fit_transform(texts, positive)[:, 2]) > 0.8
    shuffled, lexicon = np.random.default_rng(0).permutation(positive), LearnedLexicon()
    assert roc_auc_score(shuffled, lexicon.fit_transform(texts, shuffled)[:, 2]) == pytest.approx(0.5, abs=0.12)
    assert roc_auc_score(shuffled, lexicon.transform(texts)[:, 2]) > 0.95  # what cross-fitting keeps from the net
