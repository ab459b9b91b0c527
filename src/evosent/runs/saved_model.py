"""A fitted model on disk, without pickle: nets as `.keras`, encoders as safetensors, the rest through skops."""

import copy
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from evosent.data import Dataset
from evosent.errors import InputError
from evosent.models.pretrained.encoder import require_transformers
from evosent.runs.folder import read_record, write_record

_TRUSTED = (
    "evosent.models.",
    "evosent.text.",
    "builtins.frozenset",
    "scipy.sparse._csc.csc_",
    "scipy.sparse._csr.csr_",
)


@dataclass(frozen=True)
class SavedModel:
    """Takes raw texts, or 48×48 grey faces, and answers in the data's own label names."""

    estimator: Any
    classes: tuple[str, ...]
    kind: str

    def classify(self, X: Any) -> pd.DataFrame:
        probabilities = self.estimator.predict_proba(X) if len(X) else np.empty((0, len(self.classes)))
        predicted = np.take(self.classes, probabilities.argmax(axis=1))
        return pd.DataFrame({"predicted": predicted, "confidence": probabilities.max(axis=1).astype(float).round(4)})

    def predict(self, X: Any) -> np.ndarray:
        return self.classify(X)["predicted"].to_numpy()


def save_model(estimator: BaseEstimator, name: str, data: Dataset, folder: Path) -> None:
    folder.mkdir()
    stripped = _without_nets(estimator, folder, [])
    _skops().dump(stripped, folder / "model.skops", compression=8, compresslevel=1)
    kind = "text" if data.X.ndim == 1 else "faces"
    write_record(folder / "model.json", {"model": name, "kind": kind, "classes": data.classes, "dataset": data.name})


def load_model(run_folder: str | Path) -> SavedModel:
    """The model that a run saved."""
    folder = Path(run_folder).expanduser()
    folder = folder if (folder / "model.json").exists() else folder / "model"
    record, path = read_record(folder / "model.json"), folder / "model.skops"
    try:
        types = _skops().get_untrusted_types(file=path)
        if foreign := [name for name in types if not name.startswith(_TRUSTED)]:
            raise InputError(
                f"{path} holds types that evosent does not save, so it was not loaded: {', '.join(foreign)}"
            )
        estimator = _skops().load(path, trusted=types)
    except (OSError, BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged.") from error
    _restore_nets(estimator, folder)
    return SavedModel(estimator, tuple(record["classes"]), record["kind"])


def _skops() -> Any:
    """skops lists scikit-learn's estimators as it loads, which would import torch by way of one unrelated module."""
    unrelated = "sklearn.externals.array_api_compat.torch"
    sys.modules.setdefault(unrelated, None)  # type: ignore[arg-type]
    try:
        import skops.io
    finally:
        if sys.modules[unrelated] is None:
            del sys.modules[unrelated]
    return skops.io


def _without_nets(value: Any, folder: Path, saved: list[str]) -> Any:
    """A copy in which each net or encoder is the name of where it went, with no histories and no cache."""
    if isinstance(value, list | tuple):
        return type(value)(_without_nets(item, folder, saved) for item in value)
    if not isinstance(value, BaseEstimator):
        return None if isinstance(value, pd.DataFrame | joblib.Memory) else value
    stripped = copy.copy(value)
    for name, attribute in vars(value).items():
        if name == "net_":
            saved.append(f"net{len(saved)}.keras")
            attribute.save(folder / saved[-1])
            stripped.net_ = saved[-1]
        elif name == "encoder_":
            saved.append(f"encoder{len(saved)}")
            stripped.encoder_ = attribute.save(folder / saved[-1])
        else:
            vars(stripped)[name] = _without_nets(attribute, folder, saved)
    return stripped


def _restore_nets(value: Any, folder: Path) -> None:
    if isinstance(value, list | tuple):
        for item in value:
            _restore_nets(item, folder)
    elif isinstance(value, BaseEstimator):
        _restore_nets(list(vars(value).values()), folder)
        if "encoder_" in vars(value):
            require_transformers()
            value.encoder_ = replace(value.encoder_, source=str(_part(folder, value.encoder_.source)))
        if "net_" in vars(value):
            import keras

            import evosent.models.faces.cnn_net  # noqa: F401  (it registers our layers with Keras)

            value.net_ = keras.saving.load_model(_part(folder, value.net_), compile=False)


def _part(folder: Path, name: str) -> Path:
    if not (path := folder.absolute() / Path(name).name).exists():
        raise InputError(f"{path} is missing. Copy a run's model folder whole.")
    return path
