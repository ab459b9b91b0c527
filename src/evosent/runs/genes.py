"""Fill the table of genes: `python -m evosent.runs.genes [TABLE]`. Stop it at any time, and it goes on from there."""

import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor

from evosent.data import face_datasets
from evosent.data.splits import Split, make_splits
from evosent.models.cnn_ga import EXPERIMENTS, FINAL_GENE, Experiment
from evosent.models.face_cnn import CNNClassifier
from evosent.models.gene_fitness import is_dummy
from evosent.models.gene_table import BY_EPOCH, GENES, TABLE, Setting, faces_fingerprint, read_genes
from evosent.search.driver import Candidate, Outcome
from evosent.tasks import derive_seed

Training = tuple[Setting, Candidate]
SCALE_MODEL: dict[str, Any] = {"scale": 0.5, "epochs": 10}


def planned(table: pd.DataFrame, faces: Mapping[str, str]) -> Iterator[Training]:
    """The study's trainings, most wanted first. `faces` has a fingerprint for each negative class."""

    def setting(experiment: Experiment, **changes: Any) -> Setting:
        return replace(Setting(faces[experiment.negative_class], experiment.regularised), **changes)

    def search(experiment: Experiment, setting: Setting, **options: Any) -> list[Training]:
        """What the search asks for, up to the first round that the table cannot finish."""
        known, asked = setting.trainings(table), []

        def look_up(genes: list[Candidate]) -> list[Outcome]:
            asked.extend(genes)
            return [{"score": known[gene].validation_accuracy[-1]} for gene in genes]

        with suppress(KeyError):
            experiment.search(**{"random_state": 0, "target_fitness": None} | options).replay(look_up)
        return [(setting, gene) for gene in asked]

    first, fifth = EXPERIMENTS[1], EXPERIMENTS[5]
    full_size = [(setting(each), each.winner) for each in EXPERIMENTS.values()] + [(setting(fifth), FINAL_GENE)]
    full_size += search(fifth, setting(fifth), target_fitness=0.9)
    yield from full_size
    for experiment in reversed(EXPERIMENTS.values()):
        yield from search(experiment, setting(experiment, **SCALE_MODEL))
    yield from ((replace(each, **SCALE_MODEL), gene) for each, gene in full_size)
    # The share of dummies among random genes.
    yield from search(first, setting(first, epochs=2), population_size=30, generations=1)

    # On the scale model: the same ten genes with each of experiment 5's two changes, and with other seeds.
    scaled = setting(fifth, **SCALE_MODEL)
    variants = [replace(scaled, regularised=False), replace(scaled, faces=faces["angry"])]
    for variant in [*variants, replace(scaled, seed=1), replace(scaled, seed=2)]:
        yield from search(fifth, variant, generations=1)
    for control in ("random", "grid"):
        yield from search(fifth, scaled, search=control)
    # These take days without a GPU.
    for experiment in reversed(EXPERIMENTS.values()):
        yield from search(experiment, setting(experiment))
    yield from search(fifth, setting(fifth), search="random")


def missing(table: pd.DataFrame, faces: Mapping[str, str]) -> list[Training]:
    plan = list(dict.fromkeys(planned(table, faces)))
    known = {setting: setting.trainings(table) for setting in {setting for setting, _ in plan}}
    return [(setting, gene) for setting, gene in plan if gene not in known[setting]]


def table_split(negative_class: str) -> Split:
    """The one split of FER2013's distinct faces that the table is made on."""
    datasets = face_datasets("fer2013", emotions=[negative_class, "happy"])
    return make_splits(datasets, "strict", 1, 0, test=0.1, validation=0.1, per_class=6000)[0]


def training_rows(split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    X, y = split.data.X, split.data.y
    return X[split.train], y[split.train], X[split.validation], y[split.validation]


def train_row(split: Split, setting: Setting, gene: Candidate) -> dict[str, Any]:
    from evosent.nets.training import mixed_precision, tensor

    options = {name: getattr(setting, name) for name in ("regularised", "scale", "epochs", "patience", "batch_size")}
    model = CNNClassifier(gene[:3], gene[3:], **options, random_state=derive_seed(setting.seed, gene))
    start = time.process_time()
    history = model.fit(*training_rows(split)).history_.rename(columns={"accuracy": "training_accuracy"})
    seconds = time.process_time() - start
    with mixed_precision():
        product = tensor([[1.0]]) @ tensor([[1.0]])
    return {
        **dict(zip(GENES, gene, strict=True)),
        "classes": " ".join(split.data.classes),
        **asdict(setting),
        **{name: " ".join(f"{value:.4f}" for value in history[name]) for name in BY_EPOCH},
        "test_accuracy": round(model.score(split.data.X[split.test], split.data.y[split.test]), 4),
        "dummy": is_dummy(model, split.data.X[split.validation]),
        "seconds": round(seconds, 1),
        "precision": str(product.dtype).removeprefix("torch."),
        "device": product.device.type,
    }


def fill(path: Path, jobs: int) -> None:
    """A worker that a search cannot use yet takes the next training in the plan, so that none stands idle."""
    splits = {name: table_split(name) for name in ("sad", "angry")}
    faces = {name: faces_fingerprint(*training_rows(split)) for name, split in splits.items()}
    split_of = {faces[name]: split for name, split in splits.items()}
    commit = subprocess.getoutput(f'git -C "{Path(__file__).parent}" rev-parse --short HEAD')
    workers = get_reusable_executor(jobs, env={"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"})
    running: dict[Future, Training] = {}
    while wanted := missing(read_genes(path), faces):
        print(f"{len(wanted)} trainings are known to be missing", flush=True)
        for setting, gene in [each for each in wanted if each not in running.values()][: jobs - len(running)]:
            running[workers.submit(train_row, split_of[setting.faces], setting, gene)] = setting, gene
        for finished in wait(running, return_when=FIRST_COMPLETED).done:
            del running[finished]
            row = pd.DataFrame([finished.result() | {"commit": commit}])
            row.to_csv(path, mode="a", header=False, index=False, lineterminator="\n")


if __name__ == "__main__":
    fill(Path(sys.argv[1]) if len(sys.argv) > 1 else TABLE, joblib.cpu_count())
