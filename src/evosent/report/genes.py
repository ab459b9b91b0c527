"""Tables of the searches for genes, and of what the published table of genes says of the CNN-GA paper."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from evosent.data.fer import SIDE
from evosent.evaluation.statistics import Estimate, proportion, student
from evosent.models import EXPERIMENTS, FINAL_GENE, GENES, CNNClassifier, Surrogate, read_genes
from evosent.models.cnn_ga import Experiment
from evosent.models.face_cnn import gene_text
from evosent.report.tables import percent, shown

FULL_SIZE, SCALE_MODEL = {"scale": 1, "epochs": 20}, {"scale": 0.5, "epochs": 10}
FIFTH = {"classes": "sad happy", "regularised": True, "seed": 0}
_SHARES = {
    "best fitness": "best_fitness",
    "at a best epoch": "best_epoch_fitness",
    "best mean fitness": "best_mean_fitness",
    "dummies": "dummy_share",
}


def trainings(**setting: Any) -> pd.DataFrame:
    """The table's rows of one setting, with each one's fitness as `score`."""
    rows = read_genes()
    rows = rows[(rows[list(setting)] == pd.Series(setting)).all(axis=1)]
    return rows.assign(score=[curve[-1] for curve in rows["validation_accuracy"]])


def searches_table(searches: Mapping[Any, Any]) -> pd.DataFrame:
    rows = []
    for name, search in searches.items():
        found = search.summary_
        row = {"search": name, "best gene": found["best_gene"]}
        row["looked up"] = f"{found['looked_up']} of {found['trainings']}"
        rows.append(row | {column: percent(found[key]) for column, key in _SHARES.items()})
    return pd.DataFrame(rows)


def experiments_table(searches: Mapping[int, Any], published: bool = False) -> pd.DataFrame:
    """Searches by the number of their experiment. With `published`, the paper's figures follow ours in brackets."""
    table, papers = searches_table(searches), [EXPERIMENTS[number] for number in searches]
    table.insert(1, "design", list(map(_design, papers)))
    for column in ("best fitness", "best mean fitness", "dummies") if published else ():
        table[column] += [f" ({percent(getattr(each, _SHARES[column]))})" for each in papers]
    return table.rename(columns={"search": "experiment"})


def _design(experiment: Experiment) -> str:
    design = f"mutation {experiment.mutation_rate}, filters to {experiment.max_filter_size}"
    return f"{design}, batch norm" if experiment.regularised else design


def gene_tables(gene: tuple[int, ...], surrogate: Surrogate) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A gene's net, block by block, and then its cost and expected fitness."""
    blocks, side, channels = [], SIDE, 1
    for number, (size, count) in enumerate(zip(gene[:3], gene[3:], strict=True), 1):
        weights, side, channels = size**2 * count * (channels + count), side // 2, count
        blocks.append((number, f"two of {count} filters, {size}×{size}", f"{count} of {side}×{side}", f"{weights:,}"))
    summary = {
        "billion operations to train on a face": CNNClassifier(gene[:3], gene[3:]).image_operations() / 1e9,
        "simulated fitness at scale (%)": percent(surrogate.expected([gene])[0]),
        "give or take": percent(surrogate.quality()["held-out error"]),
    }
    return pd.DataFrame(blocks, columns=["block", "convolutions", "maps", "filter weights"]), pd.DataFrame([summary])


def answers() -> dict[str, tuple[pd.DataFrame, str]]:
    """Each table that the published rows can fill, with its caption."""
    tables = {
        "winners": (
            winners_table(),
            "The paper's own genes at full size (%). A net that overfits is far better on its training faces.",
        ),
        "changes": (
            changes_table(),
            "The same genes on the scale model, with one thing changed from experiment 5 (points).",
        ),
        "dummies": (
            dummies_table(),
            "Dummies at full size, after two epochs. The paper has 92% without batch norm, and 0 to 2% with it.",
        ),
        "scale_model": (scale_table(), "How well the scale model ranks the genes that have also trained at full size."),
    }
    return {name: each for name, each in tables.items() if len(each[0])}


def winners_table() -> pd.DataFrame:
    named = {f"experiment {number}": (each, each.winner, each.best_fitness) for number, each in EXPERIMENTS.items()}
    rows = []
    for name, (experiment, gene, published) in (named | {"final model": (EXPERIMENTS[5], FINAL_GENE, 0.96984)}).items():
        same = trainings(classes=f"{experiment.negative_class} happy", regularised=experiment.regularised, **FULL_SIZE)
        for row in same[(same[GENES] == gene).all(axis=1)].itertuples():
            scores = [published, row.score, max(row.validation_accuracy), row.test_accuracy, row.training_accuracy[-1]]
            rows.append((name, gene_text(gene), *map(percent, scores)))
    columns = ["published", "validation, last epoch", "validation, best epoch", "test", "training, last epoch"]
    return pd.DataFrame(rows, columns=["winner of", "gene", *columns])


def changes_table() -> pd.DataFrame:
    changes: dict[str, dict] = {
        "without batch norm and dropout": {"regularised": False},
        "angry faces in place of sad": {"classes": "angry happy"},
        "another seed": {"seed": 1},
    }
    fifth, rows = trainings(**FIFTH | SCALE_MODEL), []
    for name, change in changes.items():
        pairs = trainings(**FIFTH | SCALE_MODEL | change).merge(fifth, on=GENES)
        if len(pairs) > 2:
            rows.append((name, len(pairs), shown(_mean(pairs["score_x"] - pairs["score_y"])), pairs["dummy_x"].sum()))
    return pd.DataFrame(rows, columns=["change", "genes", "change in fitness", "dummies"])


def dummies_table() -> pd.DataFrame:
    """A net whose accuracy on the balanced validation faces is exactly a half is taken to predict one class."""
    rows = []
    for regularised, setting in {False: {"epochs": 2}, True: {}}.items():
        if len(curves := trainings(scale=1, regularised=regularised, **setting)["validation_accuracy"]):
            share = proportion(np.mean([curve[1] == 0.5 for curve in curves]), len(curves))
            rows.append(("yes" if regularised else "no", len(curves), shown(share)))
    return pd.DataFrame(rows, columns=["batch norm and dropout", "genes", "dummies (%)"])


def scale_table() -> pd.DataFrame:
    pairs = trainings(**FIFTH | FULL_SIZE).merge(trainings(**FIFTH | SCALE_MODEL), on=GENES)
    scores = pairs[["score_x", "score_y"]]
    rows = [(len(pairs), scores.corr("spearman").iloc[0, 1], *map(percent, scores.mean()))] if len(pairs) > 4 else []
    return pd.DataFrame(
        rows, columns=["genes", "rank correlation", "mean fitness, full size", "mean fitness, at scale"]
    )


def _mean(values: pd.Series) -> Estimate:
    return student(values.mean(), values.sem(), len(values) - 1, (-1, 1))
