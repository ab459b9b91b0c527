"""The model that a run saves, and its answers for new rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError
from sklearn.pipeline import Pipeline

from evosent.data.copies import row_digests
from evosent.data.dataset import Dataset, Label
from evosent.data.files import reading
from evosent.data.splits import TO
from evosent.errors import InputError
from evosent.models.base import class_probabilities, class_weights
from evosent.models.borrowed import borrowed_by
from evosent.models.calibration import Calibrated, Calibration, confidence
from evosent.models.known_words import deciding_words, read_texts
from evosent.runs.folder import find_run, read_record, write_record
from evosent.runs.saved_objects import read_objects, write_objects

NOTHING_KNOWN = "the model knows nothing in this text"


@dataclass(frozen=True)
class SavedModel:
    """Takes raw texts, or 48×48 grey faces, and answers in the data's own labels.

    `trained_on` has the `row_digests` of its training and validation rows, which format 1 did not keep.
    """

    estimator: Any
    classes: tuple[Label, ...]
    kind: str
    calibration: Calibration | None = None
    name: str = ""
    dataset: str = ""
    trained_on: np.ndarray | None = field(default=None, repr=False)
    members: Sequence[str] = ()

    @classmethod
    def of(cls, model: Calibrated, name: str, data: Dataset, members: Sequence[str] = ()) -> Self:
        digests = np.unique(row_digests(data.X))
        if borrowed := borrowed_by(model.estimator):
            digests = np.union1d(digests, borrowed.trained_on)
        source = data.name if data.parts is None else data.name.partition(TO)[0]  # without any test_dataset
        return cls(model.estimator, data.class_values, data.kind, model.calibration, name, source, digests, members)

    @property
    def borrowed(self) -> dict[str, str]:
        """The other datasets that it learnt from, with their terms."""
        return dict(part.terms) if (part := borrowed_by(self.estimator)) else {}

    def guess(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's place in `classes`, the chance that it is right, and whether the model knows anything in it."""
        if not len(X):
            probabilities, known = np.empty((0, len(self.classes))), np.empty(0, dtype=bool)
        elif self.kind == "text":
            probabilities, known = read_texts(self.estimator, X)
        else:
            probabilities, known = class_probabilities(self.estimator, X), np.ones(len(X), dtype=bool)
        codes = (probabilities * class_weights(self.estimator)).argmax(axis=1)
        return codes, confidence(probabilities, codes, self.calibration), known

    def classify(self, X: Any, explain: bool = False) -> pd.DataFrame:
        """Each row's `predicted` label and the `confidence` that it is right, or else a `note` on why it has none.

        With `explain`, a text also gets the words that moved its answer most, in `because`.
        """
        codes, sure, known = self.guess(X)
        labels = pd.array(self.classes, "str" if isinstance(self.classes[0], str) else None)  # 1 stays 1 beside a gap
        answers = {"predicted": labels.take(np.where(known, codes, -1), allow_fill=True)}
        answers["confidence"] = np.where(known, sure, np.nan)
        if explain and self.kind == "text":
            answers["because"] = np.where(known, list(map(", ".join, deciding_words(self.estimator, X))), "")
        return pd.DataFrame(answers | {"note": np.where(known, "", NOTHING_KNOWN)})

    def words(self, text: str) -> str:
        """What is left of a text once the model has cleansed it."""
        first = self.estimator[0] if isinstance(self.estimator, Pipeline) else self.estimator
        return " ".join(first.words(text)) if hasattr(first, "words") else text

    def predict(self, X: Any) -> np.ndarray:
        """The labels, with None for a text in which the model knows nothing."""
        predicted = self.classify(X)["predicted"]
        return predicted.to_numpy(object, na_value=None) if predicted.hasnans else predicted.to_numpy()

    def save(self, folder: Path) -> None:
        folder.mkdir()
        write_objects(Calibrated(self.estimator, self.calibration), folder)
        if self.trained_on is not None:
            np.save(folder / "trained_on.npy", self.trained_on)
        record = {"model": self.name, "kind": self.kind, "classes": self.classes, "dataset": self.dataset}
        write_record(folder / "model.json", record | {"members": self.members, "borrowed": self.borrowed})


class _Record(BaseModel):
    format_version: int
    kind: Literal["text", "faces"]
    classes: tuple[Label, ...]
    model: str = ""
    dataset: str = ""
    members: tuple[str, ...] = ()


def load_model(run_folder: str | Path, trust: Collection[str] = ()) -> SavedModel:
    """The model that a run saved. `trust` names your own classes in it, as `module.Class`: their code will run."""
    folder = find_run(run_folder)
    folder = folder if any(folder.glob("model.*")) and not (folder / "model").is_dir() else folder / "model"
    path = folder / "model.json"
    try:
        record = _Record(**read_record(path))
    except ValidationError as error:
        raise InputError(f"{path} is damaged: '{error.errors()[0]['loc'][0]}' is missing or wrong.") from error
    saved = read_objects(folder, record.format_version, trust)
    model = saved if isinstance(saved, Calibrated) else Calibrated(saved, None)
    if len(getattr(model.estimator, "classes_", ())) != len(record.classes):
        raise InputError(f"{path} does not list the classes of the model in model.skops, so one of them is damaged.")
    with reading(digests := folder / "trained_on.npy"):
        trained_on = np.load(digests) if digests.exists() else None
    about = {"name": record.model, "dataset": record.dataset, "trained_on": trained_on, "members": record.members}
    return SavedModel(model.estimator, record.classes, record.kind, model.calibration, **about)  # type: ignore[arg-type]
