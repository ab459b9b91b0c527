"""The model that a run saves, and its answers for new rows."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from evosent.data.dataset import Dataset, Label
from evosent.errors import InputError
from evosent.models.base import class_probabilities, class_weights
from evosent.models.calibration import Calibrated, Calibration, confidence
from evosent.models.texts.familiarity import read_texts
from evosent.runs.folder import read_record, write_record
from evosent.runs.saved_objects import read_objects, write_objects

NOTHING_KNOWN = "the model knows nothing in this text"


@dataclass(frozen=True)
class SavedModel:
    """Takes raw texts, or 48×48 grey faces, and answers in the data's own labels."""

    estimator: Any
    classes: tuple[Label, ...]
    kind: str
    calibration: Calibration | None = None

    def classify(self, X: Any) -> pd.DataFrame:
        """Each row's `predicted` label and the `confidence` that it is right, or else a `note` on why it has none."""
        if not len(X):
            probabilities, known = np.empty((0, len(self.classes))), np.empty(0, dtype=bool)
        elif self.kind == "text":
            probabilities, known = read_texts(self.estimator, X)
        else:
            probabilities, known = class_probabilities(self.estimator, X), np.ones(len(X), dtype=bool)
        codes = (probabilities * class_weights(self.estimator)).argmax(axis=1)
        labels = pd.array(self.classes, "str" if isinstance(self.classes[0], str) else None)  # 1 stays 1 beside a gap
        return pd.DataFrame(
            {
                "predicted": labels.take(np.where(known, codes, -1), allow_fill=True),
                "confidence": np.where(known, confidence(probabilities, codes, self.calibration), np.nan),
                "note": np.where(known, "", NOTHING_KNOWN),
            }
        )

    def predict(self, X: Any) -> np.ndarray:
        """The labels, with None for a text in which the model knows nothing."""
        predicted = self.classify(X)["predicted"]
        return predicted.to_numpy(object, na_value=None) if predicted.hasnans else predicted.to_numpy()


class _Record(BaseModel):
    format_version: int
    kind: Literal["text", "faces"]
    classes: tuple[Label, ...]


def save_model(model: Any, name: str, data: Dataset, folder: Path) -> None:
    """`model` is a `Calibrated`, or a fitted estimator whose own probabilities will serve as its confidence."""
    folder.mkdir()
    write_objects(model, folder)
    kind = "text" if data.X.ndim == 1 else "faces"
    record = {"model": name, "kind": kind, "classes": data.class_values, "dataset": data.name}
    write_record(folder / "model.json", record)


def load_model(run_folder: str | Path, trust: Collection[str] = ()) -> SavedModel:
    """The model that a run saved. `trust` names your own classes in it, as `module.Class`: their code will run."""
    folder = Path(run_folder).expanduser().absolute()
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
    return SavedModel(model.estimator, record.classes, record.kind, model.calibration)
