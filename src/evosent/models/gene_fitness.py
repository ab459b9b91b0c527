"""How a search trains and scores a gene (section 3.4 of the CNN-GA paper, steps 2 and 3), and what that costs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evosent.models.face_cnn import CNNClassifier
from evosent.models.gene_table import Setting, faces_fingerprint
from evosent.search.driver import Candidate, Outcome
from evosent.tasks import derive_seed

# For estimates only: fitted to the table's rows from an AMD EPYC core with bfloat16. Others take 2 or 3 times as long.
OPERATIONS_PER_SECOND = 1.2e11
SECONDS_PER_IMAGE = 4.6e-4  # pooling, activations and dispatch, however small the net


@dataclass
class Schedule:
    """How every candidate trains. A candidate is a gene, and after it, from halving, the images that it trains on."""

    settings: dict[str, Any]
    n_training: int
    n_validation: int
    seed: int = 0

    @property
    def images(self) -> int:
        return self.settings["epochs"] * (self.settings.get("images_per_epoch") or self.n_training)

    def model(self, candidate: Candidate) -> CNNClassifier:
        gene, images = candidate[:6], candidate[6] if len(candidate) > 6 else self.images
        epochs = -(-images * self.settings["epochs"] // self.images)
        settings: dict[str, Any] = self.settings | {"epochs": epochs, "images_per_epoch": images // epochs}
        return CNNClassifier(gene[:3], gene[3:], **settings, random_state=derive_seed(self.seed, gene))

    def seconds(self, candidate: Candidate) -> float:
        """A rough time on one core, if training does not stop early. A validation image costs a third."""
        model = self.model(candidate)
        images = model.epochs * (model.images_per_epoch + self.n_validation / 3)  # type: ignore[operator]
        return images * (model.image_operations() / OPERATIONS_PER_SECOND + SECONDS_PER_IMAGE)


@dataclass(eq=False)
class Problem:
    """All that a fitness depends on besides the candidate."""

    rows: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # X, y, X_val, y_val
    schedule: Schedule
    faces: str = field(init=False)
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        self.faces = faces_fingerprint(*self.rows)
        self.fingerprint = repr((self.faces, self.schedule))

    def tabled(self) -> dict[Candidate, Outcome]:
        """The outcome of every gene that the published table holds for this very problem."""
        settings = dict(self.schedule.settings)
        if settings.pop("images_per_epoch"):
            return {}
        return {
            gene: outcome(row.validation_accuracy, row.dummy) | {"looked_up": True, "seconds": row.seconds}
            for gene, row in Setting(self.faces, seed=self.schedule.seed, **settings).trainings().items()
        }


def outcome(accuracy_by_epoch: Sequence[float], dummy: bool) -> Outcome:
    """Fitness is the validation accuracy of the net that training ends with. The best epoch's is the other reading."""
    accuracy = np.round(list(accuracy_by_epoch), 4)  # as in the table, so that a tie is one wherever it was scored
    return {"score": accuracy[-1], "best_epoch_score": accuracy.max(), "dummy": dummy, "failure": ""}


def fitness(problem: Problem, candidate: Candidate) -> Outcome:
    from evosent.nets.face_training import release

    model = problem.schedule.model(candidate).fit(*problem.rows)
    scored = outcome(model.history_["validation_accuracy"], is_dummy(model, problem.rows[2]))
    release(model.net_)
    return scored


def is_dummy(model: CNNClassifier, images: np.ndarray) -> bool:
    """The paper's word for a net that predicts one class. A few images clear most nets."""
    return all(len(set(model.predict(some))) == 1 for some in (images[:64], images))


def train_winner(problem: Problem, candidate: Candidate) -> CNNClassifier:
    return problem.schedule.model(candidate).fit(*problem.rows)
