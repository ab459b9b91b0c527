from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evosent.data import face_datasets
from evosent.evaluation import simulated_lead
from evosent.models import EXPERIMENTS, GENES, CNNClassifier, GeneticCNNClassifier, Surrogate, gene_table, read_genes
from evosent.models.gene_table import Setting, faces_fingerprint
from evosent.runs import genes
from evosent.runs.plan import plan

TABLE = read_genes()
FACES = {classes.split()[0]: faces for classes, faces in zip(TABLE["classes"], TABLE["faces"], strict=True)}
DEMO = face_datasets("demo-faces")[0].take(np.arange(0, 400, 10))
ROWS = DEMO.X[::2], DEMO.y[::2], DEMO.X[1::2], DEMO.y[1::2]
SMALL = {"max_filter_size": 2, "max_filter_count": 3, "epochs": 1, "scale": 0.5, "n_parents": 2, "refit": False}


@pytest.fixture
def search(tmp_path, monkeypatch):
    """A search whose first three genes are in the table, with a score that no training would give."""
    model = GeneticCNNClassifier(3, 1, **SMALL, random_state=0)
    setting = vars(Setting(faces_fingerprint(*ROWS), scale=0.5, epochs=1))
    asked = model.replay(lambda genes: [{"score": 0}] * len(genes))["candidate"]
    rows = [dict(zip(GENES, gene, strict=True)) | setting | dict.fromkeys(gene_table.BY_EPOCH, 0.123) for gene in asked]
    pd.DataFrame(rows).assign(dummy=False, seconds=7, commit="").to_csv(tmp_path / "genes.csv", index=False)
    monkeypatch.setattr(gene_table, "TABLE", tmp_path / "genes.csv")
    return model


def test_a_search_trains_nothing_that_the_table_holds(search, monkeypatch):
    monkeypatch.setattr(CNNClassifier, "fit", lambda *_: pytest.fail("trained"))
    assert search.fit(*ROWS).history_["score"].tolist() == [0.123] * 3
    assert (search.summary_["looked_up"], search.fit_seconds_) == (3, 21)


@pytest.mark.parametrize(
    "change", [{"look_up": False}, {"regularised": False}, {"training_seed": 1}, "faces", "recipe"]
)
def test_a_row_serves_only_the_data_and_recipe_that_made_it(search, change):
    rows = (ROWS[0] // 2, *ROWS[1:]) if change == "faces" else ROWS
    if change == "recipe":
        pd.read_csv(gene_table.TABLE, dtype=str).assign(recipe=0).to_csv(gene_table.TABLE, index=False)
    assert search.set_params(**change if isinstance(change, dict) else {}).fit(*rows).summary_["looked_up"] == 0


def test_the_quick_search_asks_for_nothing_outside_the_table():
    known = Setting(FACES["sad"], **genes.SCALE_MODEL).trainings()
    [job] = plan(["quick/03_cnn_ga_faces"], {}, {})
    search = EXPERIMENTS[5].search(generations=job.values["generations"], random_state=0, target_fitness=None)
    history = search.replay(lambda asked: [{"score": known[gene].validation_accuracy[-1]} for gene in asked])
    assert history["score"].max() > 0.78


def test_every_row_is_one_that_the_study_asks_for_and_none_is_there_twice():
    planned = set(genes.planned(TABLE, FACES))
    settings = {setting for setting, _ in planned}
    assert sum((setting, gene) in planned for setting in settings for gene in setting.trainings()) == len(TABLE)


@pytest.mark.real_data
def test_the_cheapest_row_comes_out_again():
    split, row = genes.table_split("sad"), TABLE[TABLE["classes"] == "sad happy"].nsmallest(1, "seconds").iloc[0]
    assert faces_fingerprint(*genes.training_rows(split)) == row["faces"]
    setting = Setting(row["faces"], bool(row["regularised"]), float(row["scale"]), seed=int(row["seed"]))
    again = genes.train_row(split, replace(setting, epochs=2), tuple(map(int, row[GENES])))
    # Another processor rounds differently, and a net's path drifts from there.
    np.testing.assert_allclose(
        np.array(again["training_accuracy"].split(), float), row["training_accuracy"][:2], atol=0.025
    )


@pytest.mark.parametrize("slope", [0, 0.03])
def test_the_simulation_finds_a_lead_only_where_genes_matter(slope):
    rng = np.random.default_rng(0)
    trainings = pd.DataFrame(rng.integers(1, [17] * 3 + [102] * 3, (120, 6)), columns=GENES)
    trainings["score"] = 0.3 + slope * np.log(trainings).sum(axis=1) + rng.normal(0, 0.01, 120)
    surrogate = Surrogate(trainings)
    assert surrogate.noise == pytest.approx(0.01, rel=0.4)
    assert surrogate.quality()["held-out error"] < 0.02
    searches = {name: GeneticCNNClassifier(search=name) for name in ("genetic", "random")}
    assert (simulated_lead(surrogate.race(searches, 100, refits=5), "genetic", "random").low > 0) == (slope > 0)
