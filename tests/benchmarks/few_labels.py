"""Accuracy from 100 labelled Arabic rows and no encoder: `nb-svm` beside the stack that `05_best_model` then saves."""

import argparse

import harness

from evosent.data import load_lenders, make_splits, text_datasets
from evosent.evaluation import Results, compare
from evosent.models import NBLinearClassifier, borrowed_model, lexicon_model
from evosent.runs.provenance import results_memory

LABELS = 100

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["masc", "ajgt", "hotels-semeval"])
    parser.add_argument("--draws", type=int, default=10)
    options, rows = parser.parse_args(), []
    datasets = text_datasets(options.datasets)
    lenders = load_lenders("auto", datasets)
    for data in datasets:
        models = {"nb-svm": NBLinearClassifier(), "lexicon": lexicon_model()}
        models["borrowed"] = borrowed_model(lenders[data.name], results_memory())
        whole = make_splits([data], "strict", options.draws, 0, test=0.5, validation=0.1)
        splits = [split.cross_validated() for split in whole]
        results = Results(compare(models, [split.with_share(LABELS / len(split.train)) for split in splits]))
        results = results.stack("with word lists", ["nb-svm", "lexicon"]).stack("with both", list(models))
        means = 100 * results.metrics().groupby("model", sort=False)["accuracy"].mean()
        rows.append({"dataset": data.name, **means.round(1)})
    harness.report(f"Mean test accuracy of {options.draws} draws of {LABELS} labels", rows)
