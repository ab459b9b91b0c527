"""A gene's fitness and cost (section 3.4, steps 2 and 3), and the tables that a search over genes leaves."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from evosent.models.faces.cnn import CNNClassifier
from evosent.models.faces.gene_table import GENES, Setting, faces_fingerprint
from evosent.search.driver import Candidate, Outcome
from evosent.tasks import derive_seed


@dataclass
class Schedule:
    """How every candidate trains. A candidate is a gene, and after it, from halving, the images that it trains on."""

    settings: dict[str, Any]
    n_training: int
    n_validation: int

    @property
    def epoch_images(self) -> int:
        return self.settings["images_per_epoch"] or self.n_training

    @property
    def images(self) -> int:
        return self.settings["epochs"] * self.epoch_images

    def model(self, candidate: Candidate, seed: int = 0) -> CNNClassifier:
        gene, images = candidate[:6], candidate[6] if len(candidate) > 6 else self.images
        epochs = -(-images // self.epoch_images)
        settings: dict[str, Any] = self.settings | {"epochs": epochs, "images_per_epoch": images // epochs}
        return CNNClassifier(gene[:3], gene[3:], **settings, random_state=derive_seed(seed, gene))

    def operations(self, candidate: Candidate, overhead: float = 0) -> float:
        """The cost of training a candidate that does not stop early."""
        model = self.model(candidate)
        return model.epochs * model.epoch_operations(self.n_training, self.n_validation, overhead)


@dataclass(eq=False)
class Problem:
    """All that a fitness depends on besides the candidate."""

    rows: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # X, y, X_val, y_val
    schedule: Schedule
    seed: int
    faces: str = field(init=False)
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        self.faces = faces_fingerprint(*self.rows)
        self.fingerprint = repr((self.faces, self.schedule, self.seed))

    def tabled(self) -> dict[Candidate, Outcome]:
        """The outcome of every gene that the published table holds for this very problem."""
        settings = dict(self.schedule.settings)
        if settings.pop("images_per_epoch"):
            return {}
        trainings = Setting(self.faces, seed=self.seed, **settings).trainings()
        return {
            gene: _outcome(self.schedule, gene, row.validation_accuracy, row.dummy)
            | {"looked_up": True, "failure": "", "seconds": row.seconds}
            for gene, row in trainings.items()
        }


def _outcome(schedule: Schedule, candidate: Candidate, accuracy_by_epoch: Sequence[float], dummy: bool) -> Outcome:
    """Fitness is the validation accuracy of the net that training ends with. The best epoch's is the other reading."""
    model, epochs = schedule.model(candidate), len(accuracy_by_epoch)
    return {
        "score": round(accuracy_by_epoch[-1], 4),  # as in the table, so that ties are ties wherever a score came from
        "best_epoch_score": round(max(accuracy_by_epoch), 4),
        "dummy": dummy,
        "images": epochs * (model.images_per_epoch or 0),
        "operations": epochs * model.epoch_operations(schedule.n_training, schedule.n_validation),
    }


def fitness(problem: Problem, candidate: Candidate) -> Outcome:
    model = problem.schedule.model(candidate, problem.seed)
    try:
        accuracy = model.fit(*problem.rows).history_["validation_accuracy"].tolist()
        dummy = predicts_one_class(model, *problem.rows[2:], accuracy[-1])
        return _outcome(problem.schedule, candidate, accuracy, dummy)
    finally:
        # A Keras net refers to itself, so it would hold its weights until a full collection: rare, and slow to force.
        for weight in model.net_.weights if hasattr(model, "net_") else []:
            weight.value.grad, weight.value.data = None, weight.value.new_empty(0)


def predicts_one_class(model: CNNClassifier, X: np.ndarray, y: np.ndarray, accuracy: float) -> bool:
    """The paper's "dummy". Its accuracy is that class's share of the rows, so most nets need no second look."""
    shares = np.bincount(y, minlength=len(model.classes_)) / len(y)
    return bool(np.isclose(shares, accuracy).any()) and len(set(model.predict(X))) == 1


def train_winner(problem: Problem, candidate: Candidate) -> tuple[Any, float]:
    """The candidate's net, and the seconds that it took."""
    start = time.perf_counter()
    net = problem.schedule.model(candidate, problem.seed).fit(*problem.rows).net_
    return net, time.perf_counter() - start


def gene_history(history: pd.DataFrame, schedule: Schedule, generation: Any) -> pd.DataFrame:
    """The driver's history with a column per gene. A repeat costs nothing, and a failure is charged in full."""
    candidates = history["candidate"]
    table = history.reindex(columns=["score", "best_epoch_score", "dummy", "failure", "repeated", "looked_up"])
    table = table.join(history.reindex(columns=["seconds", "images", "operations"]))
    table["best_epoch_score"] = table["best_epoch_score"].fillna(0)
    table["dummy"] = table["dummy"].eq(True)
    table["looked_up"] = table["looked_up"].eq(True) & ~table["repeated"]
    table["images"] = table["images"].fillna(0).astype(int)
    table["operations"] = table["operations"].fillna(candidates.map(schedule.operations)).mask(table["repeated"], 0)
    genes = pd.DataFrame([candidate[:6] for candidate in candidates], columns=GENES)
    columns = [history[["evaluation"]].assign(generation=generation), genes, table, history["best_score"]]
    return pd.concat(columns, axis=1)


def generation_table(history: pd.DataFrame, n_survivors: int) -> pd.DataFrame:
    """Each generation's fitness (equation 8) and dummies, over its newcomers and the survivors of the one before."""
    rows, population = [], history[:0]
    for generation, newcomers in history.groupby("generation"):
        survivors = population.sort_values("score", ascending=False, kind="stable")[:n_survivors]
        population = pd.concat([survivors, newcomers])
        rows.append(
            {
                "generation": generation,
                "individuals": len(population),
                "mean_fitness": population["score"].mean(),
                "best_fitness": population["score"].max(),
                "dummies": int(population["dummy"].sum()),
            }
        )
    return pd.DataFrame(rows)
