import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from evosent import GeneticCNNClassifier, InputError
from evosent.models import GENES, CNNClassifier, cnn_ga
from evosent.models.gene_fitness import Problem, Schedule, fitness, is_dummy, outcome

CODES = np.arange(60) % 2
LABELS = np.array(["happy", "sad"])[CODES]
IMAGES = np.random.default_rng(0).integers(0, 200, (60, 48, 48), np.uint8)
IMAGES[CODES == 1, :12] += 55


def tiny(**settings):
    space = {"population_size": 3, "generations": 2, "n_parents": 2, "max_filter_size": 2, "max_filter_count": 3}
    return GeneticCNNClassifier(**space | {"epochs": 1, "target_fitness": None, "random_state": 0} | settings)


def invented_fitness(problem, candidate):
    """Small first filters are best, and large ones make dummies."""
    images = (*candidate, problem.schedule.images)[6]
    return outcome([1 / (1 + candidate[0])], candidate[0] > 10) | {
        "cost": problem.schedule.seconds(candidate),
        "images": images,
    }


def spent(model):
    return model.history_.loc[~model.history_["repeated"], "cost"].sum()


@pytest.fixture
def search(monkeypatch):
    """Searches the paper's space on invented scores."""

    def fit(objective=invented_fitness, **settings):
        monkeypatch.setattr(cnn_ga, "fitness", objective)
        return GeneticCNNClassifier(**{"refit": False, "random_state": 0} | settings).fit(IMAGES, LABELS)

    return fit


def test_the_ga_improves_and_counts_as_the_paper_does(search):
    model = search()
    history, generations = model.history_, model.generations_
    assert history.groupby("generation").size().tolist() == [10] + [6] * 9
    assert generations["individuals"].tolist() == [10] * 10
    assert generations["mean_fitness"].iloc[-1] > generations["mean_fitness"].iloc[0]
    assert generations["best_fitness"].tolist() == history.groupby("generation")["best_score"].max().tolist()
    assert model.best_gene_[0][0] == history["size_1"].min()
    assert model.summary_["dummies"] == generations["dummies"].sum() > 0
    assert (history["repeated"] == history.duplicated(GENES)).all()
    assert (history["repeated"] == (history["seconds"] == 0)).all()


def test_survivors_count_in_every_generation_that_they_live():
    scores = [0.5, 0.7, 0.4, 0.5, 0.9]
    history = pd.DataFrame({"generation": [1, 1, 1, 2, 3], "score": scores, "dummy": [True, False, True, False, False]})
    (model := GeneticCNNClassifier(n_parents=2)).history_ = history
    table = model.generations_
    assert table["dummies"].tolist() == [2, 1, 1]  # the tie at 0.5 goes to the parent
    np.testing.assert_allclose(table["mean_fitness"], [1.6 / 3, 1.7 / 3, 2.1 / 3])


def test_genes_reach_each_limit_plus_one(search):
    genes = search(search="random", max_filter_size=2, max_filter_count=4).history_[GENES]
    assert genes.min().tolist() == [1] * 6
    assert genes.max().tolist() == [3, 3, 3, 5, 5, 5]


@pytest.mark.parametrize("name", ["random", "grid", "tpe"])
def test_controls_get_the_evaluations_of_the_ga(search, name):
    assert search(search=name, generations=3).generations_["individuals"].tolist() == [10, 6, 6]


def test_the_target_ends_the_search(search):
    assert len(search(target_fitness=0.1).generations_) == 1


def test_the_seed_decides_the_search(search):
    first, again, other = (search(random_state=seed).history_[GENES] for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


@pytest.mark.parametrize("settings", [{}, {"generations": 2, "epochs": 1, "images_per_epoch": 500}], ids=str)
def test_halving_costs_under_a_third_and_ends_on_a_full_training(search, settings):
    model = search(search="halving", **settings)
    plain = GeneticCNNClassifier(**settings)
    assert 0.1 < spent(model) / plain.expected_seconds(48, 12) < 1 / 3
    finalists = model.history_[model.history_["generation"] == model.summary_["generations"]]
    assert finalists["images"].min() >= plain.epochs * (plain.images_per_epoch or 48)


@pytest.mark.parametrize("shape", [(4, 2, 2), (10, 2, 4)])
def test_halving_does_not_take_tiny_nets_for_free(search, shape):
    settings = dict(zip(["population_size", "generations", "n_parents"], shape, strict=True))
    settings |= {"max_filter_size": 4, "max_filter_count": 7}
    plain, halving = (search(search=name, **settings) for name in ("random", "halving"))
    assert halving.history_["images"].sum() < plain.history_["images"].sum() / 2
    assert spent(halving) < GeneticCNNClassifier(**settings).expected_seconds(48, 12) / 3
    assert halving.expected_seconds(48, 12) < plain.expected_seconds(48, 12) / 3


def test_expected_seconds_are_near_those_spent(search):
    model = search(search="random")
    assert spent(model) == pytest.approx(model.expected_seconds(48, 12), rel=0.25)


def test_failures_are_recorded_and_bugs_are_not_swallowed(search):
    def fragile(problem, candidate):
        if candidate[0] > 6:
            raise MemoryError if candidate[0] > 11 else FloatingPointError
        return invented_fitness(problem, candidate)

    def hopeless(problem, candidate):
        raise MemoryError

    history = search(fragile, search="random").history_
    assert set(history["failure"]) == {"", "diverged", "out of memory"}
    assert len(history) == 64
    assert not history.loc[history["failure"] != "", ["score", "dummy"]].any(axis=None)
    with pytest.raises(InputError, match="Every candidate failed"):
        search(hopeless)
    with pytest.raises(ZeroDivisionError):
        search(lambda problem, candidate: 1 / 0)


def test_validation_images_keep_the_classes_in_proportion(search):
    def check(problem, candidate):
        assert np.bincount(problem.rows[3]).tolist() == [3, 3]
        return invented_fitness(problem, candidate)

    search(check, validation_images=6, generations=1)


def test_the_winner_is_the_net_that_was_scored_and_a_rerun_trains_nothing(tmp_path, monkeypatch):
    rows = IMAGES[:30], LABELS[:30], IMAGES[30:], LABELS[30:]
    model = tiny(memory=str(tmp_path)).fit(*rows)
    assert model.score(*rows[2:]) == pytest.approx(model.summary_["best_fitness"], abs=1e-4)

    monkeypatch.setattr(CNNClassifier, "fit", lambda *arguments: pytest.fail("trained"))
    replay = pickle.loads(pickle.dumps(clone(model).fit(*rows)))
    assert replay.history_.equals(model.history_) and replay.fit_seconds_ == model.fit_seconds_
    np.testing.assert_array_equal(replay.predict_proba(IMAGES), model.predict_proba(IMAGES))

    with pytest.raises(NotFittedError, match="refit=True"):
        model.set_params(refit=False).fit(*rows).predict(IMAGES)
    for changed, data in [({"epochs": 2}, rows), ({"training_seed": 1}, rows), ({}, (IMAGES[:30] // 2, *rows[1:]))]:
        with pytest.raises(pytest.fail.Exception, match="trained"):
            clone(model).set_params(**changed).fit(*data)


def test_a_scored_net_is_freed_without_the_collector(monkeypatch):
    models, fit = [], CNNClassifier.fit
    monkeypatch.setattr(CNNClassifier, "fit", lambda *arguments: models.append(fit(*arguments)) or models[-1])
    problem = Problem((IMAGES, CODES, IMAGES, CODES), Schedule({"epochs": 1, "images_per_epoch": 8}, 60, 60))
    fitness(problem, (2, 2, 2, 3, 3, 3))
    assert sum(weight.value.untyped_storage().nbytes() for weight in models[0].net_.weights) == 0


def test_a_dummy_predicts_one_class_and_chance_alone_is_not_one():
    class Fixed:
        def predict(self, X):
            return X

    assert is_dummy(Fixed(), np.ones(100))
    assert not is_dummy(Fixed(), np.arange(100) > 90)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"population_size": 2}, "exceed n_parents"),
        ({"generations": 0}, "generations"),
        ({"mutation_rate": 60}, "mutation_rate"),
        ({"target_fitness": 90}, "target_fitness"),
        ({"search": "halfing"}, "Did you mean 'halving'"),
        ({"epochs": 1.5}, "epochs"),
        ({"validation_images": 0}, "validation_images"),
        ({"validation_fraction": 0}, "needs validation rows"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        tiny(**settings).fit(IMAGES, LABELS)
