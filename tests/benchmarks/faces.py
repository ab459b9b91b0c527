"""The CNN-GA's speed and memory, beside the same nets on stock Keras layers.

With --searches, the searches race instead, on FER2013: about ten minutes for each two seeds on two cores.
"""

import argparse
import tempfile

import harness
import joblib
import numpy as np
import pandas as pd
import psutil
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from evosent import GeneticCNNClassifier
from evosent.data import face_datasets
from evosent.models import CNNClassifier, gene_text

BATCH = CNNClassifier().batch_size
FINAL_GENE = (3, 4, 16), (33, 98, 101)
SMALL_GENES = [((1, 1, 1), (32, 32, 32)), ((2, 2, 2), (16, 32, 64)), ((3, 3, 3), (4, 4, 4)), ((3, 3, 3), (16, 32, 64))]


def noise(n_images):
    return np.random.default_rng(0).integers(0, 256, (n_images, 48, 48), np.uint8), np.arange(n_images) % 2


def step_seconds(gene, *, regularised, stock_layers, repeats):
    """One training step: ours as the estimator takes it, and the peer's as Keras's `fit` does."""
    import torch

    from evosent.nets.face_training import build_cnn, logits
    from evosent.nets.training import tensor, torch_session, trainable

    images, codes = noise(BATCH)
    images, codes = tensor(images[..., None].astype(np.float32)), tensor(codes).long()
    with torch_session(0):
        net = build_cnn(*gene, regularised=regularised, stock_layers=stock_layers)
        if stock_layers:
            net.compile("adam", "sparse_categorical_crossentropy")
            step = net.train_on_batch
        else:
            optimizer = torch.optim.Adam(trainable(net), fused=True)

            def step(images, codes):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(logits(net, images, training=True), codes).backward()
                optimizer.step()

        step(images[:2], codes[:2])  # builds the optimizer's state
        return harness.best_seconds(lambda: step(images, codes), repeats)


def throughput(name, genes, target, *, regularised=True, repeats=3):
    ours, stock = (
        sum(step_seconds(gene, regularised=regularised, stock_layers=stock, repeats=repeats) for gene in genes)
        for stock in (False, True)
    )
    return {
        "genes": name,
        "regularised": regularised,
        "ours": BATCH * len(genes) / ours,
        "stock Keras": BATCH * len(genes) / stock,
        "ratio": stock / ours,
        "target": target,
    }


def compare_throughput(smoke):
    repeats = 1 if smoke else 3
    drawn = np.random.default_rng(0).integers(1, [16] * 3 + [101] * 3, (1 if smoke else 20, 6), endpoint=True)
    rows = [
        throughput(gene_text(*FINAL_GENE), [FINAL_GENE], 4, repeats=repeats),
        throughput(f"{len(drawn)} at random", [np.split(gene, 2) for gene in drawn], 4, repeats=1),
    ]
    for gene in SMALL_GENES[:1] if smoke else SMALL_GENES:
        rows += [throughput(gene_text(*gene), [gene], 1, regularised=on, repeats=5) for on in (False, True)]
    harness.report(f"Training, images a second, in batches of {BATCH}", rows)


def memory_by_candidate(n_candidates):
    """Memory as a search in the paper's space goes on. Each longer search replays the shorter ones."""
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        for evaluations in np.linspace(0, n_candidates, 6, dtype=int)[1:]:
            search = one_at_a_time("random", evaluations, epochs=1, memory=cache, random_state=0)
            search.fit(*noise(2), *noise(2))
            held = psutil.Process().memory_info().rss / 2**20
            rows.append({"candidates": len(search.history_), "held MB": held, "peak MB": harness.peak_megabytes()})
    return rows


def one_at_a_time(search, evaluations, **settings):
    shape = {"population_size": 2, "n_parents": 1, "generations": int(evaluations) - 1}
    return GeneticCNNClassifier(**settings | shape | {"search": search, "refit": False, "target_fitness": None})


def race(split, settings, seed):
    """Each search on one thread. The time of one is the sum over its candidates."""
    CNNClassifier((1,), (1,), epochs=1).fit(*noise(10))  # no search pays for importing Keras
    plain = GeneticCNNClassifier(**settings, target_fitness=None, refit=False, random_state=seed).fit(*split)
    halving = clone(plain).set_params(search="halving").fit(*split)
    with tempfile.TemporaryDirectory() as cache:
        for evaluations in range(2, 1000):
            tpe = one_at_a_time("tpe", evaluations, **settings, stock_layers=True, memory=cache, random_state=seed)
            if tpe.fit(*split).fit_seconds_ >= halving.fit_seconds_:
                break
    # TPE may finish the candidate that it has begun.
    begun = tpe.history_["seconds"].cumsum().shift(fill_value=0) < halving.fit_seconds_
    histories = {"plain GA": plain.history_, "halving": halving.history_, "TPE, stock layers": tpe.history_[begun]}
    rows = []
    for name, history in histories.items():
        elapsed = history["seconds"].cumsum()
        reached = elapsed[history["score"] >= plain.summary_["best_fitness"]].min()
        rows.append(
            {
                "seed": seed,
                "search": name,
                "evaluations": len(history),
                "best accuracy": history["score"].max(),
                "seconds": elapsed.iloc[-1],
                "share of GA's time": elapsed.iloc[-1] / plain.fit_seconds_,
                "share to reach GA's best": reached / plain.fit_seconds_,
            }
        )
    return rows


def compare_searches(smoke, n_seeds):
    faces = face_datasets("demo-faces" if smoke else "fer2013")[0]
    rng = np.random.default_rng(0)
    distinct = rng.permutation(np.unique(faces.X, axis=0, return_index=True)[1])
    by_class = [distinct[faces.y[distinct] == code] for code in (0, 1)]
    rows = np.concatenate([rows[: min(map(len, by_class))] for rows in by_class])
    X, X_val, y, y_val = train_test_split(
        faces.X[rows], faces.y[rows], test_size=0.2, stratify=faces.y[rows], random_state=0
    )
    settings = {"generations": 3, "epochs": 1, "images_per_epoch": 1024, "validation_images": 600}
    if smoke:
        settings |= {"generations": 1, "images_per_epoch": 64, "max_filter_size": 4, "max_filter_count": 8}
    races = joblib.Parallel(1 if smoke else -1)(
        joblib.delayed(race)((X, y, X_val, y_val), settings, seed) for seed in range(1 if smoke else n_seeds)
    )
    table = pd.DataFrame([row for rows in races for row in rows])
    harness.report(f"Searches with {settings}. Target: the GA's best in a third of its time, and above TPE", table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="only check that the benchmark runs")
    parser.add_argument("--searches", action="store_true", help="race halving against the plain GA and TPE")
    parser.add_argument("--seeds", type=int, default=2, help="how many races")
    options = parser.parse_args()
    if options.searches:
        compare_searches(options.smoke, options.seeds)
    else:
        rows = harness.in_fresh_process(memory_by_candidate, 10 if options.smoke else 100)
        harness.report("Memory over a search", rows)
        compare_throughput(options.smoke)
