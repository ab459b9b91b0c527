"""The CNN-GA's speed and memory, beside the same nets on stock Keras layers.

With --precision, three genes train on FER2013 in both float32 and bfloat16 instead, which needs a processor with both.
"""

import argparse
import tempfile
from unittest.mock import patch

import harness
import numpy as np
import psutil

from evosent.devices import has_bfloat16
from evosent.models import EXPERIMENTS, FINAL_GENE, CNNClassifier, GeneticCNNClassifier
from evosent.models.face_cnn import gene_text
from evosent.models.gene_table import Setting
from evosent.runs import genes as table

BATCH = CNNClassifier().batch_size
SMALL_GENES = [(1, 1, 1, 32, 32, 32), (2, 2, 2, 16, 32, 64), (3, 3, 3, 4, 4, 4), (3, 3, 3, 16, 32, 64)]
STOCK_LAYERS = {
    "FastConv2D": "Conv2D",
    "FastDropout": "Dropout",
    "FastMaxPooling2D": "MaxPooling2D",
    "FusedBatchNormalization": "BatchNormalization",
}


def noise(n_images):
    return np.random.default_rng(0).integers(0, 256, (n_images, 48, 48), np.uint8), np.arange(n_images) % 2


def our_seconds(gene, regularised, repeats):
    """The quickest training step after the first, as the estimator takes them."""
    model = CNNClassifier(gene[:3], gene[3:], regularised=regularised, epochs=repeats + 1, validation_fraction=0)
    return model.fit(*noise(BATCH)).history_["seconds"].diff().min()


def stock_seconds(gene, regularised, repeats, policy):
    import keras

    from evosent.nets import face_cnn

    keras.config.set_dtype_policy(policy)
    with patch.multiple(face_cnn, **{ours: getattr(keras.layers, stock) for ours, stock in STOCK_LAYERS.items()}):
        net = face_cnn.build_cnn(gene[:3], gene[3:], regularised=regularised)
    net.compile("adam", "sparse_categorical_crossentropy")
    net.train_on_batch(*noise(2))  # builds the optimizer's state
    seconds = harness.best_seconds(lambda: net.train_on_batch(*noise(BATCH)), repeats)
    keras.config.set_dtype_policy("float32")
    return seconds


def throughput(name, genes, *, regularised=True, repeats=3):
    ours = sum(our_seconds(gene, regularised, repeats) for gene in genes)
    row = {"genes": name, "regularised": regularised, "images a second": BATCH * len(genes) / ours}
    for policy in ["float32", "mixed_bfloat16"] if has_bfloat16("cpu") else ["float32"]:
        row[f"times stock {policy}"] = sum(stock_seconds(gene, regularised, repeats, policy) for gene in genes) / ours
    return row


def compare_throughput(smoke):
    drawn = np.random.default_rng(0).integers(1, [16] * 3 + [101] * 3, (1 if smoke else 20, 6), endpoint=True).tolist()
    rows = [
        throughput(gene_text(FINAL_GENE), [FINAL_GENE], repeats=2),
        throughput(f"{len(drawn)} at random", drawn, repeats=1),
    ]
    for gene in SMALL_GENES[:1] if smoke else SMALL_GENES:
        rows += [throughput(gene_text(gene), [gene], regularised=on, repeats=5) for on in (False, True)]
    harness.report(f"Training in batches of {BATCH}", rows)


def compare_precision():
    split, rows = table.table_split("sad"), []
    for gene in (FINAL_GENE, EXPERIMENTS[2].winner, EXPERIMENTS[4].winner):
        for seed, is_on in [(seed, is_on) for seed in range(3) for is_on in (False, True)]:
            with patch("evosent.nets.training.has_bfloat16", return_value=is_on):
                row = table.train_row(split, Setting("", seed=seed, **table.SCALE_MODEL), gene)
            rows.append(
                {"gene": gene_text(gene)}
                | {name: row[name] for name in ("seed", "precision", "test_accuracy", "seconds")}
            )
    harness.report("The scale model in both precisions", rows)


def memory_by_candidate(n_candidates):
    """Memory as a search in the paper's space goes on. Each longer search replays the shorter ones."""
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        for evaluations in np.linspace(0, n_candidates, 6, dtype=int)[1:]:
            settings = {"n_parents": 1, "search": "random", "epochs": 1, "refit": False, "target_fitness": None}
            search = GeneticCNNClassifier(2, int(evaluations) - 1, **settings, memory=cache, random_state=0)
            search.fit(*noise(2), *noise(2))
            held = psutil.Process().memory_info().rss / 2**20
            rows.append({"candidates": len(search.history_), "held MB": held, "peak MB": harness.peak_megabytes()})
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="only check that the benchmark runs")
    parser.add_argument("--precision", action="store_true", help="compare the accuracy of float32 and bfloat16")
    options = parser.parse_args()
    if options.precision:
        compare_precision()
    else:
        compare_throughput(options.smoke)
        harness.report(
            "Memory over a search", harness.in_fresh_process(memory_by_candidate, 10 if options.smoke else 100)
        )
