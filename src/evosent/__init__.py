"""Four published sentiment methods, rebuilt as scikit-learn estimators."""

import os
from importlib import import_module
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "torch")

# Names load on first use, so that the command line starts at once and only a net pays for importing Keras.
_HOMES = {
    "AntColonySVC": "models.svm.colony_svm",
    "ArabicFeatures": "text.features",
    "GeneticCNNClassifier": "models.faces.genetic_cnn",
    "GeneticMLPClassifier": "models.dense.genetic_mlp",
    "InputError": "errors",
    "SequenceClassifier": "models.texts.sequence",
    "build_cnn": "models.faces.cnn_net",
    "load_faces": "data",
    "load_model": "runs.saved_model",
    "load_texts": "data",
    "predict": "runs.predict",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evosent' has no attribute {name!r}")
    return getattr(import_module(f"evosent.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
