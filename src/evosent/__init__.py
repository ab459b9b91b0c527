"""Four published sentiment methods, rebuilt as scikit-learn estimators."""

import os
import warnings
from importlib import import_module
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "torch")
# Torch keeps code and buffers for every convolution shape that it has met, and a search meets thousands.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
os.environ.setdefault("LRU_CACHE_CAPACITY", "256")
warnings.filterwarnings("ignore", "IProgress not found")  # several dependencies ask tqdm for widgets as they load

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
