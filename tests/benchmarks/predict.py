"""`evosent predict` on a large CSV of real reviews, beside a scikit-learn pipeline with the same n-grams."""

import argparse
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline, make_union

from evosent.data import text_datasets
from evosent.models import NBLinearClassifier
from evosent.models.calibration import Calibrated
from evosent.runs.saved_model import SavedModel

TRAINING_ROWS = 4000
PEER_ROWS = 10_000


def write_reviews(texts, n_rows, path):
    """Each row is the first half of one review and the second half of another, in a pairing of its own."""
    words = [text.split(" ") for text in texts]
    starts = [" ".join(each[: (len(each) + 1) // 2]) for each in words]
    ends = [" ".join(each[len(each) // 2 :]) for each in words]
    pairs = np.random.default_rng(0).choice(len(texts) ** 2, n_rows, replace=False)
    reviews = [f"{starts[pair // len(texts)]} {ends[pair % len(texts)]}" for pair in pairs.tolist()]
    pd.DataFrame({"review": reviews}, dtype=object).to_csv(path, index_label="id")


def prepare(dataset, n_rows, folder):
    """Save our model and `reviews.csv` in `folder`, and return the training rows."""
    [data] = text_datasets(dataset)
    training = data.take(np.random.default_rng(0).permutation(len(data))[:TRAINING_ROWS])
    model = NBLinearClassifier(random_state=0).fit(training.X, training.y)
    SavedModel.of(Calibrated(model, None), "nb-svm", training).save(folder / "model")
    write_reviews(data.X, n_rows, folder / "reviews.csv")
    return training


def peer_seconds_a_row(training, n_rows, folder):
    """Without its start-up or the loading of its model, which our time includes."""
    ngrams = make_union(TfidfVectorizer(ngram_range=(1, 2)), TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)))
    peer = make_pipeline(ngrams, SGDClassifier("log_loss", random_state=0)).fit(training.X, training.y)

    def label():
        table = pd.read_csv(folder / "reviews.csv", nrows=n_rows, keep_default_na=False)
        chances = peer.predict_proba(table["review"])
        table.assign(predicted=chances.argmax(axis=1), confidence=chances.max(axis=1)).to_csv(folder / "peer.csv")

    return harness.best_seconds(label, repeats=1) / n_rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["restaurants", "amazon-large-kitchen"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    options, rows = parser.parse_args(), []
    command = [Path(sys.executable).with_name("evosent"), "predict", ".", "reviews.csv", "-o", "labelled.csv"]
    for dataset in options.datasets:
        with tempfile.TemporaryDirectory() as scratch:
            training = prepare(dataset, options.rows, folder := Path(scratch))
            ours = harness.measure(command, folder)
            peer = options.rows * peer_seconds_a_row(training, min(PEER_ROWS, options.rows), folder)
            source = {"reviews": dataset, "file MB": (folder / "reviews.csv").stat().st_size // 2**20}
        rows.append(source | ours | {"scikit-learn seconds": peer, "times as fast": peer / ours["seconds"]})
    harness.report(f"{options.rows:,} reviews. scikit-learn's time is scaled from {PEER_ROWS:,}", rows)
